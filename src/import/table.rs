//! Reads the rows of a file: JSONL, JSON, CSV, Parquet or Arrow.

use std::path::Path;

use anyhow::Result;
use encoding_rs::Encoding;

use super::mapping::Mapping;
use super::pandas;
use crate::columnar::Columnar;
use crate::error::hinted;
use crate::ingest::{self, SavedTable, Shape};
use crate::progress::Progress;
use crate::pyjson::{self, Object, Rules, Value};
use crate::record::misplaced_key;

pub struct Row {
    /// Where rows have no lines of their own, its number from 1.
    pub line: u64,
    pub value: Result<Value>,
    /// Whether the format has only text, so that a list is written out in its cell.
    pub is_all_text: bool,
}

pub fn read_rows(
    file: &Path,
    mapping: &Mapping,
    encoding: Option<&'static Encoding>,
    progress: &dyn Progress,
    mut visit: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    if let Some(format) = Columnar::of(file)? {
        let damaged = |error| hinted(format!("cannot read {}: {error:#}", file.display()), "write or fetch it again");
        for (row, line) in format.rows(file).map_err(damaged)?.zip(1..) {
            let value = pyjson::parse(&row.map_err(damaged)?.to_string(), Rules::Python).map_err(Into::into);
            visit(Row { line, value, is_all_text: false })?;
        }
        return Ok(());
    }
    let refuse_wrapper = |wrapper: &Value| misplaced_key(wrapper, |field| field.is_tier);
    let has_id = |object: &Object| mapping.finds_id(object);
    let names_id = |name: &str| has_id(&Object::from([(name, Value::Null)]));
    let table =
        SavedTable { marker: "task_id", refuse_wrapper: &refuse_wrapper, names_id: &names_id, encoding, progress };
    let mut has_rows = false;
    let read = table.read(file, |line, value, shape| {
        let mut visit_at = |line, value| visit(Row { line, value, is_all_text: shape == Shape::Csv });
        let object = match value {
            Ok(Value::Object(object)) => object,
            Ok(other) => return visit_at(line, Ok(other)),
            Err(defect) => {
                let message = defect.full_message();
                return visit_at(
                    line,
                    Err(hinted(message, defect.hint.unwrap_or("mend the file and try again".into()))),
                );
            }
        };
        has_rows = true;
        match pandas::rows(&object, has_id) {
            Ok(Some(rows)) => return rows.into_iter().zip(1..).try_for_each(|(row, number)| visit_at(number, Ok(row))),
            Ok(None) => {}
            Err(error) => return visit_at(line, Err(error)),
        }
        let Some(rows) = wrapped_rows(&object, has_id).map(<[Value]>::to_vec) else {
            return visit_at(line, Ok(object.into()));
        };
        if let Some(defect) = refuse_wrapper(&object.into()) {
            let message = format!("{}:{line}: {}", file.display(), defect.message);
            return Err(hinted(message, defect.hint.unwrap_or_default()));
        }
        rows.into_iter().try_for_each(|row| visit_at(line, Ok(row)))
    });
    if read.is_err() && !has_rows && is_workbook(file) {
        let message = format!("cannot import {}: workbooks are not read", file.display());
        return Err(hinted(message, "save the sheet as CSV, and import that"));
    }
    read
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

fn is_workbook(file: &Path) -> bool {
    file.is_file() && ["xls", "xlsx", "ods"].contains(&ingest::extension(file).as_str())
}
