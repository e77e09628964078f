//! What the user asked of a build.

use std::path::PathBuf;

use crate::dataset::{About, BuildOptions};
use crate::exec::Limits;
use crate::grade::IsolationChoice;
use crate::record::Tier;
use crate::select::{FieldPath, Rules};
use crate::split;

pub struct BuildSettings {
    pub paths: Vec<PathBuf>,
    pub out: PathBuf,
    pub split: split::Options,
    pub lock: Option<PathBuf>,
    pub resplit: bool,
    pub tier: Tier,
    pub expand_variants: bool,
    pub keep_going: bool,
    pub strength: bool,
    pub deny: Vec<Denial>,
    /// What `score` is to be run with, for `Denial::Unscorable`.
    pub isolation: Option<IsolationChoice>,
    pub shard_bytes: u64,
    pub compress: bool,
    pub about: About,
    /// Where each of the files of `about` is.
    pub extra_files: Vec<PathBuf>,
    /// The digests of the datasets among `paths`.
    pub from_datasets: Vec<String>,
    /// The fields that link only because those datasets were grouped by them.
    pub inherited_group_by: Vec<FieldPath>,
    /// `None` for the lowest that holds the cases.
    pub format_version: Option<u32>,
    /// What the executor was started with, for the manifest.
    pub limits: Limits,
    pub sandbox: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Denial {
    /// A run differs from the record's block
    Drift,
    /// A record has neither a family nor an evaluation group
    Ungrouped,
    /// A stage's output changes under another hash seed
    Unstable,
    /// A case has no task, or `score` could not grade answers to it
    Unscorable,
}

impl BuildSettings {
    /// The part that a manifest holds.
    pub(super) fn recorded(&self, rules: &Rules) -> BuildOptions {
        BuildOptions {
            tier: self.tier,
            splits: self.split.weights.splits().to_vec(),
            seed: self.split.seed,
            similarity: self.split.similarity,
            expand_variants: self.expand_variants,
            timeout_seconds: self.limits.cpu_seconds,
            memory_mib: self.limits.memory_mib,
            sandbox: self.sandbox,
            shard_bytes: self.shard_bytes,
            compress: self.compress,
            rules: rules.shown_in(self.tier),
            from_datasets: self.from_datasets.clone(),
        }
    }
}
