//! One run of `score`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result};
use tracing::info_span;

use super::packages;
use super::predictions::{self, PredictionFile, Reading, Sample};
use super::summary::{Graded, Scores, SuiteTally, Summary, TaskTally, UnscorableTask};
use super::trials::{self, Trials, damaged};
use super::unusable;
use crate::dataset::{BuildOptions, Dataset, SourceRow, Table, TaskRow, names};
use crate::error::hinted;
use crate::exec::Executor;
use crate::grade::{Grader, GradingRules, Isolation, Unscorable, Verdict};
use crate::parallel;
use crate::progress::Progress;
use crate::text::{counted, some_of};

const USUAL_KS: [usize; 3] = [1, 10, 100];

/// A dataset and the answers to its tasks, read and matched.
pub struct Scoring {
    dataset: Dataset,
    /// Those of the splits that the answers touch.
    tasks: Vec<AnsweredTask>,
    samples: Vec<Sample>,
    reading: Reading,
    ks: Vec<usize>,
    rules: GradingRules,
}

struct AnsweredTask {
    /// Without its target and, unless older rules made it, its prompt.
    row: TaskRow,
    /// Indices of its samples.
    samples: Vec<usize>,
}

struct TriedTask {
    group: String,
    /// The grader is kept only for a task with samples.
    tried: Result<Option<Grader>, Unscorable>,
    passes_bug: bool,
    is_shared: bool,
    /// Those of its case, withheld ones too.
    suites: Vec<String>,
}

impl Scoring {
    /// With no `ks`, takes the usual ones that there are enough samples for.
    pub fn read(
        folder: &Path,
        predictions: &PredictionFile,
        ks: &[usize],
        rules: GradingRules,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let dataset = trials::open(folder)?;
        let rows = dataset.rows(Table::Tasks).map(|row| row.map(|row| trials::brief(row, &dataset)));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        let ids = rows
            .iter()
            .enumerate()
            .flat_map(|(index, row)| row.metadata.case_ids.iter().map(move |id| (id.as_str(), index)));
        let (samples, reading) = predictions::read(predictions, &ids.collect(), progress)?;
        let touched: HashSet<_> = samples.iter().map(|sample| rows[sample.task].split.clone()).collect();
        let mut tasks: Vec<_> = rows.into_iter().map(|row| AnsweredTask { row, samples: Vec::new() }).collect();
        samples.iter().enumerate().for_each(|(index, sample)| tasks[sample.task].samples.push(index));
        tasks.retain(|task| touched.contains(&task.row.split));

        let answered = tasks.iter().filter(|task| !task.samples.is_empty());
        let (fewest, id) =
            answered.map(|task| (task.samples.len(), &task.row.id)).min().context("no task has a sample")?;
        if let Some(k) = ks.iter().find(|k| **k > fewest) {
            let message = format!("pass@{k} needs {k} samples for each task, and {id} has {fewest}");
            return Err(hinted(message, "lower --k, or draw more samples"));
        }
        let usual = USUAL_KS.into_iter().filter(|k| *k <= fewest && (ks.is_empty() || *k == 1));
        let ks = usual.chain(ks.iter().copied()).collect::<BTreeSet<_>>().into_iter().collect();
        Ok(Self { dataset, tasks, samples, reading, ks, rules })
    }

    pub fn build_options(&self) -> &BuildOptions {
        &self.dataset.manifest.options
    }

    /// Returns a line for each sample, in the order of the predictions, and the totals.
    pub fn score(&self, executor: &Executor, progress: &dyn Progress) -> Result<(Vec<Graded>, Summary)> {
        let mut sources: Vec<SourceRow> = self.dataset.lines(names::SOURCES)?;
        let positions: HashMap<_, _> =
            self.tasks.iter().enumerate().map(|(at, task)| (task.row.id.as_str(), at)).collect();
        sources.retain(|source| positions.contains_key(source.id.as_str()));
        let trials = Trials::begin(&self.dataset, &sources, &self.rules, executor, progress)?;
        let prepared = self.prepare(&positions, &sources, &trials, executor, progress)?;
        trials.check_suites(&prepared.iter().flat_map(|task| &task.suites).collect())?;
        let built = self.build_options();
        let blunt = self.tasks.iter().zip(&prepared).filter(|(_, tried)| tried.passes_bug);
        let blunt: Vec<_> = blunt.map(|(task, _)| &task.row.id).collect();
        if !blunt.is_empty() {
            progress.warn(&format!(
                "the labels were made with --timeout {} --memory {}; under these higher limits the tests of {} no longer \
                 show the bug, and only an unchanged copy of it fails",
                built.timeout_seconds,
                built.memory_mib,
                some_of(&blunt, 5)
            ));
        }
        let graded = self.grade(&prepared, executor, progress)?;
        if let Some(cause) = packages::missing_modules(graded.iter().map(|it| &it.verdict), trials.lacks_packages)? {
            progress.warn(&format!("{cause}; --python names another interpreter"));
        }
        unusable::warn(&graded, progress);
        let summary = self.summarize(&prepared, &graded);
        Ok((graded, summary))
    }

    fn prepare(
        &self,
        positions: &HashMap<&str, usize>,
        sources: &[SourceRow],
        trials: &Trials,
        executor: &Executor,
        progress: &dyn Progress,
    ) -> Result<Vec<TriedTask>> {
        progress.begin("preparing", Some(self.tasks.len()));
        let sources: HashMap<_, _> = sources.iter().map(|source| (source.id.as_str(), source)).collect();
        let cases =
            self.dataset.cases().filter(|case| case.as_ref().map_or(true, |it| positions.contains_key(it.id.as_str())));
        let prepared = parallel::map(executor.concurrency(), cases, |case| {
            let case = case?;
            let position = positions[case.id.as_str()];
            let task = &self.tasks[position];
            let source = sources
                .get(case.id.as_str())
                .ok_or_else(|| damaged(format!("a line for {} in {}", case.id, names::SOURCES)))?;
            let grader = trials.conduct(&task.row, &case, source)?;
            progress.advance(1);
            let passes_bug = grader.as_ref().is_ok_and(Grader::passes_bug);
            let is_shared = grader.as_ref().is_ok_and(|grader| grader.isolation() == Isolation::Shared);
            let suites = trials::suite_names(&case);
            let tried = grader.map(|grader| if task.samples.is_empty() { None } else { Some(grader) });
            Ok((position, TriedTask { group: case.split_group, tried, passes_bug, is_shared, suites }))
        })?;
        let prepared: BTreeMap<_, _> = prepared.into_iter().collect();
        if prepared.len() < self.tasks.len() {
            return Err(damaged(format!("the cases of {}", counted(self.tasks.len() - prepared.len(), "task"))));
        }
        Ok(prepared.into_values().collect())
    }

    fn grade(&self, prepared: &[TriedTask], executor: &Executor, progress: &dyn Progress) -> Result<Vec<Graded>> {
        progress.begin("scoring", Some(self.samples.len()));
        // Equal answers to a task are run once.
        let distinct = self.tasks.iter().zip(prepared).flat_map(|(task, prepared)| {
            let mut alike: BTreeMap<&str, Vec<(usize, usize)>> = BTreeMap::new();
            for (number, &index) in task.samples.iter().enumerate() {
                alike.entry(&self.samples[index].answer).or_default().push((index, number));
            }
            alike.into_iter().map(move |(answer, samples)| (&task.row, prepared, answer, samples))
        });
        let graded = parallel::map(executor.concurrency(), distinct, |(task, prepared, answer, samples)| {
            let _span = info_span!("answer", task = task.id, line = self.samples[samples[0].0].line).entered();
            let verdict = match &prepared.tried {
                Ok(grader) => grader.as_ref().context("a task with samples has its grader")?.grade(answer, executor)?,
                Err(unscorable) => Verdict::of_unscorable(&unscorable.reason),
            };
            progress.advance(samples.len());
            let line = |(index, sample): (usize, usize)| {
                let Sample { id, line, excuse, .. } = &self.samples[index];
                let mut verdict = verdict.clone();
                if excuse.is_some() && prepared.tried.is_ok() {
                    verdict.grade.error.clone_from(excuse);
                }
                let (task, split) = (task.id.clone(), task.split.clone());
                (
                    index,
                    Graded {
                        id: id.clone(),
                        sample,
                        verdict,
                        task,
                        split,
                        line: *line,
                        dataset_sha256: self.dataset.manifest.dataset_sha256.clone(),
                    },
                )
            };
            Ok(samples.into_iter().map(line).collect::<Vec<_>>())
        })?;
        Ok(graded.into_iter().flatten().collect::<BTreeMap<_, _>>().into_values().collect())
    }

    fn summarize(&self, prepared: &[TriedTask], graded: &[Graded]) -> Summary {
        let (mut tallies, mut unanswered, mut unscorable) = (Vec::new(), Vec::new(), Vec::new());
        let mut credit = 0.0;
        for (AnsweredTask { row, samples }, prepared) in self.tasks.iter().zip(prepared) {
            if let Err(Unscorable { reason, flag }) = &prepared.tried {
                unscorable.push(UnscorableTask { id: row.id.clone(), message: reason.clone(), flag: *flag });
                continue;
            }
            if samples.is_empty() {
                unanswered.push(row.id.clone());
            }
            for share in samples.iter().filter_map(|&index| graded[index].verdict.credit) {
                credit += share.checks_passed as f64 / (share.checks_total * samples.len()) as f64;
            }
            tallies.push(TaskTally {
                split: &row.split,
                category: &row.metadata.category,
                group: &prepared.group,
                samples: samples.len(),
                passed: samples.iter().filter(|&&index| graded[index].verdict.grade.passed).count(),
            });
        }
        let mut outcomes = BTreeMap::new();
        let mut suites: BTreeMap<String, SuiteTally> = BTreeMap::new();
        for Graded { verdict, .. } in graded {
            *outcomes.entry(verdict.grade.outcome).or_default() += 1;
            for (suite, has_passed) in &verdict.suites {
                let tally = suites.entry(suite.clone()).or_default();
                tally.samples += 1;
                tally.passed += usize::from(*has_passed);
            }
        }
        Summary {
            dataset_sha256: self.dataset.manifest.dataset_sha256.to_string(),
            overall: Scores::of(&tallies.iter().collect::<Vec<_>>(), &self.ks),
            splits: Scores::by(&tallies, &self.ks, |tally| tally.split),
            categories: Scores::by(&tallies, &self.ks, |tally| tally.category),
            outcomes,
            unanswered,
            unscorable,
            partial_credit: if self.rules.is_partial { Some(credit / tallies.len().max(1) as f64) } else { None },
            shared_tasks: prepared.iter().filter(|task| task.is_shared).count(),
            suites,
            reading: self.reading.clone(),
        }
    }
}
