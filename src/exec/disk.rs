//! Measures what a folder holds. A program may be changing it, so this goes by descriptors and follows no link.

use std::ffi::CStr;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags};
use rustix::io::{Errno, Result};

/// Bounds the descriptors that measuring takes.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct DiskUse {
    pub bytes: u64,
    pub entries: u64,
}

impl DiskUse {
    pub fn plus(self, other: DiskUse) -> DiskUse {
        DiskUse { bytes: self.bytes.saturating_add(other.bytes), entries: self.entries.saturating_add(other.entries) }
    }

    pub fn exceeds(self, limit: DiskUse) -> bool {
        self.bytes > limit.bytes || self.entries > limit.entries
    }
}

/// What to do with a folder whose mode keeps us out.
#[derive(Clone, Copy, PartialEq)]
pub enum ClosedFolders {
    Skip,
    /// Open it, and close it again. A program that is running could notice.
    Enter,
}

/// A folder that is too deep counts as holding endless entries. The count stops soon after `most_entries`.
pub fn measure(folder: &Path, closed: ClosedFolders, most_entries: u64) -> std::io::Result<DiskUse> {
    let mut walk = Walk { found: DiskUse::default(), closed, most_entries };
    let name = std::ffi::CString::new(folder.as_os_str().as_encoded_bytes())?;
    walk.visit(CWD, &name, 0)?;
    Ok(walk.found)
}

struct Walk {
    found: DiskUse,
    closed: ClosedFolders,
    most_entries: u64,
}

impl Walk {
    fn visit(&mut self, parent: BorrowedFd, name: &CStr, depth: usize) -> Result<()> {
        let before = self.found;
        let mut result = self.list(parent, name, depth);
        if result == Err(Errno::ACCESS) && self.closed == ClosedFolders::Enter {
            self.found = before;
            result = self.list_closed(parent, name, depth);
        }
        match result {
            // The program has closed, removed or replaced the folder.
            Err(Errno::ACCESS | Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(()),
            other => other,
        }
    }

    fn list(&mut self, parent: BorrowedFd, name: &CStr, depth: usize) -> Result<()> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut folder = Dir::new(rustix::fs::openat(parent, name, flags, Mode::empty())?)?;
        while self.found.entries <= self.most_entries
            && let Some(entry) = folder.read()
        {
            let entry = entry?;
            if [c".", c".."].contains(&entry.file_name()) {
                continue;
            }
            if depth == MAX_DEPTH {
                self.found.entries = u64::MAX;
                break;
            }
            let status = match rustix::fs::statat(folder.fd()?, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW) {
                Err(Errno::NOENT) => continue,
                status => status?,
            };
            self.found.entries += 1;
            match FileType::from_raw_mode(status.st_mode) {
                FileType::RegularFile => self.found.bytes = self.found.bytes.saturating_add(status.st_size as u64),
                FileType::Directory => self.visit(folder.fd()?, entry.file_name(), depth + 1)?,
                _ => {}
            }
        }
        Ok(())
    }

    #[cfg(target_os = "linux")]
    fn list_closed(&mut self, parent: BorrowedFd, name: &CStr, depth: usize) -> Result<()> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let handle = rustix::fs::openat(parent, name, flags, Mode::empty())?;
        let mode = Mode::from_raw_mode(rustix::fs::fstat(&handle)?.st_mode);
        let path = crate::files::path_of_descriptor(&handle);
        rustix::fs::chmod(&path, mode | Mode::RUSR | Mode::XUSR)?;
        let listed = self.list(handle.as_fd(), c".", depth);
        rustix::fs::chmod(&path, mode).and(listed)
    }

    /// Only Linux can change the mode of a folder that it cannot open, without the risk of following a link.
    #[cfg(not(target_os = "linux"))]
    fn list_closed(&mut self, _: impl AsFd, _: &CStr, _: usize) -> Result<()> {
        Ok(())
    }
}
