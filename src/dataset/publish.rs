//! Owns the output folder, and replaces the dataset in it in one step.
//!
//! Work happens in a hidden folder beside it, under a lock. A dataset is written to `writing`, renamed to `swap`
//! when whole, and exchanged with the output. So `writing` only ever holds our own files, while `swap` may hold the
//! user's, which go back before anything is deleted: at once, or in the next run if this one is killed.

use std::collections::HashSet;
use std::fs::TryLockError;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use walkdir::WalkDir;

use super::{Dataset, Format, Table, TableFile, names};
use crate::digest::Digest;
use crate::error::hinted;
use crate::progress::Progress;
use crate::text::some_of;

const LOCK: &str = "lock";
const WRITING: &str = "writing";
const SWAP: &str = "swap";
/// Holds the old dataset for an instant, on file systems that cannot exchange two folders.
const ASIDE: &str = "aside";

pub struct Staging {
    /// As the user typed it.
    shown: PathBuf,
    out: PathBuf,
    work: PathBuf,
    _lock: std::fs::File,
}

impl Staging {
    /// Waits for any other build into `out`, finishes what a killed one left, and refuses a folder that is not ours.
    pub fn beside(out: &Path, progress: &dyn Progress) -> Result<Self> {
        let resolved = resolve(out)?;
        let name = resolved.file_name().unwrap_or_default().to_string_lossy();
        let work = resolved.with_file_name(format!(".{name}.caseforge"));
        let lock = lock(&work, || progress.note(&format!("waiting for another build into {}", out.display())));
        let lock = lock.with_context(|| format!("cannot work beside {}", out.display()))?;
        let staging = Self { shown: out.to_owned(), out: resolved, work, _lock: lock };
        staging.tidy()?;
        staging.refuse_strangers()?;
        Ok(staging)
    }

    /// A folder for temporary files, on the output's disk.
    pub fn scratch(&self) -> &Path {
        &self.work
    }

    /// Makes the empty folder to write the new dataset into.
    pub fn begin(&self) -> Result<PathBuf> {
        let writing = self.work.join(WRITING);
        fs::create_dir(&writing)?;
        // A member dataset may have been kept private on purpose.
        if let Ok(old) = std::fs::metadata(&self.out) {
            fs::set_permissions(&writing, old.permissions())?;
        }
        Ok(writing)
    }

    /// Dropping the staging instead removes the partial dataset.
    pub fn publish(self) -> Result<()> {
        self.refuse_strangers()?;
        let (writing, swap) = (self.work.join(WRITING), self.work.join(SWAP));
        for entry in WalkDir::new(&writing).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
            sync_folder(entry.path());
        }
        fs::rename(writing, &swap)?;
        match renameat_with(CWD, &swap, CWD, &self.out, RenameFlags::EXCHANGE) {
            Ok(()) => {}
            Err(_) if !self.out.exists() => fs::rename(&swap, &self.out)?,
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
                fs::rename(&self.out, self.work.join(ASIDE))?;
                fs::rename(&swap, &self.out)?;
            }
            Err(error) => {
                let message = format!("cannot replace {}: {error}", self.shown.display());
                return Err(hinted(message, "if it is a mount point, give --out a folder inside it"));
            }
        }
        self.out.parent().into_iter().for_each(sync_folder);
        self.tidy()
    }

    fn tidy(&self) -> Result<()> {
        let aside = self.work.join(ASIDE);
        if aside.exists() && !self.out.exists() {
            fs::rename(&aside, &self.out)?;
        }
        for retired in [aside, self.work.join(SWAP)].iter().filter(|folder| folder.exists()) {
            for stranded in entries(retired, |path| names::ALL.contains(&path) || TableFile::parse(path).is_some())? {
                self.restore(&retired.join(&stranded), &stranded)?;
            }
            fs::remove_dir_all(retired)?;
        }
        match fs::remove_dir_all(self.work.join(WRITING)) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn restore(&self, stranded: &Path, relative: &Path) -> Result<()> {
        let target = self.out.join(relative);
        if target.symlink_metadata().is_ok() {
            let message =
                format!("an interrupted build left {}, but {} exists again", stranded.display(), target.display());
            return Err(hinted(message, "move away or delete the one that you do not need"));
        }
        fs::create_dir_all(target.parent().unwrap_or(&self.out))?;
        Ok(fs::rename(stranded, target)?)
    }

    fn refuse_strangers(&self) -> Result<()> {
        if !self.out.exists() {
            return Ok(());
        }
        let old = self.out.join(names::MANIFEST).exists().then(|| Dataset::open(&self.out));
        let listed = match old {
            // Its files are no longer known, but a newer format must not be mistaken for a stranger's folder.
            Some(Err(error)) if crate::ingest::is_dataset(&self.out) => return Err(error),
            Some(Ok(old)) => old.manifest.files,
            _ => Vec::new(),
        };
        let mut ours: HashSet<_> = listed.iter().map(|entry| entry.path.as_str()).collect();
        ours.extend([names::MANIFEST, names::SUMS].into_iter().filter(|_| !listed.is_empty()));
        let is_ours =
            |path: &str| ours.contains(path) && (names::ALL.contains(&path) || TableFile::parse(path).is_some());
        let is_visible = |path: &&PathBuf| !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".");
        let strangers: Vec<_> =
            entries(&self.out, is_ours)?.iter().filter(is_visible).map(|path| path.display().to_string()).collect();
        if !strangers.is_empty() {
            let message = format!(
                "{} holds files that caseforge did not write: {}",
                self.shown.display(),
                some_of(&strangers, 5)
            );
            return Err(hinted(message, "move them away, or choose another --out"));
        }
        // The card is the one file that people edit by hand.
        let card =
            listed.iter().find(|entry| entry.path == names::CARD).zip(std::fs::read(self.out.join(names::CARD)).ok());
        if card.is_some_and(|(entry, text)| Digest::of(text).to_string() != entry.sha256) {
            let message =
                format!("{} was edited, and a build would overwrite it", self.shown.join(names::CARD).display());
            return Err(hinted(message, "move it away, or delete it"));
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if self.tidy().is_ok() {
            _ = std::fs::remove_file(self.work.join(LOCK));
            _ = std::fs::remove_dir(&self.work);
        }
    }
}

/// The real place of `out`, so that a link to it stays a link and two spellings share one lock.
fn resolve(out: &Path) -> Result<PathBuf> {
    let absolute =
        std::path::absolute(out).with_context(|| format!("cannot use {:?} as the output", out.as_os_str()))?;
    let resolved = match (std::fs::canonicalize(&absolute), absolute.parent().zip(absolute.file_name())) {
        (Ok(resolved), _) => resolved,
        (Err(_), Some((parent, _))) if absolute.is_symlink() => {
            fs::create_dir_all(parent.join(fs::read_link(&absolute)?))?;
            fs::canonicalize(absolute)?
        }
        (Err(_), Some((parent, name))) => {
            fs::create_dir_all(parent)?;
            fs::canonicalize(parent)?.join(name)
        }
        (Err(error), None) => return Err(error).with_context(|| format!("cannot use {}", out.display())),
    };
    if resolved.exists() && !resolved.is_dir() {
        return Err(hinted(format!("{} is a file, not a folder", out.display()), "choose another --out"));
    }
    if resolved.parent().is_none() || std::env::current_dir().is_ok_and(|current| current.starts_with(&resolved)) {
        let message = format!("{} holds the working folder, and a build replaces --out whole", out.display());
        return Err(hinted(message, "run caseforge from outside it, or choose another --out"));
    }
    Ok(resolved)
}

fn lock(work: &Path, announce_wait: impl Fn()) -> Result<std::fs::File> {
    let path = work.join(LOCK);
    loop {
        fs::create_dir_all(work)?;
        let file = match fs::OpenOptions::new().create(true).append(true).open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            file => file?.into_parts().0,
        };
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                announce_wait();
                file.lock()?;
            }
            other => other?,
        }
        // The last holder deletes the file as it leaves, and a lock on a deleted file excludes nobody.
        if std::fs::metadata(&path).is_ok_and(|named| file.metadata().is_ok_and(|held| held.ino() == named.ino())) {
            return Ok(file);
        }
    }
}

/// What `folder` holds besides the table folders and the files that are ours, relative to it.
fn entries(folder: &Path, is_ours: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
    let is_table_folder = |path: &str| {
        let (format, table) = path.split_once('/').unwrap_or((path, Table::Cases.name()));
        Format::ALL.iter().any(|it| it.name() == format) && Table::ALL.iter().any(|it| it.name() == table)
    };
    let mut others = Vec::new();
    let mut walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry?;
        let relative = entry.path().strip_prefix(folder)?;
        let name = relative.to_str().unwrap_or_default();
        if entry.file_type().is_dir() && !is_table_folder(name) {
            walk.skip_current_dir();
        } else if entry.file_type().is_dir() || entry.file_type().is_file() && is_ours(name) {
            continue;
        }
        others.push(relative.to_owned());
    }
    Ok(others)
}

/// Best effort: not every file system can, and only a power cut would tell.
fn sync_folder(folder: &Path) {
    _ = std::fs::File::open(folder).and_then(|folder| folder.sync_all());
}
