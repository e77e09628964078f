//! Reads one file, whatever its compression, encoding and layout, or one case's folder into frames.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::folder::{self, CASE_FILE, Fault};
use super::frame::{self, Frame, Framed};
use super::sniff::{self, Content, STANDARD_INPUT};
use super::window::MAX_VALUE_BYTES;
use super::{decode, page};
use crate::digest::{Digest, Hashing};
use crate::error::hinted;
use crate::pyjson::{Style, Value};
use crate::record::{self, Defect, Reason};

/// The key that tells a record from an object that merely holds records.
const RECORD_MARKER: &str = "implementations";

/// Hands a file's records to `emit`, with whether they come from a case page.
/// Returns the hash of its bytes, or `None` for a file that is not records.
pub fn read_records(path: &Path, emit: &mut dyn FnMut(Frame, bool) -> bool) -> Result<Option<Digest>> {
    let fault = |line, defect| Frame { line, content: Framed::Defect(defect) };
    if path.is_symlink() && !path.exists() {
        let defect = Defect::new(Reason::Unreadable, "this link points to nothing");
        emit(fault(1, defect.hint("fetch the file that it stands for, or delete the link")), false);
        return Ok(Some(Digest::of("")));
    }
    let mut raw = Hashing::new(open(path)?);
    let mut read = || -> io::Result<bool> {
        let (head, stream) = match decode::decode(&mut raw).and_then(|stream| decode::peek(stream, sniff::HEAD_BYTES)) {
            Err(error) if error.raw_os_error().is_none() => return Ok(emit(fault(1, frame::damaged(&error)), false)),
            other => other?,
        };
        match sniff::sniff(path, &head) {
            Content::Other => return Ok(false),
            Content::Refused(defect) => _ = emit(fault(1, defect), false),
            Content::Json => frame::frames(stream, RECORD_MARKER, &mut |frame| emit(frame, false))?,
            Content::CasePage => _ = emit(read_page(stream).unwrap_or_else(|(line, defect)| fault(line, defect)), true),
        }
        Ok(true)
    };
    if !read().with_context(|| format!("cannot read {}", path.display()))? {
        return Ok(None);
    }
    // An endless stream that we gave up on has no end to hash up to.
    if path.is_file() {
        io::copy(&mut raw, &mut io::sink()).with_context(|| format!("cannot read {}", path.display()))?;
    }
    Ok(Some(raw.finish().1))
}

/// The one frame of a case's folder, and the hash of its files. What it holds besides the case joins `passed_over`.
pub fn read_case(path: &Path, rehash: bool, passed_over: &mut Vec<PathBuf>) -> Result<(Frame, Digest)> {
    let refusal = |line, defect| (Frame { line, content: Framed::Defect(defect) }, Digest::of(""));
    let mut case = match folder::read(path) {
        Ok(case) => case,
        Err(Fault::Rejected { line, defect }) => return Ok(refusal(line, defect)),
        Err(Fault::Io(error)) => return Err(error).with_context(|| format!("cannot read {}", path.display())),
    };
    passed_over.extend(case.passed_over.iter().map(|inner| path.join(inner)));
    let sha256 = case.sha256();
    if rehash && record::rehash(&mut case.record) {
        let message = format!("a stage does not match its sha256, and caseforge never edits {CASE_FILE}");
        let defect = Defect::new(Reason::SourceHashMismatch, message);
        return Ok(refusal(1, defect.hint("delete the hash; a stage in a folder needs none")));
    }
    let text = case.record.dumps(Style::Plain).into_bytes();
    if text.len() > MAX_VALUE_BYTES {
        return Ok(refusal(1, frame::too_large()));
    }
    Ok((Frame { line: 1, content: Framed::Value(text) }, sha256))
}

/// Hands each JSON value of a file that is not an archive to `visit`, with its line. Any fault is an error.
/// A list of objects with the key `marker` is read even from inside another object.
pub fn read_values(path: &Path, marker: &str, mut visit: impl FnMut(u64, Value) -> Result<()>) -> Result<()> {
    let stream = open_text(path)?.1;
    read_json(
        path,
        stream,
        marker,
        |_| None,
        |line, value| visit(line, value.map_err(|it| error_at(path, (line, it)))?),
    )
}

/// The start of a file as UTF-8, and a stream of all of it.
pub(super) fn open_text(path: &Path) -> Result<(Vec<u8>, Box<dyn Read>)> {
    let stream = decode::decode(open(path)?).and_then(|stream| decode::peek(stream, sniff::HEAD_BYTES));
    let (head, stream) = stream.with_context(|| format!("cannot read {}", path.display()))?;
    if let Content::Refused(defect) = sniff::sniff(Path::new(STANDARD_INPUT), &head) {
        return Err(error_at(path, (1, defect)));
    }
    Ok((head, stream))
}

pub(super) fn error_at(path: &Path, (line, defect): (u64, Defect)) -> anyhow::Error {
    let message = format!("{}:{line}: {}", path.display(), defect.full_message());
    hinted(message, defect.hint.unwrap_or_else(|| "mend the file and try again".into()))
}

/// A broken value goes to `visit` as its defect. An object that held a list of values is an error if `refuse_wrapper`
/// finds fault with the rest of it.
pub(super) fn read_json(
    path: &Path,
    stream: impl Read,
    marker: &str,
    refuse_wrapper: impl Fn(&Value) -> Option<Defect>,
    mut visit: impl FnMut(u64, Result<Value, Defect>) -> Result<()>,
) -> Result<()> {
    let failure = |fault| error_at(path, fault);
    let cannot_read = || format!("cannot read {}", path.display());
    let mut outcome = Ok(());
    let read = frame::frames(stream, marker, &mut |Frame { line, content }| {
        outcome = match content {
            Framed::Value(text) => match frame::parse(line, &text) {
                Ok(value) => visit(line, Ok(value)),
                Err((line, defect)) => visit(line, Err(defect)),
            },
            Framed::Wrapper(text) => match frame::parse(line, &text).map(|wrapper| refuse_wrapper(&wrapper)) {
                Ok(None) => Ok(()),
                Ok(Some(defect)) => Err(failure((line, defect))),
                Err(fault) => Err(failure(fault)),
            },
            Framed::Defect(defect) => visit(line, Err(defect)),
        };
        outcome.is_ok()
    });
    read.with_context(cannot_read).and(outcome)
}

fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == Path::new(STANDARD_INPUT) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?))
}

fn read_page(stream: impl Read) -> Result<Frame, (u64, Defect)> {
    let mut bytes = Vec::new();
    stream.take(MAX_VALUE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| (1, frame::damaged(&error)))?;
    if bytes.len() > MAX_VALUE_BYTES {
        return Err((1, frame::too_large()));
    }
    let line_at = |offset: usize| 1 + memchr::memchr_iter(b'\n', &bytes[..offset]).count() as u64;
    let text = frame::utf8(&bytes).map_err(|(offset, defect)| (line_at(offset), defect))?;
    Ok(Frame { line: 1, content: Framed::Value(page::read(text)?.dumps(Style::Plain).into_bytes()) })
}
