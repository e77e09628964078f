//! Imports one file of rows. Its first usable row decides the layout.

use anyhow::Result;
use encoding_rs::Encoding;

use super::convert::{Converted, convert};
use super::fields::SPLIT;
use super::importer::Importer;
use super::literal::{list_of_labels, nested_value};
use super::mapping::Mapping;
use super::pandas;
use super::row::{columns_of, has_column};
use super::sources::{Source, partition_columns};
use super::table::{self, Row};
use crate::error::hinted;
use crate::pyjson::{Object, Value};
use crate::record::near_misses;

pub struct Options {
    pub mapping: Mapping,
    /// Of CSV that is not Unicode.
    pub encoding: Option<&'static Encoding>,
    /// List a bad row instead of stopping at it.
    pub keep_going: bool,
}

pub struct TableImport<'a> {
    source: &'a Source,
    /// From the file's name or folder.
    split: Option<&'a str>,
    partitions: Vec<(String, Value)>,
    as_given: &'a Mapping,
    /// `None` until a row has been converted.
    layout: Option<FoundLayout>,
}

struct FoundLayout {
    mapping: Mapping,
    /// The named columns that no row has had so far, each with the cause to give.
    absent: Vec<(String, String)>,
    /// Where the first row is, and the words that list its columns.
    first_line: u64,
    first_columns: String,
}

impl<'a> TableImport<'a> {
    pub fn run(
        source: &'a Source,
        split: Option<&'a str>,
        options: &'a Options,
        importer: &mut Importer,
    ) -> Result<()> {
        let split = split.filter(|_| !options.mapping.is_given(SPLIT));
        let partitions = partition_columns(&source.path);
        let mut table = Self { source, split, partitions, as_given: &options.mapping, layout: None };
        table::read_rows(&source.path, &options.mapping, options.encoding, importer.progress, |row| {
            let line = row.line;
            let converted = table.convert(row, importer);
            importer.add(converted, &source.path, Some(line))
        })?;
        let Some(FoundLayout { mapping, absent, first_line, first_columns }) = table.layout else { return Ok(()) };
        if let Some((_, cause)) = absent.first() {
            let message = format!("{}:{first_line}: {cause}; {first_columns}", source.path.display());
            return Err(hinted(message, "correct --map, or give a constant with --set"));
        }
        if !mapping.has_code {
            importer.warnings.insert("no column is known for code, so each record gets an empty program; if there is a solution, name it with --map fixed=COLUMN".into());
        }
        importer.benchmarks.insert(mapping.benchmark);
        Ok(())
    }

    fn convert(&mut self, Row { line, value, is_all_text }: Row, importer: &mut Importer) -> Result<Converted> {
        let mut row = match value? {
            Value::Object(row) => row,
            other => return Err(hinted(format!("this row is {}, not an object", other.kind()), pandas::USE_RECORDS)),
        };
        // The Hub calls a table `train` by default, also one whose own column holds several splits.
        let split = self.split.filter(|_| !row.has_key(SPLIT));
        if let Some(split) = split {
            row.set(SPLIT, split);
        }
        for (column, value) in self.partitions.iter().filter(|(column, _)| column != SPLIT) {
            if !row.has_key(column) {
                row.set(column, value.clone());
            }
        }
        let is_first = self.layout.is_none();
        let mut layout = match self.layout.take() {
            Some(layout) => layout,
            None => FoundLayout::of(&row, line, self.as_given, split.is_some())?,
        };
        if is_all_text {
            read_nested_cells(&mut row, &layout.mapping);
        }
        layout.absent.retain(|(column, _)| !has_column(&row, column));
        let converted = convert(&row, &layout.mapping, &self.source.origin);
        if is_first && let Err(error) = converted {
            return Err(layout.explain(error));
        }
        importer.warnings.extend(unused_columns(&row, &layout.mapping));
        self.layout = Some(layout);
        converted
    }
}

impl FoundLayout {
    fn of(first: &Object, first_line: u64, as_given: &Mapping, takes_split: bool) -> Result<Self> {
        if first.has_key("implementations") {
            return Err(hinted("these are records already", "give the file to `caseforge build`"));
        }
        let mut mapping = as_given.clone();
        if takes_split {
            mapping.take_by_name(SPLIT);
        }
        mapping.complete(first)?;
        let cause =
            |(field, column): (&str, &str)| (column.to_owned(), format!("there is no column `{column}` for `{field}`"));
        let absent = mapping.named_columns(first).into_iter().map(cause).collect();
        Ok(Self { mapping, absent, first_line, first_columns: columns_of(first) })
    }

    /// A first row most often fails for a column that was misnamed.
    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        match self.absent.first() {
            Some((_, cause)) if error.to_string().contains(&self.first_columns) => error.context(cause.clone()),
            Some((_, cause)) => error.context(format!("{cause}; {}", self.first_columns)),
            None => error,
        }
    }
}

/// Turns the text of each list and object into its value, except in a column that must be text, such as a contract.
fn read_nested_cells(row: &mut Object, mapping: &Mapping) {
    let text_columns: Vec<String> = mapping.text_columns(row).map(str::to_owned).collect();
    let label_columns: Vec<String> = mapping.label_columns(row).map(str::to_owned).collect();
    row.retain(|column, cell| {
        let is_among = |columns: &[String]| columns.iter().any(|it| *it == column.escaped());
        let read = if is_among(&label_columns) { list_of_labels } else { nested_value };
        if !is_among(&text_columns)
            && let Some(nested) = cell.as_str().and_then(read)
        {
            *cell = nested;
        }
        column.escaped() != "member_only" || cell.as_str() != Some("")
    });
}

/// A warning for each column that looks as if it should keep cases together or apart, and does not.
fn unused_columns(row: &Object, mapping: &Mapping) -> Vec<String> {
    let mut warnings = Vec::new();
    for (column, meant) in near_misses(row).filter(|(column, meant)| meant.is_grouping && !mapping.uses(column, row)) {
        let field = meant.name;
        warnings
            .push(format!("the column `{column}` keeps no cases together; if it should, add --map {field}={column}"));
    }
    for column in mapping.label_columns(row) {
        if row.get(column).and_then(Value::as_str).and_then(list_of_labels).is_some() {
            warnings.push(format!(
                "the column `{column}` has text that looks like a list, and is one label; save it as a list"
            ));
        }
    }
    if row.has_key(SPLIT) && !mapping.uses(SPLIT, row) && !mapping.is_given(SPLIT) {
        warnings.push("the column `split` is withheld; to make it the records' `split`, add --map split=split".into());
    }
    warnings
}
