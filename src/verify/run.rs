//! What one execution of a stage amounts to.

use crate::exec::{Execution, Limit};
use crate::pyjson::{MAX_DEPTH, Object, Value, backslashreplace};
use crate::record::{Observation, Outcome, Report};

/// The record, its `verification` and the block enclose a block's observations.
const ENCLOSING_LEVELS: usize = 3;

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
        let outcome = match execution.limit {
            Some(Limit::Time) => Outcome::Timeout,
            Some(Limit::Memory) => Outcome::MemoryLimit,
            Some(Limit::Output) => Outcome::OutputLimit,
            None => Outcome::of(execution.exit_code, report.as_ref()),
        };
        Self {
            stage: stage.to_owned(),
            outcome,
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

    pub(super) fn write_into(&self, block: &mut Object, python: &str) {
        block.set("elapsed_ms", Value::Float((self.elapsed_ms * 1000.0).round() / 1000.0));
        block.set("exit_code", Value::Int(self.exit_code));
        let observations = Value::Array(self.observations().iter().map(|it| it.json.clone().into()).collect());
        // Too deep a copy would make the saved record unreadable, and `stdout` holds it anyway.
        if observations.depth() + ENCLOSING_LEVELS <= MAX_DEPTH {
            block.set("observations", observations);
        } else {
            block.remove("observations");
        }
        block.set("passed", Value::Bool(self.outcome == Outcome::Passed));
        block.set("stderr", self.stderr.as_str());
        block.set("stdout", self.stdout.as_str());
        block.set("outcome", self.outcome.name());
        block.set("python", python);
        block.remove("table_rows");
        block.remove("unstable");
        if self.is_unstable {
            block.set("unstable", Value::Bool(true));
        }
    }
}
