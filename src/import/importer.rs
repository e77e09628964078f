//! Writes the records of one import, each id once, and keeps account of them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::convert::Converted;
use super::fields::SPLIT;
use super::tiers::UNMAPPED;
use crate::digest::Digest;
use crate::error::{hint_of, hinted};
use crate::progress::Progress;
use crate::pyjson::{Object, Style, Value};
use crate::text::{counted, some_of};

#[derive(Debug, Default, Serialize)]
pub struct Imported {
    /// The benchmark that was recognised, if all the files are of one.
    pub benchmark: Option<&'static str>,
    pub records: usize,
    /// Rows that repeat an earlier one exactly.
    pub repeated: usize,
    pub unmapped_columns: BTreeSet<String>,
    /// Only with `--keep-going`.
    pub rejections: Vec<BadRow>,
}

#[derive(Debug, Serialize)]
pub struct BadRow {
    pub path: String,
    /// 0 for an exercise's folder.
    pub line: u64,
    pub message: String,
    #[serde(skip)]
    pub hint: Option<String>,
}

impl BadRow {
    pub fn place(&self) -> String {
        if self.line == 0 { self.path.clone() } else { format!("{}:{}", self.path, self.line) }
    }

    fn into_error(self) -> anyhow::Error {
        let message = format!("{}: {}", self.place(), self.message);
        self.hint.map_or_else(|| anyhow::anyhow!(message.clone()), |hint| hinted(&message, hint))
    }
}

/// A record that was written.
struct Seen {
    path: PathBuf,
    line: Option<u64>,
    content: Digest,
    split: Option<String>,
}

pub struct Importer<'a> {
    out: &'a mut dyn Write,
    keep_going: bool,
    pub progress: &'a dyn Progress,
    /// Of each file or exercise.
    pub benchmarks: BTreeSet<Option<&'static str>>,
    /// Each is given once, at the end.
    pub warnings: BTreeSet<String>,
    imported: Imported,
    seen: HashMap<String, Seen>,
    contracts: HashSet<Option<Digest>>,
    guessed: Vec<String>,
    unlicensed: usize,
}

impl<'a> Importer<'a> {
    pub fn new(out: &'a mut dyn Write, keep_going: bool, progress: &'a dyn Progress) -> Self {
        let (benchmarks, warnings, imported, seen, contracts, guessed, unlicensed) = Default::default();
        Self { out, keep_going, progress, benchmarks, warnings, imported, seen, contracts, guessed, unlicensed }
    }

    /// `line` is `None` for an exercise's folder.
    pub fn add(&mut self, converted: Result<Converted>, path: &Path, line: Option<u64>) -> Result<()> {
        self.progress.advance(1);
        match converted.and_then(|converted| self.admit(converted, path, line)) {
            Ok(Some(record)) => writeln!(self.out, "{}", record.dumps(Style::Plain))?,
            Ok(None) => self.imported.repeated += 1,
            Err(error) => {
                let (path, line) = (path.display().to_string(), line.unwrap_or(0));
                let row =
                    BadRow { path, line, message: format!("{error:#}"), hint: hint_of(&error).map(str::to_owned) };
                if !self.keep_going {
                    return Err(row.into_error());
                }
                self.imported.rejections.push(row);
            }
        }
        Ok(())
    }

    /// `None` if it repeats an earlier record.
    fn admit(&mut self, converted: Converted, path: &Path, line: Option<u64>) -> Result<Option<Object>> {
        let Converted { id, record, is_guessed } = converted;
        let split = record.get(SPLIT).and_then(Value::as_str).map(str::to_owned);
        let own = Seen { path: path.to_owned(), line, content: content_of(&record), split };
        match self.seen.get(&id) {
            Some(earlier) if earlier.content == own.content => return Ok(None),
            Some(earlier) => return Err(conflict(&id, earlier, &own)),
            None => _ = self.seen.insert(id.clone(), own),
        }
        self.imported.records += 1;
        let unmapped = record.get(UNMAPPED).and_then(Value::as_object).into_iter().flatten();
        self.imported.unmapped_columns.extend(unmapped.map(|(column, _)| column.escaped().into_owned()));
        self.contracts.insert(record.get("contract").and_then(Value::as_str).map(Digest::of));
        self.unlicensed += usize::from(record.get("provenance").and_then(|it| it.get("license")).is_none());
        if is_guessed {
            self.guessed.push(id);
        }
        Ok(Some(record))
    }

    pub fn finish(mut self, paths: &[PathBuf]) -> Result<Imported> {
        if self.seen.is_empty() {
            let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
            let hint = "give a JSONL, JSON, CSV, TSV, Parquet or Arrow file with a row for each case";
            let no_rows = || hinted(format!("no rows in {}", some_of(&paths, 5)), hint);
            return Err(self.imported.rejections.into_iter().next().map_or_else(no_rows, BadRow::into_error));
        }
        let warn = |message: &str| self.progress.warn(message);
        self.warnings.iter().for_each(|warning| warn(warning));
        if self.contracts.contains(&None) {
            warn(
                "some records have no contract, so their tasks will not say what to do; name one with --map contract=COLUMN",
            );
        } else if self.contracts.len() == 1 && self.seen.len() > 1 {
            warn("all records have the same contract, which will keep them all in one split");
        }
        if !self.guessed.is_empty() {
            let ids = some_of(&self.guessed, 5);
            warn(&format!("the tests of {ids} fit several functions; check `entry_point`, or name it with --map"));
        }
        if self.unlicensed > 0 {
            warn(&format!("no licence for {}; give one with --set license=NAME", counted(self.unlicensed, "record")));
        }
        if self.benchmarks.len() == 1 {
            self.imported.benchmark = self.benchmarks.pop_first().flatten();
        }
        Ok(self.imported)
    }
}

/// Without its origin, since a copy of a row in another file is still a copy.
fn content_of(record: &Object) -> Digest {
    let mut record = record.clone();
    if let Some(provenance) = record.get_mut("provenance").and_then(Value::as_object_mut) {
        provenance.remove("origin");
    }
    Digest::of(record.dumps(Style::Plain))
}

fn conflict(id: &str, earlier: &Seen, own: &Seen) -> anyhow::Error {
    let place = match earlier.line {
        None => earlier.path.display().to_string(),
        Some(line) if earlier.path == own.path => format!("line {line}"),
        Some(line) => format!("{}:{line}", earlier.path.display()),
    };
    let remedy = if own.line.is_none() {
        "import the two folders apart, or rename one"
    } else if earlier.split != own.split {
        "if each split numbers its own rows, join the two, as in --map id=split+task_id"
    } else if earlier.path.parent() != own.path.parent() {
        "if these folders are two versions of the data, import one of them"
    } else {
        "map a column that is unique, or join two, as in --map id=task_id+bug_number"
    };
    hinted(format!("the id {id:?} is also that of a different row, at {place}"), remedy)
}
