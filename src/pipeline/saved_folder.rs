//! Saves cases as folders, so that no reader and no crash sees half of a new one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use crate::error::hinted;
use crate::files;
use crate::ingest::SourceFile;
use crate::ingest::folder::{self, CaseFolder, Fault, Files, VERIFICATION_FILE};
use crate::janitor::Janitor;
use crate::pyjson::{Object, Style};
use crate::record::{self, file_stem};

/// A hidden folder in which one case at a time is written before it gets its name. Dropping it removes it.
pub(super) struct Staging {
    folder: tempfile::TempDir,
    _janitor: Janitor,
}

impl Staging {
    pub fn inside(out: &Path) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix(".caseforge-").tempdir_in(out);
        let folder = folder.with_context(|| format!("cannot write in {}", out.display()))?;
        Ok(Self { _janitor: Janitor::of(folder.path()), folder })
    }

    /// Returns the case's folder, for the caller to move.
    pub fn write(&self, files: &Files) -> Result<PathBuf> {
        let case = self.folder.path().join("case");
        for (path, bytes) in files {
            let path = case.join(path);
            fs_err::create_dir_all(path.parent().unwrap_or(&case))?;
            fs_err::write(path, bytes)?;
        }
        Ok(case)
    }
}

/// Whether a folder can be renamed to `path` without replacing anything.
pub(super) fn is_free(path: &Path) -> bool {
    match path.symlink_metadata() {
        Ok(metadata) => metadata.is_dir() && path.read_dir().is_ok_and(|mut entries| entries.next().is_none()),
        Err(_) => true,
    }
}

/// Reads a folder that should be sound.
pub(super) fn read(path: &Path) -> Result<CaseFolder> {
    folder::read(path).map_err(|fault| match fault {
        Fault::Rejected { defect, .. } => anyhow!(defect.full_message()),
        Fault::Io(error) => error.into(),
    })
}

/// Saves the results that `record` holds: in its own folder if that lies in `out`, and else in a copy.
pub(super) fn save_results(original: &Path, source: &SourceFile, record: &Object, out: &Path) -> Result<()> {
    let results = folder::verification_file(record).context("a verified case has no results")?;
    let case = read(original).ok().filter(|case| case.sha256() == source.sha256);
    let case =
        case.ok_or_else(|| hinted(format!("{} changed while it was verified", original.display()), "run again"))?;
    if files::is_inside(original, out) {
        return update_results(original, &case, &results);
    }

    let id = record::id_of(record);
    // The id may be only the folder's name.
    let path = out.join(if folder::name_of(original) == id { id.clone() } else { file_stem(&id) });
    let mut files = case.files;
    files.insert(VERIFICATION_FILE.into(), results.clone().into_bytes());
    if is_free(&path) {
        let staging = Staging::inside(out)?;
        return Ok(fs_err::rename(staging.write(&files)?, path)?);
    }
    let Some(old) = read(&path).ok().filter(|old| record::id_of(&old.record) == id) else {
        let message = format!("saving {id} would overwrite {}, which holds something else", path.display());
        return Err(hinted(message, "move it away, or give --write another folder"));
    };
    let is_not_results = |(path, _): &(&String, &Vec<u8>)| *path != VERIFICATION_FILE;
    if old.files.iter().filter(is_not_results).eq(files.iter().filter(is_not_results)) {
        return update_results(&path, &old, &results);
    }
    replace_parts(&path, &old.files, &files, &Staging::inside(out)?)
}

/// Leaves alone a file that says the same, whatever its line ends.
fn update_results(path: &Path, case: &CaseFolder, results: &str) -> Result<()> {
    if case.files.contains_key(VERIFICATION_FILE) && folder::verification_file(&case.record).as_deref() == Some(results)
    {
        return Ok(());
    }
    files::replace(&path.join(VERIFICATION_FILE), results.as_bytes())
}

/// Keeps what lies beside the case's own files, such as a README.
fn replace_parts(path: &Path, old: &Files, new: &Files, staging: &Staging) -> Result<()> {
    let staged = staging.write(new)?;
    for name in top_names(old) {
        let part = path.join(name);
        if fs_err::symlink_metadata(&part)?.is_dir() {
            fs_err::remove_dir_all(part)?;
        } else {
            fs_err::remove_file(part)?;
        }
    }
    for name in top_names(new) {
        fs_err::rename(staged.join(name), path.join(name))?;
    }
    Ok(())
}

fn top_names(files: &Files) -> BTreeSet<&str> {
    files.keys().filter_map(|path| path.split('/').next()).collect()
}

/// The record in the one spelling that a folder gives it, for comparing. `None` if it is malformed.
pub(super) fn comparable(json: Object) -> Option<String> {
    Some(folder::as_a_folder_holds_it(&record::Record::new(json).ok()?).dumps(Style::Sorted))
}
