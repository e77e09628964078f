//! Turns the rows of another benchmark into records. Runs nothing.

mod convert;
mod mapping;
mod tiers;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use convert::convert;
pub use mapping::Mapping;
use mapping::{columns_of, has_column};
use serde::Serialize;
pub use tiers::UNMAPPED;

use crate::dataset::read_parquet;
use crate::digest::Digest;
use crate::error::hinted;
use crate::progress::Progress;
use crate::pyjson::{self, Object, Rules, Style, Value};
use crate::record::{misplaced_key, near_misses};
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

/// Writes every row of `file` to `out`, or on any error nothing.
pub fn import(file: &Path, out: &Path, mapping: Mapping, progress: &dyn Progress) -> Result<Imported> {
    if files::is_same(file, out) {
        return Err(hinted("--out is the file being imported", "write the records to another file"));
    }
    if holds_authored_records(out) {
        let message = format!("{} holds records that no import wrote", out.display());
        return Err(hinted(message, "write to another file, or delete that one first"));
    }
    progress.begin("importing", None);
    let mut importer = Importer { mapping, ..Importer::default() };
    let file_name = file.file_name().unwrap_or_default().to_string_lossy();
    files::replace_with(out, |out| {
        let mut has_rows = false;
        let read = read_rows(file, |line, row| {
            progress.advance(1);
            has_rows |= row.as_object().is_some();
            importer.add(line, row, &file_name, out).with_context(|| format!("{}:{line}", file.display()))
        });
        read.map_err(|error| spreadsheet_refusal(file).filter(|_| !has_rows).unwrap_or(error))?;
        importer.finish(file, progress)
    })
}

fn spreadsheet_refusal(file: &Path) -> Option<anyhow::Error> {
    let extension = file.extension()?.to_str()?.to_lowercase();
    let message = format!("cannot import {}: spreadsheets are not read, only JSONL, JSON and Parquet", file.display());
    let hint = "convert it first, as with pandas: read_csv(path).to_json('rows.jsonl', orient='records', lines=True)";
    (file.is_file() && ["csv", "tsv", "xls", "xlsx"].contains(&&*extension)).then(|| hinted(message, hint))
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
    /// The line and content of each id.
    seen: HashMap<String, (u64, Digest)>,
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
    fn add(&mut self, line: u64, row: Value, file_name: &str, out: &mut dyn Write) -> Result<()> {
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
        let (id, record) = (converted.id, converted.record);
        let text = record.dumps(Style::Plain);
        match self.seen.insert(id.clone(), (line, Digest::of(&text))) {
            Some((_, earlier)) if earlier == Digest::of(&text) => {
                self.imported.repeated += 1;
                return Ok(());
            }
            Some((first, _)) => {
                let hint = "map a column that is unique, or join two, as in --map id=task_id+bug_number";
                return Err(hinted(format!("the id {id:?} is also that of a different row, at line {first}"), hint));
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
        let labels = near_misses(&row).filter(|(column, meant)| meant.is_grouping && !self.mapping.uses(column, &row));
        self.unused_labels.extend(labels.map(|(column, meant)| (column, meant.name)));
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

    fn finish(self, file: &Path, progress: &dyn Progress) -> Result<Imported> {
        if let Some((_, cause)) = self.absent.first() {
            return Err(hinted(
                format!("{}:{}: {cause}; {}", file.display(), self.first_line, self.first_columns),
                "correct --map, or give a constant with --set",
            ));
        }
        if self.seen.is_empty() {
            return Err(hinted(format!("no rows in {}", file.display()), "give a JSONL, JSON or Parquet file"));
        }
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
        Ok(Imported { benchmark: self.mapping.layout, ..self.imported })
    }
}

/// In a Parquet file, the row's number stands for its line.
fn read_rows(file: &Path, mut visit: impl FnMut(u64, Value) -> Result<()>) -> Result<()> {
    let mut magic = [0; 4];
    if file.is_file() && fs_err::File::open(file)?.read_exact(&mut magic).is_ok() && magic == *b"PAR1" {
        let cannot_read = || format!("cannot read {}", file.display());
        for (row, number) in read_parquet(file).with_context(cannot_read)?.zip(1..) {
            visit(number, pyjson::parse(&row.with_context(cannot_read)?.to_string(), Rules::Python)?)?;
        }
        return Ok(());
    }
    let refuse_wrapper = |wrapper: &Value| misplaced_key(wrapper, |field| field.is_tier);
    ingest::read_rows(file, "task_id", refuse_wrapper, |line, value| {
        // One object that wraps the rows, as in `{"data": [...]}`.
        let fields = value.as_object().into_iter().flatten();
        let mut lists = fields
            .filter_map(|(_, it)| it.as_array())
            .filter(|it| it.first().is_some_and(|it| it.as_object().is_some()));
        let has_code = value
            .as_object()
            .into_iter()
            .flatten()
            .any(|(_, it)| it.as_str().is_some_and(|it| it.contains(['\n', '('])));
        match (lists.next(), lists.next()) {
            (Some(rows), None) if !has_code => match refuse_wrapper(&value) {
                Some(defect) => Err(hinted(
                    format!("{}:{line}: {}", file.display(), defect.message),
                    defect.hint.unwrap_or_default(),
                )),
                None => rows.iter().try_for_each(|row| visit(line, row.clone())),
            },
            _ => visit(line, value),
        }
    })
}
