//! Reads the rows of a JSONL, JSON or Parquet file.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use crate::dataset::read_parquet;
use crate::error::hinted;
use crate::ingest;
use crate::pyjson::{self, Rules, Value};
use crate::record::misplaced_key;

/// In a Parquet file, the row's number stands for its line.
pub fn read_rows(file: &Path, mut visit: impl FnMut(u64, Value) -> Result<()>) -> Result<()> {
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

pub fn spreadsheet_refusal(file: &Path) -> Option<anyhow::Error> {
    let extension = file.extension()?.to_str()?.to_lowercase();
    let message = format!("cannot import {}: spreadsheets are not read, only JSONL, JSON and Parquet", file.display());
    let hint = "convert it first, as with pandas: read_csv(path).to_json('rows.jsonl', orient='records', lines=True)";
    (file.is_file() && ["csv", "tsv", "xls", "xlsx"].contains(&&*extension)).then(|| hinted(message, hint))
}
