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

/// The builds that results may have been scored on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builds {
    Same,
    /// Also the member tier of a dataset that withholds suites. No digest ties the two together, so results count as its
    /// own if their tasks and splits fit and they name a withheld suite.
    SameOrMember,
}

#[derive(Default)]
pub struct Run {
    pub name: String,
    /// By the index of the task.
    pub results: HashMap<usize, TaskResult>,
    /// Whether some lines do not name their dataset, as those of earlier releases do not.
    pub lacks_hash: bool,
    /// Whether two lines give the same sample of a task, as when files have been joined.
    pub repeats_samples: bool,
    /// The digest that its lines name in place of the dataset's, with the first such line.
    pub other_build: Option<(String, u64)>,
    names_withheld_suite: bool,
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
    /// `visit` gets the task of each line, and the line.
    pub fn read(
        file: &NamedResults,
        tasks: &Tasks,
        builds: Builds,
        mut visit: impl FnMut(usize, &Value) -> Result<()>,
    ) -> Result<Self> {
        let path: &Path = &file.path;
        let place = |number: u64| format!("{}:{number}", path.display());
        let mut run = Self { name: file.name.clone(), ..Self::default() };
        let may_be_of_member = builds == Builds::SameOrMember && tasks.withholds_suites;
        read_values(path, "passed", |number, line| {
            let task = run.add(&line, number, tasks, may_be_of_member).with_context(|| place(number))?;
            visit(task, &line)
        })?;
        if let Some((hash, number)) = &run.other_build
            && !run.names_withheld_suite
        {
            return Err(of_another_dataset(hash, tasks).context(place(*number)));
        }
        if run.results.is_empty() {
            return Err(hinted(format!("no results in {}", path.display()), NOT_RESULTS));
        }
        Ok(run)
    }

    /// None, for a task that it did not answer.
    pub fn attempts(&self, task: usize) -> Attempts {
        self.results.get(&task).map(|result| result.attempts).unwrap_or_default()
    }

    /// Returns the index of the task.
    fn add(&mut self, line: &Value, number: u64, tasks: &Tasks, may_be_of_member: bool) -> Result<usize> {
        let text = |key: &str| line.get(key).and_then(Value::as_str);
        let (Some(id), Some(has_passed)) = (text("task"), line.get("passed").and_then(Value::as_bool)) else {
            return Err(hinted("this is not a result: it needs a `task`, and `passed` as true or false", NOT_RESULTS));
        };
        match text("dataset_sha256") {
            Some(hash) if hash != tasks.dataset_sha256 => {
                let (first, _) = self.other_build.get_or_insert_with(|| (hash.to_owned(), number));
                if !may_be_of_member || first != hash {
                    return Err(of_another_dataset(hash, tasks));
                }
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
            self.names_withheld_suite |= tasks.all[index].withheld_suites.iter().any(|name| suites.has_key(name));
            result.suites.insert(Vec::from_iter(names).join("+"));
        }
        Ok(index)
    }
}

fn of_another_dataset(hash: &str, tasks: &Tasks) -> anyhow::Error {
    let (theirs, ours) = (excerpt(hash, HASH_CHARS), excerpt(&tasks.dataset_sha256, HASH_CHARS));
    hinted(format!("this result is of a different dataset: its dataset_sha256 is {theirs}, not {ours}"), SCORE_AGAIN)
}
