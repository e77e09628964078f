//! The rows of a dataset. No column is null or a float, so that every reader infers the same types.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::case::Outcome;
use crate::record::Reason;

/// One verified case. Absent text is `""`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CaseRow {
    /// The record's id.
    pub id: String,
    /// The split that the case is in.
    pub split: String,
    /// The smallest published id among the cases that must share its split.
    pub split_group: String,
    /// Shared by the families that have one contract.
    pub evaluation_group: String,
    /// Shared by the numbered variants of one bug.
    pub family: String,
    /// The case's number in its family, or 0 if the record gives none.
    pub variant: i64,
    /// The subject area. Splits are balanced within each.
    pub category: String,
    /// The record's title, which may give the answer away.
    pub title: String,
    /// The symptom of the bug.
    #[serde(rename = "abstract")]
    pub symptom: String,
    /// What the code must do.
    pub contract: String,
    /// Why `broken` fails.
    pub root_cause: String,
    /// Why `attempt` does not work.
    pub failed_approach: String,
    /// The record's `license`, or else its `provenance.license`.
    pub license: String,
    /// Whether the repair is `included`, `withheld` or `absent`.
    pub fixed_status: FixedStatus,
    /// Each program with the result of running it: `broken`, `attempt`, `fixed`, then any others by name.
    pub stages: Vec<StageRow>,
    /// Every field of the record that has no column, as a JSON object with sorted keys.
    pub extra_json: String,
    /// The hash of this row without `split`, `split_group` and itself.
    pub content_sha256: String,
    /// The language of the code. From format 2.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub language: String,
    /// Every file of the case: those of each stage, the shared ones, and those of each suite. From format 2.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileRow>,
    /// Its suites of tests: a whole program's own harness, and then the others by name. From format 2.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suites: Vec<SuiteRow>,
    /// How each stage did in each suite. From format 2.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suite_runs: Vec<SuiteRunRow>,
}

/// One file of a case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileRow {
    /// Whether it belongs to a `stage` or a `suite`, or is `shared`.
    pub role: FileRole,
    /// The name of its stage or suite.
    pub owner: String,
    /// Relative to the working folder.
    pub path: String,
    /// Its contents.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileRole {
    Stage,
    Shared,
    Suite,
}

/// One suite of tests. What does not apply to its kind is `""`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SuiteRow {
    /// The suite's name.
    pub suite: String,
    /// `harness`, `code`, `files`, `stdio`, `calls`, or `withheld` for a hidden suite.
    pub kind: SuiteKind,
    /// Test code that shares a scope with the stage's code.
    pub code: String,
    /// A list of objects with `name`, and `input` and `output` or `args` and perhaps `expected`.
    pub checks_json: String,
    /// A list of what `fixed` returned, as Python literals, for the calls that have no `expected`.
    pub returned_json: String,
    /// How output is compared: `tokens`, `lines` or `exact`.
    pub compare: String,
    /// The absolute or relative error that a number may have.
    pub tolerance_json: String,
    /// A Python program that judges each result.
    pub checker: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SuiteKind {
    Harness,
    Code,
    Files,
    Stdio,
    Calls,
    Withheld,
}

/// What one stage gave in one suite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SuiteRunRow {
    /// The stage's name.
    pub stage: String,
    /// The suite's name.
    pub suite: String,
    /// Whether the stage passed the suite.
    pub passed: bool,
    /// How the run ended. For a withheld suite it is only `passed` or `failed`.
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FixedStatus {
    Included,
    Withheld,
    Absent,
}

/// One program of a case, and its run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StageRow {
    /// The stage's name.
    pub stage: String,
    /// The whole program, or the code alone: one file as it is, and several under comments that name them.
    pub source: String,
    /// The hash of the source's UTF-8 bytes.
    pub source_sha256: String,
    /// How the run ended.
    pub outcome: Outcome,
    /// Negative for a signal, and -9 at a limit.
    pub exit_code: i64,
    /// How many checks of its report passed.
    pub checks_passed: i64,
    /// How many checks its report has.
    pub checks_total: i64,
    /// A whole program's standard output, whose last line is the report; empty at a limit. With suites, the report of
    /// those that are not withheld.
    pub stdout: String,
    /// Its standard error. Empty at a limit.
    pub stderr: String,
}

/// One check of one stage's report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckRow {
    /// The case's id.
    pub id: String,
    /// The split that the case is in.
    pub split: String,
    /// The stage's name.
    pub stage: String,
    /// The check's position in the report, from 0.
    pub check_index: i64,
    /// The check's label.
    pub name: String,
    /// What the code gave, as Python's `json.dumps` writes it.
    pub actual_json: String,
    /// What the check expects, as Python's `json.dumps` writes it.
    pub expected_json: String,
    /// Whether the check passed.
    pub passed: bool,
    /// The suite that it belongs to. From format 2.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub suite: String,
}

/// What a model is shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskRow {
    /// The smallest id among the task's cases.
    pub id: String,
    /// The split that the task is in.
    pub split: String,
    /// The prompt: the contract, the symptom and the broken code under test.
    pub input: String,
    /// The fixed code under test, or `""` where the dataset does not include it.
    pub target: String,
    /// Where the task comes from.
    pub metadata: TaskMetadata,
    /// The hash of this row without `split` and itself.
    pub content_sha256: String,
    /// As in `cases`. From format 2.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub language: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskMetadata {
    /// As in `cases`.
    pub evaluation_group: String,
    /// As in `cases`.
    pub category: String,
    /// The function to repair or write.
    pub entry_point: String,
    /// The variants that share this prompt and these fixtures, ascending.
    pub case_ids: Vec<String>,
}

/// A line of `sources.jsonl`: where a case came from, and how it was verified.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SourceRow {
    pub id: String,
    /// Relative to the path given to `build`.
    pub path: String,
    /// Where the record starts, from 1.
    pub line: u64,
    /// Of the input file's bytes as stored.
    pub file_sha256: String,
    /// The id of the record at that place if this case was derived from it, else `""`.
    pub derived_from: String,
    /// The version of Python that ran it, or that would run its checker.
    pub python: String,
    /// The compiler or runtime that ran it, as in `gcc 12.2.0`. Absent for Python.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub toolchain: Option<String>,
    /// Withheld stages included.
    pub stages_verified: Vec<String>,
    /// Whether a run differed from the record's block.
    pub drifted: bool,
    /// Whether a stage's output changed under another hash seed.
    pub unstable: bool,
    /// The third-party packages that its published code and tests use, as `name==version`. Absent if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<String>,
    /// With `--strength`: how many small faults were made in `fixed`; 0 if the case could not be measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutants: Option<usize>,
    /// With `--strength`: how many of those the published suites catch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub killed: Option<usize>,
}

impl SourceRow {
    /// As in `Python 3.11.7` or `gcc 12.2.0`.
    pub fn ran_on(&self) -> String {
        self.toolchain.clone().unwrap_or_else(|| format!("Python {}", self.python))
    }
}

/// A line of `rejected.jsonl`. A public dataset gives only the reason for a record that is not known to be public.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct RejectedRow {
    pub id: String,
    pub path: String,
    /// From 1; 0 where the place is not given.
    pub line: u64,
    pub reason: Reason,
    pub message: String,
}
