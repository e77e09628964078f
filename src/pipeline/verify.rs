//! `verify`: re-execute, and save the new blocks if asked.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::Tally;
use super::execute::execute;
use crate::error::hinted;
use crate::exec::Executor;
use crate::files;
use crate::ingest::{self, Archive, Entry};
use crate::progress::Progress;
use crate::pyjson::{Style, Value};
use crate::record::{self, file_stem};
use crate::verify::VerifiedCase;

pub struct Options {
    pub paths: Vec<PathBuf>,
    pub write: Option<PathBuf>,
    pub rehash: bool,
}

pub fn verify(options: &Options, executor: &Executor, progress: &dyn Progress) -> Result<Tally> {
    let reading = ingest::Options { rehash: options.rehash, ..Default::default() };
    let mut archive = Archive::read(&options.paths, reading, &std::env::temp_dir(), progress)?;
    if let Some(folder) = &options.write {
        fs_err::create_dir_all(folder)?;
    }
    // Two ids can be one name on a file system that ignores case, so looking and writing must not interleave.
    let writing = Mutex::new(());
    let save = |archive: &Archive, entry: &Entry, case: &VerifiedCase| {
        let Some(folder) = &options.write else { return Ok(()) };
        let mut json = archive.as_written(entry)?;
        case.update(&mut json);
        let text = json.dumps(Style::Indented) + "\n";
        let _turn = writing.lock().unwrap_or_else(PoisonError::into_inner);
        let path = folder.join(format!("{}.json", file_stem(&entry.id)));
        refuse_to_overwrite_others(&path, &entry.id)?;
        files::replace(&path, text.as_bytes())
    };
    let results = execute(&mut archive, executor, progress, save)?;
    let mut tally = Tally::of(&archive, |_| true);
    for (entry, verified) in archive.entries.iter().zip(results) {
        verified.into_iter().for_each(|verified| tally.add_run(&archive, entry, verified.drift, verified.is_unstable));
    }
    Ok(tally)
}

fn refuse_to_overwrite_others(path: &Path, id: &str) -> Result<()> {
    if !path.exists() {
        return Ok(());
    }
    let mut ids = Vec::new();
    let read = ingest::read_values(path, "", |_, value: Value| {
        ids.push(value.as_object().map(record::id_of));
        Ok(())
    });
    if read.is_ok() && ids.iter().all(|found| found.as_deref() == Some(id)) {
        return Ok(());
    }
    let message = format!("saving {id} would overwrite {}, which holds something else", path.display());
    Err(hinted(message, "move that file away, or give --write another folder"))
}
