//! Grades many mutants in one pair of processes, since a process costs more than their tests.
//!
//! Each is loaded afresh, as for another fixture set. A mutant that this leaves in doubt is graded alone.

use anyhow::Result;

use super::lent::{Lent, Piece};
use super::split_harness::{Purpose, Session, SplitHarness};
use super::transcript::follows_from_replies;
use crate::code::{Module, lex};
use crate::exec::Executor;

/// Whether code can leave nothing in its process or its folder for the next mutant to stumble on.
pub fn leaves_no_trace(code: &str) -> bool {
    let has_settings = |module: &&str| matches!(*module, "sys" | "decimal" | "builtins" | "io" | "calendar" | "csv");
    follows_from_replies(code)
        && !Module::parse(code).imported_modules().iter().any(has_settings)
        && !lex(code).tokens.iter().any(|token| token.text == "open")
}

impl SplitHarness {
    /// For each code: whether it passes, if the program's own fixture set settles that.
    pub fn screen(&self, lent: &Lent, codes: &[Vec<Piece>], executor: &Executor) -> Result<Vec<Option<bool>>> {
        let required = self.required.get(&self.sets[0]).map_or(&[][..], Vec::as_slice);
        let mut verdicts = Vec::new();
        while verdicts.len() < codes.len() && self.transcript.is_some() {
            let rest: Vec<_> = codes[verdicts.len()..].iter().map(Vec::as_slice).collect();
            let sets = vec![self.sets[0]; rest.len()];
            let [judge, candidate] = self.programs(lent, &rest, &sets, Purpose::Screening);
            let pair = executor.run_known_pair(&self.interpreter, &judge, &candidate)?;
            let Some(session) = Session::of(&pair, &sets) else { break };
            for result in &session.results {
                let has_passed = result.grade(required, false).passed;
                // The limits were shared with the others, so one that met a limit may pass alone.
                let is_in_doubt = result.outcome.is_limit() || has_passed && self.sets.len() > 1;
                verdicts.push(if is_in_doubt { None } else { Some(has_passed) });
            }
        }
        verdicts.resize(codes.len(), None);
        Ok(verdicts)
    }
}
