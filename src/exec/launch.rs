//! Starts an interpreter, a compiler or a program with a fixed environment, under its limits and its sandbox profile.

use std::ffi::OsString;
use std::io::{self, PipeWriter};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rustix::process::{Pid, Resource, Rlimit};

use super::conditions::{Limits, Metering, RunConditions, SandboxProfile};
use super::errno::check;
use super::inherited::{OPEN_FILES, STACK_BYTES, data_bytes};
use super::launched::Launched;
use super::process_group::ProcessGroup;
use super::python::interpreter::Interpreter;
use super::run::HashSeed;
#[cfg(target_os = "linux")]
use super::sandbox::confine::LazySandbox;
use super::scratch::{Scratch, ScratchRoot};
use super::settings::{KernelFeatures, Warn};
use crate::ulimit::Ulimit;

/// Where a pair's socket, or a helper's channel, appears.
const CHANNEL_FD: RawFd = 3;

const PROGRAM_PATH: &str = "/usr/bin:/bin";

const FIXED_ENVIRONMENT: [(&str, &str); 6] = [
    ("LC_ALL", "C.UTF-8"),
    ("PATH", PROGRAM_PATH),
    ("PYTHONUTF8", "1"),
    ("TZ", "UTC"),
    // Numeric libraries otherwise start a thread a core, and their sums depend on how many there are.
    ("OMP_NUM_THREADS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
];

pub struct Launcher {
    root: ScratchRoot,
    #[cfg(target_os = "linux")]
    sandbox: LazySandbox,
}

pub struct Launch<'a> {
    pub launched: Launched<'a>,
    /// What follows its name.
    pub argv: &'a [&'a str],
    pub conditions: RunConditions,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only the sandbox needs it"))]
    pub metering: Metering,
    pub hash_seed: HashSeed,
    pub scratch: &'a Scratch,
    pub stdin: OwnedFd,
    /// Standard output and standard error.
    pub output: [PipeWriter; 2],
    pub channel: Option<BorrowedFd<'a>>,
    /// The interpreter is to run a script of ours, and to adopt any orphan below it.
    pub is_helper: bool,
    pub variables: &'a [(&'a str, OsString)],
}

/// An interpreter with the conditions that it cannot shed once started. The time limit is not one: we watch that.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LaunchKey {
    executable: PathBuf,
    memory_mib: u64,
    sandbox: SandboxProfile,
}

impl LaunchKey {
    pub fn new(python: &Interpreter, conditions: RunConditions) -> LaunchKey {
        let RunConditions { limits, sandbox, .. } = conditions;
        LaunchKey { executable: python.executable().to_owned(), memory_mib: limits.memory_mib, sandbox }
    }
}

/// What a sandbox profile comes to on this machine.
pub struct SandboxGuards {
    /// All that a program can tell about them, for the cache's key.
    pub description: String,
    pub can_fork: bool,
}

impl Launcher {
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only the sandbox needs them"))]
    pub fn new(kernel: KernelFeatures, warn: &Warn) -> Result<Launcher> {
        // A program's orphans must come to us, to be counted and reaped. A container's first process may do neither.
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        Ok(Launcher {
            root: ScratchRoot::create()?,
            #[cfg(target_os = "linux")]
            sandbox: LazySandbox::new(kernel, warn.clone()),
        })
    }

    /// Makes an empty folder for one interpreter to run in.
    pub fn scratch(&self) -> io::Result<Scratch> {
        self.root.scratch()
    }

    /// Fails if this machine cannot enforce the profile.
    pub fn guards(&self, profile: SandboxProfile) -> Result<SandboxGuards> {
        match profile {
            SandboxProfile::Off => Ok(SandboxGuards { description: "off".into(), can_fork: cfg!(target_os = "linux") }),
            #[cfg(target_os = "linux")]
            SandboxProfile::Isolated => {
                let sandbox = self.sandbox.get()?;
                // Only the gate keeps a program's signals from its server.
                Ok(SandboxGuards { description: sandbox.description(), can_fork: sandbox.has_gate() })
            }
            #[cfg(not(target_os = "linux"))]
            SandboxProfile::Isolated => {
                Err(crate::error::hinted("the sandbox needs Linux", super::settings::SANDBOX_OFF_HINT))
            }
        }
    }

    /// Starts the process as the leader of a new process group.
    pub fn launch(&self, launch: Launch) -> Result<ProcessGroup> {
        let Launch { launched, conditions, output: [stdout, stderr], is_helper, .. } = launch;
        let (scratch, room) = (&launch.scratch.path, launch.scratch.room);
        let mut command = command_for(launched, scratch, launch.hash_seed);
        command.args(launch.argv).current_dir(scratch).stdin(launch.stdin).stdout(stdout).stderr(stderr);
        command.env("HOME", scratch).env("TMPDIR", scratch).envs(launch.variables.iter().cloned());

        let lifeline = io::pipe()?;
        let ends = [lifeline.0.as_raw_fd(), lifeline.1.as_raw_fd()];
        // SAFETY: these only make system calls, so they are safe between fork and exec, and the descriptors that
        // they name stay open until `spawn` returns.
        unsafe { command.pre_exec(move || detach(ends, is_helper).and_then(|()| set_limits(conditions.limits, room))) };
        #[cfg(target_os = "linux")]
        let pending_gate = match conditions.sandbox {
            SandboxProfile::Isolated => {
                self.sandbox.get()?.confine(&mut command, launched, scratch, launch.metering)?
            }
            SandboxProfile::Off => None,
        };
        // A program must never run unconfined when it was to be isolated.
        #[cfg(not(target_os = "linux"))]
        self.guards(conditions.sandbox)?;
        if let Some(channel) = launch.channel {
            let channel = channel.as_raw_fd();
            // SAFETY: it only makes system calls, and the caller holds the channel open. It comes last, because it
            // may overwrite a descriptor that the other steps need.
            unsafe { command.pre_exec(move || place_channel(channel)) };
        }
        let child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let group = ProcessGroup::led_by(Pid::from_child(&child), lifeline);
        #[cfg(target_os = "linux")]
        let group = group.with_gate(pending_gate)?;
        Ok(group)
    }
}

fn command_for(launched: Launched, scratch: &Path, hash_seed: HashSeed) -> Command {
    match launched {
        Launched::Python(python) => {
            let mut command = Command::new(python.executable());
            command.env_clear().envs(FIXED_ENVIRONMENT).envs(python.environment.iter().cloned());
            command.env("PYTHONHASHSEED", hash_seed.value());
            command
        }
        Launched::Tool(tool) => {
            let mut command = Command::new(scratch.join(tool.program));
            command
                .arg0(tool.program)
                .env_clear()
                .envs(FIXED_ENVIRONMENT)
                .envs(tool.toolchain.environment.iter().cloned());
            // What a program reads from memory that it never set is then the same in every first run, and a second
            // run shows that it is garbage. Some containers forbid the call, and there both runs differ.
            #[cfg(target_os = "linux")]
            if hash_seed == HashSeed::First && !tool.is_compiler {
                let fix_addresses = || {
                    // SAFETY: the call takes only a number.
                    unsafe { libc::personality(libc::ADDR_NO_RANDOMIZE as libc::c_ulong) };
                    Ok(())
                };
                // SAFETY: it only makes a system call, so it is safe between fork and exec.
                unsafe { command.pre_exec(fix_addresses) };
            }
            command
        }
    }
}

/// Leaves the terminal and all else that the user's shell passed down, and ties the new group to `lifeline`.
fn detach(lifeline: [RawFd; 2], adopts_orphans: bool) -> io::Result<()> {
    rustix::process::setsid()?;
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    for signal in 1..32 {
        // SAFETY: the default action needs no handler. The call fails harmlessly for SIGKILL and SIGSTOP.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    // SAFETY: a zeroed set is a valid empty one.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut()) };
    #[cfg(target_os = "linux")]
    // SAFETY: these calls take only numbers, and close nothing before exec.
    unsafe {
        const F_SETSIG: libc::c_int = 10;
        for end in lifeline {
            check(libc::fcntl(end, libc::F_SETOWN, -libc::getpid()))?;
            check(libc::fcntl(end, F_SETSIG, libc::SIGKILL))?;
            check(libc::fcntl(end, libc::F_SETFL, libc::O_ASYNC))?;
        }
        // Every kernel that has Landlock has this call.
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
        check(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, libc::c_ulong::from(adopts_orphans), 0, 0, 0))?;
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (lifeline, adopts_orphans);
    Ok(())
}

/// Fails rather than give a program less than any other machine would.
fn set_limits(limits: Limits, room: u64) -> io::Result<()> {
    let set =
        |resource, value| rustix::process::setrlimit(resource, Rlimit { current: Some(value), maximum: Some(value) });
    for limit in [Ulimit::AddressSpace, Ulimit::CpuTime, Ulimit::Processes] {
        limit.lift();
    }
    #[cfg(target_os = "linux")]
    for resource in [Resource::Sigpending, Resource::Memlock] {
        let maximum = rustix::process::getrlimit(resource).maximum;
        rustix::process::setrlimit(resource, Rlimit { current: maximum, maximum })?;
    }
    set(Resource::Core, 0)?;
    set(Resource::Nofile, OPEN_FILES)?;
    // One byte more than the folder may hold, so that a file which stopped growing here is over the limit.
    set(Resource::Fsize, room + 1)?;
    let memory = set(Resource::Data, data_bytes(limits));
    if cfg!(target_os = "linux") {
        memory?;
        // Only the soft limit, as programs that recurse deeply raise it.
        rustix::process::setrlimit(
            Resource::Stack,
            Rlimit { current: Some(STACK_BYTES), maximum: Ulimit::Stack.hard() },
        )?;
    } else {
        // Without `/proc` we cannot watch the time, so the kernel does, in whole seconds.
        set(Resource::Cpu, (limits.cpu_seconds as u64).saturating_add(2))?;
    }
    Ok(())
}

fn place_channel(channel: RawFd) -> io::Result<()> {
    // SAFETY: both calls take only numbers. The second matters when the channel is already in place.
    unsafe { check(libc::dup2(channel, CHANNEL_FD)).and(check(libc::fcntl(CHANNEL_FD, libc::F_SETFD, 0))) }.map(drop)
}
