//! Gives each run a `/dev/shm` of its own, for the semaphores and shared memory that `multiprocessing` needs.
//!
//! The C library only opens, links and removes files there. We make those calls in a folder that the program cannot
//! reach, so it holds nothing but plain files. Any other call goes on to Landlock, which keeps the real folder closed.

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Result;

use super::calls::FileArgument;
use super::request::{Reply, Request, errno_of};
use crate::exec::scratch::Scratch;

/// The name of the file, if it lies directly in `/dev/shm`.
pub fn name_of(request: &Request, file: FileArgument) -> Option<OsString> {
    let FileArgument::Path { address, .. } = file else { return None };
    let path = request.read_path(address).ok()?;
    if path.parent()? != Path::new("/dev/shm") {
        return None;
    }
    Some(path.file_name()?.to_owned())
}

pub fn open(request: &Request, file: FileArgument, flags: i32, scratch: &mut Scratch) -> Result<Reply> {
    if flags & libc::O_ACCMODE != libc::O_RDWR {
        return Ok(Reply::Continue);
    }
    let Some(name) = name_of(request, file) else { return Ok(Reply::Continue) };
    let path = scratch.shared_memory().map_err(errno_of)?.join(name);
    let wanted = OFlags::from_bits_truncate(flags as u32);
    let kept = wanted & (OFlags::CREATE | OFlags::EXCL | OFlags::TRUNC | OFlags::APPEND);
    let opened = rustix::fs::open(path, kept | OFlags::RDWR | OFlags::CLOEXEC, Mode::RUSR | Mode::WUSR)?;
    Ok(Reply::Done(request.give(opened.as_fd(), None, wanted.contains(OFlags::CLOEXEC))?))
}

pub fn link(request: &Request, old: FileArgument, new: FileArgument, scratch: &mut Scratch) -> Result<Reply> {
    let (Some(old), Some(new)) = (name_of(request, old), name_of(request, new)) else { return Ok(Reply::Continue) };
    let folder = scratch.shared_memory().map_err(errno_of)?;
    rustix::fs::link(folder.join(old), folder.join(new))?;
    Ok(Reply::Done(0))
}

pub fn remove(request: &Request, file: FileArgument, scratch: &mut Scratch) -> Result<Reply> {
    let Some(name) = name_of(request, file) else { return Ok(Reply::Continue) };
    rustix::fs::unlink(scratch.shared_memory().map_err(errno_of)?.join(name))?;
    Ok(Reply::Done(0))
}
