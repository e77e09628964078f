//! Reads a text file of rows that are not records, as JSON or CSV by its content.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use super::file::{error_at, open_text, read_json};
use super::sniff::BOM;
use super::{csv, frame};
use crate::pyjson::Value;

/// What a value was in its file.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Json,
    /// A row of CSV: an object whose fields are all text.
    Csv,
    /// The whole file, which is one list of lists.
    Lists,
}

/// As [`super::read_values`], but also for CSV. `marker` chooses the key that rows have, given the start of the file.
pub fn read_table<'m>(
    path: &Path,
    marker: impl FnOnce(&[u8]) -> &'m str,
    mut visit: impl FnMut(u64, Value, Shape) -> Result<()>,
) -> Result<()> {
    let failure = |fault| error_at(path, fault);
    let (head, mut stream) = open_text(path)?;
    let head = head.strip_prefix(BOM).unwrap_or(&head);
    if let Some(dialect) = csv::Dialect::of(path, head) {
        let mut rows = csv::Rows::new(stream, dialect).map_err(failure)?;
        while let Some((line, row)) = rows.next_row().map_err(failure)? {
            visit(line, row, Shape::Csv)?;
        }
        return Ok(());
    }
    if head.iter().filter(|byte| !byte.is_ascii_whitespace()).take(2).eq(b"[[") {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).with_context(|| format!("cannot read {}", path.display()))?;
        let lists = frame::parse(1, bytes.strip_prefix(BOM).unwrap_or(&bytes)).map_err(failure)?;
        return visit(1, lists, Shape::Lists);
    }
    read_json(path, stream, marker(head), |_| None, |line, value| visit(line, value, Shape::Json))
}
