//! What `score` reports: a line for each sample, and the totals.

use std::collections::BTreeMap;

use serde::Serialize;

use super::predictions::Reading;
use super::statistics::{mean_with_interval, pass_at};
use crate::grade::Verdict;

/// A line of `--out`.
#[derive(Debug, Serialize)]
pub struct Graded {
    pub id: String,
    /// Its number among the samples of its task, from 0.
    pub sample: usize,
    #[serde(flatten)]
    pub verdict: Verdict,
    pub task: String,
    pub split: String,
    /// Where it is in the predictions.
    pub line: u64,
    pub dataset_sha256: String,
}

/// One scorable task's part in the totals.
pub struct TaskTally<'a> {
    pub split: &'a str,
    pub category: &'a str,
    pub group: &'a str,
    pub samples: usize,
    pub passed: usize,
}

#[derive(Debug, Serialize)]
pub struct Scores {
    /// The denominator: with the unanswered, and without the unscorable.
    pub tasks: usize,
    pub groups: usize,
    pub samples: usize,
    pub passed: usize,
    pub pass_at: BTreeMap<usize, f64>,
    pub interval_95: BTreeMap<usize, [f64; 2]>,
}

impl Scores {
    pub(super) fn of(tallies: &[&TaskTally], ks: &[usize]) -> Self {
        let mut scores = Self {
            tasks: tallies.len(),
            groups: tallies.iter().map(|tally| tally.group).collect::<std::collections::HashSet<_>>().len(),
            samples: tallies.iter().map(|tally| tally.samples).sum(),
            passed: tallies.iter().map(|tally| tally.passed).sum(),
            pass_at: BTreeMap::new(),
            interval_95: BTreeMap::new(),
        };
        for &k in ks.iter().filter(|_| !tallies.is_empty()) {
            let each: Vec<_> = tallies.iter().map(|it| (it.group, pass_at(k, it.samples, it.passed))).collect();
            let (mean, interval) = mean_with_interval(&each);
            scores.pass_at.insert(k, mean);
            scores.interval_95.insert(k, interval);
        }
        scores
    }

    pub(super) fn by<'a>(
        tallies: &[TaskTally<'a>],
        ks: &[usize],
        key: fn(&TaskTally<'a>) -> &'a str,
    ) -> BTreeMap<String, Self> {
        let mut parts: BTreeMap<&str, Vec<&TaskTally>> = BTreeMap::new();
        tallies.iter().for_each(|tally| parts.entry(key(tally)).or_default().push(tally));
        parts.into_iter().map(|(name, part)| (name.to_owned(), Self::of(&part, ks))).collect()
    }
}

#[derive(Debug, Serialize)]
pub struct UnscorableTask {
    pub id: String,
    pub message: String,
    /// The flag with which it would be graded, if there is one.
    pub flag: Option<&'static str>,
}

#[derive(Debug, Default, Serialize)]
pub struct SuiteTally {
    pub samples: usize,
    pub passed: usize,
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub dataset_sha256: String,
    #[serde(flatten)]
    pub overall: Scores,
    pub splits: BTreeMap<String, Scores>,
    pub categories: BTreeMap<String, Scores>,
    /// How many samples had each outcome.
    pub outcomes: BTreeMap<&'static str, usize>,
    /// Tasks without a sample, in the splits that the predictions touch. They count as failed.
    pub unanswered: Vec<String>,
    pub unscorable: Vec<UnscorableTask>,
    /// How many of `tasks` run an answer in its tests' process.
    pub shared_tasks: usize,
    /// With partial credit: the mean over tasks of the share of checks that their samples passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial_credit: Option<f64>,
    /// By suite, how many samples passed it.
    pub suites: BTreeMap<String, SuiteTally>,
    #[serde(flatten)]
    pub reading: Reading,
}
