//! Runs one answer against one harness, as a rule each in its own sandbox, and reads the verdict.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;

use super::harness::Harness;
use super::lent::{Lent, Piece};
use super::programs::{CANDIDATE, JUDGE};
use super::result::{Grade, RequiredCheck, SetResult};
use super::rules::Isolation;
use super::together::run_together;
use crate::case::{Outcome, Report};
use crate::digest::hex;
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
}

/// Whose code is run.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The reference, on every set whatever it gives.
    Trial,
    /// Other code that comes from the case, and so gives every model the same result.
    OwnCode,
    Answer,
}

#[derive(Default)]
pub struct Session {
    /// By set, and never empty. Except in a trial, it ends with the first that is not passed.
    pub results: Vec<SetResult>,
    pub calls: u64,
    pub is_live: bool,
    pub compiled: String,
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
}

#[derive(Deserialize)]
struct Ended {
    set: u32,
    exit_code: i64,
    report: String,
    error: Option<String>,
}

impl SplitHarness {
    pub fn grade(&self, lent: &Lent, code: &[Piece], is_own_code: bool, executor: &Executor) -> Result<Grade> {
        // A stage's label rests on its own set alone.
        let (sets, purpose) =
            if is_own_code { (&self.sets[..1], Purpose::OwnCode) } else { (&self.sets[..], Purpose::Answer) };
        for result in self.run(lent, code, sets, purpose, executor)?.results {
            let required = self.required.get(&result.set).map_or(&[][..], Vec::as_slice);
            if let Some(failure) = result.failure(required, self.sets != [0]) {
                return Ok(failure);
            }
        }
        Ok(Grade::pass())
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
        let mut all = Session::default();
        let mut at_once = sets.len();
        while all.results.len() < sets.len() {
            let rest = &sets[all.results.len()..];
            let batch = &rest[..at_once.min(rest.len())];
            let pair = self.run_pair(lent, code, batch, purpose, executor)?;
            let Some(mut session) = Session::of(&pair, batch) else {
                if batch.len() > 1 {
                    // Without a verdict, we cannot tell which set it was.
                    at_once = 1;
                } else {
                    let ended = if pair.candidate.limit.is_some() { &pair.candidate } else { &pair.harness };
                    all.results.push(cut_short(batch[0], ended));
                    if purpose != Purpose::Trial {
                        break;
                    }
                }
                continue;
            };
            if session.results.len() > 1 {
                session.results.pop_if(|last| last.outcome.is_limit());
            }
            let has_failed = session.results.iter().any(|result| result.outcome != Outcome::Passed);
            all.results.extend(session.results);
            all.calls += session.calls;
            all.is_live |= session.is_live;
            all.compiled = session.compiled;
            if has_failed && purpose != Purpose::Trial {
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
        let harness = &self.harness;
        if harness.isolation == Isolation::Shared {
            let author = if purpose == Purpose::Answer { Author::Model } else { Author::Case };
            let execution = run_together(harness, (lent, code), sets[0], author, &self.interpreter, executor)?;
            return Ok(PairExecution { harness: execution.clone(), candidate: execution });
        }
        let flags = [
            ("trial", purpose == Purpose::Trial),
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
        fields.extend(
            code.iter().map(|piece| hex(format!("{}{}", if piece.may_fail { '?' } else { '!' }, piece.source))),
        );
        let candidate = CANDIDATE.fill(&fields);
        if purpose == Purpose::Answer {
            executor.run_pair(&self.interpreter, &judge, &candidate)
        } else {
            executor.run_known_pair(&self.interpreter, &judge, &candidate)
        }
    }
}

impl Session {
    /// `None` if the harness's process gave no verdict.
    fn of(pair: &PairExecution, sets: &[u32]) -> Option<Self> {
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
        Some(Self { results, calls: verdict.calls, is_live: verdict.is_live, compiled: verdict.compiled })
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
