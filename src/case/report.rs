//! The report that a program prints, and the outcomes of a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::pyjson::{self, Object, Rules, Style, Value};

/// How a run of a stage ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// A report with at least one check, all passed, and exit 0.
    Passed,
    /// A report with a failing check, and a non-zero exit.
    Failed,
    /// A non-zero exit or a signal, and no report.
    Crashed,
    /// The time limit ended it.
    Timeout,
    /// The memory limit ended it.
    MemoryLimit,
    /// The output limit ended it.
    OutputLimit,
    /// Exit 0 without a report, a report without checks, or one that contradicts itself or the exit code.
    NoReport,
    /// The code of a case in parts, or code that a suite tests, does not compile.
    CompileError,
}

impl Outcome {
    /// The outcome of a program that no limit ended.
    pub fn of(exit_code: i64, report: Option<&Report>) -> Self {
        match (report.map(Report::verdict), exit_code == 0) {
            (Some(Some(true)), true) => Self::Passed,
            (Some(Some(false)), false) => Self::Failed,
            (None, false) => Self::Crashed,
            _ => Self::NoReport,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Crashed => "crashed",
            Self::Timeout => "timeout",
            Self::MemoryLimit => "memory_limit",
            Self::OutputLimit => "output_limit",
            Self::NoReport => "no_report",
            Self::CompileError => "compile_error",
        }
    }

    pub fn is_limit(self) -> bool {
        matches!(self, Self::Timeout | Self::MemoryLimit | Self::OutputLimit)
    }
}

/// One check, as the program wrote it.
#[derive(Clone, Debug)]
pub struct Observation {
    pub passed: bool,
    pub json: Object,
}

impl Observation {
    pub fn of(value: Value) -> Option<Self> {
        let Value::Object(json) = value else { return None };
        Some(Self { passed: json.get("passed")?.as_bool()?, json })
    }

    pub fn name(&self) -> String {
        match self.json.get("check") {
            Some(Value::Text(name)) => name.escaped().into_owned(),
            other => other.map(|name| pyjson::dumps(name, Style::Plain)).unwrap_or_default(),
        }
    }

    /// `actual` or `expected` as JSON text; `null` if the program left it out.
    pub fn dumps(&self, field: &str, style: Style) -> String {
        pyjson::dumps(self.json.get(field).unwrap_or(&Value::Null), style)
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    /// Empty unless every one is an object with a boolean `passed`.
    pub observations: Vec<Observation>,
    /// What the report claims about them all.
    pub passed: Option<bool>,
}

impl Report {
    /// The last line of `stdout` that is not blank, if it is a JSON object with `observations`.
    pub fn in_stdout(stdout: &str) -> Option<Self> {
        let line = stdout.trim_end_matches([' ', '\t', '\r', '\n']).rsplit('\n').next()?;
        let Ok(Value::Object(mut json)) = pyjson::parse(line, Rules::Python) else { return None };
        let observations = match json.remove("observations")? {
            Value::Array(items) => items.into_iter().map(Observation::of).collect(),
            _ => None,
        };
        Some(Self {
            observations: observations.unwrap_or_default(),
            passed: json.get("passed").and_then(Value::as_bool),
        })
    }

    /// Whether all checks passed; `None` if there are none, or if the report claims otherwise.
    pub fn verdict(&self) -> Option<bool> {
        let all_passed = self.observations.iter().all(|observation| observation.passed);
        self.passed.filter(|&claimed| claimed == all_passed && !self.observations.is_empty())
    }
}
