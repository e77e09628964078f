//! Decides what a file is from its first bytes. Its name matters only where those leave doubt.

use std::path::Path;

use memchr::memmem;

use super::page;
use crate::record::{Defect, Reason};

pub const STANDARD_INPUT: &str = "-";

/// Enough to get past a preamble or the first fields of a record.
pub const HEAD_BYTES: u64 = 16 << 10;

pub const BOM: &[u8] = "\u{feff}".as_bytes();

/// How the file starts that Git leaves in place of data that it has not fetched.
pub const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

const JSON_EXTENSIONS: [&str; 4] = ["json", "jsonl", "ndjson", "jsonlines"];
const PACKED_EXTENSIONS: [&str; 9] = ["gz", "gzip", "zst", "zstd", "bz2", "xz", "zip", "lz4", "txt"];

/// Files that may quote a record or be JSON themselves, and yet are not records.
const DOCUMENT_EXTENSIONS: [&str; 10] = ["md", "markdown", "rst", "html", "py", "ipynb", "toml", "yaml", "yml", "js"];

pub enum Content {
    Json,
    CasePage,
    /// Not records, and not named as if it were.
    Other,
    /// Meant to be records, but not readable.
    Refused(Defect),
}

pub fn sniff(path: &Path, head: &[u8]) -> Content {
    let text = head.strip_prefix(BOM).unwrap_or(head).trim_ascii_start();
    let is_named_json = is_named_json(path) || path == Path::new(STANDARD_INPUT);
    let extension = extension(path);
    let is_document = DOCUMENT_EXTENSIONS.contains(&extension.as_str());
    let mentions_stages = memmem::find(text, b"\"implementations\"").is_some();
    if text.starts_with(LFS_POINTER) && (is_named_json || is_plain_text(path)) {
        let defect = Defect::new(Reason::LfsPointer, "this is a Git LFS pointer, not the data");
        return Content::Refused(defect.hint("run `git lfs pull` to fetch it"));
    }
    if starts_like_json(text) && (mentions_stages || !is_document) {
        return Content::Json;
    }
    if page::starts_like_page(text) {
        return Content::CasePage;
    }
    if !is_named_json {
        // A download whose first line is damaged still shows whole records further on.
        let has_record_line = mentions_stages && memmem::find(text, b"\n{\"").is_some();
        return if has_record_line && is_plain_text(path) { Content::Json } else { Content::Other };
    }
    match other_format(text) {
        Some((format, hint)) => {
            Content::Refused(Defect::new(Reason::Unreadable, format!("this is {format}, not JSON")).hint(hint))
        }
        None if text.is_empty() && extension == "json" && (head.len() as u64) < HEAD_BYTES => Content::Refused(
            Defect::new(Reason::InvalidJson, "the file is empty").hint("download it again, or delete it"),
        ),
        None => Content::Json,
    }
}

pub fn is_named_json(path: &Path) -> bool {
    JSON_EXTENSIONS.contains(&extension(path).as_str())
}

/// In lower case, and the one before any that compression or a download added.
pub fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let extensions: Vec<_> = name.split('.').skip(1).collect();
    extensions.into_iter().rfind(|extension| !PACKED_EXTENSIONS.contains(extension)).unwrap_or_default().to_owned()
}

fn is_plain_text(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_notice = ["readme", "licen", "copying", "notice"].iter().any(|start| name.starts_with(start));
    !is_notice && (extension(path).is_empty() || name.ends_with(".txt"))
}

fn starts_like_json(text: &[u8]) -> bool {
    let mut marks = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"')) | (Some(b'[' | 0x1E), Some(b'{')))
}

fn other_format(text: &[u8]) -> Option<(&'static str, &'static str)> {
    const UNPACK: &str = "unpack it first; caseforge reads only gzip and Zstandard";
    Some(match text {
        [b'P', b'K', 3, 4, ..] => ("a zip archive", UNPACK),
        [b'B', b'Z', b'h', ..] => ("bzip2 data", UNPACK),
        [0xFD, b'7', b'z', b'X', b'Z', ..] => ("xz data", UNPACK),
        [0x04, 0x22, 0x4D, 0x18, ..] => ("LZ4 data", UNPACK),
        [b'P', b'A', b'R', b'1', ..] => ("Parquet", "convert it with `caseforge import`"),
        [b'<', ..] => ("HTML or XML", "a download may have saved an error page; fetch it again"),
        _ if text.iter().take(64).filter(|&&byte| byte == 0).count() > 16 => ("binary data", "fetch the file again"),
        _ => return None,
    })
}
