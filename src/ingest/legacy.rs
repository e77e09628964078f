//! Decodes text that is in none of Unicode's encodings, as spreadsheets still save it.

use std::path::Path;

use anyhow::Result;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use crate::error::hinted;
use crate::progress::Progress;
use crate::text::excerpt;

/// UTF-8 stays as it is, also if a few of its bytes are damaged: the rows that hold those then fail with their lines.
pub fn to_utf8(
    bytes: Vec<u8>,
    stated: Option<&'static Encoding>,
    path: &Path,
    progress: &dyn Progress,
) -> Result<Vec<u8>> {
    let (mut sound, mut damaged) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        sound += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
        damaged += chunk.invalid().len();
    }
    if damaged == 0 || stated.is_none() && sound >= damaged {
        return Ok(bytes);
    }
    let encoding = stated.unwrap_or_else(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&bytes, true);
        detector.guess(None, Utf8Detection::Deny)
    });
    let (name, path) = (encoding.name(), path.display());
    let Some(text) = encoding.decode_without_bom_handling_and_without_replacement(&bytes) else {
        return Err(hinted(
            format!("{path} is not valid {name}"),
            "save it as UTF-8, or name its encoding with --encoding",
        ));
    };
    if stated.is_none() {
        let word = text.split(|it: char| it.is_ascii() && !it.is_ascii_alphabetic()).find(|word| !word.is_ascii());
        let word = excerpt(word.unwrap_or_default(), 30);
        progress.warn(&format!(
            "{path} is not UTF-8, and was read as {name}, which gives \"{word}\"; if that is wrong, pass --encoding"
        ));
    }
    Ok(text.into_owned().into_bytes())
}
