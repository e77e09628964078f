//! Chooses how one suite grades an answer, from what the case's own stages give in it.

use anyhow::Result;

use super::credit::{RequiredCheck, allow_other_loops, required_checks};
use super::harness_grader::HarnessGrader;
use super::joined;
use super::rules::{Conditions, Isolation};
use crate::case::{BROKEN, Case, FIXED, HARNESS, Tests};
use crate::exec::{Executor, HashSeed, Interpreter};
use crate::suite::SuiteRun;
use crate::text::some_of;
use crate::verify::{StageRunner, symptom_in};

pub struct Judge {
    pub suite: String,
    pub isolation: Isolation,
    pub way: Way,
}

pub enum Way {
    /// A whole program's own harness.
    Harness(HarnessGrader),
    /// Test code, made into such a harness.
    Joined(HarnessGrader),
    /// As a stage is verified. `suite` is an index into the case's suites.
    Direct { suite: usize, required: Vec<RequiredCheck> },
}

impl Judge {
    /// How many checks the reference makes. A suite counts as one where a reference that crashes shows none.
    pub fn checks_total(&self) -> usize {
        let count = match &self.way {
            Way::Harness(harness) | Way::Joined(harness) => harness.checks_total(),
            Way::Direct { required, .. } => required.len(),
        };
        count.max(1)
    }
}

/// What each labelled stage gives in each selected suite, here and now.
pub struct StageResults {
    suites: Vec<String>,
    /// Empty for whole programs that have only their harness, whose labels say it.
    runs: Vec<(String, SuiteRun)>,
}

impl StageResults {
    /// The inner error says why these suites cannot tell a repair from the bug.
    pub fn of(
        case: &Case,
        selected: &[String],
        python: &Interpreter,
        executor: &Executor,
    ) -> Result<Result<Self, String>> {
        let is_selected = |name: &str| selected.is_empty() || selected.iter().any(|it| it == name);
        let harness = if case.parts.is_in_parts() { None } else { Some(HARNESS) };
        let all = harness.into_iter().chain(case.parts.suites.iter().map(|suite| suite.name.as_str()));
        let suites: Vec<_> = all.clone().filter(|name| is_selected(name)).map(str::to_owned).collect();
        let withheld = &case.parts.withheld_suites;
        if let Some(name) =
            withheld.iter().find(|name| selected.contains(name) || suites.is_empty() && selected.is_empty())
        {
            return Ok(Err(format!("its suite `{name}` is withheld; score it with the member tier")));
        }
        if suites.is_empty() {
            return Ok(Err(format!("it has no suite {}", some_of(selected, 5))));
        }
        let mut results = Self { suites, runs: Vec::new() };
        if !case.parts.has_suites() {
            return Ok(Ok(results));
        }
        let runner = StageRunner { executor, python, hash_seed: HashSeed::First };
        for stage in runner.run_suites(case, &case.labelled_stages().collect::<Vec<_>>(), is_selected)? {
            results.runs.extend(stage.suites.into_iter().map(|run| (stage.stage.clone(), run)));
        }
        if let Some(run) = results.of_stage(FIXED).find(|run| !run.has_passed()) {
            return Ok(Err(format!("`fixed` does not pass here: {}", symptom_in(run))));
        }
        if case.stage(BROKEN).is_some() && results.of_stage(BROKEN).all(SuiteRun::has_passed) {
            return Ok(Err(if all.count() > results.suites.len() {
                "`broken` passes the suites that --suites selects".into()
            } else if !withheld.is_empty() {
                "only a withheld suite shows its bug; score it with the member tier".into()
            } else {
                "`broken` passes here, perhaps because the limits are higher than those that made its label".into()
            }));
        }
        Ok(Ok(results))
    }

    pub fn suites(&self) -> impl Iterator<Item = &str> {
        self.suites.iter().map(String::as_str)
    }

    fn of_stage(&self, stage: &str) -> impl Iterator<Item = &SuiteRun> {
        self.runs.iter().filter(move |(name, _)| name == stage).map(|(_, run)| run)
    }

    fn run(&self, stage: &str, suite: &str) -> Option<&SuiteRun> {
        self.runs.iter().find(|(name, run)| name == stage && run.suite == suite).map(|(_, run)| run)
    }

    pub fn has_passed(&self, stage: &str, suite: &str) -> bool {
        self.run(stage, suite).map_or(stage == FIXED, SuiteRun::has_passed)
    }
}

/// The inner error says why the suite cannot grade with this isolation.
pub fn prepare(
    case: &Case,
    name: &str,
    isolation: Isolation,
    results: &StageResults,
    conditions: Conditions,
    executor: &Executor,
) -> Result<Result<Judge, String>> {
    let failing: Vec<_> = case.labelled_stages().map(|it| it.name).filter(|it| !results.has_passed(it, name)).collect();
    let of_fixed = results.run(FIXED, name);
    let way = match case.parts.suites.iter().enumerate().find(|(_, suite)| suite.name == name) {
        None => HarnessGrader::prepare(case, conditions, isolation, &failing, executor)?.map(Way::Harness),
        Some((suite, it)) if let Some(required) = listed_checks(&it.tests) => Ok(Way::Direct { suite, required }),
        Some((suite, _)) if isolation == Isolation::Shared => {
            let checks = of_fixed.or(results.run(BROKEN, name)).map_or(&[][..], |run| &run.checks);
            let mut required = required_checks(checks, of_fixed.is_some() && !conditions.is_unstable);
            allow_other_loops(&mut required);
            Ok(Way::Direct { suite, required })
        }
        Some((_, suite)) => match joined::prepare(case, suite, &failing, conditions, executor)? {
            Ok(harness) if of_fixed.is_some_and(|run| harness.checks_of_reference() < run.checks.len()) => {
                Err("some of its tests would then not run".into())
            }
            other => other.map(|harness| Way::Joined(harness.with_any_loops())),
        },
    };
    Ok(way.map(|way| Judge { suite: name.to_owned(), isolation, way }))
}

/// `None` for tests that must be run to know their checks.
fn listed_checks(tests: &Tests) -> Option<Vec<RequiredCheck>> {
    let check = |name: &String| RequiredCheck { name: name.clone(), expected_json: "null".into(), is_optional: false };
    match tests {
        Tests::Stdio(exchanges, _) => Some(exchanges.iter().map(|it| check(&it.name)).collect()),
        Tests::Calls(calls, _) => Some(calls.iter().map(|it| check(&it.name)).collect()),
        Tests::Code(_) | Tests::Files(_) => None,
    }
}
