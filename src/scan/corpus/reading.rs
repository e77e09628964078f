//! Opens one file of a corpus, by its content more than by its name, and cuts it into pieces of bounded size.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use serde::de::IgnoredAny;

use crate::code::braced::WordList;
use crate::columnar::Columnar;
use crate::ingest::{LFS_POINTER, decode, extension, is_named_json, peek};
use crate::pyjson::{self, Rules};

const HEAD_BYTES: u64 = 8 << 10;
/// A longer file is read in pieces of this size, each of which repeats the end of the one before.
const TEXT_BYTES: usize = 4 << 20;
const OVERLAP_BYTES: usize = 64 << 10;
/// Of one row, and of a file that is one JSON list.
const LARGEST_VALUE: u64 = 512 << 20;

/// Media, fonts and compiled code. Any other binary file, such as a pickle, may hold text.
const TEXTLESS_EXTENSIONS: WordList = WordList(
    "png jpg jpeg gif bmp ico icns webp avif tif tiff psd mp3 mp4 wav ogg flac m4a mov avi webm mkv ttf otf woff woff2 eot \
     pyc pyo pyd so dll dylib exe o a lib obj rlib class wasm node mo",
);

pub enum Opened {
    /// One document.
    Text(Box<dyn Read>),
    /// JSONL.
    Lines(Box<dyn Read>),
    /// One JSON list of rows.
    List(Box<dyn Read>),
    Table(Columnar),
    /// Of a kind that holds no text.
    Binary,
}

pub enum Piece {
    /// With the number of line breaks before it.
    Text(String, u64),
    /// Its line or number, and its JSON as the file has it.
    Row(u64, Vec<u8>),
}

/// The error says why nothing of the file can be read.
pub fn open(path: &Path) -> Result<Opened> {
    if let Some(format) = Columnar::of(path)? {
        return Ok(Opened::Table(format));
    }
    let (head, stream) = decode(std::fs::File::open(path)?).and_then(|stream| peek(stream, HEAD_BYTES))?;
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head).trim_ascii_start();
    let ending = extension(path);
    if text.starts_with(LFS_POINTER) {
        bail!("it is a Git LFS pointer; run `git lfs pull`");
    } else if let Some(format) = archive_format(&head) {
        bail!("it is {format}; unpack it, or take it out of the corpus");
    } else if ["parquet", "arrow"].contains(&ending.as_str()) {
        bail!("it is not the {ending} file that its name says; fetch it again");
    } else if TEXTLESS_EXTENSIONS.has(&ending) && is_binary(&head) || head.starts_with(b"\x7fELF") || is_litter(path) {
        return Ok(Opened::Binary);
    } else if is_binary(&head) || ending == "br" {
        bail!("it is binary data; save its text as JSONL, or take it out of the corpus");
    }
    let marks: Vec<_> = text.iter().filter(|byte| !byte.is_ascii_whitespace()).take(2).copied().collect();
    let first_line = text.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let is_cut = first_line.len() == text.len() && head.len() as u64 == HEAD_BYTES;
    let is_row = marks == b"{\""
        && (is_cut || str::from_utf8(first_line).is_ok_and(|it| pyjson::parse(it, Rules::Python).is_ok()));
    Ok(match ending.as_str() {
        "json" if marks == b"[{" => Opened::List(stream),
        // A file of settings may be one line too, and need hold no text.
        "json" if is_row && (is_cut || first_line.len() < text.trim_ascii_end().len()) => Opened::Lines(stream),
        "json" => Opened::Text(stream),
        "" if is_row => Opened::Lines(stream),
        _ if is_named_json(path) => Opened::Lines(stream),
        _ => Opened::Text(stream),
    })
}

/// Text in any encoding has few control characters, and packed data has one in every ten bytes.
fn is_binary(head: &[u8]) -> bool {
    let controls = head.iter().filter(|byte| matches!(byte, 1..=7 | 14..=26 | 28..=31)).count();
    head.contains(&0) || controls * 20 > head.len()
}

/// What a file manager leaves in any folder.
fn is_litter(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == ".DS_Store" || name == "Thumbs.db")
}

/// These may hold any text, which a scan cannot vouch for.
fn archive_format(head: &[u8]) -> Option<&'static str> {
    Some(match head {
        [b'P', b'K', 3, 4, ..] => "a zip archive",
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => "bzip2 data",
        [0xFD, b'7', b'z', b'X', b'Z', ..] => "xz data",
        [0x04, 0x22, 0x4D, 0x18, ..] => "LZ4 data",
        [b'7', b'z', 0xBC, 0xAF, ..] | [b'R', b'a', b'r', b'!', 0x1A, ..] => "an archive",
        [0x80, 2..=5, ..] => "a pickle",
        [b'%', b'P', b'D', b'F', b'-', ..] => "a PDF",
        [b'P', b'A', b'R', b'1', 0x15, ..] => "Parquet in a pipe or under compression",
        _ if head.starts_with(b"SQLite format 3\0") => "an SQLite database",
        _ if head.get(257..262) == Some(b"ustar") => "a tar archive",
        _ => return None,
    })
}

impl Opened {
    /// Stops once `take` returns false. After an error, the rest of the file has not been read.
    pub fn read(self, path: &Path, take: &mut dyn FnMut(Piece) -> bool) -> Result<()> {
        match self {
            Self::Text(stream) => read_text(stream, take),
            Self::Lines(stream) => read_lines(stream, take),
            Self::List(stream) => read_list(stream, take),
            Self::Table(format) => {
                for (row, number) in format.rows(path)?.zip(1..) {
                    if !take(Piece::Row(number, serde_json::to_vec(&row?)?)) {
                        break;
                    }
                }
                Ok(())
            }
            Self::Binary => Ok(()),
        }
    }
}

/// A legacy encoding spoils only the characters beyond ASCII, so such a file still counts as read.
fn read_text(mut stream: impl Read, take: &mut dyn FnMut(Piece) -> bool) -> Result<()> {
    let (mut bytes, mut breaks) = (Vec::new(), 0);
    loop {
        let added = stream.by_ref().take(TEXT_BYTES as u64).read_to_end(&mut bytes)?;
        if !take(Piece::Text(String::from_utf8_lossy(&bytes).into_owned(), breaks)) || added < TEXT_BYTES {
            return Ok(());
        }
        breaks += bytes.drain(..bytes.len() - OVERLAP_BYTES).filter(|byte| *byte == b'\n').count() as u64;
    }
}

/// Blank lines are rows too, so that a copy can keep them.
fn read_lines(stream: impl Read, take: &mut dyn FnMut(Piece) -> bool) -> Result<()> {
    let mut reader = BufReader::with_capacity(256 << 10, stream);
    for number in 1.. {
        let mut line = Vec::new();
        match reader.by_ref().take(LARGEST_VALUE).read_until(b'\n', &mut line)? as u64 {
            0 => break,
            LARGEST_VALUE => bail!("line {number} is longer than {} MiB", LARGEST_VALUE >> 20),
            _ if !take(Piece::Row(number, line)) => break,
            _ => {}
        }
    }
    Ok(())
}

fn read_list(stream: impl Read, take: &mut dyn FnMut(Piece) -> bool) -> Result<()> {
    let mut bytes = Vec::new();
    if stream.take(LARGEST_VALUE).read_to_end(&mut bytes)? as u64 == LARGEST_VALUE {
        bail!("it is one JSON list of over {} MiB; save it as JSONL", LARGEST_VALUE >> 20);
    }
    let mut rest = &bytes[memchr::memchr(b'[', &bytes).map_or(0, |at| at + 1)..];
    for number in 1.. {
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
        values.next().transpose().map_err(|error| anyhow!("row {number} is not JSON: {error}"))?;
        let (row, after) = rest.split_at(values.byte_offset());
        match after.trim_ascii() {
            _ if !take(Piece::Row(number, row.to_vec())) => break,
            b"]" => break,
            [b',', more @ ..] => rest = more,
            _ => bail!("the list does not end, or go on, after row {number}"),
        }
    }
    Ok(())
}
