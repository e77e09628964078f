//! A row as a line of JSONL.

use std::borrow::Cow;

use serde::Serialize;

/// Line separators to Python's `splitlines`, and so to some JSONL readers.
const ESCAPED: [(&str, &str); 3] = [("\u{85}", "\\u0085"), ("\u{2028}", "\\u2028"), ("\u{2029}", "\\u2029")];

/// Room for a usual case, which would else be copied each time that it doubles.
const USUAL_BYTES: usize = 32 << 10;

pub fn json_of(row: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut json = Vec::with_capacity(USUAL_BYTES);
    serde_json::to_writer(&mut json, row)?;
    Ok(json)
}

/// From what [`json_of`] gave. It has no line end.
pub fn line_of(json: &[u8]) -> Cow<'_, [u8]> {
    if json.is_ascii() {
        return Cow::Borrowed(json);
    }
    let text = String::from_utf8_lossy(json).into_owned();
    ESCAPED.iter().fold(text, |line, (raw, escaped)| line.replace(raw, escaped)).into_bytes().into()
}
