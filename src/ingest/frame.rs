//! Cuts a stream into the texts of its values, in bounded memory: JSONL, concatenated objects, a list, or a list
//! inside an object. After a broken value it finds the next one, so that one run reports every fault.

use std::io::{self, Read};

use super::sniff::BOM;
use super::window::{Ending, MAX_VALUE_BYTES, Window};
use crate::pyjson::{self, ErrorKind, MAX_DEPTH, Rules, Value};
use crate::record::{Defect, Reason};

/// After this many pieces in a row that are not objects, the file is something else and more messages help nobody.
const MOST_STRAYS: usize = 100;

/// How far we look for the end of an oversized line before giving up on the file.
const MOST_SKIPPED: usize = 2 * MAX_VALUE_BYTES;

const REST_UNREAD: &str = "the rest of the file was not read";

/// One value's text, or the reason why there is none.
pub struct Frame {
    pub line: u64,
    pub content: Framed,
}

pub enum Framed {
    Value(Vec<u8>),
    /// An object that held a list of values, with that list emptied.
    Wrapper(Vec<u8>),
    Defect(Defect),
}

/// Hands each frame to `emit` until that returns false. Lists of objects with the key `marker` are unwrapped.
pub fn frames(reader: impl Read, marker: &str, emit: &mut dyn FnMut(Frame) -> bool) -> io::Result<()> {
    let marker = format!("\"{marker}\"").into_bytes();
    let mut framer = Framer { window: Window::new(reader), marker, emit, strays: 0, is_open: true };
    match framer.file() {
        // The operating system's errors are ours to report; a decompressor's are the file's.
        Err(error) if error.raw_os_error().is_none() => {
            framer.refuse(damaged(&error));
            Ok(())
        }
        other => other,
    }
}

pub fn damaged(error: &io::Error) -> Defect {
    Defect::new(Reason::Unreadable, format!("the compressed data is damaged or cut off ({error})"))
        .hint("fetch the file again")
}

pub fn too_large() -> Defect {
    Defect::new(Reason::TooLarge, "the record is larger than 64 MiB")
        .hint("make its fixtures or its recorded output smaller")
}

/// Parses a frame that starts at `line`. A fault comes with the line where it is.
pub fn parse(line: u64, bytes: &[u8]) -> Result<Value, (u64, Defect)> {
    let line_at = |offset: usize| line + memchr::memchr_iter(b'\n', &bytes[..offset]).count() as u64;
    let text = utf8(bytes).map_err(|(offset, defect)| (line_at(offset), defect))?;
    pyjson::parse(text, Rules::Unambiguous).map_err(|error| {
        let column = text[..error.offset].chars().rev().take_while(|&character| character != '\n').count() + 1;
        let defect = match error.kind {
            ErrorKind::RepeatedKey(_) => {
                Defect::new(Reason::DuplicateKey, error.to_string()).hint("keep one of the two")
            }
            ErrorKind::TooDeep(_) => Defect::new(Reason::TooDeep, error.to_string()),
            ErrorKind::TooManyValues => Defect::new(Reason::TooLarge, error.to_string())
                .hint("keep bulky data out of the record, or store it as text"),
            ErrorKind::CutOff => cut_off(),
            ErrorKind::Expected(_) => {
                Defect::new(Reason::InvalidJson, format!("invalid JSON at column {column}: {error}"))
                    .hint("a record is a JSON object, with double quotes and no comments or trailing commas")
            }
        };
        (line_at(error.offset), defect)
    })
}

/// A fault comes with its offset.
pub fn utf8(bytes: &[u8]) -> Result<&str, (usize, Defect)> {
    str::from_utf8(bytes).map_err(|error| {
        if error.error_len().is_none() {
            return (error.valid_up_to(), cut_off());
        }
        let message = format!(
            "byte 0x{:02X} is not valid UTF-8; the file may be in a legacy encoding such as Windows-1252 or Latin-1",
            bytes[error.valid_up_to()]
        );
        let hint = "save it as UTF-8, for example with `iconv -f WINDOWS-1252 -t UTF-8`";
        (error.valid_up_to(), Defect::new(Reason::Encoding, message).hint(hint))
    })
}

fn cut_off() -> Defect {
    Defect::new(Reason::InvalidJson, "the JSON is cut off").hint("a download or a copy stopped early; fetch it again")
}

struct Framer<'a, R> {
    window: Window<R>,
    marker: Vec<u8>,
    emit: &'a mut dyn FnMut(Frame) -> bool,
    strays: usize,
    is_open: bool,
}

impl<R: Read> Framer<'_, R> {
    fn send(&mut self, line: u64, content: Framed) {
        let is_object = matches!(&content, Framed::Value(text) if text.starts_with(b"{"));
        self.strays = if is_object { 0 } else { self.strays + 1 };
        self.is_open = self.is_open && (self.emit)(Frame { line, content });
        if self.strays == MOST_STRAYS {
            self.refuse(Defect::new(Reason::InvalidJson, format!("{MOST_STRAYS} pieces in a row are not records")));
        }
    }

    /// Gives up on the file.
    fn refuse(&mut self, defect: Defect) {
        let defect = Defect { message: format!("{}; {REST_UNREAD}", defect.message), ..defect };
        self.strays = 0;
        self.send(self.window.line, Framed::Defect(defect));
        self.is_open = false;
    }

    /// The next byte that is not space, or `None` when there is no more to do.
    fn next_mark(&mut self) -> io::Result<Option<u8>> {
        if self.is_open && !self.window.skip_while(MAX_VALUE_BYTES, |byte| byte.is_ascii_whitespace())? {
            self.refuse(too_large());
        }
        if self.is_open { self.window.byte(0) } else { Ok(None) }
    }

    fn file(&mut self) -> io::Result<()> {
        while let Some(mark) = self.next_mark()? {
            self.window.byte(BOM.len() - 1)?;
            match mark {
                // Files joined with `cat` keep their byte order marks.
                _ if self.window.view().starts_with(BOM) => self.window.consume(BOM.len()),
                b',' | 0x1E => self.window.consume(1),
                b'[' => _ = self.list()?,
                b'{' => self.object()?,
                _ => self.recover(Ending::Broken(0))?,
            }
        }
        Ok(())
    }

    fn object(&mut self) -> io::Result<()> {
        let line = self.window.line;
        let mut is_wrapper = false;
        while self.is_open {
            let extent = self.window.measure(&self.marker)?;
            let Some(list) = extent.wrapped_list.filter(|_| !matches!(extent.ending, Ending::Broken(_))) else {
                let kind = if is_wrapper { Framed::Wrapper } else { Framed::Value };
                return self.value(line, extent.ending, kind).map(drop);
            };
            let flatten = |&byte: &u8| if byte == b'\n' { b' ' } else { byte };
            let emptied: Vec<u8> = self.window.view()[..list].iter().map(flatten).chain(*b"[]").collect();
            self.window.consume(list);
            if !self.list()? {
                break;
            }
            self.window.push_front(&emptied);
            is_wrapper = true;
        }
        Ok(())
    }

    /// False if the list was broken.
    fn list(&mut self) -> io::Result<bool> {
        self.window.consume(1);
        while let Some(mark) = self.next_mark()? {
            match mark {
                b',' => self.window.consume(1),
                b']' => {
                    self.window.consume(1);
                    return Ok(true);
                }
                _ => {
                    let ending = self.window.measure(&self.marker)?.ending;
                    if !self.value(self.window.line, ending, Framed::Value)? {
                        return Ok(false);
                    }
                }
            }
        }
        self.send(self.window.line, Framed::Defect(cut_off()));
        Ok(false)
    }

    /// False if the value was broken.
    fn value(&mut self, line: u64, ending: Ending, kind: fn(Vec<u8>) -> Framed) -> io::Result<bool> {
        let Ending::Whole(length) = ending else { return self.recover(ending).map(|()| false) };
        let text = self.window.view()[..length].to_vec();
        self.window.consume(length);
        self.send(line, kind(text));
        Ok(true)
    }

    /// Reports the broken value at the start of the window, and moves to the next line that could start another.
    fn recover(&mut self, ending: Ending) -> io::Result<()> {
        let line = self.window.line;
        while self.window.view().len() < MAX_VALUE_BYTES
            && !self.window.view().contains(&b'\n')
            && self.window.byte(self.window.view().len() * 2)?.is_some()
        {}
        let view = self.window.view();
        let first_line = &view[..memchr::memchr(b'\n', view).unwrap_or(view.len())];
        let is_spread = matches!(first_line.trim_ascii(), b"{" | b"[");
        let starts_value =
            |byte: u8| byte == b'{' || !is_spread && !byte.is_ascii_whitespace() && !b"}]".contains(&byte);
        let starts_value_after = |&end: &usize| view.get(end + 1).is_some_and(|&byte| starts_value(byte));
        let length = memchr::memchr_iter(b'\n', view).find(starts_value_after).unwrap_or(view.len());
        let (fault_line, defect) = match ending {
            Ending::TooLarge => (line, too_large()),
            Ending::TooDeep => (line, Defect::new(Reason::TooDeep, ErrorKind::TooDeep(MAX_DEPTH).to_string())),
            _ => match parse(line, view[..length].trim_ascii_end()) {
                Ok(value) => (line, not_a_record(&value)),
                Err(fault) => fault,
            },
        };
        let after_line_break = std::cell::Cell::new(false);
        let is_skipped = |byte| !(after_line_break.replace(byte == b'\n') && starts_value(byte));
        if !self.window.skip_while(MOST_SKIPPED, is_skipped)? {
            self.window.line = fault_line;
            self.refuse(defect);
            return Ok(());
        }
        let detail = match self.window.byte(0)? {
            _ if self.window.line <= fault_line + 2 => String::new(),
            Some(_) => format!("reading resumed at line {}", self.window.line),
            None => REST_UNREAD.to_owned(),
        };
        self.send(fault_line, Framed::Defect(defect.detail(detail)));
        Ok(())
    }
}

pub fn not_a_record(value: &Value) -> Defect {
    Defect::new(Reason::Malformed, format!("this is {}, not a record", value.kind()))
        .hint("a record is a JSON object with `id` and `implementations`")
}
