//! Runs a record's stages, and vouches for it if its labels hold.

use anyhow::Result;
use tracing::info_span;

use super::drift::{self, Drift};
use super::labels;
use super::run::StageRun;
use super::same_tests::{self, Comparison};
use crate::case::{ATTEMPT, BROKEN, Case, FIXED};
use crate::exec::{Executor, HashSeed, Interpreter, Run};
use crate::pyjson::{Object, Value};
use crate::record::{Defect, Record};

/// A record whose labels held when it was run. Only [`verify`] makes one, so nothing unverified can be exported.
pub struct VerifiedCase<'r> {
    record: &'r Record,
    case: Case<'r>,
    runs: Vec<StageRun>,
    drift: Vec<Drift>,
    python: String,
    with_other_tests: Vec<&'static str>,
}

/// Runs every stage. `Err` means that we failed; a verdict against the record is the inner error.
pub fn verify<'r>(record: &'r Record, executor: &Executor) -> Result<Result<VerifiedCase<'r>, Defect>> {
    let _span = info_span!("case", id = record.id()).entered();
    let interpreter = executor.interpreter(record.recorded_python())?;
    let case = record.case();
    let programs: Vec<_> = case.stages.iter().map(|stage| (stage.name, stage.module.source)).collect();
    let mut runs = run_all(&programs, HashSeed::First, &interpreter, executor)?;
    if executor.is_sandboxed()
        && let Some(defect) = runs.iter().zip(&programs).find_map(|(run, (_, source))| labels::refusal(run, source))
    {
        return Ok(Err(defect));
    }

    let mut drift = Vec::new();
    let mut doubtful = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let changes = drift::of(record, run);
        let is_reproduced = changes.is_empty() && drift::has_same_output(record, run);
        if !is_reproduced && !run.outcome.is_limit() {
            doubtful.push(index);
        }
        drift.extend(changes);
    }
    let again: Vec<_> = doubtful.iter().map(|&index| programs[index]).collect();
    for (&index, second) in doubtful.iter().zip(run_all(&again, HashSeed::Second, &interpreter, executor)?) {
        if let Some(defect) = labels::flakiness(&runs[index], &second) {
            return Ok(Err(defect));
        }
        runs[index].is_unstable = !runs[index].has_same_output(&second);
    }
    if let Some(defect) = labels::judge(record, &runs, &interpreter.version) {
        return Ok(Err(defect));
    }

    let mut with_other_tests = Vec::new();
    let run_of = |stage: &str| runs.iter().find(|run| run.stage == stage);
    for stage in [BROKEN, ATTEMPT] {
        let Some((failing, fixed)) = run_of(stage).zip(run_of(FIXED)) else { continue };
        let run_program =
            |source: &str| Ok(run_all(&[(stage, source)], HashSeed::First, &interpreter, executor)?.remove(0));
        match same_tests::compare(&case, [failing, fixed], run_program)? {
            Comparison::Same => {}
            Comparison::Differ => with_other_tests.push(stage),
            Comparison::Rejected(defect) => return Ok(Err(defect)),
        }
    }
    Ok(Ok(VerifiedCase { record, case, runs, drift, python: interpreter.version.clone(), with_other_tests }))
}

/// Runs each program, given as the name of its stage and its source.
fn run_all(
    programs: &[(&str, &str)],
    seed: HashSeed,
    python: &Interpreter,
    executor: &Executor,
) -> Result<Vec<StageRun>> {
    if programs.is_empty() {
        return Ok(Vec::new());
    }
    let _span = info_span!("stages", names = ?programs.iter().map(|(stage, _)| stage).collect::<Vec<_>>()).entered();
    let runs: Vec<_> = programs.iter().map(|(_, source)| Run::script(source, seed)).collect();
    let executions = executor.run(python, &runs)?;
    Ok(programs.iter().zip(executions).map(|((stage, _), execution)| StageRun::of(stage, execution)).collect())
}

impl VerifiedCase<'_> {
    pub fn record(&self) -> &Record {
        self.record
    }

    pub fn case(&self) -> &Case<'_> {
        &self.case
    }

    /// The failing stages whose tests are not those of `fixed`, though it passes a check that they fail.
    pub fn with_other_tests(&self) -> &[&'static str] {
        &self.with_other_tests
    }

    /// One for each stage, in the record's order of stages.
    pub fn runs(&self) -> &[StageRun] {
        &self.runs
    }

    pub fn drift(&self) -> &[Drift] {
        &self.drift
    }

    /// The version that ran it.
    pub fn python(&self) -> &str {
        &self.python
    }

    /// Puts the new blocks into the record as it was written, and changes nothing else.
    pub fn update(&self, written: &mut Object) {
        let mut blocks = written.get("verification").and_then(Value::as_object).cloned().unwrap_or_default();
        for run in &self.runs {
            let mut block = blocks.get(&run.stage).and_then(Value::as_object).cloned().unwrap_or_default();
            run.block(&self.python).write_into(&mut block);
            blocks.set(&run.stage, block);
        }
        written.set("verified", Value::Bool(true));
        written.set("verification", blocks);
    }
}
