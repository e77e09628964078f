//! `manifest.json`.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Format, Table, TableFile};
use crate::record::Tier;
use crate::select::Rules;
use crate::split::{Similarity, Split};

/// A format fixes the hashed columns and how they are hashed. A build writes the lowest that holds its cases.
pub const FORMAT_VERSIONS: RangeInclusive<u32> = 1..=2;
pub const FORMAT_WITH_SUITES: u32 = 2;

/// What a dataset holds, and how it was made.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Manifest {
    pub format_version: u32,
    /// The hash over every row of `cases` and `tasks`, each with its split.
    pub dataset_sha256: String,
    pub caseforge_version: String,
    /// The rules by which cases were linked.
    pub link_rules_version: u32,
    /// The rules by which tasks were made.
    pub prompt_version: u32,
    /// What the publisher says of the dataset. Absent if nothing.
    #[serde(default, skip_serializing_if = "About::is_empty")]
    pub dataset: About,
    pub options: BuildOptions,
    /// The third-party packages of all cases, as `name==version`. Absent if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<String>,
    /// What became of the records.
    pub counts: RecordCounts,
    /// In the order of `options.splits`, empty ones included.
    pub splits: Vec<SplitCounts>,
    /// Every file but this one and `SHA256SUMS`, sorted by path.
    pub files: Vec<FileEntry>,
}

/// The options that can change a dataset's bytes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BuildOptions {
    pub tier: Tier,
    pub splits: Vec<Split>,
    pub seed: u64,
    pub similarity: Similarity,
    pub expand_variants: bool,
    /// CPU time for one program.
    pub timeout_seconds: f64,
    pub memory_mib: u64,
    pub sandbox: bool,
    /// The most JSONL that a shard holds, roughly, unless one case is larger.
    pub shard_bytes: u64,
    /// Whether the tables' JSONL is compressed with Zstandard. Absent if not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub compress: bool,
    #[serde(flatten)]
    pub rules: Rules,
    /// The digest of each built dataset that was input. Absent if there was none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub from_datasets: Vec<String>,
}

/// `read + derived = kept + rejected + withheld + filtered + repeated`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RecordCounts {
    pub read: usize,
    /// Variants made by `--expand-variants` whose labels held.
    pub derived: usize,
    pub kept: usize,
    pub rejected: usize,
    /// Verified, but not shown in this tier.
    pub withheld: usize,
    /// Left out by `--where`. Absent if 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub filtered: usize,
    /// Further copies of a case.
    pub repeated: usize,
    /// Of those kept: a run differed from the recorded block.
    pub drifted: usize,
    /// Of those kept: output changed under another hash seed.
    pub unstable: usize,
    /// Of those kept: neither `family` nor `evaluation_group`.
    pub ungrouped: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SplitCounts {
    pub name: String,
    pub cases: u64,
    pub groups: u64,
    pub checks: u64,
    pub tasks: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileEntry {
    pub path: String,
    /// For a table or another JSONL file; else 0.
    pub rows: u64,
    pub bytes: u64,
    pub sha256: String,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl BuildOptions {
    /// Parquet, and the one of its copy.
    pub fn formats(&self) -> [Format; 2] {
        [Format::Parquet, if self.compress { Format::CompressedJsonl } else { Format::Jsonl }]
    }
}

impl Manifest {
    /// The shards of one table in one format, by split name and then in order.
    pub fn table_files(&self, format: Format, table: Table) -> impl Iterator<Item = (TableFile, &FileEntry)> {
        let parsed = self.files.iter().filter_map(|entry| Some((TableFile::parse(&entry.path)?, entry)));
        parsed.filter(move |(file, _)| (file.format, file.table) == (format, table))
    }
}
