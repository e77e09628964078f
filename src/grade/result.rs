//! What an answer earned.

use std::collections::BTreeMap;

use serde::Serialize;

use super::credit::{RequiredCheck, matched};
use super::reply::{Flaw, Steps};
use super::rules::Isolation;
use crate::case::{Observation, Outcome, Report};
use crate::language::Language;
use crate::pyjson::Style;
use crate::suite::SuiteRun;
use crate::suite::refusal_in;
use crate::text::excerpt;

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
    /// What was done to the reply to get that code.
    pub extraction: Steps,
    /// Why it failed, if it held no usable code.
    #[serde(skip)]
    pub flaw: Option<Flaw>,
    /// Only if partial credit is asked for.
    #[serde(flatten)]
    pub credit: Option<Credit>,
}

/// How many of the reference's checks an answer passed. It has them all only if it passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Credit {
    pub checks_passed: usize,
    pub checks_total: usize,
}

impl Verdict {
    pub fn of_unscorable(reason: &str) -> Self {
        let grade = Grade::without_run(UNSCORABLE, reason);
        Self {
            grade,
            failed_suite: None,
            suites: BTreeMap::new(),
            isolation: None,
            answer: String::new(),
            extraction: Steps::new(),
            flaw: None,
            credit: None,
        }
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
    /// Of the reference's checks, as far as they were run.
    #[serde(skip)]
    pub checks_passed: usize,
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

impl Grade {
    pub(super) fn pass() -> Self {
        Self {
            passed: true,
            outcome: Outcome::Passed.name(),
            fixture_set: None,
            failed_check: None,
            error: None,
            checks_passed: 0,
        }
    }

    pub fn without_run(outcome: &'static str, reason: &str) -> Self {
        Self {
            passed: false,
            outcome,
            fixture_set: None,
            failed_check: None,
            error: Some(reason.into()),
            checks_passed: 0,
        }
    }

    /// The grade of this and a later part of the tests: the first failure, and the checks of both.
    pub(super) fn and(self, later: Self) -> Self {
        let checks_passed = self.checks_passed + later.checks_passed;
        Self { checks_passed, ..if self.passed { later } else { self } }
    }

    /// For code that failed in the sandbox: says so if that is what it failed of.
    pub(super) fn name_refusal(&mut self, language: &Language, code: &str) {
        let actual = self.failed_check.as_ref().map(|check| &check.actual_json);
        if let Some(call) = self.error.iter().chain(actual).find_map(|text| refusal_in(language, text, code)) {
            self.error = Some(format!("{call} (the sandbox refused this call)"));
        }
    }
}

impl SetResult {
    pub fn of_suite(run: SuiteRun) -> Self {
        let error = run.cause().map(|line| excerpt(line, 1000).into_owned());
        Self { set: 0, outcome: run.outcome, report: Some(Report { observations: run.checks, passed: None }), error }
    }

    pub fn observations(&self) -> &[Observation] {
        self.report.as_ref().map_or(&[], |report| &report.observations)
    }

    /// The grade of an answer that has this result. It must pass, and run every one of `required`.
    pub fn grade(&self, required: &[RequiredCheck], is_numbered: bool) -> Grade {
        let matched = matched(required, self.observations());
        let checks_passed = matched.iter().filter(|result| **result == Some(true)).count();
        let fixture_set = if is_numbered { Some(self.set) } else { None };
        if self.outcome != Outcome::Passed {
            let failed_check = self.observations().iter().find(|check| !check.passed).map(|check| FailedCheck {
                name: check.name(),
                actual_json: check.dumps("actual", Style::Plain),
                expected_json: check.dumps("expected", Style::Plain),
            });
            let (outcome, error) = (self.outcome.name(), self.error.clone());
            return Grade { passed: false, outcome, fixture_set, failed_check, error, checks_passed };
        }
        let skipped = required.iter().zip(&matched).find(|(check, result)| result.is_none() && !check.is_optional);
        let Some((skipped, _)) = skipped else {
            return Grade { checks_passed, ..Grade::pass() };
        };
        let RequiredCheck { name, expected_json, .. } = skipped.clone();
        Grade {
            passed: false,
            outcome: Outcome::Failed.name(),
            fixture_set,
            error: Some(format!("the check {name:?} did not run")),
            failed_check: Some(FailedCheck { name, actual_json: "null".into(), expected_json }),
            checks_passed,
        }
    }
}
