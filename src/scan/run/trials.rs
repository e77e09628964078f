//! Has the grader try code on a case, and keeps account of the cases on which that would prove nothing.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use serde::Serialize;

use super::proof::{LEAST_BITS, SURE_BITS, bits_of_proof};
use super::shortlist::Attempt;
use crate::dataset::CaseRow;
use crate::exec::{Executor, Limits};
use crate::grade::{Conditions, Grader, GradingRules, IsolationChoice};
use crate::spool::{Slot, Spool};

/// Where the checks leave some doubt, the words of the code must be this much like the case's.
const LIKENESS_IN_DOUBT: f32 = 0.08;

/// Bodies of a function that no checks worth the name would pass.
const DECOYS: [&str; 4] = ["arguments[0]", "True", "False", "None"];

/// A case that running cannot find, and why.
#[derive(Debug, Serialize)]
pub struct Unproven {
    pub id: String,
    pub message: String,
}

struct TriedCase {
    id: String,
    /// Its row, the version of Python that verified it, and whether it is unstable.
    slot: Slot,
    bits: f32,
    /// Made at the first attempt. The error says why no answer counts.
    grader: Mutex<Option<Result<Arc<Grader>, String>>>,
}

pub struct Trials {
    spool: Spool,
    cases: BTreeMap<u32, TriedCase>,
}

impl Trials {
    pub fn new() -> Result<Self> {
        Ok(Self { spool: Spool::new(&std::env::temp_dir())?, cases: BTreeMap::new() })
    }

    pub fn add(&mut self, case: u32, row: &CaseRow, python: &str, is_unstable: bool) -> Result<()> {
        let (slot, bits) = (self.spool.put(&serde_json::to_vec(&(row, python, is_unstable))?)?, bits_of_proof(row));
        let refusal =
            if bits < LEAST_BITS { Some(Err("its checks are too few to prove anything".into())) } else { None };
        self.cases.insert(case, TriedCase { id: row.id.clone(), slot, bits, grader: Mutex::new(refusal) });
        Ok(())
    }

    /// `seconds` limits the attempt, which as a rule is unrelated code and may never end.
    pub fn passes(&self, attempt: &Attempt, seconds: f64, executor: &Executor) -> Result<bool> {
        let Some(case) = self.cases.get(&attempt.case) else { return Ok(false) };
        if case.bits < SURE_BITS && attempt.likeness < LIKENESS_IN_DOUBT {
            return Ok(false);
        }
        let grader = {
            let mut known = case.grader.lock().unwrap_or_else(PoisonError::into_inner);
            match &*known {
                Some(grader) => grader.clone(),
                None => known.insert(self.prepare(case, executor)?.map(Arc::new)).clone(),
            }
        };
        let Ok(grader) = grader else { return Ok(false) };
        let limited = executor.with_limits(Limits { cpu_seconds: seconds, ..executor.limits() });
        Ok(grader.grade(&attempt.answer, &limited)?.grade.passed)
    }

    fn prepare(&self, case: &TriedCase, executor: &Executor) -> Result<Result<Grader, String>> {
        let (row, python, is_unstable): (CaseRow, String, bool) = serde_json::from_slice(&self.spool.get(case.slot)?)?;
        let conditions = Conditions { python: Some(&python), is_unstable, ..Conditions::default() };
        let rules = GradingRules { isolation: Some(IsolationChoice::Best), ..GradingRules::default() };
        let case = row.case();
        let grader = match Grader::prepare(&case, conditions, &rules, executor)? {
            Ok(grader) => grader,
            Err(unscorable) => return Ok(Err(format!("no answer to it can be graded: {}", unscorable.reason))),
        };
        for result in DECOYS.iter().filter(|_| case.parts.language.is_python() && !case.parts.is_program()) {
            let decoy = format!("def {}(*arguments, **named):\n    return {result}\n", case.entry_point);
            if grader.grade(&decoy, executor)?.grade.passed {
                let result = if result.contains('[') { "its first argument" } else { result };
                return Ok(Err(format!("its checks pass a function that only returns {result}")));
            }
        }
        Ok(Ok(grader))
    }

    /// Some faults of a case show only once code has been shortlisted for it.
    pub fn unproven(&self) -> Vec<Unproven> {
        let mut unproven = Vec::new();
        for case in self.cases.values() {
            if let Some(Err(message)) = &*case.grader.lock().unwrap_or_else(PoisonError::into_inner) {
                unproven.push(Unproven { id: case.id.clone(), message: message.clone() });
            }
        }
        unproven
    }
}
