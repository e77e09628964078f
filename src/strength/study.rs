//! One case, and what is needed to run code against it.

use anyhow::Result;
use serde::de::DeserializeOwned;

use crate::case::{Case, Files, Stage};
use crate::digest::Digest;
use crate::exec::{Executor, HashSeed, Interpreter, Limits};
use crate::grade::USUAL_SETS;
use crate::suite::{Author, SuiteRunner, outcome_at_limit};
use crate::text::{excerpt, last_line};
use crate::verify::VerifiedCase;

/// Our own programs bound their work by counting it, so this ends only one that the case's code has stalled.
const SECONDS_FOR_OUR_PROGRAMS: f64 = 120.0;

/// Why a case was left out.
pub type Skipped = String;

#[derive(Clone, Copy)]
pub struct Sampling {
    pub seed: u64,
    /// Where more can be made, this many are drawn.
    pub most_mutants: u32,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { seed: 0, most_mutants: 500 }
    }
}

pub struct Study<'a> {
    pub verified: &'a VerifiedCase<'a>,
    /// Empty for all of the case's suites.
    pub suites: Vec<String>,
    pub sampling: Sampling,
    pub executor: &'a Executor,
    /// How many of this case's programs may run at once.
    pub threads: usize,
}

impl Study<'_> {
    pub(super) fn case(&self) -> &Case<'_> {
        self.verified.case()
    }

    /// Its runs are cached, and make every check.
    pub(super) fn runner<'r>(&'r self, executor: &'r Executor) -> SuiteRunner<'r> {
        let (case, python) = (self.case(), self.verified.python());
        let (parts, entry_point) = (&*case.parts, &*case.entry_point);
        SuiteRunner { executor, python, parts, entry_point, hash_seed: HashSeed::First, author: Author::Case }
    }

    /// Runs one of our programs beside `code`, and reads the one line that it prints.
    pub(super) fn ask<T: DeserializeOwned>(
        &self,
        purpose: &str,
        program: &str,
        job: serde_json::Value,
        code: &Files,
    ) -> Result<Result<T, Skipped>> {
        let usual = self.executor.limits();
        let limits = Limits { cpu_seconds: usual.cpu_seconds.max(SECONDS_FOR_OUR_PROGRAMS), ..usual };
        let root = self.case().parts.root(code);
        let execution = self.runner(self.executor).run_script(program, job, [&root, code], Some(limits))?;
        Ok(serde_json::from_slice(&execution.stdout).map_err(|_| {
            let stderr = String::from_utf8_lossy(&execution.stderr);
            let cause = outcome_at_limit(&execution).map(|it| it.name()).or(last_line(&stderr));
            format!("{purpose} failed: {}", excerpt(cause.unwrap_or("the process ended early"), 200))
        }))
    }
}

/// The same for variants that differ only in which of their fixture sets they pick, and so are equally strong.
pub fn sharing_key(case: &Case, python: &Interpreter) -> Digest {
    let mut parts = vec![case.parts.tests_digest(), Digest::of(&case.entry_point), Digest::of(&python.version)];
    for stage in case.labelled_stages() {
        let paths = case.parts.stages.get(stage.name).map(|files| Vec::from_iter(files.keys()));
        parts.push(Digest::of(format!("{} {:?} {paths:?}", stage.name, stage.roles)));
        parts.push(Digest::of(without_choice_of_set(stage)));
    }
    Digest::of_parts(parts)
}

fn without_choice_of_set(stage: &Stage) -> String {
    let source = stage.module.source;
    match &stage.fixture_sets {
        Some(sets) if stage.roles[sets.selector].is_code() => source.to_owned(),
        Some(sets) if !sets.numbers.is_empty() || (1..=USUAL_SETS).contains(&sets.selected) => sets.select(source, 0),
        _ => source.to_owned(),
    }
}
