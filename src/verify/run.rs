//! What one execution of a stage amounts to.

use crate::case::{Observation, Outcome, Report};
use crate::exec::{Execution, Limit};
use crate::pyjson::backslashreplace;
use crate::record::NewBlock;

/// The outcome of an execution whose output holds `report`. A limit outweighs whatever the program printed.
pub fn outcome_of(execution: &Execution, report: Option<&Report>) -> Outcome {
    match execution.limit {
        Some(Limit::Time) => Outcome::Timeout,
        Some(Limit::Memory) => Outcome::MemoryLimit,
        Some(Limit::Output) => Outcome::OutputLimit,
        None => Outcome::of(execution.exit_code, report),
    }
}

#[derive(Debug)]
pub struct StageRun {
    pub stage: String,
    pub outcome: Outcome,
    pub exit_code: i64,
    pub stdout: String,
    pub stderr: String,
    pub report: Option<Report>,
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
            is_unstable: false,
            elapsed_ms: execution.elapsed_ms,
        }
    }

    pub fn observations(&self) -> &[Observation] {
        self.report.as_ref().map_or(&[], |report| &report.observations)
    }

    pub(super) fn has_same_output(&self, other: &Self) -> bool {
        (self.outcome, self.exit_code, &self.stdout, &self.stderr)
            == (other.outcome, other.exit_code, &other.stdout, &other.stderr)
    }

    /// The last line of its standard error, which for a crash names the exception.
    pub(super) fn last_error_line(&self) -> &str {
        self.stderr.trim_end().rsplit('\n').next().unwrap_or_default()
    }

    pub(super) fn block<'a>(&'a self, python: &'a str) -> NewBlock<'a> {
        NewBlock {
            elapsed_ms: Some(self.elapsed_ms),
            exit_code: self.exit_code,
            outcome: self.outcome,
            stdout: &self.stdout,
            stderr: &self.stderr,
            python: Some(python),
            is_unstable: self.is_unstable,
        }
    }
}
