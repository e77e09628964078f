//! The hashes of rows and of a whole dataset. Both can be recomputed in a few lines of Python.

use serde::Serialize;

use super::Table;
use crate::digest::{Digest, Hasher};

/// Where a row is placed says nothing about its content.
const UNHASHED: [&str; 3] = ["split", "split_group", "content_sha256"];

/// The hash of `json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False)`.
/// For text, integers and booleans, serde_json writes those very bytes.
pub fn content_sha256(row: &impl Serialize) -> String {
    let mut body = serde_json::json!(row);
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|key, _| !UNHASHED.contains(&key.as_str()));
    }
    body.sort_all_objects();
    Digest::of(serde_json::to_vec(&body).unwrap_or_default()).to_string()
}

/// Takes the rows of `cases` and `tasks` in any order.
#[derive(Default)]
pub struct DatasetHasher {
    lines: Vec<String>,
}

impl DatasetHasher {
    pub fn add(&mut self, table: Table, content_sha256: &str, split: &str) {
        self.lines.push(format!("{} {content_sha256} {split}\n", table.name()));
    }

    pub fn merge(&mut self, other: Self) {
        self.lines.extend(other.lines);
    }

    pub fn finish(mut self) -> String {
        self.lines.sort_unstable();
        let mut hasher = Hasher::default();
        self.lines.iter().for_each(|line| hasher.update(line.as_bytes()));
        hasher.finish().to_string()
    }
}
