//! A process and all that it starts, which die with their handle or with caseforge.

use std::io::{self, PipeReader, PipeWriter};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};

use super::errno::check;
#[cfg(target_os = "linux")]
use super::sandbox::gate::{PendingSyscallGate, SyscallGate};

pub struct ProcessGroup {
    pub leader: Pid,
    is_leader_reaped: bool,
    is_gone: bool,
    #[cfg(target_os = "linux")]
    pub gate: Option<SyscallGate>,
    /// When either end closes, the kernel kills the group. Only we hold them, so that covers our own death.
    _lifeline: (PipeReader, PipeWriter),
}

/// How a process ended.
#[derive(Clone, Copy)]
pub struct ProcessExit {
    pub code: i64,
    pub cpu: Duration,
    /// Resident memory, or 0 if it is not known.
    pub peak_bytes: u64,
}

impl ProcessExit {
    pub fn new(wait_status: i32, cpu: Duration, peak_bytes: u64) -> ProcessExit {
        let status = ExitStatus::from_raw(wait_status);
        ProcessExit { code: status.code().unwrap_or_else(|| -status.signal().unwrap_or(0)).into(), cpu, peak_bytes }
    }
}

impl ProcessGroup {
    /// Takes charge of a child that has made itself a group's leader, and has tied the group to `lifeline`.
    pub fn led_by(leader: Pid, lifeline: (PipeReader, PipeWriter)) -> ProcessGroup {
        ProcessGroup {
            leader,
            is_leader_reaped: false,
            is_gone: false,
            #[cfg(target_os = "linux")]
            gate: None,
            _lifeline: lifeline,
        }
    }

    #[cfg(target_os = "linux")]
    pub fn with_gate(mut self, pending: Option<PendingSyscallGate>) -> io::Result<ProcessGroup> {
        if let Some(pending) = pending {
            self.gate = Some(pending.open(self.leader)?);
        }
        Ok(self)
    }

    /// How the leader ended, once it has.
    pub fn try_reap(&mut self) -> io::Result<Option<ProcessExit>> {
        self.reap(libc::WNOHANG)
    }

    fn reap(&mut self, options: i32) -> io::Result<Option<ProcessExit>> {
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
        // SAFETY: the pointer is to a live value of the right type.
        check(unsafe { libc::getrusage(libc::RUSAGE_SELF, &mut usage) })?;
        // The peak includes the moment before exec, when the process was a copy of us.
        let peak = if peak > usage.ru_maxrss { peak as u64 } else { 0 };
        Ok(Some(ProcessExit::new(status, cpu, if cfg!(target_os = "macos") { peak } else { peak << 10 })))
    }

    #[cfg(target_os = "linux")]
    pub fn is_gone(&self) -> bool {
        self.is_gone
    }

    /// Whether any process of the group is left, if only as a zombie.
    pub fn has_members(&self) -> bool {
        rustix::process::test_kill_process_group(self.leader).is_ok()
    }

    /// Kills every process of the group, and returns when none can run any more.
    pub fn kill(&mut self) {
        if std::mem::replace(&mut self.is_gone, true) {
            return;
        }
        let _ = rustix::process::kill_process_group(self.leader, Signal::KILL);
        while !self.is_leader_reaped && self.reap(0).is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
        // We adopt orphans, so the leader's descendants have become our children.
        while let Ok(_) | Err(Errno::INTR) = rustix::process::waitpgid(self.leader, WaitOptions::empty()) {}
        // Without the sandbox, a member's parent may have left the group.
        #[cfg(target_os = "linux")]
        for _ in 0..5000 {
            if !self.has_members()
                || super::procfs::processes_in(self.leader.as_raw_pid()).iter().all(|process| process.is_zombie)
            {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
    }
}
