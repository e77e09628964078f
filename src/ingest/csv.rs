//! Reads CSV and its kin, with a header, as objects of texts.

use std::cmp::Reverse;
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
/// How far down a header is looked for.
const MOST_TITLE_ROWS: usize = 30;
const LONGEST_NAME: usize = 100;

#[derive(Clone, Copy)]
pub struct Dialect {
    delimiter: u8,
    has_crlf: bool,
    /// The rows above the header.
    title_rows: usize,
}

impl Dialect {
    /// From the header. `None` for JSON, and for a first line of one field unless the file is named as a table.
    pub fn of(path: &Path, head: &[u8]) -> Option<Self> {
        if !may_be_csv(path, head) {
            return None;
        }
        let header = head.split(|byte| *byte == b'\n').find(|line| !line.trim_ascii().is_empty())?;
        let names = header.split(|byte| *byte == b'\r').next()?;
        let count = |delimiter: &u8| names.iter().filter(|byte| *byte == delimiter).count();
        let delimiter = DELIMITERS.into_iter().max_by_key(count)?;
        if count(&delimiter) == 0 && !["csv", "tsv"].contains(&extension(path).as_str()) {
            return None;
        }
        Some(Self { delimiter, has_crlf: header.ends_with(b"\r"), title_rows: 0 })
    }

    /// For a header that may stand below a title. It is the first row with the most names, among those that name the
    /// column of ids if any does.
    pub fn below_title(path: &Path, head: &[u8], names_id: &dyn Fn(&str) -> bool) -> Option<Self> {
        if !may_be_csv(path, head) {
            return None;
        }
        let has_crlf = head.split(|byte| *byte == b'\n').next()?.ends_with(b"\r");
        let mut candidates = Vec::new();
        for delimiter in DELIMITERS {
            let rows = reader(head, delimiter).into_byte_records().map_while(Result::ok);
            for (title_rows, row) in rows.take(MOST_TITLE_ROWS).enumerate() {
                let cells = row.iter().map(|cell| String::from_utf8_lossy(cell.trim_ascii()));
                let names: Vec<_> = cells.filter(|cell| is_name(cell) || names_id(cell)).collect();
                if names.len() > 1 {
                    let rank = (names.iter().any(|name| names_id(name)), names.len(), Reverse(title_rows));
                    candidates.push((rank, Self { delimiter, has_crlf, title_rows }));
                }
            }
        }
        let best = candidates.into_iter().max_by_key(|(rank, _)| *rank);
        best.map(|(_, dialect)| dialect).or_else(|| Self::of(path, head))
    }
}

fn may_be_csv(path: &Path, head: &[u8]) -> bool {
    let first_mark = head.iter().find(|byte| !byte.is_ascii_whitespace() && **byte != b',');
    first_mark.is_some_and(|mark| !b"{[\x1E".contains(mark)) && !is_named_json(path)
}

fn is_name(cell: &str) -> bool {
    cell.len() <= LONGEST_NAME && cell.contains(char::is_alphabetic) && !cell.contains(['\n', '=', '[', '{', '"'])
}

fn reader<R: Read>(stream: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(stream)
}

pub struct Rows<R> {
    reader: csv::Reader<std::io::Chain<R, std::io::Cursor<String>>>,
    columns: Vec<String>,
    dialect: Dialect,
    /// How many rows with text were passed over above the header.
    pub title: usize,
}

/// A fault comes with its line.
type Fault = (u64, Defect);

impl<R: Read> Rows<R> {
    pub fn new(stream: R, dialect: Dialect) -> Result<Self, Fault> {
        let stream = stream.chain(std::io::Cursor::new(format!("\n{END}\n")));
        let mut reader = reader(stream, dialect.delimiter);
        let title = reader.byte_records().take(dialect.title_rows).flatten();
        let title = title.filter(|row| !row.as_slice().trim_ascii().is_empty()).count();
        let mut rows = Self { reader, columns: Vec::new(), dialect, title };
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
            let hint = match self.columns.len() {
                1 => "the header must be the first line, and a field with a delimiter or a line break needs quotes",
                _ => "each row needs a field for each column, and one with a delimiter or a line break needs quotes",
            };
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

    /// How many bytes have been read.
    pub fn position(&self) -> usize {
        self.reader.position().byte() as usize
    }

    /// The parser takes text after a closing quote without complaint, so a lost quote would join rows into one.
    pub fn check_quotes(&self, row_text: &[u8]) -> Result<(), Defect> {
        let ends_field = |byte: u8| byte == self.dialect.delimiter || byte == b'\r' || byte == b'\n';
        let (mut is_quoted, mut previous) = (false, b'\n');
        let mut bytes = row_text.iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            if byte == b'"' && !is_quoted {
                is_quoted = ends_field(previous);
            } else if byte == b'"' && bytes.next_if_eq(&b'"').is_none() {
                is_quoted = false;
                if bytes.peek().is_some_and(|&next| !ends_field(next)) {
                    let defect = Defect::new(Reason::Malformed, "a field of this row goes on after its closing quote");
                    return Err(defect.hint("a quote may be missing; one inside a quoted field is written twice"));
                }
            }
            previous = byte;
        }
        Ok(())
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
