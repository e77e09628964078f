//! Saves records in the folder that `--write` names, each in the form that it was read in.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail};

use super::saved_folder;
use crate::error::hinted;
use crate::files;
use crate::ingest::{self, Archive, Entry};
use crate::progress::Progress;
use crate::pyjson::{Object, Style, Value};
use crate::record::{self, file_stem};
use crate::text::counted;

pub struct Saver<'a> {
    folder: &'a Path,
    /// Two ids can be one name on a file system that ignores case, so looking and writing must not interleave.
    writing: Mutex<()>,
    /// Records that were read from another file in the folder.
    copies: AtomicUsize,
}

impl<'a> Saver<'a> {
    pub fn new(folder: &'a Path) -> Result<Self> {
        if folder.is_file() {
            let message = format!("{} is a file, not a folder", folder.display());
            return Err(hinted(message, "give --write the folder to save the records in"));
        }
        Ok(Self { folder, writing: Mutex::new(()), copies: AtomicUsize::new(0) })
    }

    /// `json` is the entry as it was written, but for its results and any `new_suite`.
    pub fn save(&self, archive: &Archive, entry: &Entry, json: &Object, new_suite: Option<&str>) -> Result<()> {
        let folder = self.folder;
        fs_err::create_dir_all(folder)?;
        let source = &archive.files[entry.place.file];
        if let Some(original) = &source.case_folder {
            let _turn = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
            return saved_folder::save(original, source, json, new_suite, folder);
        }
        let text = json.dumps(Style::Indented) + "\n";
        let path = folder.join(format!("{}.json", file_stem(&entry.id)));
        let input = &source.path;
        if input.is_file() && files::is_inside(input, folder) && !files::is_same(input, &path) {
            self.copies.fetch_add(1, Ordering::Relaxed);
        }
        let _turn = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        // A timing alone is no reason to change a file that may be in version control.
        match &records_to_overwrite(&path, &entry.id)?[..] {
            [old] if without_timings(old) == without_timings(json) => Ok(()),
            _ => files::replace(&path, text.as_bytes()),
        }
    }

    /// Leaves the folder there, even if it got no record.
    pub fn finish(self, progress: &dyn Progress) -> Result<()> {
        fs_err::create_dir_all(self.folder)?;
        if let count @ 1.. = self.copies.into_inner() {
            progress.warn(&format!(
                "the --write folder now holds {} twice, as saved and as read; delete one copy, or an edit will conflict",
                counted(count, "record")
            ));
        }
        Ok(())
    }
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
