//! Owns the site's folder. Its marker file lists what was written, and nothing else is ever deleted or overwritten.

use std::collections::HashSet;
use std::fs::TryLockError;
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use walkdir::WalkDir;

use crate::error::hinted;
use crate::files;
use crate::ingest::OUTPUT_MARKER;
use crate::progress::Progress;
use crate::text::some_of;

pub const CASES: &str = "cases";
pub const LIST: &str = "list";

const MARKER_HEADING: &str = "caseforge report: the next report replaces the files listed below";

pub struct Folder {
    path: PathBuf,
    _lock: std::fs::File,
}

impl Folder {
    /// Waits for any other report into `out`, and refuses a folder that is not ours.
    pub fn claim(out: &Path, dataset: &Path, progress: &dyn Progress) -> Result<Self> {
        let resolved = resolve(out)?;
        if resolved.starts_with(fs::canonicalize(dataset)?) {
            let message = format!("{} is inside the dataset, which would then fail its audit", out.display());
            return Err(hinted(message, "choose an --out beside the dataset"));
        }
        if resolved.exists() && !resolved.is_dir() {
            return Err(hinted(format!("{} is a file, not a folder", out.display()), "choose another --out"));
        }
        fs::create_dir_all(&resolved)?;
        let lock = fs::File::open(&resolved)?.into_parts().0;
        // Other errors mean that the file system cannot lock a folder, which is no reason to go without a report.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            progress.note(&format!("waiting for another report into {}", out.display()));
            lock.lock()?;
        }
        let folder = Self { path: resolved, _lock: lock };
        folder.own_files()?;
        Ok(folder)
    }

    /// Removes the last report whole, since a case that is gone may have been withheld, and lists the new files.
    pub fn reset(&self, new_files: impl Iterator<Item = String>) -> Result<()> {
        for file in self.own_files()? {
            fs::remove_file(file)?;
        }
        files::replace_with(&self.path.join(OUTPUT_MARKER), |marker| {
            let mut lines = [MARKER_HEADING.to_owned()].into_iter().chain(new_files);
            Ok(lines.try_for_each(|line| writeln!(marker, "{line}"))?)
        })?;
        Ok([CASES, LIST].into_iter().try_for_each(|name| fs::create_dir_all(self.path.join(name)))?)
    }

    pub fn write(&self, relative: &str, text: &str) -> Result<()> {
        Ok(fs::File::create_new(self.path.join(relative))?.write_all(text.as_bytes())?)
    }

    /// The files of the last report, with the shallowest first. Fails if anything but a dot entry lies beside them.
    fn own_files(&self) -> Result<Vec<PathBuf>> {
        let (mut own, mut strangers) = (Vec::new(), Vec::new());
        let marker = self.path.join(OUTPUT_MARKER);
        let listing = match marker.symlink_metadata() {
            Ok(found) if found.is_file() => String::from_utf8_lossy(&fs::read(&marker)?).into_owned(),
            _ => String::new(),
        };
        let is_report = listing.lines().next() == Some(MARKER_HEADING);
        if !is_report && marker.symlink_metadata().is_ok() {
            strangers.push(OUTPUT_MARKER.to_owned());
        }
        let listed: HashSet<_> = listing.lines().skip(1).filter(|_| is_report).collect();
        let is_visible = |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        let mut walk = WalkDir::new(&self.path).min_depth(1).into_iter().filter_entry(is_visible);
        while let Some(entry) = walk.next() {
            let entry = entry?;
            let relative = entry.path().strip_prefix(&self.path)?.to_string_lossy().into_owned();
            if entry.file_type().is_file() && listed.contains(relative.as_str()) {
                own.push((entry.depth(), entry.into_path()));
            } else if !entry.file_type().is_dir() {
                strangers.push(relative);
            } else if !is_report || ![CASES, LIST].contains(&relative.as_str()) {
                strangers.push(relative);
                walk.skip_current_dir();
            }
        }
        if !strangers.is_empty() {
            strangers.sort();
            let (folder, strangers) = (self.path.display(), some_of(&strangers, 5));
            let message = format!("{folder} holds files that are not part of a caseforge report: {strangers}");
            return Err(hinted(message, "move them away, or choose another --out"));
        }
        own.sort_by_key(|(depth, _)| *depth);
        Ok(own.into_iter().map(|(_, path)| path).collect())
    }
}

/// The real place of `out`, whose last parts may not exist yet. Creates nothing.
fn resolve(out: &Path) -> Result<PathBuf> {
    let absolute =
        std::path::absolute(out).with_context(|| format!("cannot use {:?} as the output", out.as_os_str()))?;
    let mut resolved = PathBuf::new();
    for part in absolute.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
        if resolved.is_symlink() {
            let message = format!("{} is a link that leads nowhere", resolved.display());
            resolved =
                std::fs::canonicalize(&resolved).map_err(|_| hinted(message, "make the folder that it names"))?;
        }
    }
    Ok(std::fs::canonicalize(&resolved).unwrap_or(resolved))
}
