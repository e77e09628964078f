//! One run of `score`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use tracing::info_span;

use super::predictions::{self, PredictionFile, Reading, Sample};
use super::summary::{
    Exclusion, Graded, SampleResult, SampleTally, Scores, SuiteTally, Summary, TaskTally, UnscorableTask,
};
use super::trials::{self, Trials, damaged};
use super::unusable;
use super::{exclusion, packages};
use crate::dataset::{BuildOptions, CaseRow, Dataset, SourceRow, Table, TaskRow, json_of, names};
use crate::digest::Digest;
use crate::error::hinted;
use crate::exec::Executor;
use crate::grade::{Grader, GradingRules, Isolation, Unscorable, Verdict};
use crate::parallel;
use crate::progress::Progress;
use crate::shared::Shared;
use crate::spool::Spool;
use crate::text::{counted, some_of};

/// Cases are tried and graded in rounds of about this size, so that memory does not hold them all.
const BYTES_PER_ROUND: usize = 32 << 20;

const USUAL_KS: [usize; 3] = [1, 10, 100];

/// A dataset and the answers to its tasks, read and matched.
pub struct Scoring {
    dataset: Dataset,
    /// Those of the splits that the answers touch.
    tasks: Vec<AnsweredTask>,
    samples: Vec<Sample>,
    /// Holds the replies, and the lines of `--out`.
    spool: Spool,
    reading: Reading,
    ks: Vec<usize>,
    rules: GradingRules,
    /// The ids of the cases that a scan found.
    found: Option<HashSet<String>>,
}

struct AnsweredTask {
    /// Without its target and, unless older rules made it, its prompt.
    row: TaskRow,
    /// Indices of its samples.
    samples: Vec<usize>,
}

struct TriedTask {
    group: String,
    /// Its index among the tasks.
    position: usize,
    unscorable: Option<Unscorable>,
    passes_bug: bool,
    is_shared: bool,
}

/// What a run of `score` gives.
pub struct Scored {
    pub summary: Summary,
    /// By sample.
    tallies: Vec<SampleTally>,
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
        let spool = Spool::new(&std::env::temp_dir())?;
        let (samples, reading) = predictions::read(predictions, &ids.collect(), &spool, progress)?;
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
        Ok(Self { dataset, tasks, samples, spool, reading, ks, rules, found: None })
    }

    /// Also sums up without the cases that a file of findings names.
    pub fn exclude(&mut self, findings: &Path, progress: &dyn Progress) -> Result<()> {
        let splits = self.tasks.iter().map(|task| task.row.split.as_str()).collect();
        self.found = Some(exclusion::found_ids(findings, &self.dataset.manifest.dataset_sha256, splits, progress)?);
        Ok(())
    }

    pub fn build_options(&self) -> &BuildOptions {
        &self.dataset.manifest.options
    }

    /// With `keeps_lines`, [`Self::write_lines`] can follow.
    pub fn score(&self, keeps_lines: bool, executor: &Executor, progress: &dyn Progress) -> Result<Scored> {
        let mut sources: Vec<SourceRow> = self.dataset.lines(names::SOURCES)?;
        let positions: HashMap<_, _> =
            self.tasks.iter().enumerate().map(|(at, task)| (task.row.id.as_str(), at)).collect();
        sources.retain(|source| positions.contains_key(source.id.as_str()));
        let trials = Trials::begin(&self.dataset, &sources, &self.rules, executor, progress)?;
        let sources: HashMap<_, _> = sources.iter().map(|source| (source.id.as_str(), source)).collect();
        let is_wanted =
            |case: &Result<CaseRow>| case.as_ref().map_or(true, |it| positions.contains_key(it.id.as_str()));
        if !self.rules.suites.is_empty() {
            let mut known = BTreeSet::new();
            for case in self.dataset.cases().filter(is_wanted) {
                known.extend(trials::suite_names(&case?));
            }
            trials.check_suites(&known.iter().collect())?;
        }

        progress.begin("scoring", Some(self.tasks.len() + self.samples.len()));
        let (mut prepared, mut tallies, results) = (Vec::new(), Vec::new(), Shared::default());
        let mut cases = self.dataset.cases().filter(is_wanted).peekable();
        while cases.peek().is_some() {
            let tried = parallel::map(executor.concurrency(), next_round(&mut cases)?, |case| {
                let lacking = || damaged(format!("a line for {} in {}", case.id, names::SOURCES));
                let source = sources.get(case.id.as_str()).ok_or_else(lacking)?;
                let position = positions[case.id.as_str()];
                let grader = trials.conduct(&self.tasks[position].row, &case, source)?;
                progress.advance(1);
                Ok(TriedTask::of(position, case.split_group, grader))
            })?;
            tallies.extend(self.grade(&tried, keeps_lines, &results, executor, progress)?);
            prepared.extend(tried.into_iter().map(|(task, _)| task));
        }
        prepared.sort_by_key(|task| task.position);
        prepared.dedup_by_key(|task| task.position);
        if prepared.len() < self.tasks.len() {
            return Err(damaged(format!("the cases of {}", counted(self.tasks.len() - prepared.len(), "task"))));
        }
        tallies.sort_by_key(|(index, _)| *index);
        tallies.dedup_by_key(|(index, _)| *index);
        let tallies: Vec<_> = tallies.into_iter().map(|(_, tally)| tally).collect();

        self.warn_of_blunt_tests(&prepared, progress);
        let lacked = tallies.iter().flat_map(|tally| &tally.result.missing_modules).map(String::as_str);
        if let Some(cause) = packages::missing_modules(lacked, trials.lacks_packages)? {
            progress.warn(&format!("{cause}; --python names another interpreter"));
        }
        unusable::warn(&tallies, progress);
        Ok(Scored { summary: self.summarize(&prepared, &tallies), tallies })
    }

    /// A line for each sample, in the order of the predictions.
    pub fn write_lines(&self, scored: &Scored, out: &mut dyn Write) -> Result<()> {
        for slot in scored.tallies.iter().filter_map(|tally| tally.graded) {
            out.write_all(&self.spool.get(slot)?)?;
            out.write_all(b"\n")?;
        }
        Ok(())
    }

    fn warn_of_blunt_tests(&self, prepared: &[TriedTask], progress: &dyn Progress) {
        let built = self.build_options();
        let blunt = self.tasks.iter().zip(prepared).filter(|(_, tried)| tried.passes_bug);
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
    }

    /// Each tally comes with the index of its sample.
    fn grade(
        &self,
        tried: &[(TriedTask, Option<Grader>)],
        keeps_lines: bool,
        results: &Shared<SampleResult>,
        executor: &Executor,
        progress: &dyn Progress,
    ) -> Result<Vec<(usize, SampleTally)>> {
        // Equal answers to a task are run once.
        let distinct = tried.iter().flat_map(|(tried, grader)| {
            let mut alike: BTreeMap<Digest, Vec<(usize, usize)>> = BTreeMap::new();
            for (number, &index) in self.tasks[tried.position].samples.iter().enumerate() {
                alike.entry(self.samples[index].answer_digest).or_default().push((index, number));
            }
            alike.into_values().map(move |samples| (tried, grader, samples))
        });
        let graded = parallel::map(executor.concurrency(), distinct, |(tried, grader, samples)| {
            let (task, first) = (&self.tasks[tried.position].row, &self.samples[samples[0].0]);
            let _span = info_span!("answer", task = task.id, line = first.line).entered();
            let verdict = match (grader, &tried.unscorable) {
                (Some(grader), _) => grader.grade(str::from_utf8(&self.spool.get(first.answer)?)?, executor)?,
                (None, unscorable) => Verdict::of_unscorable(&unscorable.as_ref().context("it has no grader")?.reason),
            };
            progress.advance(samples.len());
            let tally = |(index, sample): (usize, usize)| {
                let Sample { id, line, excuse, .. } = &self.samples[index];
                let mut verdict = verdict.clone();
                if excuse.is_some() && grader.is_some() {
                    verdict.grade.error.clone_from(excuse);
                }
                let mut tally =
                    SampleTally { graded: None, line: *line, result: results.copy_of(SampleResult::of(&verdict)) };
                if keeps_lines {
                    let (task, split) = (task.id.clone(), task.split.clone());
                    let dataset_sha256 = self.dataset.manifest.dataset_sha256.clone();
                    let graded = Graded { id: id.clone(), sample, verdict, task, split, line: *line, dataset_sha256 };
                    tally.graded = Some(self.spool.put(&serde_json::to_vec(&graded)?)?);
                }
                Ok((index, tally))
            };
            samples.into_iter().map(tally).collect::<Result<Vec<_>>>()
        })?;
        Ok(graded.into_iter().flatten().collect())
    }

    fn summarize(&self, prepared: &[TriedTask], graded: &[SampleTally]) -> Summary {
        let (mut tallies, mut unanswered, mut unscorable) = (Vec::new(), Vec::new(), Vec::new());
        let mut credit = 0.0;
        for (AnsweredTask { row, samples }, prepared) in self.tasks.iter().zip(prepared) {
            if let Some(Unscorable { reason, flag }) = &prepared.unscorable {
                unscorable.push(UnscorableTask { id: row.id.clone(), message: reason.clone(), flag: *flag });
                continue;
            }
            if samples.is_empty() {
                unanswered.push(row.id.clone());
            }
            for share in samples.iter().filter_map(|&index| graded[index].result.credit) {
                credit += share.checks_passed as f64 / (share.checks_total * samples.len()) as f64;
            }
            tallies.push(TaskTally {
                id: &row.id,
                is_found: self
                    .found
                    .as_ref()
                    .is_some_and(|found| row.metadata.case_ids.iter().any(|id| found.contains(id))),
                split: &row.split,
                category: &row.metadata.category,
                group: &prepared.group,
                samples: samples.len(),
                passed: samples.iter().filter(|&&index| graded[index].result.passed).count(),
            });
        }
        let mut outcomes = BTreeMap::new();
        let mut suites: BTreeMap<String, SuiteTally> = BTreeMap::new();
        for SampleTally { result, .. } in graded {
            *outcomes.entry(result.outcome).or_default() += 1;
            for (suite, has_passed) in &result.suites {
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
            exclusion: self.found.as_ref().map(|_| Exclusion::of(&tallies, &self.ks)),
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

impl TriedTask {
    fn of(position: usize, group: String, tried: Result<Grader, Unscorable>) -> (Self, Option<Grader>) {
        let passes_bug = tried.as_ref().is_ok_and(Grader::passes_bug);
        let is_shared = tried.as_ref().is_ok_and(|grader| grader.isolation() == Isolation::Shared);
        let task = Self { group, position, unscorable: None, passes_bug, is_shared };
        match tried {
            Ok(grader) => (task, Some(grader)),
            Err(unscorable) => (Self { unscorable: Some(unscorable), ..task }, None),
        }
    }
}

fn next_round(cases: &mut impl Iterator<Item = Result<CaseRow>>) -> Result<Vec<CaseRow>> {
    let (mut round, mut bytes) = (Vec::new(), 0);
    while bytes < BYTES_PER_ROUND
        && let Some(case) = cases.next().transpose()?
    {
        bytes += json_of(&case)?.len();
        round.push(case);
    }
    Ok(round)
}
