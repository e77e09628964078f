//! Rules on the system calls of a confined group that a filter cannot judge alone, through a seccomp listener.
//!
//! Unlike `RLIMIT_NPROC` this binds root, and unlike Landlock it scopes signals before Linux 6.12. A call goes on to
//! the kernel only if the ruling rests on registers, or if Landlock guards it, since the caller can change its memory
//! after we have looked. We make any other call ourselves.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use rustix::process::Pid;

use super::calls::Call;
use super::request::{Reply, Request};
use super::{metadata, shared_memory, sockets};
use crate::exec::scratch::Scratch;
use crate::exec::{inherited, procfs};

const MAX_PROCESSES: usize = 64;
const MAX_THREADS: usize = 256;
/// Other programs may take up room under the user's limit on processes between our look and the call.
const SPARE_TASKS: u64 = 64;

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
        let listener = Arc::new(listener.ok_or_else(|| io::Error::other("the sandbox's listener did not arrive"))?);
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
    listener: Arc<OwnedFd>,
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
    /// Call when the listener is readable.
    pub fn receive(&self) -> Option<Request> {
        Request::receive(&self.listener)
    }

    /// Fails, with no answer, where the machine and not the sandbox would refuse the call.
    pub fn answer(&mut self, request: Request, scratch: &mut Scratch) -> anyhow::Result<()> {
        let ruling = match request.call {
            Some(Call::Clone { .. }) if !self.is_programs(request.caller) => {
                (self.processes, self.threads) = (1, 1);
                Ok(Reply::Continue)
            }
            Some(Call::Clone { is_thread }) => {
                inherited::need_for_tasks(SPARE_TASKS).check()?;
                self.rule_on_clone(is_thread)
            }
            Some(Call::Signal { target }) => self.rule_on_signal(target),
            Some(Call::Change(file, change)) => metadata::change(&request, file, change, &scratch.path),
            Some(Call::Bind(socket)) => sockets::bind(&request, socket, &scratch.path),
            Some(Call::Connect(socket)) => sockets::connect(&request, socket, &scratch.path),
            Some(Call::Open { file, flags }) => shared_memory::open(&request, file, flags, scratch),
            Some(Call::Link { old, new }) => shared_memory::link(&request, old, new, scratch),
            Some(Call::Remove(file)) => shared_memory::remove(&request, file, scratch),
            Some(Call::Unmap | Call::RenameOver(_) | Call::Truncate(_)) => Ok(Reply::Continue),
            None => Err(Errno::NOSYS),
        };
        request.reply(ruling);
        Ok(())
    }

    fn is_programs(&self, pid: i32) -> bool {
        !(self.is_leader_ours && pid == self.group)
    }

    fn rule_on_signal(&self, target: i32) -> Result<Reply, Errno> {
        if target <= 0 || !self.is_programs(target) {
            return Err(Errno::PERM);
        }
        match procfs::group_of(target) {
            Some(group) if group == self.group => Ok(Reply::Continue),
            Some(_) => Err(Errno::PERM),
            None => Err(Errno::SRCH),
        }
    }

    fn rule_on_clone(&mut self, is_thread: bool) -> Result<Reply, Errno> {
        let is_full =
            |gate: &SyscallGate| gate.threads >= MAX_THREADS || (!is_thread && gate.processes >= MAX_PROCESSES);
        if is_full(self) {
            let mut processes = procfs::processes_in(self.group);
            processes.retain(|process| self.is_programs(process.pid));
            (self.processes, self.threads) = (processes.len(), processes.iter().map(|process| process.threads).sum());
        }
        if is_full(self) {
            return Err(Errno::AGAIN);
        }
        self.threads += 1;
        self.processes += usize::from(!is_thread);
        Ok(Reply::Continue)
    }
}
