//! Reads a text file of rows that are not records, as JSON or CSV by its content.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs::Encoding;

use super::file::{error_at, open_text, read_json};
use super::sniff::{BOM, HEAD_BYTES};
use super::{csv, frame, legacy};
use crate::progress::Progress;
use crate::pyjson::Value;
use crate::record::Defect;
use crate::text::counted;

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
    read_json(
        path,
        stream,
        marker(head),
        |_| None,
        |line, value| visit(line, value.map_err(|defect| failure((line, defect)))?, Shape::Json),
    )
}

/// How to read a table that a person or a spreadsheet may have saved.
pub struct SavedTable<'a> {
    /// The key that tells a row of JSON from an object that holds rows.
    pub marker: &'a str,
    pub refuse_wrapper: &'a dyn Fn(&Value) -> Option<Defect>,
    /// Whether a cell is the name of the column of ids, by which a header is told from a title.
    pub names_id: &'a dyn Fn(&str) -> bool,
    /// Of CSV that is not Unicode. Without it, the encoding is guessed.
    pub encoding: Option<&'static Encoding>,
    pub progress: &'a dyn Progress,
}

impl SavedTable<'_> {
    /// A row that cannot be read goes to `visit` as its defect, and the reading goes on.
    pub fn read(
        &self,
        path: &Path,
        mut visit: impl FnMut(u64, Result<Value, Defect>, Shape) -> Result<()>,
    ) -> Result<()> {
        let (head, mut stream) = open_text(path)?;
        let dialect_of = |text: &[u8]| {
            let head = &text[..text.len().min(HEAD_BYTES as usize)];
            csv::Dialect::below_title(path, head.strip_prefix(BOM).unwrap_or(head), self.names_id)
        };
        let Some(dialect) = dialect_of(&head) else {
            let visit_json = |line, value| visit(line, value, Shape::Json);
            return read_json(path, stream, self.marker, self.refuse_wrapper, visit_json);
        };
        // The one byte that shows a legacy encoding may be the last.
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).with_context(|| format!("cannot read {}", path.display()))?;
        let bytes = legacy::to_utf8(bytes, self.encoding, path, self.progress)?;
        let rows = csv::Rows::new(&bytes[..], dialect_of(&bytes).unwrap_or(dialect));
        let mut rows = rows.map_err(|fault| error_at(path, fault))?;
        if rows.title > 0 {
            self.progress.note(&format!(
                "passed over {} above the header of {}",
                counted(rows.title, "row"),
                path.display()
            ));
        }
        loop {
            let start = rows.position();
            match rows.next_row() {
                Ok(None) => return Ok(()),
                Ok(Some((line, row))) => {
                    let quoting = rows.check_quotes(&bytes[start..rows.position().min(bytes.len())]);
                    visit(line, quoting.map(|()| row), Shape::Csv)?;
                }
                Err((line, defect)) => visit(line, Err(defect), Shape::Csv)?,
            }
        }
    }
}
