//! Scored runs of one dataset, and the figures that follow from them. `compare` and the report both show these.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::paired::{self, Attempts, Estimate, LEVEL, PairedTask};
use super::run::{Builds, NamedResults, Run};
use super::scope::Scope;
use super::tasks::{Task, Tasks};
use crate::error::hinted;
use crate::progress::Progress;
use crate::pyjson::Value;
use crate::score::statistics::mean_with_interval;
use crate::text::counted;

/// A run is known by its position among the files, and a task by its index in [`Runs::tasks`].
pub struct Runs {
    tasks: Tasks,
    runs: Vec<Run>,
    pub scope: Scope,
}

#[derive(Debug, Serialize)]
pub struct RunTotals {
    pub name: String,
    pub samples: usize,
    pub pass_at_1: f64,
    pub unanswered: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Pair {
    pub a: String,
    pub b: String,
    pub tasks: usize,
    pub groups: usize,
    /// The pass@1 of `a` less that of `b`.
    pub difference: f64,
    pub interval_95: [f64; 2],
    /// Corrected for the other pairs.
    pub p_value: f64,
    pub p_value_uncorrected: f64,
    /// Tasks of which `a` passes a sample and `b` none.
    pub only_a: usize,
    pub only_b: usize,
    pub shown: bool,
    /// `None` if there are too few groups to show any difference.
    pub detectable_difference: Option<f64>,
}

impl Runs {
    /// `visit` gets the run and the task of each line, and the line.
    pub fn read(
        folder: &Path,
        files: &[NamedResults],
        builds: Builds,
        progress: &dyn Progress,
        mut visit: impl FnMut(usize, usize, &Value) -> Result<()>,
    ) -> Result<Self> {
        check_names(files)?;
        let tasks = Tasks::read(folder)?;
        let mut runs = Vec::new();
        for (position, file) in files.iter().enumerate() {
            runs.push(Run::read(file, &tasks, builds, |task, line| visit(position, task, line))?);
        }
        let scope = Scope::of(&runs, &tasks, progress)?;
        note_uneven_samples(&runs, &scope, progress);
        Ok(Self { tasks, runs, scope })
    }

    /// All of the dataset's, also those that do not count.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks.all
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.runs.iter().map(|run| run.name.as_str())
    }

    /// By run.
    pub fn attempts(&self, task: usize) -> Vec<Attempts> {
        self.runs.iter().map(|run| run.attempts(task)).collect()
    }

    /// By run.
    pub fn totals(&self) -> Vec<RunTotals> {
        self.runs.iter().map(|run| totals(run, &self.scope, &self.tasks)).collect()
    }

    /// By run: its pass@1 on some tasks, with the 95% interval that `score` gives.
    pub fn scores(&self, tasks: &[usize]) -> Vec<(f64, [f64; 2])> {
        let score = |run: &Run| {
            let rate = |&task: &usize| (self.tasks.all[task].group, run.attempts(task).rate());
            mean_with_interval(&tasks.iter().map(rate).collect::<Vec<_>>())
        };
        self.runs.iter().map(score).collect()
    }

    /// The tasks that count, by one of their labels.
    pub fn tasks_by(&self, label: fn(&Task) -> &str) -> BTreeMap<&str, Vec<usize>> {
        let mut parts: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for &index in &self.scope.tasks {
            parts.entry(label(&self.tasks.all[index])).or_default().push(index);
        }
        parts
    }

    pub fn pairs(&self) -> Vec<Pair> {
        let mut pairs = pairs_on(&self.scope.tasks, &self.runs, &self.tasks, self.pair_count());
        correct(pairs.iter_mut().collect());
        pairs
    }

    /// The pairs for each value of a label, all corrected for each other. Empty unless it has several values.
    pub fn pairs_by(&self, label: fn(&Task) -> &str) -> BTreeMap<String, Vec<Pair>> {
        let parts = self.tasks_by(label);
        let comparisons = self.pair_count() * parts.len();
        let mut pairs = BTreeMap::new();
        if parts.len() > 1 {
            for (name, indices) in parts {
                pairs.insert(name.to_owned(), pairs_on(&indices, &self.runs, &self.tasks, comparisons));
            }
        }
        correct(pairs.values_mut().flatten().collect());
        pairs
    }

    pub(super) fn dataset_sha256(&self) -> &str {
        &self.tasks.dataset_sha256
    }

    fn pair_count(&self) -> usize {
        self.runs.len() * (self.runs.len() - 1) / 2
    }
}

fn check_names(files: &[NamedResults]) -> Result<()> {
    let mut names = HashSet::new();
    match files.iter().find(|file| !names.insert(&file.name)) {
        Some(file) => Err(hinted(format!("two runs are named {:?}", file.name), "give each run a name of its own")),
        None => Ok(()),
    }
}

fn note_uneven_samples(runs: &[Run], scope: &Scope, progress: &dyn Progress) {
    let is_uneven = |index: &&usize| {
        let counts = runs.iter().map(|run| run.attempts(**index).samples).filter(|samples| *samples > 0);
        counts.collect::<HashSet<_>>().len() > 1
    };
    let uneven = scope.tasks.iter().filter(is_uneven).count();
    if uneven > 0 {
        let tasks = counted(uneven, "task");
        progress.note(&format!(
            "the runs have different numbers of samples for {tasks}, so the test is only as strong as with the fewer"
        ));
    }
}

fn totals(run: &Run, scope: &Scope, tasks: &Tasks) -> RunTotals {
    let attempts = scope.tasks.iter().map(|index| run.attempts(*index));
    RunTotals {
        name: run.name.clone(),
        samples: attempts.clone().map(|it| it.samples).sum(),
        pass_at_1: attempts.map(|it| it.rate()).sum::<f64>() / scope.tasks.len() as f64,
        unanswered: scope.unanswered(run, tasks),
    }
}

/// Every pair of runs on some tasks, not yet corrected. They will be, among `comparisons` pairs in all.
fn pairs_on(indices: &[usize], runs: &[Run], tasks: &Tasks, comparisons: usize) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for (position, a) in runs.iter().enumerate() {
        for b in &runs[position + 1..] {
            let pair_up = |&index: &usize| PairedTask {
                group: tasks.all[index].group,
                a: a.attempts(index),
                b: b.attempts(index),
            };
            let paired: Vec<_> = indices.iter().map(pair_up).collect();
            let estimate = Estimate::of(&paired);
            pairs.push(Pair {
                a: a.name.clone(),
                b: b.name.clone(),
                tasks: paired.len(),
                groups: estimate.groups,
                difference: estimate.difference,
                interval_95: estimate.interval,
                p_value: estimate.p_value,
                p_value_uncorrected: estimate.p_value,
                only_a: paired.iter().filter(|task| task.a.passed > 0 && task.b.passed == 0).count(),
                only_b: paired.iter().filter(|task| task.b.passed > 0 && task.a.passed == 0).count(),
                shown: false,
                detectable_difference: estimate.detectable_difference(comparisons),
            });
        }
    }
    pairs
}

/// Corrects the p-values of these pairs for each other, and decides which differences are shown.
fn correct(pairs: Vec<&mut Pair>) {
    let uncorrected: Vec<_> = pairs.iter().map(|pair| pair.p_value_uncorrected).collect();
    for (pair, p_value) in pairs.into_iter().zip(paired::corrected(&uncorrected)) {
        let [low, high] = pair.interval_95;
        pair.p_value = p_value;
        // The test says that the runs are not interchangeable. Which has the higher pass@1 is the interval's to say.
        pair.shown = p_value < LEVEL && (low > 0.0 || high < 0.0);
    }
}
