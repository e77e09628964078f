//! The folders that programs run in. A program may have left anything there, so nothing here follows a link.

use std::collections::HashSet;
use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::Result;
use walkdir::WalkDir;

use super::run::{RunFile, folders_of};
use crate::error::hinted;

/// What a program may keep on disk at once, besides the files that it was given.
pub const MAX_BYTES: u64 = 64 << 20;
const MAX_ENTRIES: usize = 10_000;
/// Bounds the descriptors that measuring takes.
const MAX_DEPTH: usize = 64;
const ROOT_PREFIX: &str = "caseforge-scratch-";

/// The private folder that holds one process's scratch folders.
pub struct ScratchRoot {
    path: PathBuf,
    /// Removes the folder if we die first, as on Ctrl-C. It waits for the end of its standard input.
    janitor: Option<Child>,
}

impl ScratchRoot {
    pub fn create() -> Result<ScratchRoot> {
        let temporary = std::env::temp_dir();
        let create = || {
            let path = fresh_folder(&temporary.canonicalize()?, ROOT_PREFIX)?;
            let mut janitor = Command::new("/bin/sh");
            janitor.args(["-c", r#"read -r _; chmod -R u+rwx "$FOLDER"; rm -rf "$FOLDER""#]);
            janitor.env_clear().env("PATH", "/usr/bin:/bin").env("FOLDER", &path).current_dir("/").process_group(0);
            let janitor = janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
            io::Result::Ok(ScratchRoot { path, janitor })
        };
        create().map_err(|error| {
            let message = format!("cannot make a scratch folder in {}: {error}", temporary.display());
            hinted(message, "set TMPDIR to a folder that you can write to")
        })
    }

    pub fn scratch(&self) -> io::Result<Scratch> {
        Ok(Scratch { path: fresh_folder(&self.path, "")?, installed_bytes: 0, installed_entries: 0 })
    }
}

impl Drop for ScratchRoot {
    fn drop(&mut self) {
        remove(&self.path);
        if let Some(janitor) = &mut self.janitor {
            let _ = janitor.kill().and_then(|()| janitor.wait());
        }
    }
}

/// Every name has the same length, so that a program sees no difference between two scratch folders.
fn fresh_folder(parent: &Path, prefix: &str) -> io::Result<PathBuf> {
    let make = |path: &Path| DirBuilder::new().mode(0o700).create(path);
    let made = tempfile::Builder::new().prefix(prefix).rand_bytes(12).disable_cleanup(true).make_in(parent, make)?;
    Ok(made.path().to_owned())
}

pub struct Scratch {
    pub path: PathBuf,
    installed_bytes: u64,
    installed_entries: usize,
}

impl Scratch {
    /// Puts the files into the empty folder. Their paths must be our own, or those of a checked run.
    pub fn install(&mut self, files: &[RunFile]) -> io::Result<()> {
        let mut folders = HashSet::new();
        for file in files {
            for folder in folders_of(file.path) {
                if folders.insert(folder) {
                    DirBuilder::new().mode(0o755).create(self.path.join(folder))?;
                }
            }
            let mut created =
                File::options().write(true).create_new(true).mode(0o644).open(self.path.join(file.path))?;
            created.write_all(file.contents)?;
        }
        self.installed_bytes = files.iter().map(|file| file.contents.len() as u64).sum();
        self.installed_entries = files.len() + folders.len();
        Ok(())
    }

    /// Whether the program has written more than it may, counting `elsewhere` bytes that have no name here.
    pub fn is_over_limit(&self, elsewhere: u64) -> bool {
        let mut bytes = elsewhere;
        for (count, entry) in WalkDir::new(&self.path).min_depth(1).into_iter().enumerate() {
            match entry {
                Ok(entry) if entry.depth() > MAX_DEPTH => return true,
                Ok(entry) if entry.file_type().is_file() => match entry.metadata() {
                    Ok(file) => bytes += file.len(),
                    Err(error) if could_hide_files(&error) => return true,
                    Err(_) => {}
                },
                Ok(_) => {}
                Err(error) if could_hide_files(&error) => return true,
                Err(_) => {}
            }
            if count >= MAX_ENTRIES + self.installed_entries {
                return true;
            }
        }
        bytes > MAX_BYTES + self.installed_bytes
    }

    /// Call only when no process of the program is left.
    #[cfg(target_os = "linux")]
    pub fn empty(&self) -> io::Result<()> {
        empty(&self.path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

/// A path too long to measure, or a folder that the program can write to and we cannot list.
fn could_hide_files(error: &walkdir::Error) -> bool {
    match error.io_error().map(io::Error::kind) {
        Some(io::ErrorKind::InvalidFilename) => true,
        Some(io::ErrorKind::PermissionDenied) => {
            error.path().and_then(|path| path.symlink_metadata().ok()).is_some_and(|m| m.mode() & 0o700 == 0o300)
        }
        _ => false,
    }
}

fn remove(folder: &Path) {
    let _ = empty(folder).and_then(|()| std::fs::remove_dir(folder));
}

/// Moves nested folders up instead of descending, so that no depth exhausts the stack, descriptors or `PATH_MAX`.
fn empty(top: &Path) -> io::Result<()> {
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
