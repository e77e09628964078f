//! Rules on each new process and each signal of a confined group, through a seccomp listener.
//!
//! Unlike `RLIMIT_NPROC` this binds root, and unlike Landlock it scopes signals before Linux 6.12. Every ruling
//! rests on arguments that are in registers, so the caller cannot change them after we have looked.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use rustix::process::Pid;

use super::filter::SIGNALS;
use crate::exec::procfs;

const MAX_PROCESSES: usize = 64;
const MAX_THREADS: usize = 256;

/// The socket on which a new process hands us its listener.
pub struct PendingSyscallGate(pub(super) UnixStream);

impl PendingSyscallGate {
    pub fn open(self, group: Pid) -> io::Result<SyscallGate> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        rustix::net::recvmsg(&self.0, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
        let listener = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        let listener = listener.ok_or_else(|| io::Error::other("the sandbox's listener did not arrive"))?;
        Ok(SyscallGate { listener, group: group.as_raw_pid(), is_leader_ours: false, processes: 1, threads: 1 })
    }
}

/// Sends one byte and up to six descriptors, without allocating.
pub fn send_with_descriptors(socket: &UnixStream, byte: u8, descriptors: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(6))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !control.push(SendAncillaryMessage::ScmRights(descriptors)) {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    rustix::net::sendmsg(socket, &[IoSlice::new(&[byte])], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

pub struct SyscallGate {
    listener: OwnedFd,
    group: i32,
    /// The leader is a fork server, which is out of the program's reach and counts toward no cap.
    pub is_leader_ours: bool,
    /// Upper bounds, so that we need to count only when one reaches its cap.
    processes: usize,
    threads: usize,
}

impl AsFd for SyscallGate {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

impl SyscallGate {
    /// Answers one request. Call it when the listener is readable.
    pub fn answer(&mut self) {
        // SAFETY: the struct holds only integers, and the kernel wants it zeroed.
        let mut request: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request code is for this struct. The call fails if the caller has died meanwhile.
        if unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request) } < 0 {
            return;
        }
        let (call, first) = (libc::c_long::from(request.data.nr), request.data.args[0] as i32);
        let ruling = if SIGNALS.contains(&call) {
            self.rule_on_signal(first)
        } else if self.is_leader_ours && request.pid as i32 == self.group {
            (self.processes, self.threads) = (1, 1);
            Ok(())
        } else {
            self.rule_on_clone(call == libc::SYS_clone && first & libc::CLONE_THREAD != 0)
        };
        let (error, flags) = match ruling {
            Ok(()) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(errno) => (-errno, 0),
        };
        let response = libc::seccomp_notif_resp { id: request.id, val: 0, error, flags };
        // SAFETY: the request code is for this struct, which the kernel only reads.
        unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
    }

    fn is_programs(&self, pid: i32) -> bool {
        !(self.is_leader_ours && pid == self.group)
    }

    fn rule_on_signal(&self, target: i32) -> Result<(), i32> {
        if target <= 0 || !self.is_programs(target) {
            return Err(libc::EPERM);
        }
        match procfs::group_of(target) {
            Some(group) if group == self.group => Ok(()),
            Some(_) => Err(libc::EPERM),
            None => Err(libc::ESRCH),
        }
    }

    fn rule_on_clone(&mut self, is_thread: bool) -> Result<(), i32> {
        let is_full =
            |gate: &SyscallGate| gate.threads >= MAX_THREADS || (!is_thread && gate.processes >= MAX_PROCESSES);
        if is_full(self) {
            let mut processes = procfs::processes_in(self.group);
            processes.retain(|process| self.is_programs(process.pid));
            (self.processes, self.threads) = (processes.len(), processes.iter().map(|process| process.threads).sum());
        }
        if is_full(self) {
            return Err(libc::EAGAIN);
        }
        self.threads += 1;
        self.processes += usize::from(!is_thread);
        Ok(())
    }
}
