//! Reads which cases `scan` or `leaks` found, for a score without them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::hinted;
use crate::ingest::decode;
use crate::progress::Progress;
use crate::text::counted;

#[derive(Deserialize)]
struct ScanResult {
    findings: Vec<Found>,
    dataset_sha256: Option<String>,
    #[serde(default)]
    unreadable: usize,
    /// Those that `scan` looked for.
    splits: Option<BTreeMap<String, IgnoredAny>>,
}

#[derive(Deserialize)]
struct Found {
    id: String,
}

/// The ids in a file of findings. It may hold the results of several scans, one after another.
pub fn found_ids(
    path: &Path,
    dataset_sha256: &str,
    scored_splits: BTreeSet<&str>,
    progress: &dyn Progress,
) -> Result<HashSet<String>> {
    let refusal = |cause: String| {
        hinted(format!("{} holds no findings: {cause}", path.display()), "give it what `caseforge scan --json` printed")
    };
    let mut text = BufReader::new(decode(fs_err::File::open(path)?)?);
    if text.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
        text.consume(3);
    }
    let results = serde_json::Deserializer::from_reader(text).into_iter().collect::<Result<Vec<ScanResult>, _>>();
    let results = results.map_err(|error| refusal(error.to_string()))?;
    if results.is_empty() {
        return Err(refusal("it is empty".into()));
    }
    if results.iter().any(|result| result.dataset_sha256.as_ref().is_some_and(|scanned| scanned != dataset_sha256)) {
        progress.warn(&format!("{} is of another dataset; its cases are matched by their ids", path.display()));
    }
    for split in scored_splits {
        if results.iter().all(|result| result.splits.as_ref().is_some_and(|scanned| !scanned.contains_key(split))) {
            progress.warn(&format!("the scan did not look for the split {split:?}; run it again without --split"));
        }
    }
    if let count @ 1.. = results.iter().fold(0, |sum, result| result.unreadable.saturating_add(sum)) {
        progress.warn(&format!(
            "the scan could not read {}, so more cases may be contaminated",
            counted(count, "document")
        ));
    }
    Ok(results.into_iter().flat_map(|result| result.findings).map(|found| found.id).collect())
}
