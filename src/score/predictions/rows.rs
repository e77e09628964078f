//! Cuts a file of predictions into rows, whatever holds them: JSON, CSV, Parquet, or a harness's log.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use super::field_map::FieldMap;
use super::inspect;
use crate::columnar;
use crate::error::hinted;
use crate::ingest::{Shape, read_table};
use crate::pyjson::{self, Object, Rules, Value};

pub struct Row {
    /// Where rows have no lines of their own, its number from 1.
    pub line: u64,
    pub value: Value,
    pub shape: Shape,
}

type Visit<'a> = &'a mut dyn FnMut(Row) -> Result<()>;

pub fn read(path: &Path, map: &FieldMap, visit: Visit) -> Result<()> {
    if path.is_dir() {
        return Err(hinted(format!("{} is a folder", path.display()), "give --predictions one file in it"));
    }
    match &first_bytes(path)? {
        b"PAR1" => read_parquet(path, visit),
        b"PK\x03\x04" => inspect::read_archive(path, |line, value| visit(Row { line, value, shape: Shape::Json })),
        _ => read_text(path, map, visit),
    }
}

/// Zeros for a pipe, which can be read only once.
fn first_bytes(path: &Path) -> Result<[u8; 4]> {
    let mut bytes = [0; 4];
    if path.is_file() && fs_err::File::open(path)?.read_exact(&mut bytes).is_ok() {
        return Ok(bytes);
    }
    Ok([0; 4])
}

fn read_parquet(path: &Path, visit: Visit) -> Result<()> {
    let damaged = |error| hinted(format!("cannot read {}: {error:#}", path.display()), "write or fetch the file again");
    for (row, line) in columnar::read_parquet(path).map_err(damaged)?.zip(1..) {
        let value = pyjson::parse(&row.map_err(damaged)?.to_string(), Rules::Python)?;
        visit(Row { line, value, shape: Shape::Json })?;
    }
    Ok(())
}

fn read_text(path: &Path, map: &FieldMap, visit: Visit) -> Result<()> {
    let marker = |head: &[u8]| {
        if inspect::starts_log(head) { inspect::SAMPLE_MARKER } else { map.top_key().unwrap_or("completion") }
    };
    read_table(path, marker, |line, value, shape| {
        if let (Shape::Csv, Value::Object(cells)) = (shape, &value) {
            return visit(Row { line, value: with_plain_names(cells, map).into(), shape });
        }
        let Some(rows) = rows_of_log(&value).with_context(|| format!("{}:{line}", path.display()))? else {
            return visit(Row { line, value, shape });
        };
        for (value, line) in rows.into_iter().zip(1..) {
            visit(Row { line, value: value.clone(), shape })?;
        }
        Ok(())
    })
}

/// People retype a header, as `Task ID`. A column keeps its name if `--map` has it, or if the plain one is taken.
fn with_plain_names(cells: &Object, map: &FieldMap) -> Object {
    let mut row = Object::default();
    for (name, cell) in cells {
        let name = name.escaped();
        let plain = name.to_lowercase().replace(' ', "_");
        let keeps_name = map.names(&name) || cells.has_key(&plain) || row.has_key(&plain);
        row.set(if keeps_name { &name } else { &plain }, cell.clone());
    }
    row
}

/// The rows in a value that is a whole run of Inspect or of EvalPlus.
fn rows_of_log(value: &Value) -> Result<Option<Vec<&Value>>> {
    if let Some(samples) = inspect::samples_of_log(value) {
        return Ok(Some(samples?.iter().collect()));
    }
    let is_prediction = ["id", "task_id", "doc"].iter().any(|key| value.get(key).is_some());
    let (Some(Value::Object(tasks)), false) = (value.get("eval"), is_prediction) else { return Ok(None) };
    let mut rows = Vec::new();
    for (_, results) in tasks {
        match results.as_array() {
            Some(results) => rows.extend(results),
            None if results.get("nfiles").is_some() => {
                let message = "these results of an early EvalPlus hold no code";
                return Err(hinted(message, "score the file of samples that they came from"));
            }
            None => return Ok(None),
        }
    }
    Ok(Some(rows))
}
