//! `leaks --run`: cases whose repair passes the checks of a case in another split.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::case::FIXED;
use crate::dataset::CaseRow;
use crate::exec::Executor;
use crate::parallel;
use crate::progress::Progress;
use crate::scan::{Profile, Shortlist, Trials, Unproven, Wanted};
use crate::spool::{Slot, Spool};

/// A verified case of one of the splits, parked until all are known.
pub struct Runnable {
    slot: Slot,
}

pub struct Crossings {
    /// Each pair once: the case whose repair passes, and the case whose checks it passes.
    pub pairs: Vec<(usize, usize)>,
    pub too_weak: Vec<Unproven>,
}

/// The rows of the cases that can be run.
pub struct Rows(Spool);

impl Rows {
    pub fn new() -> Result<Self> {
        Ok(Self(Spool::new(&std::env::temp_dir())?))
    }

    pub fn park(&self, row: &CaseRow, python: &str, is_unstable: bool) -> Result<Runnable> {
        Ok(Runnable { slot: self.0.put(&serde_json::to_vec(&(row, python, is_unstable))?)? })
    }

    fn get(&self, case: &Runnable) -> Result<(CaseRow, String, bool)> {
        Ok(serde_json::from_slice(&self.0.get(case.slot)?)?)
    }

    /// `cases` have their numbers, by which `is_apart` says whether two are in other splits and not linked already.
    pub fn crossings(
        &self,
        cases: &[(usize, &Runnable)],
        is_apart: impl Fn(usize, usize) -> bool + Sync,
        seconds: f64,
        executor: &Executor,
        progress: &dyn Progress,
    ) -> Result<Crossings> {
        let (mut trials, mut profiles) = (Trials::new()?, Vec::new());
        for ((_, case), position) in cases.iter().zip(0..) {
            let (row, python, is_unstable) = self.get(case)?;
            trials.add(position, &row, &python, is_unstable)?;
            profiles.push(Profile::of(&row.case()));
        }
        let shortlist = Shortlist::new(profiles);
        progress.begin("running", Some(cases.len()));
        let passed = parallel::map(executor.concurrency(), cases, |&(own, case)| {
            progress.advance(1);
            let (row, ..) = self.get(case)?;
            let case = row.case();
            let Some(fixed) = case.stage(FIXED) else { return Ok(Vec::new()) };
            let code = if case.parts.language.is_python() { fixed.code_text() } else { fixed.module.source.to_owned() };
            let other = |position: u32| cases[position as usize].0;
            let mut passed = Vec::new();
            // A helper such as `is_prime` may solve another case, and yet the two problems differ.
            let wanted = Wanted { name: Some(&case.entry_point), case: &|position| is_apart(own, other(position)) };
            for attempt in shortlist.attempts(&code, case.parts.language.extension(), wanted) {
                if trials.passes(&attempt, seconds, executor)? {
                    passed.push((own, other(attempt.case)));
                }
            }
            Ok(passed)
        })?;
        let by_pair: BTreeMap<_, _> =
            passed.concat().into_iter().map(|(one, other)| ((one.min(other), one.max(other)), (one, other))).collect();
        Ok(Crossings { pairs: by_pair.into_values().collect(), too_weak: trials.unproven() })
    }
}
