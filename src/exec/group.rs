//! Starts an interpreter as the leader of a new process group, which dies with this handle or with caseforge.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal};

#[cfg(target_os = "linux")]
use super::sandbox::{Gate, Sandbox};
use super::{HashSeed, Interpreter, Limits, scratch};

/// Where a pair's socket, or a helper's channel, appears.
const CHANNEL_FD: RawFd = 3;
/// The usual defaults, fixed so that the user's shell changes no result.
const OPEN_FILES: u64 = 1024;
const STACK_BYTES: u64 = 8 << 20;

/// What every interpreter of one engine is started with.
pub struct Launcher {
    pub limits: Limits,
    #[cfg(target_os = "linux")]
    pub sandbox: Option<Sandbox>,
}

pub struct Launch<'a> {
    pub interpreter: &'a Interpreter,
    pub hash_seed: HashSeed,
    pub scratch: &'a Path,
    /// Standard output and standard error.
    pub output: [PipeWriter; 2],
    pub channel: Option<BorrowedFd<'a>>,
    /// The interpreter is to run a script of ours, and to adopt any orphan below it.
    pub is_helper: bool,
    pub variables: &'a [(&'a str, &'a std::ffi::OsStr)],
}

pub struct Group {
    pub leader: Pid,
    is_leader_reaped: bool,
    is_gone: bool,
    #[cfg(target_os = "linux")]
    pub gate: Option<Gate>,
    /// When either end closes, the kernel kills the group. Only we hold them, so that covers our own death.
    _lifeline: (PipeReader, PipeWriter),
}

/// How a process ended.
#[derive(Clone, Copy)]
pub struct Exit {
    pub code: i64,
    pub cpu: Duration,
    /// Resident memory, or 0 if it is not known.
    pub peak_bytes: u64,
}

impl Exit {
    pub fn new(wait_status: i32, cpu: Duration, peak_bytes: u64) -> Exit {
        let status = ExitStatus::from_raw(wait_status);
        Exit { code: status.code().unwrap_or_else(|| -status.signal().unwrap_or(0)).into(), cpu, peak_bytes }
    }
}

impl Launcher {
    /// Runs `python program.py` in the scratch folder.
    pub fn launch(&self, launch: Launch) -> anyhow::Result<Group> {
        let Launch { interpreter, hash_seed, scratch, output: [stdout, stderr], channel, is_helper, variables } =
            launch;
        let mut command = Command::new(interpreter.executable());
        command.arg(scratch::PROGRAM_NAME).current_dir(scratch).stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        command.env_clear().envs(FIXED_ENVIRONMENT).envs(interpreter.environment.iter().cloned());
        command.env("PYTHONHASHSEED", hash_seed.value()).env("HOME", scratch).env("TMPDIR", scratch);
        command.envs(variables.iter().copied());

        let lifeline = io::pipe()?;
        let ends = [lifeline.0.as_raw_fd(), lifeline.1.as_raw_fd()];
        let (limits, channel) = (self.limits, channel.map(|fd| fd.as_raw_fd()));
        // SAFETY: these only make system calls, so they are safe between fork and exec, and the descriptors that
        // they name stay open until `spawn` returns.
        unsafe { command.pre_exec(move || detach(ends, is_helper).and_then(|()| set_limits(limits))) };
        #[cfg(target_os = "linux")]
        let gate = self.sandbox.as_ref().map(|box_| box_.confine(&mut command, interpreter, scratch)).transpose()?;
        if let Some(channel) = channel {
            // SAFETY: as above. This comes last, because it may overwrite a descriptor that the others need.
            unsafe { command.pre_exec(move || place_channel(channel)) };
        }
        let child = command.spawn().map_err(|error| {
            anyhow::Error::from(error).context(format!("cannot start {}", interpreter.executable().display()))
        })?;
        let group = Group {
            leader: Pid::from_child(&child),
            is_leader_reaped: false,
            is_gone: false,
            #[cfg(target_os = "linux")]
            gate: None,
            _lifeline: lifeline,
        };
        #[cfg(target_os = "linux")]
        let group = group.with_gate(gate.flatten())?;
        Ok(group)
    }
}

const FIXED_ENVIRONMENT: [(&str, &str); 6] = [
    ("LC_ALL", "C.UTF-8"),
    ("PATH", "/usr/bin:/bin"),
    ("PYTHONUTF8", "1"),
    ("TZ", "UTC"),
    // Numeric libraries otherwise start a thread a core, and their sums depend on how many there are.
    ("OMP_NUM_THREADS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
];

impl Group {
    #[cfg(target_os = "linux")]
    fn with_gate(mut self, pending: Option<super::sandbox::PendingGate>) -> io::Result<Group> {
        self.gate = pending.map(|pending| pending.open(self.leader)).transpose()?;
        Ok(self)
    }

    /// How the leader ended, once it has.
    pub fn try_reap(&mut self) -> io::Result<Option<Exit>> {
        self.reap(libc::WNOHANG)
    }

    fn reap(&mut self, options: i32) -> io::Result<Option<Exit>> {
        let mut status = 0;
        // SAFETY: `rusage` holds only integers.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        // SAFETY: both pointers are to live values of the right type.
        if check(unsafe { libc::wait4(self.leader.as_raw_pid(), &mut status, options, &mut usage) })? == 0 {
            return Ok(None);
        }
        self.is_leader_reaped = true;
        let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        let (cpu, peak) = (time(usage.ru_utime) + time(usage.ru_stime), usage.ru_maxrss);
        // SAFETY: as above.
        check(unsafe { libc::getrusage(libc::RUSAGE_SELF, &mut usage) })?;
        // The peak includes the moment before exec, when the process was a copy of us.
        let peak = if peak > usage.ru_maxrss { peak as u64 } else { 0 };
        Ok(Some(Exit::new(status, cpu, if cfg!(target_os = "macos") { peak } else { peak << 10 })))
    }

    #[cfg(target_os = "linux")]
    pub fn is_gone(&self) -> bool {
        self.is_gone
    }

    /// Kills every process of the group, and returns when none can run any more.
    pub fn kill(&mut self) {
        if std::mem::replace(&mut self.is_gone, true) {
            return;
        }
        let _ = rustix::process::kill_process_group(self.leader, Signal::KILL);
        while !self.is_leader_reaped && self.reap(0).is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
        #[cfg(target_os = "linux")]
        for _ in 0..5000 {
            if rustix::process::test_kill_process_group(self.leader).is_err()
                || super::census::members(self.leader.as_raw_pid()).iter().all(|member| member.is_zombie)
            {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn check<T: PartialOrd + Default>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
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

fn set_limits(limits: Limits) -> io::Result<()> {
    let set = |resource, wanted: u64| {
        let value = Some(wanted.min(rustix::process::getrlimit(resource).maximum.unwrap_or(i64::MAX as u64)));
        rustix::process::setrlimit(resource, Rlimit { current: value, maximum: value })
    };
    set(Resource::Core, 0)?;
    set(Resource::Nofile, OPEN_FILES)?;
    // One byte more, so that a file which stopped growing here is over the limit.
    set(Resource::Fsize, scratch::MAX_BYTES + 1)?;
    // With no memory left CPython cannot even say so. This margin lets us see a program pass the limit first.
    let memory = set(Resource::Data, limits.memory_bytes().saturating_add(limits.memory_bytes() / 8));
    if cfg!(target_os = "linux") {
        memory?;
        // Only the soft limit, as programs that recurse deeply raise it.
        let maximum = rustix::process::getrlimit(Resource::Stack).maximum;
        let current = Some(STACK_BYTES.min(maximum.unwrap_or(u64::MAX)));
        rustix::process::setrlimit(Resource::Stack, Rlimit { current, maximum })?;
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
