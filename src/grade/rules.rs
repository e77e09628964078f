//! What a grader is told, and why it may refuse a case.

use serde::Serialize;

/// What a dataset knows of a case beyond the case itself.
#[derive(Clone, Copy, Default)]
pub struct Conditions<'a> {
    /// The version of Python that verified it.
    pub python: Option<&'a str>,
    /// Whether its output changes from run to run.
    pub is_unstable: bool,
    /// The prompt that models were shown, if older rules made it.
    pub older_prompt: Option<&'a str>,
    /// Whether the user chose higher limits than those that made its labels.
    pub has_looser_limits: bool,
}

/// What the user chose, for all cases alike.
#[derive(Clone, Default)]
pub struct GradingRules {
    /// `None` is `Best` for a case in parts, and `Separate` for whole programs.
    pub isolation: Option<IsolationChoice>,
    /// Empty for all of a case's suites.
    pub suites: Vec<String>,
    /// Whether an answer runs as it stands: nothing is taken from it, and nothing is lent to it.
    pub is_verbatim: bool,
    /// Whether to go on after a failure, and count the checks that an answer passes.
    pub is_partial: bool,
    /// The most time on the clock that an answer's runs may take together.
    pub deadline_seconds: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum IsolationChoice {
    /// The answer cannot reach the tests or the verdict; a task that does not work so is left out
    Separate,
    /// Separate where the task allows it, and otherwise in the tests' process
    Best,
}

/// Where an answer runs. The weaker is the greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    #[default]
    Separate,
    /// In its tests' process. That stops skips, early exits and printed reports, but not an attack on the runner.
    Shared,
}

/// Why no answer to a case can be graded. It follows from the case alone, so every model gets the same denominator.
#[derive(Clone)]
pub struct Unscorable {
    pub reason: String,
    /// The flag with which it could be graded, where that was tried.
    pub flag: Option<&'static str>,
}

impl Unscorable {
    pub fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), flag: None }
    }

    /// For a case that works only in its tests' process.
    pub(super) fn needs_sharing(reason: &str) -> Self {
        const FLAG: &str = "--isolation best";
        Self { reason: format!("{reason}; {FLAG} would grade it"), flag: Some(FLAG) }
    }
}
