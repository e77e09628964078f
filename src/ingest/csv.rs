//! Reads CSV and its kin, with a header, as objects of texts.

use std::io::Read;
use std::path::Path;

use super::frame;
use super::sniff::{extension, is_named_json};
use crate::pyjson::{Object, Value};
use crate::record::{Defect, Reason};

/// In a tie the last wins.
const DELIMITERS: [u8; 4] = *b"|;\t,";
/// A last row that we add. The parser takes a quote that never closes without complaint, and then swallows this too.
const END: &str = "\u{0}end";

#[derive(Clone, Copy)]
pub struct Dialect {
    delimiter: u8,
    has_crlf: bool,
}

impl Dialect {
    /// From the header. `None` for JSON, and for a first line of one field unless the file is named as a table.
    pub fn of(path: &Path, head: &[u8]) -> Option<Self> {
        let first_mark = head.iter().find(|byte| !byte.is_ascii_whitespace() && **byte != b',')?;
        if b"{[\x1E".contains(first_mark) || is_named_json(path) {
            return None;
        }
        let header = head.split(|byte| *byte == b'\n').find(|line| !line.trim_ascii().is_empty())?;
        let names = header.split(|byte| *byte == b'\r').next()?;
        let count = |delimiter: &u8| names.iter().filter(|byte| *byte == delimiter).count();
        let delimiter = DELIMITERS.into_iter().max_by_key(count)?;
        if count(&delimiter) == 0 && !["csv", "tsv"].contains(&extension(path).as_str()) {
            return None;
        }
        Some(Self { delimiter, has_crlf: header.ends_with(b"\r") })
    }
}

pub struct Rows<R> {
    reader: csv::Reader<std::io::Chain<R, std::io::Cursor<String>>>,
    columns: Vec<String>,
    dialect: Dialect,
}

/// A fault comes with its line.
type Fault = (u64, Defect);

impl<R: Read> Rows<R> {
    pub fn new(stream: R, dialect: Dialect) -> Result<Self, Fault> {
        let stream = stream.chain(std::io::Cursor::new(format!("\n{END}\n")));
        let reader = csv::ReaderBuilder::new()
            .delimiter(dialect.delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(stream);
        let mut rows = Self { reader, columns: Vec::new(), dialect };
        let (line, names) = rows.next_cells()?.unwrap_or_default();
        for name in names {
            let name = name.trim().to_owned();
            if !name.is_empty() && rows.columns.contains(&name) {
                let defect = Defect::new(Reason::DuplicateKey, format!("the header has the column {name:?} twice"));
                return Err((line, defect.hint("keep one of the two")));
            }
            rows.columns.push(name);
        }
        Ok(rows)
    }

    /// The next row and its line. Columns without a name, such as the index of pandas, are left out.
    pub fn next_row(&mut self) -> Result<Option<(u64, Value)>, Fault> {
        let Some((line, cells)) = self.next_cells()? else { return Ok(None) };
        if cells.len() != self.columns.len() {
            let message = format!("this row has {} fields, and the header has {}", cells.len(), self.columns.len());
            let hint = "the header must be the first line, and a field with a delimiter or a line break needs quotes";
            return Err((line, Defect::new(Reason::Malformed, message).hint(hint)));
        }
        let mut row = Object::default();
        for (name, cell) in self.columns.iter().zip(cells) {
            if !name.is_empty() {
                row.push(name.as_str().into(), cell.into());
            }
        }
        Ok(Some((line, row.into())))
    }

    /// Passes over rows whose cells are all blank.
    fn next_cells(&mut self) -> Result<Option<(u64, Vec<String>)>, Fault> {
        let mut record = csv::ByteRecord::new();
        loop {
            let has_record = self.reader.read_byte_record(&mut record);
            let mut line = record.position().map_or(1, csv::Position::line);
            // The parser ends a row at its CR, so it takes the next to start on the same line.
            if self.dialect.has_crlf && !self.columns.is_empty() {
                line += 1;
            }
            let unreadable = |error: csv::Error| (line, frame::damaged(&error.into()));
            if !has_record.map_err(unreadable)? || record.as_slice() == END.as_bytes() {
                return Ok(None);
            }
            if record.as_slice().ends_with(format!("{END}\n").as_bytes()) {
                let defect = Defect::new(Reason::Malformed, "a quote in this row never closes");
                return Err((line, defect.hint("a download or a copy may have stopped early; fetch it again")));
            }
            if record.as_slice().trim_ascii().is_empty() {
                continue;
            }
            let mut cells = Vec::new();
            for cell in &record {
                // The line break keeps a cell that ends in a legacy byte from looking like a file that was cut off.
                let ended = [cell, b"\n"].concat();
                let text = frame::utf8(&ended).map_err(|(_, defect)| (line, defect))?;
                cells.push(text[..cell.len()].to_owned());
            }
            return Ok(Some((line, cells)));
        }
    }
}
