//! Runs a record's stages, and vouches for it if its labels hold.

use std::sync::Arc;

use anyhow::Result;
use tracing::info_span;

use super::drift::{self, Drift};
use super::labels;
use super::run::StageRun;
use super::same_tests::{self, Comparison};
use super::stages::StageRunner;
use crate::case::{ATTEMPT, BROKEN, Case, FIXED, Outcome, Stage};
use crate::exec::{Executor, HashSeed, Interpreter, Toolchain};
use crate::pyjson::{Object, Value};
use crate::record::{Defect, Reason, Record};
use crate::suite::toolchain_of;

/// A record whose labels held when it was run. Only [`verify`] makes one, so nothing unverified can be exported.
pub struct VerifiedCase<'r> {
    record: &'r Record,
    case: Case<'r>,
    runs: Vec<StageRun>,
    drift: Vec<Drift>,
    python: Arc<Interpreter>,
    toolchain: Option<Arc<Toolchain>>,
    with_other_tests: Vec<&'static str>,
}

/// Runs every stage. `Err` means that we failed; a verdict against the record is the inner error.
pub fn verify<'r>(record: &'r Record, executor: &Executor) -> Result<Result<VerifiedCase<'r>, Defect>> {
    verify_read(record, record.case(), executor)
}

/// The same, for a caller that has the record's own [`Record::case`] already.
pub fn verify_read<'r>(
    record: &'r Record,
    mut case: Case<'r>,
    executor: &Executor,
) -> Result<Result<VerifiedCase<'r>, Defect>> {
    let _span = info_span!("case", id = record.id()).entered();
    let interpreter = executor.interpreter(record.recorded_python())?;
    let first = StageRunner { executor, python: &interpreter, hash_seed: HashSeed::First };
    let toolchain = toolchain_of(case.parts.language, executor)?;
    let ran_on = toolchain.as_ref().map_or_else(|| format!("Python {}", interpreter.version), |it| it.version.clone());
    let mut runs = match run_with_expected_values(&mut case, first)? {
        Ok(runs) => runs,
        Err(defect) => return Ok(Err(defect)),
    };
    if executor.is_sandboxed()
        && let Some(defect) = runs.iter().find_map(|run| labels::refusal(&case, run))
    {
        return Ok(Err(defect));
    }
    if runs.len() < case.stages.len()
        && let Some(defect) = labels::judge(record, &runs, &ran_on)
    {
        return Ok(Err(defect));
    }

    let mut drift = Vec::new();
    let mut doubtful = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let changes = drift::of(record, run);
        let is_reproduced = changes.is_empty() && drift::has_same_output(record, run);
        if !is_reproduced && !run.outcome.is_limit() && may_vary(&case, &case.stages[index]) {
            doubtful.push(index);
        }
        drift.extend(changes);
    }
    let again: Vec<_> = doubtful.iter().map(|&index| &case.stages[index]).collect();
    for (&index, second) in
        doubtful.iter().zip(StageRunner { hash_seed: HashSeed::Second, ..first }.run(&case, &again)?)
    {
        if let Some(defect) = labels::flakiness(case.parts.language, &runs[index], &second) {
            return Ok(Err(defect));
        }
        runs[index].is_unstable = !runs[index].has_same_output(&second);
    }
    if let Some(defect) = labels::judge(record, &runs, &ran_on) {
        return Ok(Err(defect));
    }

    let mut with_other_tests = Vec::new();
    let run_of = |stage: &str| runs.iter().find(|run| run.stage == stage);
    for stage in [BROKEN, ATTEMPT] {
        let Some((failing, fixed)) = run_of(stage).zip(run_of(FIXED)) else { continue };
        let harness_runs;
        let mut pair = [failing, fixed];
        if case.parts.has_suites() {
            harness_runs = pair.map(StageRun::of_harness);
            pair = harness_runs.each_ref();
        }
        // Every stage has the same suites, so only a harness can differ.
        if pair[0].outcome == Outcome::Passed {
            continue;
        }
        let run_program = |source: &str| Ok(first.run_programs(&[(stage, source)])?.remove(0));
        match same_tests::compare(&case, pair, run_program)? {
            Comparison::Same => {}
            Comparison::Differ => with_other_tests.push(stage),
            Comparison::Rejected(defect) => return Ok(Err(defect)),
        }
    }
    Ok(Ok(VerifiedCase { record, case, runs, drift, python: interpreter, toolchain, with_other_tests }))
}

/// Whether a second run of the stage could differ from its first.
fn may_vary(case: &Case, stage: &Stage) -> bool {
    let Some(support) = case.parts.language.support else { return true };
    let has_checker = case.parts.suites.iter().any(|suite| suite.checker().is_some());
    has_checker || case.parts.test_sources().chain([stage.module.source]).any(|source| support.may_vary(source))
}

/// Runs every stage, and gives the calls that have no expected value what `fixed` returns. If that fails, only it is run.
fn run_with_expected_values(case: &mut Case, runner: StageRunner) -> Result<Result<Vec<StageRun>, Defect>> {
    if case.parts.is_in_parts() && case.parts.suites.is_empty() {
        let defect = Defect::new(Reason::NoReport, "it holds none of the suites that `member_only.suites` names");
        return Ok(Err(defect.hint("use the full record, or add a suite")));
    }
    let Some(suite) = case.parts.suites.iter().find(|suite| suite.lacks_expected()) else {
        return Ok(Ok(runner.run(case, &case.stages.iter().collect::<Vec<_>>())?));
    };
    let Some(position) = case.stages.iter().position(|stage| stage.name == FIXED) else {
        let message = format!("the suite `{}` has calls without `expected`, and no `fixed` gives it", suite.name);
        return Ok(Err(Defect::new(Reason::NoReport, message).hint("add `expected` to each call, or add `fixed`")));
    };
    let fixed = runner.run(case, &[&case.stages[position]])?.remove(0);
    if fixed.outcome != Outcome::Passed {
        return Ok(Ok(vec![fixed]));
    }
    for run in &fixed.suites {
        Arc::make_mut(&mut case.parts).expect(&run.suite, &run.returned);
    }
    let mut runs = runner.run(case, &case.stages.iter().filter(|stage| stage.name != FIXED).collect::<Vec<_>>())?;
    runs.insert(position, fixed);
    Ok(Ok(runs))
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

    pub fn python(&self) -> &Interpreter {
        &self.python
    }

    /// The version of the compiler or runtime, for a language other than Python.
    pub fn toolchain(&self) -> Option<&str> {
        self.toolchain.as_ref().map(|toolchain| toolchain.version.as_str())
    }

    /// Puts the new blocks into the record as it was written, and changes nothing else.
    pub fn update(&self, written: &mut Object) {
        let mut blocks = written.get("verification").and_then(Value::as_object).cloned().unwrap_or_default();
        for run in &self.runs {
            let mut block = blocks.get(&run.stage).and_then(Value::as_object).cloned().unwrap_or_default();
            run.block(&self.python.version, self.toolchain()).write_into(&mut block);
            blocks.set(&run.stage, block);
        }
        written.set("verified", Value::Bool(true));
        written.set("verification", blocks);
    }
}
