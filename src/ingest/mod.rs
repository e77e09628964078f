//! Reads files and folders into an archive: one small entry a record, with the records themselves spooled to disk.
//! Runs nothing.

mod decode;
mod entry;
mod expand;
mod file;
mod frame;
mod page;
mod repeats;
mod sniff;
mod walk;
mod window;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
pub use entry::{Entry, Place, State};
use entry::{EntryMaker, Made};
pub use file::read_values;
pub use walk::{OUTPUT_MARKER, is_dataset};

use crate::digest::Digest;
use crate::error::hinted;
use crate::parallel;
use crate::progress::Progress;
use crate::pyjson::{self, Object, Rules, Value};
use crate::record::{Exposure, Record};
use crate::spool::Spool;
use crate::text::some_of;

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Fingerprint the code. Without this, entries link by labels only.
    pub links: bool,
    /// Accept edited sources.
    pub rehash: bool,
    pub expand_variants: bool,
}

#[derive(Debug)]
pub struct SourceFile {
    /// As the user would type it.
    pub path: PathBuf,
    /// Relative to the path given.
    pub relative: String,
    /// Of its bytes as stored.
    pub sha256: Digest,
}

pub struct Archive {
    pub files: Vec<SourceFile>,
    /// In the order read, and then the derived variants.
    pub entries: Vec<Entry>,
    /// Files and folders that are not records.
    pub passed_over: Vec<PathBuf>,
    spool: Spool,
}

impl Archive {
    /// Spools the records in `scratch`.
    pub fn read(paths: &[PathBuf], options: Options, scratch: &Path, progress: &dyn Progress) -> Result<Self> {
        progress.begin("reading", None);
        let walk::Listing { inputs, mut passed_over } = walk::list(paths)?;
        let spool = Spool::new(scratch)?;
        let maker = EntryMaker { spool: &spool, options, code: Default::default() };
        let mut files = Vec::new();
        let read_files = |send: &mut dyn FnMut(_) -> bool| {
            for walk::Input { path, relative } in inputs {
                let index = files.len();
                match file::read_records(&path, &mut |frame, is_page| send((index, frame, is_page)))? {
                    Some(sha256) => files.push(SourceFile { path, relative, sha256 }),
                    None => passed_over.push(path),
                }
            }
            Ok(())
        };
        let made = parallel::map_stream(parallel::cores(), read_files, |(file, frame, is_page)| {
            progress.advance(1);
            maker.make(file, frame, is_page)
        })?;
        drop(maker);
        let mut archive = Self { files, entries: Vec::with_capacity(made.len()), passed_over, spool };
        made.into_iter().for_each(|made| archive.add(made));
        if archive.entries.is_empty() {
            return Err(no_records(paths));
        }
        repeats::settle(&mut archive);
        if options.expand_variants {
            expand::expand(&mut archive, progress);
        }
        Ok(archive)
    }

    fn add(&mut self, made: Made) {
        match made {
            Made::Entry(entry) => self.entries.push(*entry),
            Made::FileDefect(file, defect) => {
                for entry in self.entries.iter_mut().rev().take_while(|entry| entry.place.file == file) {
                    entry.exposure = Exposure::Hidden;
                    entry.reject(defect.clone());
                }
            }
            Made::Nothing => {}
        }
    }

    /// The record of a well-formed entry.
    pub fn record(&self, entry: &Entry) -> Result<Record> {
        let record = Record::new(self.as_written(entry)?);
        let record = match entry.derived {
            Some((number, _)) => record.and_then(|original| original.derive(number)),
            None => record,
        };
        record.map_err(|defect| anyhow!("{} changed in its temporary file: {}", entry.id, defect.message))
    }

    /// A well-formed entry's object as its file spelt it. For a derived variant, its original's.
    pub fn as_written(&self, entry: &Entry) -> Result<Object> {
        let content = entry.content.as_ref().context("a malformed record has no content")?;
        match pyjson::parse(str::from_utf8(&self.spool.get(content.slot)?)?, Rules::Python)? {
            Value::Object(json) => Ok(json),
            _ => Err(anyhow!("{} changed in its temporary file", entry.id)),
        }
    }

    /// `path:line`.
    pub fn locate(&self, entry: &Entry) -> String {
        format!("{}:{}", self.files[entry.place.file].path.display(), entry.place.line)
    }
}

fn no_records(paths: &[PathBuf]) -> anyhow::Error {
    let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
    let hint = if paths.iter().any(|path| is_dataset(path)) {
        "this is a built dataset; give the records that it was built from, or run `caseforge audit` on it"
    } else {
        "records are JSON or JSONL; `caseforge new ID` writes a first one, and `caseforge import` converts other layouts"
    };
    hinted(format!("no records in {}", some_of(&names, 5)), hint)
}
