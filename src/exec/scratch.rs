//! The folders that programs run in. A program may have left anything there, so nothing here follows a link.

use std::collections::HashSet;
use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::disk::{self, ClosedFolders, DiskUse};
use super::run::RunFile;
use crate::error::hinted;
use crate::janitor::Janitor;
use crate::relative_path::folders_of;

/// What a program may keep on disk at once, besides the files that it was given.
pub const MAX_BYTES: u64 = 64 << 20;
const MAX_ENTRIES: u64 = 10_000;
const ROOT_PREFIX: &str = "caseforge-scratch-";

/// The private folder that holds one process's scratch folders.
pub struct ScratchRoot {
    path: PathBuf,
    _janitor: Janitor,
}

impl ScratchRoot {
    pub fn create() -> Result<ScratchRoot> {
        let temporary = std::env::temp_dir();
        let create = || {
            let path = fresh_folder(&temporary.canonicalize()?, ROOT_PREFIX)?;
            io::Result::Ok(ScratchRoot { _janitor: Janitor::of(&path), path })
        };
        create().map_err(|error| {
            let message = format!("cannot make a scratch folder in {}: {error}", temporary.display());
            hinted(message, "set TMPDIR to a folder that you can write to")
        })
    }

    pub fn scratch(&self) -> io::Result<Scratch> {
        Ok(Scratch {
            path: fresh_folder(&self.path, "")?,
            room: MAX_BYTES,
            installed: DiskUse::default(),
            shared_memory: None,
        })
    }
}

impl Drop for ScratchRoot {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

/// Every name has the same length, so that a program sees no difference between two scratch folders.
fn fresh_folder(parent: &Path, prefix: &str) -> io::Result<PathBuf> {
    let make = |path: &Path| create_private_folder(path);
    let made = tempfile::Builder::new().prefix(prefix).rand_bytes(12).disable_cleanup(true).make_in(parent, make)?;
    Ok(made.path().to_owned())
}

/// The user's umask may take away even the owner's rights, so the mode is set again.
fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)?;
    std::fs::set_permissions(path, Permissions::from_mode(0o700))
}

pub struct Scratch {
    pub path: PathBuf,
    /// The bytes that a program may add to it.
    pub room: u64,
    installed: DiskUse,
    /// Stands in for `/dev/shm`, once the program has used that.
    shared_memory: Option<PathBuf>,
}

impl Scratch {
    /// Puts the files into the empty folder. Their paths must be our own, or those of a checked run.
    pub fn install(&mut self, files: &[RunFile]) -> Result<()> {
        self.write_files(files).with_context(|| format!("cannot write to the scratch folder {}", self.path.display()))
    }

    fn write_files(&mut self, files: &[RunFile]) -> io::Result<()> {
        let mut folders = HashSet::new();
        // Modes are set apart from creation, so that the user's umask does not show.
        for file in files {
            for folder in folders_of(file.path) {
                if folders.insert(folder) {
                    fs_err::create_dir(self.path.join(folder))?;
                    fs_err::set_permissions(self.path.join(folder), Permissions::from_mode(0o755))?;
                }
            }
            let mut created = File::create_new(self.path.join(file.path))?;
            created.set_permissions(Permissions::from_mode(0o644))?;
            created.write_all(file.contents)?;
        }
        let bytes = files.iter().map(|file| file.contents.len() as u64).sum();
        self.installed = DiskUse { bytes, entries: (files.len() + folders.len()) as u64 };
        Ok(())
    }

    /// Makes a folder at a path of ours, before any program has run here.
    pub fn make_folder(&mut self, path: &str) -> Result<()> {
        for folder in folders_of(path).chain([path]).map(|folder| self.path.join(folder)) {
            if !folder.exists() {
                create_private_folder(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
            }
        }
        Ok(())
    }

    /// Makes a link at a path of ours, before any program has run here.
    pub fn link(&mut self, path: &str, target: &Path) -> Result<()> {
        if let Some((folder, _)) = path.rsplit_once('/') {
            self.make_folder(folder)?;
        }
        Ok(fs_err::os::unix::fs::symlink(target, self.path.join(path))?)
    }

    /// The most that it may hold.
    pub fn limit(&self) -> DiskUse {
        self.installed.plus(DiskUse { bytes: self.room, entries: MAX_ENTRIES })
    }

    pub fn measure(&self, closed: ClosedFolders) -> io::Result<DiskUse> {
        let mut used = DiskUse::default();
        for folder in [&self.path].into_iter().chain(&self.shared_memory) {
            used = used.plus(disk::measure(folder, closed, 2 * self.limit().entries)?);
        }
        Ok(used)
    }

    /// Fails if the disk is full, since that is then the machine's doing and the program may have met it.
    pub fn check_room(&self) -> Result<()> {
        let disk = rustix::fs::statvfs(&self.path)?;
        let lacks_inodes = disk.f_files > 0 && disk.f_favail < MAX_ENTRIES;
        if disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < MAX_BYTES || lacks_inodes {
            let temporary = std::env::temp_dir();
            let message = format!("the disk of {} has less room than a program may use", temporary.display());
            return Err(hinted(message, "free some space there, or set TMPDIR to a folder on another disk"));
        }
        Ok(())
    }

    /// A folder that only this run uses, and that it cannot reach by a path.
    #[cfg(target_os = "linux")]
    pub fn shared_memory(&mut self) -> io::Result<PathBuf> {
        let folder = self.path.with_extension("shm");
        if self.shared_memory.is_none() {
            create_private_folder(&folder)?;
            self.shared_memory = Some(folder.clone());
        }
        Ok(folder)
    }

    /// Leaves nothing for the next program to find. Call only when no process of the program is left.
    #[cfg(target_os = "linux")]
    pub fn empty(&mut self) -> io::Result<()> {
        if let Some(folder) = self.shared_memory.take() {
            std::fs::remove_dir_all(folder)?;
        }
        empty(&self.path)?;
        let now = rustix::fs::Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW };
        let times = rustix::fs::Timestamps { last_access: now, last_modification: now };
        Ok(rustix::fs::utimensat(rustix::fs::CWD, &self.path, &times, rustix::fs::AtFlags::empty())?)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
        if let Some(folder) = &self.shared_memory {
            remove(folder);
        }
    }
}

fn remove(folder: &Path) {
    let _ = empty(folder).and_then(|()| std::fs::remove_dir(folder));
}

/// Moves nested folders up instead of descending, so that no depth exhausts the stack, descriptors or `PATH_MAX`.
fn empty(top: &Path) -> io::Result<()> {
    std::fs::set_permissions(top, Permissions::from_mode(0o700))?;
    let mut pending = Vec::new();
    let mut current = top.to_owned();
    loop {
        for entry in current.read_dir()?.collect::<io::Result<Vec<_>>>()? {
            let mut path = entry.path();
            if !entry.file_type()?.is_dir() {
                std::fs::remove_file(path)?;
                continue;
            }
            std::fs::set_permissions(&path, Permissions::from_mode(0o700))?;
            if current != top {
                let raised = fresh_folder(top, "")?;
                std::fs::rename(&path, &raised)?;
                path = raised;
            }
            pending.push(path);
        }
        if current != top {
            std::fs::remove_dir(&current)?;
        }
        let Some(next) = pending.pop() else { return Ok(()) };
        current = next;
    }
}
