//! Reads one file of `score --out`, and makes sure that it is of this dataset.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::paired::Attempts;
use super::tasks::Tasks;
use crate::error::hinted;
use crate::ingest::read_values;
use crate::pyjson::Value;
use crate::text::excerpt;

const NOT_RESULTS: &str = "give the file that `caseforge score --out` wrote";
const SCORE_AGAIN: &str = "score these predictions again on this dataset, or give the dataset that they were scored on";
/// Enough of a hash to tell two apart.
const HASH_CHARS: usize = 12;

/// `NAME=RESULTS`.
#[derive(Clone)]
pub struct NamedResults {
    pub name: String,
    pub path: PathBuf,
}

pub struct Run {
    pub name: String,
    /// By the index of the task.
    pub results: HashMap<usize, TaskResult>,
    /// Whether some lines do not name their dataset, as those of earlier releases do not.
    pub lacks_hash: bool,
    /// Whether two lines give the same sample of a task, as when files have been joined.
    pub repeats_samples: bool,
}

#[derive(Default)]
pub struct TaskResult {
    pub attempts: Attempts,
    sample_numbers: BTreeSet<i64>,
    pub is_unscorable: bool,
    /// Each list of suites that graded a sample, where lines say.
    pub suites: BTreeSet<String>,
    /// Likewise each isolation.
    pub isolations: BTreeSet<String>,
}

impl Run {
    pub fn read(file: &NamedResults, tasks: &Tasks) -> Result<Self> {
        let path: &Path = &file.path;
        let mut run =
            Self { name: file.name.clone(), results: HashMap::new(), lacks_hash: false, repeats_samples: false };
        read_values(path, "passed", |number, line| {
            run.add(&line, tasks).with_context(|| format!("{}:{number}", path.display()))
        })?;
        if run.results.is_empty() {
            return Err(hinted(format!("no results in {}", path.display()), NOT_RESULTS));
        }
        Ok(run)
    }

    /// None, for a task that it did not answer.
    pub fn attempts(&self, task: usize) -> Attempts {
        self.results.get(&task).map(|result| result.attempts).unwrap_or_default()
    }

    fn add(&mut self, line: &Value, tasks: &Tasks) -> Result<()> {
        let text = |key: &str| line.get(key).and_then(Value::as_str);
        let (Some(id), Some(has_passed)) = (text("task"), line.get("passed").and_then(Value::as_bool)) else {
            return Err(hinted("this is not a result: it needs a `task`, and `passed` as true or false", NOT_RESULTS));
        };
        match text("dataset_sha256") {
            Some(hash) if hash != tasks.dataset_sha256 => {
                let (theirs, ours) = (excerpt(hash, HASH_CHARS), excerpt(&tasks.dataset_sha256, HASH_CHARS));
                let message =
                    format!("this result is of a different dataset: its dataset_sha256 is {theirs}, not {ours}");
                return Err(hinted(message, SCORE_AGAIN));
            }
            Some(_) => {}
            None => self.lacks_hash = true,
        }
        let Some(index) = tasks.index_of(id) else {
            return Err(hinted(
                format!("this result is of a different dataset: this one has no task {id:?}"),
                SCORE_AGAIN,
            ));
        };
        let split = &tasks.all[index].split;
        if let Some(theirs) = text("split")
            && theirs != split
        {
            let message = format!("this result is of a different dataset: it has {id:?} in {theirs}, not in {split}");
            return Err(hinted(message, SCORE_AGAIN));
        }

        if let Some(outcome) = text("outcome")
            && has_passed != (outcome == "passed")
        {
            let message = format!("this result has `passed` as {has_passed}, but the outcome {outcome:?}");
            return Err(hinted(message, NOT_RESULTS));
        }

        let result = self.results.entry(index).or_default();
        if let Some(sample) = line.get("sample").and_then(Value::as_int) {
            self.repeats_samples |= !result.sample_numbers.insert(sample);
        }
        result.attempts.samples += 1;
        result.attempts.passed += usize::from(has_passed);
        result.is_unscorable |= text("outcome") == Some("unscorable");
        result.isolations.extend(text("isolation").map(str::to_owned));
        if let Some(Value::Object(suites)) = line.get("suites")
            && !suites.is_empty()
        {
            let names: BTreeSet<_> = suites.iter().map(|(name, _)| name.escaped()).collect();
            result.suites.insert(Vec::from_iter(names).join("+"));
        }
        Ok(())
    }
}
