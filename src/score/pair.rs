//! Runs one answer against one harness, each in its own sandbox, and reads the verdict.

use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;

use super::given::Given;
use super::harness::Harness;
use super::programs::{CANDIDATE, JUDGE};
use crate::digest::hex;
use crate::exec::{Execution, Executor, Interpreter, Limit};
use crate::record::{Outcome, Report};
use crate::text::{excerpt, last_line};

/// All that is needed to grade answers to one task.
#[derive(Clone)]
pub struct Bench {
    pub interpreter: Arc<Interpreter>,
    pub entry_point: String,
    pub harness: Harness,
    pub given: Given,
    /// The fixture sets to pass; just 0 where the source has no numbered sets.
    pub sets: Vec<u32>,
    /// The harness's code object in hex, once a trial has compiled it.
    pub compiled: String,
    /// Whether the harness may use the attributes and operators of objects that stay with the candidate.
    pub is_live: bool,
}

/// How the harness ended on one fixture set.
pub struct Run {
    pub set: u32,
    pub outcome: Outcome,
    pub report: Option<Report>,
    pub error: Option<String>,
}

#[derive(Default)]
pub struct Session {
    /// Never empty. Ends early at a run that was cut short and, except in a trial, at the first that did not pass.
    pub runs: Vec<Run>,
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

impl Bench {
    pub fn run(&self, executor: &Executor, code: &str, sets: &[u32], is_trial: bool) -> Result<Session> {
        let flags = [
            ("trial", is_trial),
            ("live", self.is_live),
            ("tells_set", self.given.reads_set),
            ("stops", self.harness.source.contains("StopIteration")),
        ];
        let flags: Vec<_> = flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| *name).collect();
        let numbers: Vec<_> = sets.iter().map(u32::to_string).collect();
        let judge = JUDGE.fill(&[
            &hex(if self.compiled.is_empty() { &self.harness.source } else { "" }),
            &self.compiled,
            &hex(numbers.join(" ")),
            &hex(flags.join(" ")),
            &hex(&self.given.classes),
            &hex(&self.harness.refused_classes),
        ]);
        let fields = [&self.given.source, code, &self.entry_point, &self.harness.copied_classes].map(hex);
        let candidate = CANDIDATE.fill(&fields.each_ref().map(String::as_str));
        // A trial is the same for every model that is scored.
        let run = if is_trial { Executor::run_known_pair } else { Executor::run_pair };
        let pair = run(executor, &self.interpreter, &judge, &candidate)?;

        let line = pair.harness.stdout.trim_ascii_end().rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        let verdict = serde_json::from_slice::<Verdict>(line).ok().filter(|_| pair.harness.exit_code == 0);
        let Some(verdict) = verdict else {
            let ended = if pair.candidate.limit.is_some() { &pair.candidate } else { &pair.harness };
            return Ok(Session { runs: vec![cut_short(sets[0], ended)], ..Session::default() });
        };
        let mut runs: Vec<_> = verdict.runs.into_iter().map(Run::of).collect();
        if verdict.is_cut_short || runs.is_empty() {
            let run = cut_short(sets[runs.len().min(sets.len() - 1)], &pair.candidate);
            let is_refused = verdict.error.is_some() && !run.outcome.is_limit();
            runs.push(if is_refused { Run { outcome: Outcome::Crashed, error: verdict.error, ..run } } else { run });
        }
        // A limit that is only seen when the process ends counts as one that was caught in time.
        if let Some(last) = runs.last_mut().filter(|_| pair.candidate.limit.is_some()) {
            *last = cut_short(last.set, &pair.candidate);
        }
        Ok(Session { runs, calls: verdict.calls, is_live: verdict.is_live, compiled: verdict.compiled })
    }
}

impl Run {
    fn of(ended: Ended) -> Self {
        // What a harness printed last before it crashed may be the candidate's own text.
        let report =
            Report::in_stdout(&ended.report).filter(|report| ended.error.is_none() || report.verdict() == Some(false));
        Self { set: ended.set, outcome: Outcome::of(ended.exit_code, report.as_ref()), report, error: ended.error }
    }

    /// A run of a whole program in one process.
    pub fn of_program(set: u32, execution: &Execution) -> Self {
        let report = Report::in_stdout(&String::from_utf8_lossy(&execution.stdout));
        let run = cut_short(set, execution);
        if run.outcome.is_limit() {
            run
        } else {
            Self { outcome: Outcome::of(execution.exit_code, report.as_ref()), report, ..run }
        }
    }
}

/// A run that ended with the process of `execution`. Nothing that the process printed counts as a report.
fn cut_short(set: u32, execution: &Execution) -> Run {
    let outcome = match execution.limit {
        Some(Limit::Time) => Outcome::Timeout,
        Some(Limit::Memory) => Outcome::MemoryLimit,
        Some(Limit::Output) => Outcome::OutputLimit,
        None => Outcome::of(execution.exit_code, None),
    };
    let stderr = String::from_utf8_lossy(&execution.stderr);
    let error = match last_line(&stderr) {
        _ if outcome.is_limit() => None,
        Some(line) if outcome == Outcome::Crashed => Some(excerpt(line, 1000).into_owned()),
        _ => Some(format!("the process ended with exit code {}", execution.exit_code)),
    };
    Run { set, outcome, report: None, error }
}
