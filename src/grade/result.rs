//! What an answer earned.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use super::rules::Isolation;
use crate::case::{Observation, Outcome, Report};
use crate::exec::sandbox_refusal;
use crate::pyjson::Style;
use crate::suite::{ENDED_EARLY, SuiteRun};
use crate::text::{excerpt, last_line};

const UNSCORABLE: &str = "unscorable";

/// What an answer earned in all the selected suites.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    /// That of the first suite that it did not pass.
    #[serde(flatten)]
    pub grade: Grade,
    pub failed_suite: Option<String>,
    /// Whether it passed each.
    pub suites: BTreeMap<String, bool>,
    /// `None` if its task cannot be graded.
    pub isolation: Option<Isolation>,
    /// The code that ran.
    pub answer: String,
}

impl Verdict {
    pub fn of_unscorable(reason: &str) -> Self {
        let grade = Grade::without_run(UNSCORABLE, reason);
        Self { grade, failed_suite: None, suites: BTreeMap::new(), isolation: None, answer: String::new() }
    }
}

/// What an answer earned in one suite.
#[derive(Clone, Debug, Serialize)]
pub struct Grade {
    pub passed: bool,
    pub outcome: &'static str,
    /// The first fixture set that was not passed, where the source numbers its sets.
    pub fixture_set: Option<u32>,
    pub failed_check: Option<FailedCheck>,
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FailedCheck {
    pub name: String,
    pub actual_json: String,
    pub expected_json: String,
}

/// How the tests ended on one fixture set.
pub struct SetResult {
    /// 0 where the source has no numbered sets.
    pub set: u32,
    pub outcome: Outcome,
    pub report: Option<Report>,
    pub error: Option<String>,
}

/// A check that every answer must get to.
#[derive(Clone)]
pub struct RequiredCheck {
    pub name: String,
    pub expected_json: String,
}

/// What every answer must get to, of the reference's checks. How often one runs may depend on the results, so that
/// counts only where the reference's are right.
pub fn required_checks(checks: &[Observation], counts_repeats: bool) -> Vec<RequiredCheck> {
    let mut seen = HashSet::new();
    let mut required = Vec::new();
    for check in checks {
        let name = check.name();
        if (check.passed || name != ENDED_EARLY) && (counts_repeats || seen.insert(name.clone())) {
            required.push(RequiredCheck { name, expected_json: check.dumps("expected", Style::Plain) });
        }
    }
    required
}

impl Grade {
    pub(super) fn pass() -> Self {
        Self { passed: true, outcome: Outcome::Passed.name(), fixture_set: None, failed_check: None, error: None }
    }

    pub fn without_run(outcome: &'static str, reason: &str) -> Self {
        Self { passed: false, outcome, fixture_set: None, failed_check: None, error: Some(reason.into()) }
    }

    /// For code that failed in the sandbox: says so if that is what it failed of.
    pub(super) fn name_refusal(&mut self, code: &str) {
        let actual = self.failed_check.as_ref().map(|check| &check.actual_json);
        if let Some(call) = self.error.iter().chain(actual).find_map(|text| sandbox_refusal(text, code)) {
            self.error = Some(format!("{call} (the sandbox refused this call)"));
        }
    }
}

impl SetResult {
    pub fn of_suite(run: SuiteRun) -> Self {
        let error = last_line(&run.stderr).map(|line| excerpt(line, 1000).into_owned());
        Self { set: 0, outcome: run.outcome, report: Some(Report { observations: run.checks, passed: None }), error }
    }

    pub fn observations(&self) -> &[Observation] {
        self.report.as_ref().map_or(&[], |report| &report.observations)
    }

    /// The grade of an answer that has this result, unless it passed and ran every one of `required`.
    pub fn failure(&self, required: &[RequiredCheck], is_numbered: bool) -> Option<Grade> {
        let fixture_set = if is_numbered { Some(self.set) } else { None };
        if self.outcome != Outcome::Passed {
            let failed_check = self.observations().iter().find(|check| !check.passed).map(|check| FailedCheck {
                name: check.name(),
                actual_json: check.dumps("actual", Style::Plain),
                expected_json: check.dumps("expected", Style::Plain),
            });
            let (outcome, error) = (self.outcome.name(), self.error.clone());
            return Some(Grade { passed: false, outcome, fixture_set, failed_check, error });
        }
        let RequiredCheck { name, expected_json } = self.first_skipped(required)?.clone();
        Some(Grade {
            passed: false,
            outcome: Outcome::Failed.name(),
            fixture_set,
            error: Some(format!("the check {name:?} did not run")),
            failed_check: Some(FailedCheck { name, actual_json: "null".into(), expected_json }),
        })
    }

    /// A label may quote the answer's result, so a check of an unknown name may stand for one that is missing.
    /// A known one that runs more often may not.
    fn first_skipped<'r>(&self, required: &'r [RequiredCheck]) -> Option<&'r RequiredCheck> {
        let mut times_run: HashMap<&str, usize> = required.iter().map(|check| (check.name.as_str(), 0)).collect();
        let mut unknown = 0;
        for check in self.observations() {
            match times_run.get_mut(check.name().as_str()) {
                Some(count) => *count += 1,
                None => unknown += 1,
            }
        }
        let mut missing = Vec::new();
        for check in required {
            match times_run.get_mut(check.name.as_str()) {
                Some(count @ 1..) => *count -= 1,
                _ => missing.push(check),
            }
        }
        if missing.len() > unknown { missing.first().copied() } else { None }
    }
}
