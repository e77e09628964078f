//! `compare`: whether scored runs differ, pair by pair. Runs nothing.

mod paired;
mod run;
mod runs;
mod scope;
mod sign_flips;
#[cfg(test)]
mod simulations;
mod tasks;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
pub use paired::{Attempts, LEVEL};
pub use run::{Builds, NamedResults};
pub use runs::{Pair, RunTotals, Runs};
use serde::Serialize;
pub use tasks::Task;

use crate::error::hinted;
use crate::progress::Progress;

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub dataset_sha256: String,
    pub splits: Vec<String>,
    /// Ids of the tasks that some run could not score. They are in no figure.
    pub unscorable: Vec<String>,
    pub runs: Vec<RunTotals>,
    pub pairs: Vec<Pair>,
    /// Empty unless the tasks are of several categories.
    pub categories: BTreeMap<String, Vec<Pair>>,
}

pub fn compare(folder: &Path, files: &[NamedResults], progress: &dyn Progress) -> Result<Comparison> {
    if files.len() < 2 {
        return Err(hinted("a comparison needs two runs or more", "name each, as in old=old.jsonl new=new.jsonl"));
    }
    let runs = Runs::read(folder, files, Builds::Same, progress, |_, _, _| Ok(()))?;
    Ok(Comparison {
        dataset_sha256: runs.dataset_sha256().to_owned(),
        runs: runs.totals(),
        pairs: runs.pairs(),
        categories: runs.pairs_by(|task| &task.category),
        splits: runs.scope.splits,
        unscorable: runs.scope.unscorable,
    })
}
