//! What running a stage amounts to.

use crate::case::{HARNESS, Observation, Outcome, Report};
use crate::exec::{EXIT_CODE_AT_LIMIT, Execution};
use crate::pyjson::{Object, Style, Value, backslashreplace};
use crate::record::NewBlock;
use crate::suite::{SuiteRun, outcome_at_limit};

/// The outcome of an execution whose output holds `report`. A limit outweighs whatever the program printed.
pub fn outcome_of(execution: &Execution, report: Option<&Report>) -> Outcome {
    outcome_at_limit(execution).unwrap_or_else(|| Outcome::of(execution.exit_code, report))
}

#[derive(Debug)]
pub struct StageRun {
    pub stage: String,
    pub outcome: Outcome,
    pub exit_code: i64,
    pub stdout: String,
    pub stderr: String,
    pub report: Option<Report>,
    /// Empty for a whole program that has only its harness. Otherwise the fields above sum these up.
    pub suites: Vec<SuiteRun>,
    /// Whether its output changed under another hash seed.
    pub is_unstable: bool,
    elapsed_ms: f64,
}

impl StageRun {
    pub fn of(stage: &str, execution: Execution) -> Self {
        // The report is read from the text that a dataset stores, so that `checks` follows from `cases`.
        let stdout = backslashreplace(&execution.stdout);
        let report = Report::in_stdout(&stdout);
        Self {
            stage: stage.to_owned(),
            outcome: outcome_of(&execution, report.as_ref()),
            exit_code: execution.exit_code,
            stdout,
            stderr: backslashreplace(&execution.stderr),
            report,
            suites: Vec::new(),
            is_unstable: false,
            elapsed_ms: execution.elapsed_ms,
        }
    }

    /// It has the outcome of the first suite that it does not pass, and one report with the checks of all.
    pub fn of_suites(stage: &str, suites: Vec<SuiteRun>) -> Self {
        let unusable = suites.iter().find(|run| run.outcome == Outcome::NoReport);
        let outcome =
            unusable.or(suites.iter().find(|run| !run.has_passed())).map_or(Outcome::Passed, |run| run.outcome);
        let mut observations = Vec::new();
        let mut errors = Vec::new();
        for run in &suites {
            for check in &run.checks {
                let mut json = check.json.clone();
                json.set("suite", run.suite.as_str());
                observations.push(Value::from(json));
            }
            if !errors.contains(&run.stderr.as_str()) {
                errors.push(&run.stderr);
            }
        }
        let mut stdout = String::new();
        if !observations.is_empty() {
            let passed = Value::Bool(outcome == Outcome::Passed);
            stdout = Object::from([("observations", Value::Array(observations)), ("passed", passed)])
                .dumps(Style::Plain)
                + "\n";
        }
        Self {
            stage: stage.to_owned(),
            outcome,
            exit_code: if outcome.is_limit() { EXIT_CODE_AT_LIMIT } else { i64::from(outcome != Outcome::Passed) },
            report: Report::in_stdout(&stdout),
            stdout,
            stderr: errors.concat(),
            is_unstable: false,
            elapsed_ms: suites.iter().map(|run| run.elapsed_ms).sum(),
            suites,
        }
    }

    pub(super) fn into_harness_run(self) -> SuiteRun {
        let checks = self.report.map(|report| report.observations).unwrap_or_default();
        SuiteRun {
            outcome: self.outcome,
            checks,
            stderr: self.stderr,
            elapsed_ms: self.elapsed_ms,
            ..SuiteRun::new(HARNESS)
        }
    }

    /// What its whole program gave, without its other suites.
    pub(super) fn of_harness(&self) -> Self {
        let mut run =
            Self::of_suites(&self.stage, self.suites.iter().filter(|it| it.suite == HARNESS).cloned().collect());
        run.suites.clear();
        run
    }

    /// The first suite that has the stage's outcome, unless that is a pass.
    pub(super) fn failed_suite(&self) -> Option<&SuiteRun> {
        self.suites.iter().find(|run| run.outcome == self.outcome && !run.has_passed())
    }

    pub fn observations(&self) -> &[Observation] {
        self.report.as_ref().map_or(&[], |report| &report.observations)
    }

    pub(super) fn has_same_output(&self, other: &Self) -> bool {
        (self.outcome, self.exit_code, &self.stdout, &self.stderr)
            == (other.outcome, other.exit_code, &other.stdout, &other.stderr)
            && self.suites.iter().zip(&other.suites).all(|(own, other)| own.outcome == other.outcome)
    }

    /// The last line of its standard error, which for a crash names the exception.
    pub(super) fn last_error_line(&self) -> &str {
        self.stderr.trim_end().rsplit('\n').next().unwrap_or_default()
    }

    pub(super) fn block<'a>(&'a self, python: &'a str, toolchain: Option<&'a str>) -> NewBlock<'a> {
        NewBlock {
            elapsed_ms: Some(self.elapsed_ms),
            exit_code: self.exit_code,
            outcome: self.outcome,
            stdout: &self.stdout,
            stderr: &self.stderr,
            suites: self.suites.iter().map(|run| (run.suite.as_str(), run.outcome)).collect(),
            python: Some(python),
            toolchain,
            is_unstable: self.is_unstable,
        }
    }
}
