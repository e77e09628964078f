//! Binds and connects local stream sockets in the scratch folder, by which `multiprocessing` reaches its own servers.
//!
//! The kernel would read the address again after we had looked, so we make the call on a new socket, and put that in
//! place of the program's. Containers commonly forbid `pidfd_getfd`, which would lend us the program's own.

use std::ffi::OsStr;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use super::calls::SocketArguments;
use super::paths::confine_sockets_of_thread;
use super::request::{Reply, Request, errno_of, without_privileges};
use crate::files::path_of_descriptor;

pub fn bind(request: &Request, arguments: SocketArguments, scratch: &Path) -> Result<Reply> {
    let flags = flags_of_socket(request, arguments.descriptor)?;
    let working_folder = std::fs::read_link(format!("/proc/{}/cwd", request.caller)).map_err(errno_of)?;
    // By its path, since a program asks the socket for that. Landlock keeps the path from leading elsewhere.
    let address = SocketAddrUnix::new(working_folder.join(read_path(request, arguments)?))?;
    let socket = new_socket()?;
    let bind_confined = || {
        confine_sockets_of_thread(scratch).map_err(|_| Errno::PERM)?;
        without_privileges(|| rustix::net::bind(&socket, &address))
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, bind_confined).map_err(errno_of)?;
        thread.join().unwrap_or(Err(Errno::PERM))
    })?;
    replace(request, arguments.descriptor, &socket, flags)
}

pub fn connect(request: &Request, arguments: SocketArguments, scratch: &Path) -> Result<Reply> {
    let flags = flags_of_socket(request, arguments.descriptor)?;
    let listener = request.own_path(libc::AT_FDCWD, &read_path(request, arguments)?, 0, scratch)?;
    let socket = new_socket()?;
    let address = SocketAddrUnix::new(path_of_descriptor(&listener))?;
    without_privileges(|| rustix::net::connect(&socket, &address))?;
    replace(request, arguments.descriptor, &socket, flags)
}

/// It does not block, so a listener with a full queue cannot stall us.
fn new_socket() -> Result<OwnedFd> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)
}

/// Refuses an abstract address, as all programs would share those.
fn read_path(request: &Request, arguments: SocketArguments) -> Result<PathBuf> {
    let address = request.read(arguments.address, arguments.length.min(size_of::<libc::sockaddr_un>()))?;
    let path = address.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes()).ok_or(Errno::PERM)?;
    let path = &path[..memchr::memchr(0, path).unwrap_or(path.len())];
    if path.is_empty() { Err(Errno::PERM) } else { Ok(OsStr::from_bytes(path).into()) }
}

fn flags_of_socket(request: &Request, descriptor: i32) -> Result<OFlags> {
    let file = std::fs::metadata(format!("/proc/{}/fd/{descriptor}", request.caller)).map_err(|_| Errno::BADF)?;
    if !file.file_type().is_socket() {
        return Err(Errno::NOTSOCK);
    }
    let info = std::fs::read_to_string(format!("/proc/{}/fdinfo/{descriptor}", request.caller)).map_err(errno_of)?;
    let octal = info.lines().find_map(|line| line.strip_prefix("flags:")).ok_or(Errno::PERM)?;
    Ok(OFlags::from_bits_truncate(u32::from_str_radix(octal.trim(), 8).map_err(|_| Errno::PERM)?))
}

fn replace(request: &Request, descriptor: i32, socket: &OwnedFd, flags: OFlags) -> Result<Reply> {
    rustix::io::ioctl_fionbio(socket, flags.contains(OFlags::NONBLOCK))?;
    request.give(socket.as_fd(), Some(descriptor), flags.contains(OFlags::CLOEXEC))?;
    Ok(Reply::Done(0))
}
