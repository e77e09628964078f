//! Turns the bytes of a case's file into its text, the same whichever system saved it.

use std::io::Read;

use crate::ingest::decode;
use crate::ingest::sniff::LFS_POINTER;
use crate::record::{Defect, Reason};

/// Takes UTF-8, or UTF-16 with a byte order mark. Drops the mark, and turns CRLF into LF.
pub(super) fn normalized(path: &str, bytes: &[u8]) -> Result<String, Defect> {
    if bytes.starts_with(LFS_POINTER) {
        let defect = Defect::new(Reason::LfsPointer, format!("`{path}` is a Git LFS pointer, not the data"));
        return Err(defect.hint("run `git lfs pull` to fetch it"));
    }
    let mut transcoded = Vec::new();
    let mut bytes = bytes;
    // Without the mark, a binary table of small numbers would pass for UTF-16.
    if matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) {
        let read = decode::decode(bytes).and_then(|mut stream| stream.read_to_end(&mut transcoded));
        read.map_err(|_| binary(path))?;
        bytes = &transcoded;
    }
    if bytes.contains(&0) {
        return Err(binary(path));
    }
    let text = exact(path, bytes)?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n"))
}

pub(super) fn exact<'a>(path: &str, bytes: &'a [u8]) -> Result<&'a str, Defect> {
    str::from_utf8(bytes).map_err(|error| {
        let (line, byte) = (line_at(bytes, error.valid_up_to()), bytes[error.valid_up_to()]);
        let message = format!(
            "`{path}` is not UTF-8 (byte 0x{byte:02X} on line {line}); \
             it may be binary, or in a legacy encoding such as Windows-1252"
        );
        Defect::new(Reason::Encoding, message)
            .hint("save it as UTF-8, for example with `iconv -f WINDOWS-1252 -t UTF-8`")
    })
}

pub(super) fn line_at(bytes: &[u8], offset: usize) -> u64 {
    1 + memchr::memchr_iter(b'\n', &bytes[..offset.min(bytes.len())]).count() as u64
}

fn binary(path: &str) -> Defect {
    Defect::new(Reason::Encoding, format!("`{path}` is a binary file, and a case holds only text"))
        .hint("delete it, store it as base64, or let the tests make it; if it is text, save it as UTF-8")
}
