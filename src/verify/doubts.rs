//! Notices what is allowed, but in a record that has just been written or edited is more often a slip.

use super::run::StageRun;
use super::verified::VerifiedCase;
use crate::case::Outcome;
use crate::text::{excerpt, last_line};

impl VerifiedCase<'_> {
    /// Nothing is said of a stage with a recorded block, which its author has seen.
    pub fn doubts(&self) -> Vec<String> {
        let record = self.record();
        let is_new = |stage: &str| !record.fields.verification.contains_key(stage);
        let has_crashed =
            |run: &StageRun| matches!(run.outcome, Outcome::Crashed | Outcome::CompileError) && run.report.is_none();
        let crashes = self.runs().iter().filter(|run| has_crashed(run) && is_new(&run.stage));
        let crashes = crashes.map(|run| match last_line(&run.stderr) {
            _ if let Some(cause) = run.failed_suite().and_then(|suite| suite.headline.as_deref()) => {
                let failure = if run.outcome == Outcome::Crashed { "crashes" } else { "does not compile" };
                format!("`{}` {failure}: {}", run.stage, excerpt(cause, 200))
            }
            Some(line) => format!("`{}` crashes before its report: {}", run.stage, excerpt(line.trim(), 200)),
            None => format!("`{}` ends with exit code {} before its report", run.stage, run.exit_code),
        });
        let mut doubts: Vec<_> = crashes.collect();
        let has_new_stage = self.runs().iter().any(|run| is_new(&run.stage));
        if has_new_stage && self.case().no_task.is_none() && self.case().contract.trim().is_empty() {
            doubts.push("it has no `contract`, so its task does not say what the code must do".to_owned());
        }
        doubts
    }
}
