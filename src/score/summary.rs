//! What `score` reports: a line for each sample, and the totals.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::packages;
use super::predictions::Reading;
use super::statistics::{mean_with_interval, pass_at};
use crate::grade::{Credit, Flaw, Verdict};
use crate::spool::Slot;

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

/// What memory keeps of a graded sample.
pub struct SampleTally {
    /// Where its line of `--out` is parked, if those are wanted.
    pub graded: Option<Slot>,
    /// Where it is in the predictions.
    pub line: u64,
    pub result: Arc<SampleResult>,
}

/// What the totals and the warnings need of a verdict. Most samples have it in common with many others.
#[derive(PartialEq, Eq, Hash)]
pub struct SampleResult {
    pub passed: bool,
    pub outcome: &'static str,
    pub is_scorable: bool,
    pub suites: BTreeMap<String, bool>,
    pub flaw: Option<Flaw>,
    pub credit: Option<Credit>,
    pub missing_modules: Vec<String>,
}

impl SampleResult {
    pub fn of(verdict: &Verdict) -> Self {
        Self {
            passed: verdict.grade.passed,
            outcome: verdict.grade.outcome,
            is_scorable: verdict.isolation.is_some(),
            suites: verdict.suites.clone(),
            flaw: verdict.flaw,
            credit: verdict.credit,
            missing_modules: packages::modules_lacked_by(verdict).map(str::to_owned).collect(),
        }
    }
}

/// One scorable task's part in the totals.
#[derive(Clone)]
pub struct TaskTally<'a> {
    pub id: &'a str,
    pub split: &'a str,
    pub category: &'a str,
    pub group: &'a str,
    pub samples: usize,
    pub passed: usize,
    /// Whether `--exclude` names one of its cases.
    pub is_found: bool,
}

/// The scores on either side of `--exclude`.
#[derive(Debug, Serialize)]
pub struct Exclusion {
    /// The tasks that have a case among the findings.
    pub excluded_tasks: Vec<String>,
    pub excluded: Scores,
    pub without_excluded: Scores,
    pub splits_without_excluded: BTreeMap<String, Scores>,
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

impl Exclusion {
    pub(super) fn of(tallies: &[TaskTally], ks: &[usize]) -> Self {
        let (found, rest): (Vec<_>, Vec<_>) = tallies.iter().cloned().partition(|tally| tally.is_found);
        Self {
            excluded_tasks: found.iter().map(|tally| tally.id.to_owned()).collect(),
            excluded: Scores::of(&Vec::from_iter(&found), ks),
            without_excluded: Scores::of(&Vec::from_iter(&rest), ks),
            splits_without_excluded: Scores::by(&rest, ks, |tally| tally.split),
        }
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
    #[serde(flatten)]
    pub exclusion: Option<Exclusion>,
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
