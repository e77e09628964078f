//! One line of results, and how much of it a report may show. Every doubt is resolved by showing less.

use serde::{Deserialize, Serialize};

use crate::case::{Case, HARNESS, Outcome, answer_paths, heading_start};
use crate::dataset::{CaseRow, SuiteKind};
use crate::pyjson::Value;
use crate::report::listing::MOST_BYTES;
use crate::report::values::text_of;
use crate::report::withheld::Withheld;

pub const UNSCORABLE: &str = "unscorable";

#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub number: Option<i64>,
    pub has_passed: bool,
    pub outcome: String,
    pub code: Code,
    pub failure: Failure,
    /// If not, it may have been made and graded with what this dataset withholds.
    is_of_this_build: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Code {
    Given {
        text: String,
        /// Whether what it lacks of the task's code was deleted, and not just left as it was.
        is_whole: bool,
    },
    /// Results of the first release have no answers.
    NotRecorded,
    TooLong,
    WithheldAsRepair,
    WithheldWithPrompt,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Failure {
    pub suite: Option<String>,
    pub fixture_set: Option<i64>,
    pub check: Option<FailedCheck>,
    pub error: Option<String>,
    /// Whether all the above were left out.
    pub is_withheld: bool,
}

#[derive(Serialize, Deserialize)]
pub struct FailedCheck {
    pub name: String,
    pub actual_json: String,
    pub expected_json: String,
}

/// What a page must not give away of its case.
pub struct Secrets<'a> {
    pub withheld: &'a Withheld,
    /// Whether right code would show a withheld repair.
    pub hides_repairs: bool,
    /// Whether the member tier has a `fixed` for this task that this dataset lacks.
    pub task_lacks_repair: bool,
}

impl Sample {
    /// `score::comparison` has checked the keys that the figures need. The others may be missing.
    pub fn of(line: &Value, dataset_sha256: &str) -> Self {
        let text = |object: &Value, key: &str| object.get(key).filter(|it| !matches!(it, Value::Null)).map(text_of);
        let has_passed = line.get("passed").and_then(Value::as_bool) == Some(true);
        let steps = line.get("extraction").and_then(Value::as_array).unwrap_or_default();
        let code = match text(line, "answer") {
            None => Code::NotRecorded,
            Some(text) if text.len() > MOST_BYTES => Code::TooLong,
            Some(text) => Code::Given { text, is_whole: steps.iter().any(|it| it.as_str() == Some("diff_applied")) },
        };
        let check = line.get("failed_check").and_then(|check| {
            let (name, actual_json) = (text(check, "name")?, text(check, "actual_json")?);
            Some(FailedCheck { name, actual_json, expected_json: text(check, "expected_json")? })
        });
        let usual_outcome = if has_passed { Outcome::Passed } else { Outcome::Failed };
        Self {
            number: line.get("sample").and_then(Value::as_int),
            has_passed,
            outcome: text(line, "outcome").unwrap_or_else(|| usual_outcome.name().to_owned()),
            code,
            failure: Failure {
                suite: text(line, "failed_suite"),
                fixture_set: line.get("fixture_set").and_then(Value::as_int),
                check,
                error: text(line, "error"),
                is_withheld: false,
            },
            is_of_this_build: line.get("dataset_sha256").and_then(Value::as_str) == Some(dataset_sha256),
        }
    }

    /// Without what would give away a withheld part of this case.
    pub fn redacted(mut self, row: &CaseRow, case: &Case, secrets: &Secrets) -> Self {
        // The member tier's task takes its harness from `fixed`, or asks for the files that `fixed` adds.
        let may_follow_repair = secrets.task_lacks_repair && !self.is_of_this_build;
        let may_quote_harness = may_follow_repair && !case.parts.is_in_parts();
        let may_repeat_prompt = (secrets.withheld.has_part_of_prompt() && !self.is_of_this_build)
            || (may_follow_repair && case.parts.is_in_parts() && self.may_name_other_files(case));
        if self.has_passed && secrets.hides_repairs {
            self.code = Code::WithheldAsRepair;
        } else if may_repeat_prompt {
            self.code = Code::WithheldWithPrompt;
        }
        if self.has_passed {
            self.failure = Failure::default();
        } else if may_repeat_prompt || may_quote_harness || !self.is_failure_public(row, secrets.withheld) {
            self.failure = Failure { is_withheld: true, ..Failure::default() };
            // As of a stage, a row does not say how a hidden suite ended.
            if self.outcome != UNSCORABLE {
                self.outcome = Outcome::Failed.name().to_owned();
            }
        }
        self
    }

    /// An answer in several files has a heading for each file that its task asked for.
    fn may_name_other_files(&self, case: &Case) -> bool {
        let Code::Given { text, .. } = &self.code else { return true };
        let (heading, known) = (heading_start(case.parts.language), answer_paths(case));
        text.lines().filter_map(|line| line.strip_prefix(&heading)).any(|path| !known.contains(&path))
    }

    fn is_failure_public(&self, row: &CaseRow, withheld: &Withheld) -> bool {
        match &self.failure.suite {
            Some(suite) if row.suites.is_empty() => suite == HARNESS,
            Some(suite) => row.suites.iter().any(|it| it.suite == *suite && it.kind != SuiteKind::Withheld),
            // Why a task cannot be graded may quote any stage or suite.
            None if self.outcome == UNSCORABLE => self.is_of_this_build || !withheld.has_part_of_task(),
            None => withheld.suites.is_empty() || (self.is_of_this_build && self.failure.check.is_none()),
        }
    }
}
