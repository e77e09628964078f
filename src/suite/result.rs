//! What a suite gave for one set of files.

use crate::case::{Files, Observation, Outcome};
use crate::exec::{Execution, Limit};
use crate::pyjson::{Object, Value, backslashreplace};
use crate::text::{excerpt, last_line};

/// The check that fails when an exception ends the tests early.
pub const ENDED_EARLY: &str = "the tests run to their end";

/// Characters of a value that a check keeps. The suite itself holds the expected one whole.
const LONGEST_VALUE: usize = 1000;

#[derive(Clone, Debug)]
pub struct SuiteRun {
    pub suite: String,
    /// That of the first check that did not pass, or of the process if it did not get to its checks.
    pub outcome: Outcome,
    pub checks: Vec<Observation>,
    /// Why it crashed, or why it has no checks.
    pub stderr: String,
    /// The line of `stderr` that says most, where that is not the last.
    pub headline: Option<String>,
    /// What code of ours, in the process of the code under test, wrote to `sys.caseforge_errors`.
    pub own_errors: String,
    /// What the code returned for each call that had no expected value.
    pub returned: Vec<String>,
    pub elapsed_ms: f64,
}

impl SuiteRun {
    /// Passed, until a check says otherwise.
    pub fn new(suite: &str) -> Self {
        let (checks, stderr, own_errors, returned) = Default::default();
        Self {
            suite: suite.to_owned(),
            outcome: Outcome::Passed,
            checks,
            stderr,
            headline: None,
            own_errors,
            returned,
            elapsed_ms: 0.0,
        }
    }

    pub fn has_passed(&self) -> bool {
        self.outcome == Outcome::Passed
    }

    /// One line on why it crashed or did not compile.
    pub fn cause(&self) -> Option<&str> {
        self.headline.as_deref().or_else(|| last_line(&self.stderr))
    }

    pub(super) fn add(&mut self, name: &str, actual: &str, expected: &str, outcome: Outcome) {
        let passed = outcome == Outcome::Passed;
        let text = |value: &str| Value::from(excerpt(value, LONGEST_VALUE).as_ref());
        let fields = [
            ("check", name.into()),
            ("actual", text(actual)),
            ("expected", text(expected)),
            ("passed", Value::Bool(passed)),
        ];
        self.checks.push(Observation { passed, json: Object::from(fields) });
        self.end_with(outcome, "");
    }

    /// Only the first failure counts.
    pub(super) fn end_with(&mut self, outcome: Outcome, stderr: &str) {
        if self.has_passed() {
            self.outcome = outcome;
            stderr.clone_into(&mut self.stderr);
        }
    }

    /// For a process that ended before its checks did. `code` is the files under test.
    pub(super) fn end_as(&mut self, execution: &Execution, code: &Files) {
        let stderr = backslashreplace(&execution.stderr);
        match outcome_at_limit(execution) {
            Some(outcome) => self.end_with(outcome, ""),
            None if stderr.trim().is_empty() => {
                self.end_with(Outcome::Crashed, &format!("the process ended with exit code {}\n", execution.exit_code));
            }
            None => match file_that_does_not_compile(&stderr) {
                Some(path) if code.contains_key(path) => self.end_with(Outcome::CompileError, &stderr),
                Some(path) => {
                    self.give_up(&format!("{path} does not compile: {}", last_line(&stderr).unwrap_or_default()))
                }
                None => self.end_with(Outcome::Crashed, &stderr),
            },
        }
    }

    /// For a suite that is at fault itself, whatever the code does.
    pub(super) fn give_up(&mut self, cause: &str) {
        self.outcome = Outcome::NoReport;
        (self.stderr, self.headline) = (format!("{cause}\n"), None);
    }
}

pub fn outcome_at_limit(execution: &Execution) -> Option<Outcome> {
    execution.limit.map(|limit| match limit {
        Limit::Time => Outcome::Timeout,
        Limit::Memory => Outcome::MemoryLimit,
        Limit::Output => Outcome::OutputLimit,
    })
}

/// Python names it last, and without a function.
fn file_that_does_not_compile(stderr: &str) -> Option<&str> {
    let exception = last_line(stderr)?.split(':').next()?;
    let (path, line) =
        stderr.lines().rev().find_map(|line| line.strip_prefix("  File \"")?.rsplit_once("\", line "))?;
    let is_syntax_error =
        matches!(exception, "SyntaxError" | "IndentationError" | "TabError") && !line.contains(", in ");
    if is_syntax_error { path.strip_prefix("<scratch>/") } else { None }
}
