//! Reads the rows of a JSONL, JSON or Parquet file.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use crate::dataset::read_parquet;
use crate::error::hinted;
use crate::ingest;
use crate::pyjson::{self, Object, Rules, Value};
use crate::record::misplaced_key;

/// In a Parquet file, the row's number stands for its line. `has_id` says whether an object could be a row.
pub fn read_rows(
    file: &Path,
    has_id: impl Fn(&Object) -> bool,
    mut visit: impl FnMut(u64, Value) -> Result<()>,
) -> Result<()> {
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
        let Some(rows) = value.as_object().and_then(|object| wrapped_rows(object, &has_id)) else {
            return visit(line, value);
        };
        if let Some(defect) = refuse_wrapper(&value) {
            let message = format!("{}:{line}: {}", file.display(), defect.message);
            return Err(hinted(message, defect.hint.unwrap_or_default()));
        }
        rows.iter().try_for_each(|row| visit(line, row.clone()))
    })
}

/// The rows of an object that only wraps them, as in `{"data": [...]}`. A row may hold a list too, of its tests.
fn wrapped_rows(object: &Object, has_id: impl Fn(&Object) -> bool) -> Option<&[Value]> {
    let values = || object.iter().map(|(_, value)| value);
    let has_code = values().filter_map(Value::as_str).any(|text| text.contains(['\n', '(']));
    let mut lists = values().filter_map(Value::as_array).filter_map(|list| Some((list, list.first()?.as_object()?)));
    let (list, first) = lists.next()?;
    let is_row = has_code || lists.next().is_some() || has_id(object) && !has_id(first);
    if is_row { None } else { Some(list) }
}

pub fn spreadsheet_refusal(file: &Path) -> Option<anyhow::Error> {
    let extension = file.extension()?.to_str()?.to_lowercase();
    let message = format!("cannot import {}: spreadsheets are not read, only JSONL, JSON and Parquet", file.display());
    let hint = "convert it first, as with pandas: read_csv(path).to_json('rows.jsonl', orient='records', lines=True)";
    (file.is_file() && ["csv", "tsv", "xls", "xlsx"].contains(&&*extension)).then(|| hinted(message, hint))
}
