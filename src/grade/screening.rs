//! Finds mutants that surely fail, many to one pair of processes. Most do, and a process costs more than their tests.
//!
//! Each is loaded afresh, as for another fixture set. One that seems to pass proves nothing, and is graded alone.

use anyhow::Result;

use super::lent::{Lent, Piece};
use super::split_harness::{Purpose, Session, SplitHarness};
use super::transcript::follows_from_replies;
use crate::case::Outcome;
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
    /// For each code: whether it fails the program's own fixture set.
    pub fn screen(&self, lent: &Lent, codes: &[Vec<Piece>], executor: &Executor) -> Result<Vec<bool>> {
        let mut fails = Vec::new();
        while fails.len() < codes.len() && self.transcript.is_some() {
            let rest: Vec<_> = codes[fails.len()..].iter().map(Vec::as_slice).collect();
            let sets = vec![self.sets[0]; rest.len()];
            let [judge, candidate] = self.programs(lent, &rest, &sets, Purpose::Screening);
            let pair = executor.run_known_pair(&self.interpreter, &judge, &candidate)?;
            let Some(session) = Session::of(&pair, &sets) else { break };
            // The limits were shared with the others, so one that met a limit may pass alone.
            fails.extend(session.results.iter().map(|it| it.outcome != Outcome::Passed && !it.outcome.is_limit()));
        }
        fails.resize(codes.len(), false);
        Ok(fails)
    }
}
