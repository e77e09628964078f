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

/// Saves the results and any `new_suite` of `record`: in its own folder if that lies in `out`, and else in a copy.
pub(super) fn save(
    original: &Path,
    source: &SourceFile,
    record: &Object,
    new_suite: Option<&str>,
    out: &Path,
) -> Result<()> {
    let case = read(original).ok().filter(|case| case.sha256() == source.sha256);
    let case =
        case.ok_or_else(|| hinted(format!("{} changed while it was verified", original.display()), "run again"))?;
    let mut files = case.files.clone();
    if let Some(results) = folder::verification_file(record) {
        files.insert(VERIFICATION_FILE.into(), results.into_bytes());
    }
    if let Some(name) = new_suite {
        add_suite(&mut files, record, name, out)
            .with_context(|| format!("cannot add a suite to {}", original.display()))?;
    }
    if files::is_inside(original, out) {
        return update(original, &case, &files, record);
    }

    let id = record::id_of(record);
    // The id may be only the folder's name.
    let path = out.join(if folder::name_of(original) == id { id.clone() } else { file_stem(&id) });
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
        return update(&path, &old, &files, record);
    }
    replace_parts(&path, &old.files, &files, &Staging::inside(out)?)
}

/// Reads the new files back, so that no folder is saved that would give another record.
fn add_suite(files: &mut Files, json: &Object, name: &str, out: &Path) -> Result<()> {
    let record = record::Record::new(json.clone()).map_err(|defect| anyhow!(defect.full_message()))?;
    folder::add_suite(files, &record, name)?;
    let staging = Staging::inside(out)?;
    let mut read_back = read(&staging.write(files)?)?.record;
    // The id may be only the folder's name.
    read_back.set("id", record.id());
    if comparable(read_back) != comparable(json.clone()) {
        return Err(hinted(
            "its files would then give another record",
            "convert it with `caseforge convert --to json`",
        ));
    }
    Ok(())
}

/// Writes only the files that differ, and leaves alone results that say the same, whatever their line ends.
fn update(path: &Path, old: &CaseFolder, new: &Files, record: &Object) -> Result<()> {
    let has_same_results = old.files.contains_key(VERIFICATION_FILE)
        && folder::verification_file(&old.record) == folder::verification_file(record);
    for (name, bytes) in new.iter().filter(|(name, bytes)| old.files.get(*name) != Some(bytes)) {
        if name != VERIFICATION_FILE || !has_same_results {
            let file = path.join(name);
            fs_err::create_dir_all(file.parent().unwrap_or(path))?;
            files::replace(&file, bytes)?;
        }
    }
    for name in old.files.keys().filter(|name| !new.contains_key(*name)) {
        fs_err::remove_file(path.join(name))?;
    }
    Ok(())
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
