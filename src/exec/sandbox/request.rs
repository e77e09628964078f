//! One system call that waits for the gate's answer, and the way to its caller's memory and files.
//!
//! Another thread of the caller can rewrite a path, or swap a folder for a link, at any moment. So a path is read once
//! and opened once, and both the ruling and the act use that open handle.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};
use rustix::io::{Errno, Result};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::calls::{Call, FileArgument};
use crate::files::path_of_descriptor;

pub struct Request {
    listener: Arc<OwnedFd>,
    id: u64,
    /// The thread that waits.
    pub caller: i32,
    pub call: Option<Call>,
}

/// What becomes of a call that is not refused.
pub enum Reply {
    /// The kernel makes the call, under Landlock.
    Continue,
    /// We have made the call, and it returns this.
    Done(i32),
}

impl Request {
    /// Call when the listener is readable. `None` if the caller has died meanwhile.
    pub fn receive(listener: &Arc<OwnedFd>) -> Option<Request> {
        // SAFETY: the struct holds only integers, and the kernel wants it zeroed.
        let mut raw: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request code is for this struct.
        if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut raw) } < 0 {
            return None;
        }
        let call = Call::decode(raw.data.nr.into(), raw.data.args);
        Some(Request { listener: listener.clone(), id: raw.id, caller: raw.pid as i32, call })
    }

    pub fn reply(self, ruling: Result<Reply>) {
        let mut response = libc::seccomp_notif_resp { id: self.id, val: 0, error: 0, flags: 0 };
        match ruling {
            Ok(Reply::Continue) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Ok(Reply::Done(value)) => response.val = value.into(),
            Err(errno) => response.error = -errno.raw_os_error(),
        }
        // SAFETY: the request code is for this struct, which the kernel only reads.
        unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
    }

    /// Gives the caller a copy of `file`, as the descriptor `number` or else as its lowest free one.
    pub fn give(&self, file: BorrowedFd, number: Option<i32>, closes_on_exec: bool) -> Result<i32> {
        let gift = libc::seccomp_notif_addfd {
            id: self.id,
            flags: if number.is_some() { libc::SECCOMP_ADDFD_FLAG_SETFD as u32 } else { 0 },
            srcfd: file.as_raw_fd() as u32,
            newfd: number.unwrap_or(0) as u32,
            newfd_flags: if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: the request code is for this struct, which the kernel only reads.
        let given = unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &gift) };
        if given < 0 { Err(errno_of(std::io::Error::last_os_error())) } else { Ok(given) }
    }

    /// Up to `length` bytes of the caller's memory, and fewer where it ends.
    pub fn read(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let memory = File::open(format!("/proc/{}/mem", self.caller)).map_err(|_| Errno::PERM)?;
        // If the caller had died, its number could be another process's by now.
        // SAFETY: the request code is for one integer, which the kernel only reads.
        if unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &self.id) } < 0 {
            return Err(Errno::PERM);
        }
        let mut bytes = vec![0; length];
        let count = memory.read_at(&mut bytes, address).map_err(|_| Errno::FAULT)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    pub fn read_path(&self, address: u64) -> Result<PathBuf> {
        let mut bytes = self.read(address, libc::PATH_MAX as usize)?;
        bytes.truncate(memchr::memchr(0, &bytes).ok_or(Errno::NAMETOOLONG)?);
        Ok(OsString::from_vec(bytes).into())
    }

    /// A handle that names the file without opening it for reading or writing. `EPERM` if that is outside `scratch`.
    pub fn own_file(&self, file: FileArgument, scratch: &Path) -> Result<File> {
        match file {
            FileArgument::Descriptor(number) if number < 0 => Err(Errno::BADF),
            FileArgument::Descriptor(number) => only_inside(self.descriptor(number)?, scratch),
            FileArgument::Path { folder, address, flags } => {
                self.own_path(folder, &self.read_path(address)?, flags, scratch)
            }
        }
    }

    /// As [`own_file`](Self::own_file), for a path that has been read.
    pub fn own_path(&self, folder: i32, path: &Path, at_flags: i32, scratch: &Path) -> Result<File> {
        // The C library names a descriptor in this way, and `self` would be us.
        let own_descriptor = path.to_str().and_then(|path| path.strip_prefix("/proc/self/fd/")?.parse().ok());
        if let Some(number) = own_descriptor {
            return only_inside(self.descriptor(number)?, scratch);
        }
        if path.as_os_str().is_empty() && at_flags & libc::AT_EMPTY_PATH != 0 {
            return only_inside(self.descriptor(folder)?, scratch);
        }
        let start = self.descriptor(if path.is_absolute() { libc::AT_FDCWD } else { folder })?;
        let mut flags = OFlags::PATH | OFlags::CLOEXEC;
        flags.set(OFlags::NOFOLLOW, at_flags & libc::AT_SYMLINK_NOFOLLOW != 0);
        let open = || rustix::fs::openat2(&start, path, flags, Mode::empty(), ResolveFlags::NO_MAGICLINKS);
        only_inside(without_privileges(open)?, scratch)
    }

    /// A handle to one of the caller's descriptors, or to its working folder.
    fn descriptor(&self, number: i32) -> Result<OwnedFd> {
        let name = if number == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{number}") };
        let link = format!("/proc/{}/{name}", self.caller);
        match rustix::fs::openat(CWD, link, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) {
            Err(Errno::NOENT) => Err(Errno::BADF),
            opened => opened,
        }
    }
}

/// The answer cannot go stale, since Landlock lets no file be moved or linked into the folder or out of it.
fn only_inside(handle: OwnedFd, scratch: &Path) -> Result<File> {
    match path_of_descriptor(&handle).read_link() {
        Ok(place) if place.starts_with(scratch) => Ok(handle.into()),
        _ => Err(Errno::PERM),
    }
}

/// Acts with no more rights than a program has, so that root's programs get the same errors as anyone's.
pub fn without_privileges<T>(act: impl FnOnce() -> Result<T>) -> Result<T> {
    let held = rustix::thread::capabilities(None)?;
    if held.effective.is_empty() {
        return act();
    }
    // This changes only the present thread.
    rustix::thread::set_capabilities(None, CapabilitySets { effective: CapabilitySet::empty(), ..held })?;
    let result = act();
    rustix::thread::set_capabilities(None, held)?;
    result
}

pub fn errno_of(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::PERM)
}
