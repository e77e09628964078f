//! Writes a stage's verification block.

use crate::case::{Outcome, Report};
use crate::pyjson::{MAX_DEPTH, Object, Value};

/// The record, its `verification` and the block enclose a block's observations.
const ENCLOSING_LEVELS: usize = 3;

/// What a block says of one run.
pub struct NewBlock<'a> {
    pub elapsed_ms: Option<f64>,
    pub exit_code: i64,
    pub outcome: Outcome,
    pub stdout: &'a str,
    pub stderr: &'a str,
    /// How each suite ended; empty for a whole program that has only its harness.
    pub suites: Vec<(&'a str, Outcome)>,
    pub python: Option<&'a str>,
    /// Stands in the place of `python`, for another language.
    pub toolchain: Option<&'a str>,
    pub is_unstable: bool,
}

impl NewBlock<'_> {
    /// Replaces what `block` said of an earlier run, and keeps its other fields.
    pub fn write_into(&self, block: &mut Object) {
        if let Some(elapsed_ms) = self.elapsed_ms {
            block.set("elapsed_ms", Value::Float((elapsed_ms * 1000.0).round() / 1000.0));
        }
        block.set("exit_code", Value::Int(self.exit_code));
        let observations = Report::in_stdout(self.stdout).map(|report| report.observations).unwrap_or_default();
        let observations = Value::Array(observations.into_iter().map(|observation| observation.json.into()).collect());
        // Too deep a copy would make the saved record unreadable, and `stdout` holds it anyway.
        if observations.depth() + ENCLOSING_LEVELS <= MAX_DEPTH {
            block.set("observations", observations);
        } else {
            block.remove("observations");
        }
        block.set("passed", Value::Bool(self.outcome == Outcome::Passed));
        block.set("stderr", self.stderr);
        if self.suites.is_empty() {
            block.set("stdout", self.stdout);
        } else {
            // It would only repeat the observations, on one line that nobody could review.
            block.remove("stdout");
            let mut outcomes = Object::default();
            for (suite, outcome) in &self.suites {
                outcomes.set(suite, outcome.name());
            }
            block.set("suites", outcomes);
        }
        block.set("outcome", self.outcome.name());
        if let Some(toolchain) = self.toolchain {
            block.set("toolchain", toolchain);
        } else if let Some(python) = self.python {
            block.set("python", python);
        }
        block.remove("table_rows");
        block.remove("unstable");
        if self.is_unstable {
            block.set("unstable", Value::Bool(true));
        }
    }
}
