//! One output folder, from its claim to the step that replaces what it holds.
//!
//! Work happens in a hidden folder beside it, under a lock. New output is written to `writing`, renamed to `swap`
//! when whole, and exchanged with the output. So `writing` only ever holds our own files, while `swap` may hold the
//! user's, which go back before anything is deleted: at once, or in the next run if this one is killed.

use std::fs::Permissions;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use walkdir::WalkDir;

use super::kind::{OutputKind, PublishOrder};
use super::lock::Turn;
use super::place::{can_work_beside, holds_working_folder, resolve_folder};
use crate::error::hinted;
use crate::progress::Progress;
use crate::text::some_of;

const WRITING: &str = "writing";
const SWAP: &str = "swap";
/// Holds the old output for an instant, on file systems that cannot exchange two folders.
const ASIDE: &str = "aside";
/// The work folder's name where it has to be inside the output.
const WORK_INSIDE: &str = ".caseforge-work";

pub struct OutputFolder {
    kind: &'static OutputKind,
    /// As the user typed it.
    shown: PathBuf,
    out: PathBuf,
    work: PathBuf,
    _turn: Turn,
}

impl OutputFolder {
    /// Waits for any other command that writes to `out`, finishes what a killed one left, and refuses a folder that
    /// is not ours.
    pub fn claim(out: &Path, kind: &'static OutputKind, progress: &dyn Progress) -> Result<Self> {
        let (resolved, command) = (resolve_folder(out)?, kind.command);
        if kind.file_by_file.is_none() && holds_working_folder(&resolved) {
            let message = format!("{} holds the working folder, and a {command} replaces --out whole", out.display());
            return Err(hinted(message, "run caseforge from outside it, or choose another --out"));
        }
        let work = if kind.file_by_file.is_some() && !can_work_beside(&resolved) {
            resolved.join(WORK_INSIDE)
        } else {
            resolved.with_file_name(format!(".{}.caseforge", resolved.file_name().unwrap_or_default().display()))
        };
        let announce_wait = || progress.note(&format!("waiting for another {command} into {}", out.display()));
        let turn = Turn::take(&work, announce_wait).with_context(|| format!("cannot work beside {}", out.display()))?;
        let folder = Self { kind, shown: out.to_owned(), out: resolved, work, _turn: turn };
        folder.tidy()?;
        folder.replaceable_files()?;
        Ok(folder)
    }

    /// A folder for temporary files, on the output's disk.
    pub fn scratch(&self) -> &Path {
        &self.work
    }

    /// Makes the empty folder to write the new output into.
    pub fn begin(&self) -> Result<PathBuf> {
        let writing = self.work.join(WRITING);
        fs::create_dir(&writing)?;
        // Output for members only may have been kept private on purpose.
        if let Ok(old) = std::fs::metadata(&self.out) {
            fs::set_permissions(&writing, old.permissions())?;
        }
        Ok(writing)
    }

    /// Replaces the old output with what was written. Dropping the folder instead removes what was written.
    pub fn publish(self) -> Result<()> {
        let old_files = self.replaceable_files()?;
        if let Some(order) = &self.kind.file_by_file
            && (self.work.starts_with(&self.out) || holds_working_folder(&self.out))
        {
            return self.publish_file_by_file(order, &old_files);
        }
        let (writing, swap) = (self.work.join(WRITING), self.work.join(SWAP));
        for entry in WalkDir::new(&writing).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
            sync_folder(entry.path());
        }
        fs::rename(&writing, &swap)?;
        match renameat_with(CWD, &swap, CWD, &self.out, RenameFlags::EXCHANGE) {
            Ok(()) => {}
            Err(_) if !self.out.exists() => fs::rename(&swap, &self.out)?,
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
                fs::rename(&self.out, self.work.join(ASIDE))?;
                fs::rename(&swap, &self.out)?;
            }
            Err(error) => {
                let Some(order) = &self.kind.file_by_file else {
                    let message = format!("cannot replace {}: {error}", self.shown.display());
                    return Err(hinted(message, "if it is a mount point, give --out a folder inside it"));
                };
                fs::rename(&swap, &writing)?;
                self.publish_file_by_file(order, &old_files)?;
            }
        }
        if let Some(parent) = self.out.parent() {
            sync_folder(parent);
        }
        self.tidy()
    }

    /// For a folder that must stay where it is. A kill leaves part of the output, which the next run replaces.
    fn publish_file_by_file(&self, order: &PublishOrder, old_files: &[PathBuf]) -> Result<()> {
        let (listing, front_page) = (Path::new(order.listing), Path::new(order.front_page));
        let is_other = |file: &&PathBuf| *file != listing && *file != front_page;
        for folder in old_files.iter().filter_map(|file| file.parent()) {
            make_writable(&self.out.join(folder));
        }
        if old_files.iter().any(|file| file == front_page) {
            fs::remove_file(self.out.join(front_page))?;
        }
        for file in old_files.iter().filter(is_other) {
            fs::remove_file(self.out.join(file))?;
        }
        let writing = self.work.join(WRITING);
        let new_files = self.kind.sort_entries(&writing, None)?.own_files;
        self.move_in(&writing, listing)?;
        for file in new_files.iter().filter(is_other) {
            self.move_in(&writing, file)?;
        }
        self.move_in(&writing, front_page)
    }

    /// Moves an entry of the folder `from` to the same place in the output.
    fn move_in(&self, from: &Path, relative: &Path) -> Result<()> {
        let target = self.out.join(relative);
        let (source, parent) = (from.join(relative), target.parent().unwrap_or(&self.out));
        fs::create_dir_all(parent)?;
        // A rename writes to both parents, and to a folder that it moves.
        for folder in [source.parent().unwrap_or(from), parent] {
            make_writable(folder);
        }
        let own_permissions = make_writable(&source);
        fs::rename(source, &target)?;
        if let Some(permissions) = own_permissions {
            fs::set_permissions(target, permissions)?;
        }
        Ok(())
    }

    /// Puts back whatever of the user's is in the work folder, and deletes the rest.
    fn tidy(&self) -> Result<()> {
        let aside = self.work.join(ASIDE);
        if aside.exists() && !self.out.exists() {
            fs::rename(&aside, &self.out)?;
        }
        let writing = self.work.join(WRITING);
        match remove_folder(&writing) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
        for retired in [aside, self.work.join(SWAP)] {
            if !retired.exists() {
                continue;
            }
            // By names alone, because an earlier release may have been killed when the inventory was already deleted.
            for stranded in self.kind.sort_entries(&retired, None)?.foreign {
                self.restore(&retired, &stranded)?;
            }
            // Under this name all of it is known to be ours, also once its inventory is gone.
            fs::rename(&retired, &writing)?;
            remove_folder(&writing)?;
        }
        Ok(())
    }

    fn restore(&self, retired: &Path, relative: &Path) -> Result<()> {
        let (stranded, target) = (retired.join(relative), self.out.join(relative));
        if target.symlink_metadata().is_ok() {
            let command = self.kind.command;
            let message =
                format!("an interrupted {command} left {}, but {} exists again", stranded.display(), target.display());
            return Err(hinted(message, "move away or delete the one that you do not need"));
        }
        self.move_in(retired, relative)
    }

    /// The files of the old output. Fails if replacing it would lose anything of the user's.
    fn replaceable_files(&self) -> Result<Vec<PathBuf>> {
        if !self.out.exists() {
            return Ok(Vec::new());
        }
        if rustix::fs::access(&self.out, rustix::fs::Access::WRITE_OK) == Err(Errno::ACCESS) {
            let message = format!("{} is read-only", self.shown.display());
            return Err(hinted(message, "make it writable, or choose another --out"));
        }
        let inventory = (self.kind.inventory)(&self.out)?;
        let entries = self.kind.sort_entries(&self.out, Some(&inventory))?;
        let strangers = entries.foreign.iter().filter(|entry| !self.kind.tolerates(entry));
        let strangers: Vec<_> = strangers.map(|entry| entry.to_string_lossy()).collect();
        if !strangers.is_empty() {
            let (folder, strangers) = (self.shown.display(), some_of(&strangers, 5));
            let message = format!("{folder} holds files that {}: {strangers}", self.kind.foreign_files);
            return Err(hinted(message, "move them away, or choose another --out"));
        }
        if let Some(edited) = inventory.edited {
            let (edited, command) = (self.shown.join(edited), self.kind.command);
            let message = format!("{} was edited, and a {command} would overwrite it", edited.display());
            return Err(hinted(
                message,
                "move it away, or delete it; what you added belongs under [dataset] in caseforge.toml",
            ));
        }
        Ok(entries.own_files)
    }
}

impl Drop for OutputFolder {
    fn drop(&mut self) {
        // The next command tries again.
        _ = self.tidy();
    }
}

/// If `path` is a read-only folder that we may open up, does so and gives the permissions that it had.
fn make_writable(path: &Path) -> Option<Permissions> {
    let status = path.symlink_metadata().ok()?;
    let mode = status.permissions().mode();
    if !status.is_dir() || mode & 0o700 == 0o700 {
        return None;
    }
    std::fs::set_permissions(path, Permissions::from_mode(mode | 0o700)).ok()?;
    Some(status.permissions())
}

/// Removes a folder of ours, though the user has made parts of it read-only.
fn remove_folder(folder: &Path) -> std::io::Result<()> {
    for entry in WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        make_writable(entry.path());
    }
    fs::remove_dir_all(folder)
}

/// Best effort: not every file system can, and only a power cut would tell.
fn sync_folder(folder: &Path) {
    _ = std::fs::File::open(folder).and_then(|folder| folder.sync_all());
}
