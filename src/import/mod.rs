//! Turns the rows or the folders of another benchmark into records. Runs nothing.

mod calls;
mod code;
mod convert;
mod evalplus;
mod exercism;
mod fields;
mod layouts;
mod mapping;
mod parts;
mod row;
mod stdio;
mod suites;
mod table;
mod tiers;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use convert::{Converted, convert, described};
pub use mapping::Mapping;
use row::{columns_of, has_column};
use serde::Serialize;
pub use tiers::UNMAPPED;

use crate::digest::Digest;
use crate::error::hinted;
use crate::progress::Progress;
use crate::pyjson::{Object, Style, Value};
use crate::record::near_misses;
use crate::text::{counted, some_of};
use crate::{files, ingest};

#[derive(Debug, Default, Serialize)]
pub struct Imported {
    /// The benchmark that was recognised.
    pub benchmark: Option<&'static str>,
    pub records: usize,
    /// Rows that repeat an earlier one exactly.
    pub repeated: usize,
    pub unmapped_columns: BTreeSet<String>,
}

/// Writes every row of a file, or every exercise of a folder, to `out`; or on any error nothing.
pub fn import(input: &Path, out: &Path, mapping: Mapping, progress: &dyn Progress) -> Result<Imported> {
    if files::is_same(input, out) {
        return Err(hinted("--out is the file being imported", "write the records to another file"));
    }
    if holds_authored_records(out) {
        let message = format!("{} holds records that no import wrote", out.display());
        return Err(hinted(message, "write to another file, or delete that one first"));
    }
    progress.begin("importing", None);
    let mut importer = Importer { mapping, ..Importer::default() };
    files::replace_with(out, |out| {
        if input.is_dir() {
            importer.add_exercises(input, out, progress)?;
        } else {
            importer.add_table(input, out, progress)?;
        }
        Ok(importer.finish(progress))
    })
}

/// An import can be run again, but nothing would bring these back.
fn holds_authored_records(path: &Path) -> bool {
    let mut has_found = false;
    if path.is_file() {
        let _ = ingest::read_values(path, "implementations", |_, value| {
            let origin = value.get("provenance").and_then(|provenance| provenance.get("origin"));
            has_found |=
                value.get("implementations").is_some() && (origin.is_none() || value.get("verified").is_some());
            Ok(())
        });
    }
    has_found
}

#[derive(Default)]
struct Importer {
    mapping: Mapping,
    imported: Imported,
    /// The place and content of each id.
    seen: HashMap<String, (String, Digest)>,
    /// The named columns that no row has had so far, each with the cause to give.
    absent: Vec<(String, String)>,
    /// Where the first row is, and the words that list its columns.
    first_line: u64,
    first_columns: String,
    contracts: HashSet<Option<Digest>>,
    guessed: Vec<String>,
    unlicensed: usize,
    /// Unmapped columns that look like a field which keeps cases together, each with that field.
    unused_labels: BTreeSet<(String, &'static str)>,
}

impl Importer {
    fn add_exercises(&mut self, root: &Path, out: &mut dyn Write, progress: &dyn Progress) -> Result<()> {
        self.mapping.refuse_code_fields()?;
        self.imported.benchmark = Some(exercism::NAME);
        let real_root = fs_err::canonicalize(root)?;
        let origin = real_root.file_name().unwrap_or_default().to_string_lossy();
        for folder in exercism::folders(root)? {
            progress.advance(1);
            let place = folder.display().to_string();
            let added = exercism::read(&folder).and_then(|exercise| {
                let converted = described(exercise.runnable, &exercise.row, &self.mapping, &origin)?;
                self.write(converted, place.clone(), "import the two folders apart, or rename one", out)
            });
            added.context(place)?;
        }
        Ok(())
    }

    fn add_table(&mut self, file: &Path, out: &mut dyn Write, progress: &dyn Progress) -> Result<()> {
        let file_name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut has_rows = false;
        let as_given = self.mapping.clone();
        let has_id = |object: &Object| as_given.finds_id(object);
        let read = table::read_rows(file, has_id, |line, row| {
            progress.advance(1);
            has_rows |= row.as_object().is_some();
            self.add_row(line, row, &file_name, out).with_context(|| format!("{}:{line}", file.display()))
        });
        read.map_err(|error| table::spreadsheet_refusal(file).filter(|_| !has_rows).unwrap_or(error))?;
        if let Some((_, cause)) = self.absent.first() {
            return Err(hinted(
                format!("{}:{}: {cause}; {}", file.display(), self.first_line, self.first_columns),
                "correct --map, or give a constant with --set",
            ));
        }
        if self.seen.is_empty() {
            return Err(hinted(format!("no rows in {}", file.display()), "give a JSONL, JSON or Parquet file"));
        }
        if !self.mapping.has_code {
            progress.warn("no column is known for code, so each record gets an empty program; if there is a solution, name it with --map fixed=COLUMN");
        }
        self.imported.benchmark = self.mapping.benchmark;
        Ok(())
    }

    fn add_row(&mut self, line: u64, row: Value, file_name: &str, out: &mut dyn Write) -> Result<()> {
        let Value::Object(row) = row else {
            return Err(hinted(format!("this row is {}, not an object", row.kind()), "each row needs named columns"));
        };
        if self.seen.is_empty() {
            self.begin(line, &row)?;
        }
        self.absent.retain(|(column, _)| !has_column(&row, column));
        let converted = convert(&row, &self.mapping, file_name).map_err(|error| match self.absent.first() {
            Some((_, cause)) if self.seen.is_empty() => {
                let is_listed = error.to_string().contains(&self.first_columns);
                error.context(if is_listed { cause.clone() } else { format!("{cause}; {}", self.first_columns) })
            }
            _ => error,
        })?;
        let labels = near_misses(&row).filter(|(column, meant)| meant.is_grouping && !self.mapping.uses(column, &row));
        self.unused_labels.extend(labels.map(|(column, meant)| (column, meant.name)));
        let remedy = "map a column that is unique, or join two, as in --map id=task_id+bug_number";
        self.write(converted, format!("line {line}"), remedy, out)
    }

    /// `remedy` is the next step if another record has the same id.
    fn write(&mut self, converted: Converted, place: String, remedy: &str, out: &mut dyn Write) -> Result<()> {
        let (id, record) = (converted.id, converted.record);
        let text = record.dumps(Style::Plain);
        match self.seen.insert(id.clone(), (place, Digest::of(&text))) {
            Some((_, earlier)) if earlier == Digest::of(&text) => {
                self.imported.repeated += 1;
                return Ok(());
            }
            Some((first, _)) => {
                return Err(hinted(format!("the id {id:?} is also that of a different row, at {first}"), remedy));
            }
            None => self.imported.records += 1,
        }
        let unmapped = record.get(UNMAPPED).and_then(Value::as_object).into_iter().flatten();
        self.imported.unmapped_columns.extend(unmapped.map(|(column, _)| column.escaped().into_owned()));
        self.contracts.insert(record.get("contract").and_then(Value::as_str).map(Digest::of));
        self.unlicensed += usize::from(record.get("provenance").and_then(|it| it.get("license")).is_none());
        if converted.is_guessed {
            self.guessed.push(id);
        }
        Ok(writeln!(out, "{text}")?)
    }

    fn begin(&mut self, line: u64, first: &Object) -> Result<()> {
        if first.has_key("implementations") {
            return Err(hinted("these are records already", "give the file to `caseforge build`"));
        }
        self.mapping.complete(first)?;
        for (field, column) in self.mapping.named_columns(first) {
            self.absent.push((column.to_owned(), format!("there is no column `{column}` for `{field}`")));
        }
        (self.first_line, self.first_columns) = (line, columns_of(first));
        Ok(())
    }

    fn finish(self, progress: &dyn Progress) -> Imported {
        if self.contracts.contains(&None) {
            progress.warn("some records have no contract, so their tasks will not say what to do; name one with --map contract=COLUMN");
        } else if self.contracts.len() == 1 && self.seen.len() > 1 {
            progress.warn("all records have the same contract, which will keep them all in one split");
        }
        if !self.guessed.is_empty() {
            let ids = some_of(&self.guessed, 5);
            progress
                .warn(&format!("the tests of {ids} fit several functions; check `entry_point`, or name it with --map"));
        }
        for (column, field) in &self.unused_labels {
            progress.warn(&format!(
                "the column `{column}` keeps no cases together; if it should, add --map {field}={column}"
            ));
        }
        if self.unlicensed > 0 {
            progress.warn(&format!(
                "no licence for {}; give one with --set license=NAME",
                counted(self.unlicensed, "record")
            ));
        }
        self.imported
    }
}
