//! The hashes of rows and of a whole dataset. Both can be recomputed in a few lines of Python.

use std::collections::BTreeMap;

use serde::Serialize;

use super::row_json::with_sorted_keys;
use super::{Table, json_of};
use crate::digest::{Digest, Hasher};

/// Where a row is placed says nothing about its content.
const UNHASHED: [&str; 3] = ["split", "split_group", "content_sha256"];

/// The hash of `json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False)`.
///
/// `json` is what [`json_of`] gave for the row. For text, integers and booleans, that has Python's very bytes.
pub fn content_digest(json: &[u8]) -> Digest {
    let mut hasher = Hasher::default();
    for piece in with_sorted_keys(json, &UNHASHED) {
        hasher.update(piece);
    }
    hasher.finish()
}

/// As a row holds it.
pub fn content_sha256(row: &impl Serialize) -> String {
    content_digest(&json_of(row).unwrap_or_default()).to_string()
}

/// Takes the rows of `cases` and `tasks` in any order.
#[derive(Default)]
pub struct DatasetHasher {
    /// The rows' digests, by the name of their table and then by their split.
    tables: BTreeMap<&'static str, BTreeMap<String, Vec<Digest>>>,
}

impl DatasetHasher {
    pub fn add(&mut self, table: Table, content: Digest, split: &str) {
        self.digests(table.name(), split.to_owned()).push(content);
    }

    pub fn merge(&mut self, other: Self) {
        for (table, splits) in other.tables {
            splits.into_iter().for_each(|(split, digests)| self.digests(table, split).extend(digests));
        }
    }

    fn digests(&mut self, table: &'static str, split: String) -> &mut Vec<Digest> {
        self.tables.entry(table).or_default().entry(split).or_default()
    }

    /// Of the sorted lines `TABLE CONTENT_SHA256 SPLIT`.
    pub fn finish(self) -> String {
        let mut hasher = Hasher::default();
        for (table, splits) in &self.tables {
            let rows = splits.iter().flat_map(|(split, digests)| digests.iter().map(move |digest| (digest, split)));
            let mut rows: Vec<_> = rows.collect();
            rows.sort_unstable();
            rows.iter().for_each(|(digest, split)| hasher.update(format!("{table} {digest} {split}\n").as_bytes()));
        }
        hasher.finish().to_string()
    }
}
