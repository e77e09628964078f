//! Finds out what the kernel can enforce, and has each new process enter those guards before it starts.

use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::filter;
use super::gate::{PendingSyscallGate, send_with_descriptors};
use super::paths::{ABI_SIGNALS, ABI_TRUNCATE, PathRules};
use crate::error::hinted;
use crate::exec::conditions::Metering;
use crate::exec::errno::check;
use crate::exec::launched::Launched;
use crate::exec::mutex::lock;
use crate::exec::settings::{KernelFeatures, SANDBOX_OFF_HINT, Warn};

const NO_LANDLOCK: &str = "this kernel has no Landlock (it needs Linux 5.13, with Landlock enabled)";

/// Sets the sandbox up when a run first needs it, so that a machine without one can still run with it off.
pub struct LazySandbox {
    kernel: KernelFeatures,
    warn: Warn,
    ready: Mutex<Option<Arc<Sandbox>>>,
}

impl LazySandbox {
    pub fn new(kernel: KernelFeatures, warn: Warn) -> LazySandbox {
        LazySandbox { kernel, warn, ready: Mutex::default() }
    }

    pub fn get(&self) -> Result<Arc<Sandbox>> {
        let mut ready = lock(&self.ready);
        if let Some(sandbox) = &*ready {
            return Ok(sandbox.clone());
        }
        let sandbox = Arc::new(Sandbox::new(self.kernel, &self.warn)?);
        *ready = Some(sandbox.clone());
        Ok(sandbox)
    }
}

pub struct Sandbox {
    abi: i32,
    paths: PathRules,
    flags: libc::c_ulong,
    can_read_programs: bool,
}

impl Sandbox {
    fn new(kernel: KernelFeatures, warn: &Warn) -> Result<Sandbox> {
        let abi = landlock_abi().map_err(|error| unavailable(&why_no_landlock(&error)))?.min(kernel.landlock_abi);
        if abi < 1 {
            return Err(unavailable(NO_LANDLOCK));
        }
        if filter::ARCHITECTURE.is_none() {
            return Err(unavailable("its system call filter supports only x86-64 and AArch64"));
        }
        let listener = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        let choices = [listener | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, listener, 0];
        let mut accepted = None;
        for flags in choices {
            if (flags == 0 || kernel.seccomp_listener) && accepts(flags).context("cannot start a thread")? {
                accepted = Some(flags);
                break;
            }
        }
        let flags = accepted.ok_or_else(|| unavailable("this kernel has no seccomp"))?;
        if flags == 0 {
            let signals = if abi < ABI_SIGNALS { ", they can signal your other processes," } else { "," };
            warn(&format!(
                "this system offers no seccomp listener: programs have no cap on processes{signals} they cannot \
                 set file modes or use pools, and each needs a fresh interpreter, which is slower"
            ));
        }
        Ok(Sandbox { abi, paths: PathRules::new(abi, warn.clone()), flags, can_read_programs: can_read_children() })
    }

    pub fn has_gate(&self) -> bool {
        self.flags != 0
    }

    /// What a program can tell about the kernel's guards, for the cache's key.
    pub fn description(&self) -> String {
        let gate = match (self.has_gate(), self.can_read_programs) {
            (false, _) => "no gate",
            (true, false) => "a gate that cannot read paths",
            (true, true) => "the gate",
        };
        let abi = if self.abi >= ABI_TRUNCATE { format!("{ABI_TRUNCATE} or later") } else { self.abi.to_string() };
        format!("Landlock {abi}, seccomp and {gate}")
    }

    /// Arranges for `command` to confine itself just before it runs.
    pub fn confine(
        &self,
        command: &mut Command,
        launched: Launched,
        scratch: &Path,
        metering: Metering,
    ) -> Result<Option<PendingSyscallGate>> {
        let ruleset = self.paths.ruleset(launched, scratch)?;
        let (ours, theirs) = UnixStream::pair()?;
        let (filter, flags) = (filter::build(self.has_gate(), self.abi >= ABI_TRUNCATE, metering), self.flags);
        let enter = move || {
            rustix::thread::set_no_new_privs(true)?;
            // With no new privileges, root does not get these back from exec.
            let none = CapabilitySet::empty();
            rustix::thread::set_capabilities(
                None,
                CapabilitySets { effective: none, permitted: none, inheritable: none },
            )?;
            // SAFETY: the call takes only numbers.
            check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })?;
            match install(&filter, flags)? {
                Some(listener) => send_with_descriptors(&theirs, 0, &[listener.as_fd()]),
                None => Ok(()),
            }
        };
        // SAFETY: `enter` only makes system calls and allocates nothing, so it is safe between fork and exec.
        unsafe { command.pre_exec(enter) };
        Ok(if self.has_gate() { Some(PendingSyscallGate(ours)) } else { None })
    }
}

fn unavailable(reason: &str) -> anyhow::Error {
    hinted(format!("the sandbox cannot isolate files and sockets here: {reason}"), SANDBOX_OFF_HINT)
}

fn landlock_abi() -> io::Result<i32> {
    const CREATE_RULESET_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    check(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, CREATE_RULESET_VERSION) as i32 })
}

fn why_no_landlock(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::ENOSYS) => NO_LANDLOCK.into(),
        Some(libc::EOPNOTSUPP) => "Landlock is switched off (add it to the kernel's `lsm=` boot option)".into(),
        _ => format!(
            "a system call filter, as of a container or a service, forbids Landlock: {error} (have it allow \
             landlock_create_ruleset, landlock_add_rule and landlock_restrict_self)"
        ),
    }
}

/// Whether Yama lets us read the memory of our own children, where the gate finds the paths that they name.
fn can_read_children() -> bool {
    match std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default().trim() {
        "2" => rustix::thread::capabilities(None).is_ok_and(|held| held.effective.contains(CapabilitySet::SYS_PTRACE)),
        "3" => false,
        _ => true,
    }
}

/// Tries the flags on a thread that then ends, since a filter binds only the thread that installs it.
fn accepts(flags: libc::c_ulong) -> io::Result<bool> {
    let attempt = move || rustix::thread::set_no_new_privs(true).is_ok() && install(&filter::ALLOW_ALL, flags).is_ok();
    Ok(std::thread::Builder::new().spawn(attempt)?.join().unwrap_or(false))
}

fn install(filter: &[libc::sock_filter], flags: libc::c_ulong) -> io::Result<Option<OwnedFd>> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // SAFETY: `program` describes `filter`, which the kernel only reads.
    let result = check(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) })?;
    // SAFETY: when asked for a listener, the call returns a new descriptor that nothing else owns.
    Ok((flags != 0).then(|| unsafe { OwnedFd::from_raw_fd(result as i32) }))
}
