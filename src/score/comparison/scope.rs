//! Chooses the tasks on which runs can be compared, and warns of whatever makes the runs unlike.

use std::collections::BTreeSet;

use anyhow::Result;

use super::run::{Run, TaskResult};
use super::tasks::Tasks;
use crate::error::hinted;
use crate::progress::Progress;
use crate::text::{counted, some_of};

const SHOWN: usize = 5;

/// The same for every pair, so that all differences are of the same pass@1 figures.
pub struct Scope {
    /// Those that every run touches.
    pub splits: Vec<String>,
    /// Indices of the tasks of those splits that no run found unscorable. There are some.
    pub tasks: Vec<usize>,
    /// Ids of the others.
    pub unscorable: Vec<String>,
}

impl Scope {
    pub fn of(runs: &[Run], tasks: &Tasks, progress: &dyn Progress) -> Result<Self> {
        let splits = common_splits(runs, tasks, progress)?;
        let mut scope = Self { splits, tasks: Vec::new(), unscorable: Vec::new() };
        for (index, task) in tasks.all.iter().enumerate() {
            if !scope.splits.contains(&task.split) {
                continue;
            }
            if results_of(index, runs).any(|result| result.is_unscorable) {
                scope.unscorable.push(task.id.clone());
            } else {
                scope.tasks.push(index);
            }
        }
        if scope.tasks.is_empty() {
            let hint = "`error` in the results says why; mend that, and score again";
            return Err(hinted("no task could be scored in every run", hint));
        }
        if !scope.unscorable.is_empty() {
            let (count, ids) = (counted(scope.unscorable.len(), "task"), some_of(&scope.unscorable, SHOWN));
            progress.warn(&format!("{count} could not be scored in some run, and left out of all: {ids}"));
        }
        scope.warn_of_gaps(runs, tasks, progress);
        scope.warn_of_unlike("suites", |result| &result.suites, runs, tasks, progress);
        scope.warn_of_unlike("isolation", |result| &result.isolations, runs, tasks, progress);
        Ok(scope)
    }

    pub fn unanswered(&self, run: &Run, tasks: &Tasks) -> Vec<String> {
        let unanswered = self.tasks.iter().filter(|index| !run.results.contains_key(index));
        unanswered.map(|index| tasks.all[*index].id.clone()).collect()
    }

    fn warn_of_gaps(&self, runs: &[Run], tasks: &Tasks, progress: &dyn Progress) {
        let unproven: Vec<_> = runs.iter().filter(|run| run.lacks_hash).map(|run| &run.name).collect();
        if !unproven.is_empty() {
            progress.warn(&format!(
                "the results of {} do not name their dataset; their tasks and splits fit this one, but only scoring \
                 them again would prove it",
                some_of(&unproven, SHOWN)
            ));
        }
        for run in runs {
            let name = &run.name;
            if run.other_build.is_some() {
                progress.warn(&format!(
                    "{name} was scored on another build, which has the suites that this one withholds; its tasks and \
                     splits fit, but this dataset cannot prove that the cases are the same"
                ));
            }
            if run.repeats_samples {
                progress.warn(&format!(
                    "{name} numbers some samples twice, as if it were several files joined; all count as one model's"
                ));
            }
            let unanswered = self.unanswered(run, tasks);
            if !unanswered.is_empty() {
                let (count, ids) = (counted(unanswered.len(), "task"), some_of(&unanswered, SHOWN));
                progress.warn(&format!("{name} has no answer to {count}, counted as failed: {ids}"));
            }
        }
    }

    /// Only a warning, since the same answers under two suites are worth comparing too.
    fn warn_of_unlike(
        &self,
        what: &str,
        setting: fn(&TaskResult) -> &BTreeSet<String>,
        runs: &[Run],
        tasks: &Tasks,
        progress: &dyn Progress,
    ) {
        let settings = |index: usize| results_of(index, runs).flat_map(setting).collect::<BTreeSet<_>>();
        let unlike: Vec<usize> = self.tasks.iter().copied().filter(|index| settings(*index).len() > 1).collect();
        let Some(&first) = unlike.first() else { return };
        let (count, id) = (counted(unlike.len(), "task"), &tasks.all[first].id);
        let example = some_of(&Vec::from_iter(settings(first)), SHOWN);
        progress.warn(&format!(
            "the runs were scored with different {what} on {count}, such as {id} ({example}), so a difference may come \
             from the grading and not from the answers"
        ));
    }
}

fn results_of(task: usize, runs: &[Run]) -> impl Iterator<Item = &TaskResult> {
    runs.iter().filter_map(move |run| run.results.get(&task))
}

fn common_splits(runs: &[Run], tasks: &Tasks, progress: &dyn Progress) -> Result<Vec<String>> {
    let splits_of = |run: &Run| run.results.keys().map(|index| &tasks.all[*index].split).collect::<BTreeSet<_>>();
    let touched: Vec<_> = runs.iter().map(splits_of).collect();
    let all: BTreeSet<&String> = touched.iter().flatten().copied().collect();
    let (common, others): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|split| touched.iter().all(|splits| splits.contains(split)));
    if common.is_empty() {
        let describe = |(run, splits): (&Run, BTreeSet<&String>)| {
            format!("{} has {}", run.name, some_of(&Vec::from_iter(splits), SHOWN))
        };
        let each: Vec<_> = runs.iter().zip(touched).map(describe).collect();
        let message = format!("no split is in every run: {}", each.join("; "));
        return Err(hinted(message, "have each model answer the same split"));
    }
    if !others.is_empty() {
        let (others, common) = (some_of(&others, SHOWN), some_of(&common, SHOWN));
        progress.warn(&format!("not every run answers {others}, so the comparison is on {common} alone"));
    }
    Ok(common.into_iter().cloned().collect())
}
