//! Notices what is allowed, but in a record that has just been written or edited is more often a slip.

use super::VerifiedCase;
use crate::record::{BROKEN, FIXED, Outcome};
use crate::text::{excerpt, last_line};

impl VerifiedCase {
    /// Nothing is said of a stage with a recorded block, which its author has seen.
    pub fn doubts(&self) -> Vec<String> {
        let record = self.record();
        let is_new = |stage: &str| !record.fields.verification.contains_key(stage);
        let crashes = self.runs().iter().filter(|run| run.outcome == Outcome::Crashed && is_new(&run.stage));
        let crashes = crashes.map(|run| match last_line(&run.stderr) {
            Some(line) => format!("`{}` crashes before its report: {}", run.stage, excerpt(line.trim(), 200)),
            None => format!("`{}` ends with exit code {} before its report", run.stage, run.exit_code),
        });
        let mut doubts: Vec<_> = crashes.collect();
        if !self.runs().iter().any(|run| is_new(&run.stage)) {
            return doubts;
        }
        let entry_point = record.entry_point();
        doubts.extend(match record.outline(BROKEN).or_else(|| record.outline(FIXED)) {
            None => Some("it has neither `broken` nor `fixed`, so it gets no task".to_owned()),
            Some(outline) if !outline.has_entry_point() => Some(format!(
                "it does not define `{entry_point}`, so it gets no task; `entry_point` names the function"
            )),
            Some(_) if record.fields.contract.as_deref().is_none_or(|contract| contract.trim().is_empty()) => {
                Some("it has no `contract`, so its task does not say what the code must do".to_owned())
            }
            Some(_) => None,
        });
        doubts
    }
}
