//! `compare`: whether scored runs differ, pair by pair. Runs nothing.

mod paired;
mod run;
mod scope;
mod sign_flips;
#[cfg(test)]
mod simulations;
mod tasks;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
pub use paired::LEVEL;
use paired::{Estimate, PairedTask};
pub use run::NamedResults;
use run::Run;
use scope::Scope;
use serde::Serialize;
use tasks::Tasks;

use crate::error::hinted;
use crate::progress::Progress;
use crate::text::counted;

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

pub fn compare(folder: &Path, files: &[NamedResults], progress: &dyn Progress) -> Result<Comparison> {
    check_names(files)?;
    let tasks = Tasks::read(folder)?;
    let runs = files.iter().map(|file| Run::read(file, &tasks)).collect::<Result<Vec<_>>>()?;
    let scope = Scope::of(&runs, &tasks, progress)?;
    note_uneven_samples(&runs, &scope, progress);

    let pair_count = runs.len() * (runs.len() - 1) / 2;
    let mut pairs = pairs_on(&scope.tasks, &runs, &tasks, pair_count);
    correct(pairs.iter_mut().collect());

    let mut by_category: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for &index in &scope.tasks {
        by_category.entry(&tasks.all[index].category).or_default().push(index);
    }
    let mut categories = BTreeMap::new();
    if by_category.len() > 1 {
        for (name, indices) in &by_category {
            categories.insert((*name).to_owned(), pairs_on(indices, &runs, &tasks, pair_count * by_category.len()));
        }
    }
    correct(categories.values_mut().flatten().collect());

    let runs = runs.iter().map(|run| totals(run, &scope, &tasks)).collect();
    let Scope { splits, unscorable, .. } = scope;
    Ok(Comparison { dataset_sha256: tasks.dataset_sha256, splits, unscorable, runs, pairs, categories })
}

fn check_names(files: &[NamedResults]) -> Result<()> {
    if files.len() < 2 {
        return Err(hinted("a comparison needs two runs or more", "name each, as in old=old.jsonl new=new.jsonl"));
    }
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
