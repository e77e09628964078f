//! `verify`: re-execute, and save the new blocks if asked.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail};

use super::execute::{execute, say_why_no_task};
use super::saved_folder;
use super::tally::Tally;
use crate::error::hinted;
use crate::exec::Executor;
use crate::files;
use crate::ingest::{self, Archive, Entry};
use crate::progress::Progress;
use crate::pyjson::{Object, Style, Value};
use crate::record::{self, file_stem};
use crate::text::counted;
use crate::verify::VerifiedCase;

pub struct Options {
    pub paths: Vec<PathBuf>,
    pub write: Option<PathBuf>,
    pub rehash: bool,
}

pub fn verify(options: &Options, executor: &Executor, progress: &dyn Progress) -> Result<Tally> {
    if let Some(file) = options.write.as_ref().filter(|path| path.is_file()) {
        let message = format!("{} is a file, not a folder", file.display());
        return Err(hinted(message, "give --write the folder to save the records in"));
    }
    let reading = ingest::ReadOptions { rehash: options.rehash, ..Default::default() };
    let mut archive = Archive::read(&options.paths, reading, &std::env::temp_dir(), progress)?;
    if let Some(folder) = &options.write {
        fs_err::create_dir_all(folder)?;
    }
    // Two ids can be one name on a file system that ignores case, so looking and writing must not interleave.
    let writing = Mutex::new(());
    let copies = AtomicUsize::new(0);
    let save = |archive: &Archive, entry: &Entry, case: &VerifiedCase| {
        let Some(folder) = &options.write else { return Ok(()) };
        let mut json = archive.as_written(entry)?;
        case.update(&mut json);
        let source = &archive.files[entry.place.file];
        if let Some(original) = &source.case_folder {
            let _turn = writing.lock().unwrap_or_else(PoisonError::into_inner);
            return saved_folder::save_results(original, source, &json, folder);
        }
        let text = json.dumps(Style::Indented) + "\n";
        let path = folder.join(format!("{}.json", file_stem(&entry.id)));
        let input = &source.path;
        if input.is_file() && files::is_inside(input, folder) && !files::is_same(input, &path) {
            copies.fetch_add(1, Ordering::Relaxed);
        }
        let _turn = writing.lock().unwrap_or_else(PoisonError::into_inner);
        // A timing alone is no reason to change a file that may be in version control.
        match &records_to_overwrite(&path, &entry.id)?[..] {
            [old] if without_timings(old) == without_timings(&json) => Ok(()),
            _ => files::replace(&path, text.as_bytes()),
        }
    };
    let results = execute(&mut archive, executor, progress, |archive, entry, case| {
        save(archive, entry, case)?;
        // The author of a record with blocks has been told before, and `build` says it again.
        let is_new = case.runs().iter().any(|run| !case.record().fields.verification.contains_key(&run.stage));
        Ok(if is_new { case.case().no_task.clone() } else { None })
    })?;
    if let count @ 1.. = copies.into_inner() {
        progress.warn(&format!(
            "the --write folder now holds {} twice, as saved and as read; delete one copy, or an edit will conflict",
            counted(count, "record")
        ));
    }
    let mut tally = Tally::of(&archive, |_| true);
    for (entry, verified) in archive.entries.iter().zip(results) {
        if let Some(verified) = verified {
            tally.add_run(&archive, entry, verified.drift, verified.is_unstable, verified.kept.as_ref());
        }
    }
    say_why_no_task(&tally.without_task, |message| progress.note(message));
    Ok(tally)
}

/// What `path` holds now, which must have this id.
fn records_to_overwrite(path: &Path, id: &str) -> Result<Vec<Object>> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    let mut records = Vec::new();
    let read = ingest::read_values(path, "", |_, value| match value {
        Value::Object(json) if record::id_of(&json) == id => {
            records.push(json);
            Ok(())
        }
        _ => bail!("another record"),
    });
    let message = format!("saving {id} would overwrite {}, which holds something else", path.display());
    read.map(|()| records).map_err(|_| hinted(message, "move that file away, or give --write another folder"))
}

fn without_timings(record: &Object) -> String {
    let mut blocks = Object::default();
    for (stage, block) in record.get("verification").and_then(Value::as_object).into_iter().flatten() {
        let untimed = block.as_object().map(|block| block.without(&["elapsed_ms"]).into());
        blocks.set(&stage.escaped(), untimed.unwrap_or_else(|| block.clone()));
    }
    record.without(&["verification"]).dumps(Style::Plain) + &blocks.dumps(Style::Plain)
}
