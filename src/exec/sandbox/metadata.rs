//! Changes the mode, owner or times of a file in the scratch folder on a program's behalf.

use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, Timespec, Timestamps, UTIME_NOW};
use rustix::io::{Errno, Result};

use super::calls::{FileArgument, MetadataChange};
use super::request::{Reply, Request, errno_of, without_privileges};
use crate::files::path_of_descriptor;

pub fn change(request: &Request, file: FileArgument, change: MetadataChange, scratch: &Path) -> Result<Reply> {
    let file = request.own_file(file, scratch)?;
    // This leads to the handle's own file and no further, even if that is a symbolic link.
    let path = path_of_descriptor(&file);
    match change {
        MetadataChange::Mode(_) if file.metadata().map_err(errno_of)?.is_symlink() => return Err(Errno::OPNOTSUPP),
        MetadataChange::Mode(mode) => {
            without_privileges(|| rustix::fs::chmod(&path, Mode::from_raw_mode(mode & 0o7777)))?;
        }
        MetadataChange::Owner { user, group } => {
            without_privileges(|| std::os::unix::fs::chown(&path, Some(user), Some(group)).map_err(errno_of))?;
        }
        MetadataChange::Times(address) => {
            let times = read_times(request, address)?;
            without_privileges(|| rustix::fs::utimensat(CWD, &path, &times, AtFlags::empty()))?;
        }
    }
    Ok(Reply::Done(0))
}

fn read_times(request: &Request, address: u64) -> Result<Timestamps> {
    if address == 0 {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        return Ok(Timestamps { last_access: now, last_modification: now });
    }
    let bytes = request.read(address, 2 * size_of::<libc::timespec>())?;
    let (&[access, access_nanos, change, change_nanos], _) = bytes.as_chunks() else { return Err(Errno::FAULT) };
    let time = |seconds, nanos| Timespec { tv_sec: i64::from_ne_bytes(seconds), tv_nsec: i64::from_ne_bytes(nanos) };
    Ok(Timestamps { last_access: time(access, access_nanos), last_modification: time(change, change_nanos) })
}
