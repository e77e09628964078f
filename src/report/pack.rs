//! The bulk of the cases' pages: their runs, their sources and their downloads.
//!
//! Stages repeat each other's fixtures, variants repeat nearly everything, and all pages repeat their markup. So the bulk
//! of neighbouring cases is compressed together, as a *pack*. A pack is a script, since a page that is opened from disk
//! may load nothing else. pack.js reads it.
//!
//! Inflated, a pack is one line of JSON with the `[path, length]` of each entry, and then their bytes. `STEM.html` holds
//! the parts that a page left out, and `STEM/` its downloads.

use std::io::Write;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::DeflateEncoder;
use maud::{Markup, html};

use super::folder::PACKS;

/// A page inflates all of its pack, which at this size takes a few milliseconds.
const MOST_CASES: usize = 20;
const MOST_ROW_BYTES: usize = 1 << 20;

/// A path and its text.
pub type Entry = (String, String);

pub fn path(number: usize) -> String {
    format!("{PACKS}/{}.js", number + 1)
}

/// How many cases each pack holds, given the sizes of their rows. A huge case is alone, and so slows no other page.
pub fn plan(row_bytes: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut counts = Vec::new();
    let mut filled = 0;
    for bytes in row_bytes {
        match counts.last_mut() {
            Some(count) if *count < MOST_CASES && filled + bytes <= MOST_ROW_BYTES => {
                *count += 1;
                filled += bytes;
            }
            _ => {
                counts.push(1);
                filled = bytes;
            }
        }
    }
    counts
}

/// The parts of one page that go to its pack, in the order of their places.
#[derive(Default)]
pub struct PackedParts(String);

impl PackedParts {
    /// Returns what holds the part's place until case.js puts it back.
    pub fn add(&mut self, part: Markup, stand_in: Markup) -> Markup {
        self.0 += &html! { div { (part) } }.0;
        html! { div.packed { (stand_in) } }
    }
}

/// Entries of one kind stand together, since Deflate finds only repeats that are less than 32 KiB apart.
#[derive(Default)]
pub struct Pack {
    parts: Vec<Entry>,
    records: Vec<Entry>,
    other_downloads: Vec<Entry>,
}

impl Pack {
    /// The first of `downloads` is the record.
    pub fn add(&mut self, stem: &str, parts: PackedParts, downloads: Vec<Entry>) {
        self.parts.push((format!("{stem}.html"), parts.0));
        let mut downloads = downloads.into_iter().map(|(path, text)| (format!("{stem}/{path}"), text));
        self.records.extend(downloads.next());
        self.other_downloads.extend(downloads);
    }

    pub fn script(&self) -> Result<String> {
        let entries = || self.parts.iter().chain(&self.records).chain(&self.other_downloads);
        let lengths: Vec<_> = entries().map(|(path, text)| (path, text.len())).collect();
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::best());
        encoder.write_all((serde_json::to_string(&lengths)? + "\n").as_bytes())?;
        for (_, text) in entries() {
            encoder.write_all(text.as_bytes())?;
        }
        encoder.try_finish()?;
        let (length, deflated) = (encoder.total_in(), BASE64_STANDARD.encode(encoder.get_ref()));
        Ok(format!("const casePack = {{\"length\": {length}, \"deflated\": \"{deflated}\"}};\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pack_ends_at_its_count_or_before_a_huge_case() {
        let sizes = [vec![100; MOST_CASES + 2], vec![2 * MOST_ROW_BYTES, 100, 100]].concat();
        assert_eq!(plan(sizes.into_iter()), [MOST_CASES, 2, 1, 2]);
    }
}
