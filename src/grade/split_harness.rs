//! Runs one answer against one harness, as a rule each in its own sandbox, and reads the verdict.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use serde::Deserialize;
use tracing::info;

use super::credit::RequiredCheck;
use super::harness::Harness;
use super::lent::{Lent, Piece};
use super::programs::{CANDIDATE, JUDGE};
use super::result::{Grade, SetResult};
use super::rules::Isolation;
use super::together::run_together;
use crate::case::{Outcome, Report};
use crate::digest::{from_hex, hex};
use crate::exec::{Execution, Executor, Interpreter, PairExecution};
use crate::suite::Author;
use crate::text::{excerpt, last_line};
use crate::verify::outcome_of;

/// A harness without the code under test, with what its trial showed.
pub struct SplitHarness {
    pub interpreter: Arc<Interpreter>,
    pub harness: Harness,
    /// The fixture sets to pass, the program's own first; just 0 where the source has no numbered sets.
    pub sets: Vec<u32>,
    /// By set: the checks that the reference ran.
    pub required: HashMap<u32, Vec<RequiredCheck>>,
    /// The harness's code object in hex, once a trial has compiled it.
    pub compiled: String,
    /// Whether the harness may use the attributes and operators of objects that stay with the answer.
    pub is_live: bool,
    /// What was said when code first passed every set. `None` if the verdict may depend on more than that.
    pub transcript: Option<OnceLock<Vec<Vec<u8>>>>,
}

/// Whose code is run.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The reference, on every set whatever it gives.
    Trial,
    Grading(Author),
    /// Several mutants in turn, whatever each gives.
    Screening,
}

impl Purpose {
    fn author(self) -> Author {
        if let Self::Grading(author) = self { author } else { Author::Case }
    }

    /// Whether further sets are run after one that ended so.
    fn goes_on_after(self, outcome: Outcome) -> bool {
        let is_partial = self == Self::Grading(Author::Model { is_partial: true });
        matches!(self, Self::Trial | Self::Screening) || outcome == Outcome::Passed || is_partial && !outcome.is_limit()
    }
}

#[derive(Default)]
pub struct Session {
    /// By set, and never empty.
    pub results: Vec<SetResult>,
    pub calls: u64,
    pub is_live: bool,
    pub compiled: String,
    /// Only if one pair of processes ran every set, and was asked to keep it.
    pub transcript: Vec<Vec<u8>>,
    /// Whether the harness did not say what its transcript has, so that the results mean nothing.
    has_strayed: bool,
}

#[derive(Deserialize)]
struct Verdict {
    runs: Vec<Ended>,
    calls: u64,
    is_live: bool,
    #[serde(default)]
    is_cut_short: bool,
    error: Option<String>,
    #[serde(default)]
    compiled: String,
    /// In hex.
    #[serde(default)]
    transcript: Vec<String>,
    #[serde(default)]
    has_strayed: bool,
}

#[derive(Deserialize)]
struct Ended {
    set: u32,
    exit_code: i64,
    report: String,
    error: Option<String>,
}

impl SplitHarness {
    pub fn grade(&self, lent: &Lent, code: &[Piece], author: Author, executor: &Executor) -> Result<Grade> {
        // A stage's label rests on its own set alone.
        let sets = if author == Author::Case { &self.sets[..1] } else { &self.sets[..] };
        let purpose = Purpose::Grading(author);
        let mut first = None;
        if let Some(transcript) =
            self.transcript.as_ref().and_then(OnceLock::get).filter(|_| matches!(author, Author::Model { .. }))
        {
            let [judge, candidate] = self.programs(lent, &[code], sets, purpose);
            let Some(pair) = executor.run_pair_by_transcript(&self.interpreter, [&judge, &candidate], transcript)?
            else {
                info!("the answer said what a passing one did, so the harness need not run");
                return Ok(Grade { checks_passed: self.checks_total(), ..Grade::pass() });
            };
            first = Some(pair).filter(|pair| !Session::of(pair, sets).is_some_and(|session| session.has_strayed));
        }
        let session = self.run_from(first, (lent, code), sets, purpose, executor)?;
        let mut grade = Grade::pass();
        for result in &session.results {
            let required = self.required.get(&result.set).map_or(&[][..], Vec::as_slice);
            grade = grade.and(result.grade(required, self.sets != [0]));
        }
        if grade.passed && sets == self.sets {
            self.remember(session.transcript);
        }
        Ok(grade)
    }

    /// Takes the transcript of a run that passed every set.
    pub fn remember(&self, transcript: Vec<Vec<u8>>) {
        if let Some(known) = self.transcript.as_ref().filter(|_| !transcript.is_empty()) {
            _ = known.set(transcript);
        }
    }

    /// How many checks the reference made on all sets.
    pub fn checks_total(&self) -> usize {
        self.sets.iter().filter_map(|set| self.required.get(set)).map(Vec::len).sum()
    }

    /// Runs as many sets in one pair of processes as the limits allow. Each set had the whole of them when its label
    /// was made, so one that meets a limit after others starts again in a fresh pair.
    pub fn run(
        &self,
        lent: &Lent,
        code: &[Piece],
        sets: &[u32],
        purpose: Purpose,
        executor: &Executor,
    ) -> Result<Session> {
        self.run_from(None, (lent, code), sets, purpose, executor)
    }

    /// `first` is the run of a pair on all the sets, if that has been made.
    fn run_from(
        &self,
        mut first: Option<PairExecution>,
        (lent, code): (&Lent, &[Piece]),
        sets: &[u32],
        purpose: Purpose,
        executor: &Executor,
    ) -> Result<Session> {
        let mut all = Session::default();
        let mut at_once = sets.len();
        while all.results.len() < sets.len() {
            let rest = &sets[all.results.len()..];
            let batch = &rest[..at_once.min(rest.len())];
            let pair = match first.take() {
                Some(pair) => pair,
                None => self.run_pair(lent, code, batch, purpose, executor)?,
            };
            let Some(mut session) = Session::of(&pair, batch) else {
                if batch.len() > 1 {
                    // Without a verdict, we cannot tell which set it was.
                    at_once = 1;
                } else {
                    let ended = if pair.candidate.limit.is_some() { &pair.candidate } else { &pair.harness };
                    all.results.push(cut_short(batch[0], ended));
                    if !purpose.goes_on_after(outcome_of(ended, None)) {
                        break;
                    }
                }
                continue;
            };
            if session.results.len() > 1 {
                session.results.pop_if(|last| last.outcome.is_limit());
            }
            let goes_on = session.results.iter().all(|result| purpose.goes_on_after(result.outcome));
            if session.results.len() == sets.len() {
                all.transcript = session.transcript;
            }
            all.results.extend(session.results);
            all.calls += session.calls;
            all.is_live |= session.is_live;
            all.compiled = session.compiled;
            if !goes_on {
                break;
            }
        }
        Ok(all)
    }

    fn run_pair(
        &self,
        lent: &Lent,
        code: &[Piece],
        sets: &[u32],
        purpose: Purpose,
        executor: &Executor,
    ) -> Result<PairExecution> {
        let author = purpose.author();
        if self.harness.isolation == Isolation::Shared {
            let execution = run_together(&self.harness, (lent, code), sets[0], author, &self.interpreter, executor)?;
            return Ok(PairExecution { harness: execution.clone(), candidate: execution });
        }
        let [judge, candidate] = self.programs(lent, &[code], sets, purpose);
        match author {
            Author::Case | Author::Mutant => executor.run_known_pair(&self.interpreter, &judge, &candidate),
            Author::Model { .. } => executor.run_pair(&self.interpreter, &judge, &candidate),
        }
    }

    /// Those of the harness's process and of the answer's. Of several `codes`, each set gets the next.
    pub(super) fn programs(&self, lent: &Lent, codes: &[&[Piece]], sets: &[u32], purpose: Purpose) -> [String; 2] {
        let harness = &self.harness;
        let lacks_transcript = self.transcript.as_ref().is_some_and(|known| known.get().is_none());
        let flags = [
            ("trial", purpose == Purpose::Trial),
            ("goes_on", purpose.goes_on_after(Outcome::Failed)),
            ("records", lacks_transcript && matches!(purpose, Purpose::Trial | Purpose::Grading(Author::Model { .. }))),
            ("seeds", matches!(purpose, Purpose::Screening | Purpose::Grading(Author::Mutant))),
            ("live", self.is_live),
            ("tells_set", lent.reads_set),
            ("stops", harness.source.contains("StopIteration")),
        ];
        let flags = flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name.to_string()).collect::<Vec<_>>();
        let words = |words: &[String]| hex(words.join(" "));
        let shared_classes = [&lent.classes[..], &harness.required].concat();
        let judge = JUDGE.fill(&[
            hex(if self.compiled.is_empty() { &harness.source } else { "" }),
            self.compiled.clone(),
            words(&sets.iter().map(u32::to_string).collect::<Vec<_>>()),
            words(&flags),
            words(&shared_classes),
            words(&harness.refused_classes),
            words(&harness.variables),
        ]);
        let names = [
            &harness.required,
            &harness.remote,
            &harness.variables,
            &harness.copied_classes,
            &harness.opaque_classes,
            &lent.unshown_names,
        ];
        let mut fields: Vec<_> = names.into_iter().map(|names| words(names)).collect();
        // The first character of each piece tells `candidate.py` how to run it.
        fields.extend(lent.unshown.iter().map(|source| hex(format!("u{source}"))));
        for code in codes {
            fields.push(hex("#"));
            fields.extend(code.iter().map(|it| hex(format!("{}{}", if it.may_fail { '?' } else { '!' }, it.source))));
        }
        [judge, CANDIDATE.fill(&fields)]
    }
}

impl Session {
    /// `None` if the harness's process gave no verdict.
    pub(super) fn of(pair: &PairExecution, sets: &[u32]) -> Option<Self> {
        if pair.harness.exit_code != 0 {
            return None;
        }
        let line = pair.harness.stdout.trim_ascii_end().rsplit(|byte| *byte == b'\n').next()?;
        let verdict: Verdict = serde_json::from_slice(line).ok()?;
        let mut results: Vec<_> = verdict.runs.into_iter().map(Ended::into_result).collect();
        if verdict.is_cut_short || results.is_empty() {
            let mut result = cut_short(sets[results.len().min(sets.len() - 1)], &pair.candidate);
            if verdict.error.is_some() && !result.outcome.is_limit() {
                (result.outcome, result.error) = (Outcome::Crashed, verdict.error);
            }
            results.push(result);
        }
        // A limit that is only seen when the process ends counts as one that was caught in time.
        if pair.candidate.limit.is_some()
            && let Some(last) = results.last_mut()
        {
            *last = cut_short(last.set, &pair.candidate);
        }
        let transcript = verdict.transcript.iter().map(|turn| from_hex(turn)).collect::<Option<_>>()?;
        let Verdict { calls, is_live, compiled, has_strayed, .. } = verdict;
        Some(Self { results, calls, is_live, compiled, transcript, has_strayed })
    }
}

impl Ended {
    fn into_result(self) -> SetResult {
        // What a harness printed last before it crashed may be the answer's own text.
        let report =
            Report::in_stdout(&self.report).filter(|report| self.error.is_none() || report.verdict() == Some(false));
        SetResult { set: self.set, outcome: Outcome::of(self.exit_code, report.as_ref()), report, error: self.error }
    }
}

/// The result of a whole program in one process.
pub fn result_of_program(set: u32, execution: &Execution) -> SetResult {
    let report = Report::in_stdout(&String::from_utf8_lossy(&execution.stdout));
    SetResult { outcome: outcome_of(execution, report.as_ref()), report, ..cut_short(set, execution) }
}

/// A run that ended with the process of `execution`. Nothing that the process printed counts as a report.
fn cut_short(set: u32, execution: &Execution) -> SetResult {
    let outcome = outcome_of(execution, None);
    let stderr = String::from_utf8_lossy(&execution.stderr);
    let error = match last_line(&stderr) {
        _ if outcome.is_limit() => None,
        Some(line) if outcome == Outcome::Crashed => Some(excerpt(line, 1000).into_owned()),
        _ => Some(format!("the process ended with exit code {}", execution.exit_code)),
    };
    SetResult { set, outcome, report: None, error }
}
