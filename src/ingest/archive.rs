//! The records that were read: a small entry for each in memory, and the records themselves on disk.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use super::entry::Entry;
use crate::digest::Digest;
use crate::pyjson::{self, Object, Rules, Value};
use crate::record::Record;
use crate::spool::Spool;

#[derive(Debug)]
pub struct SourceFile {
    /// As the user would type it.
    pub path: PathBuf,
    /// Relative to the path given.
    pub relative: String,
    /// Of its bytes as stored. For a `case.toml`, of all the files of its case.
    pub sha256: Digest,
    /// For a `case.toml`, its folder.
    pub case_folder: Option<PathBuf>,
}

pub struct Archive {
    pub files: Vec<SourceFile>,
    /// In the order read, and then the derived variants.
    pub entries: Vec<Entry>,
    /// Files and folders that are not records.
    pub passed_over: Vec<PathBuf>,
    pub(super) spool: Spool,
}

impl Archive {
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

    /// Frees much of its memory, for a caller that has linked the records and is done with that.
    pub fn forget_links(&mut self) {
        for entry in &mut self.entries {
            (entry.links, entry.released_links, entry.repair_signs) = Default::default();
        }
    }

    /// `path:line`.
    pub fn locate(&self, entry: &Entry) -> String {
        format!("{}:{}", self.files[entry.place.file].path.display(), entry.place.line)
    }
}
