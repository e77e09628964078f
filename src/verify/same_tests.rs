//! Decides whether a failing stage and the repair were held to the same tests, as their labels claim.

use anyhow::Result;

use super::run::StageRun;
use crate::case::{Case, FIXED, NoTask, Observation, Outcome, Role, Stage};
use crate::code::{Effects, Selection};
use crate::pyjson::Style;
use crate::record::{Defect, Reason};
use crate::text::excerpt;

pub enum Comparison {
    Same,
    /// The tests differ, but the repair passes a check that the stage fails.
    Differ,
    Rejected(Defect),
}

/// Compares the failing stage `failing` with `fixed`. `run_program` runs a whole program as a stage is run.
pub fn compare(
    case: &Case,
    [failing_run, fixed_run]: [&StageRun; 2],
    run_program: impl Fn(&str) -> Result<StageRun>,
) -> Result<Comparison> {
    let Some((failing, fixed)) = case.stage(&failing_run.stage).zip(case.stage(FIXED)) else {
        return Ok(Comparison::Same);
    };
    let has_same_tests = failing.has_same(fixed, tests_of);
    if has_same_tests && !may_expect_other_values(case, failing, fixed) {
        return Ok(Comparison::Same);
    }
    let is_repaired = |check: &&Observation| fixed_run.observations().iter().any(|other| is_same_check(check, other));
    let is_shown_by_reports = failed_checks(failing_run).any(|check| is_repaired(&check));
    let has_report = failing_run.outcome == Outcome::Failed;
    if has_same_tests && (is_shown_by_reports || !has_report) {
        return Ok(Comparison::Same);
    }

    let crossed = with_tests_of(failing, fixed).map(|source| run_program(&source)).transpose()?;
    let passes_repairs_tests = crossed.as_ref().is_some_and(|crossed| crossed.outcome == Outcome::Passed);
    let is_sound = if is_shown_by_reports {
        // Checks that are only numbered can have one label and one expected value, yet other arguments.
        !(passes_repairs_tests && differ_only_in_fixtures(failing, fixed))
    } else if has_report {
        // The same check may merely have another label.
        let is_known = |check: &Observation| failed_checks(failing_run).any(|own| expected(own) == expected(check));
        crossed.as_ref().is_some_and(|crossed| failed_checks(crossed).filter(is_repaired).any(is_known))
    } else {
        !passes_repairs_tests
    };
    Ok(if is_sound { Comparison::Differ } else { Comparison::Rejected(defect(failing_run, fixed_run)) })
}

/// Without an entry point, all that is not a definition is taken for tests.
fn tests_of(stage: &Stage) -> Selection {
    let module = &stage.module;
    if !stage.has_code() {
        return module.indices().filter(|&index| module.statements[index].is_action()).collect();
    }
    let mut tests = stage.tests_proper();
    tests.extend(stage.fixture_sets.as_ref().map(|sets| sets.selector));
    tests
}

/// Whether tests of one text may still expect other values, since they draw on something that differs.
fn may_expect_other_values(case: &Case, failing: &Stage, fixed: &Stage) -> bool {
    if case.is_exact {
        return false;
    }
    let differs = |name: &str| fixed.definition_of(name).is_some_and(|it| !failing.has_statement(&fixed.module, it));
    !fixed.has_code()
        || matches!(case.no_task, Some(NoTask::FixturesInCode { .. }))
        || case.subjects.iter().skip(1).any(|subject| differs(subject.name))
}

fn failed_checks(run: &StageRun) -> impl Iterator<Item = &Observation> {
    run.observations().iter().filter(|check| !check.passed)
}

fn expected(check: &Observation) -> String {
    let text = check.dumps("expected", Style::Sorted);
    // A check that expects 6.0 expects 6.
    text.strip_suffix(".0").map_or(text.clone(), str::to_owned)
}

/// A check that ends in an exception may not get as far as its expected value.
fn is_same_check(failed: &Observation, other: &Observation) -> bool {
    let is_cut_short = expected(failed) == "null" && failed.dumps("actual", Style::Plain).starts_with("\"raised ");
    failed.name() == other.name() && (is_cut_short || expected(failed) == expected(other))
}

/// The program of `fixed` with the code of `failing` in place of its own.
fn with_tests_of(failing: &Stage, fixed: &Stage) -> Option<String> {
    let is_replaced = |index: usize| {
        fixed.roles[index].is_code() && !fixed.module.statements[index].is_import && !fixed.picks_fixtures(index)
    };
    let place = fixed.module.indices().find(|&index| is_replaced(index))?;
    if !failing.has_code() {
        return None;
    }
    let code = failing
        .code()
        .into_iter()
        .filter(|&index| !failing.module.is_future_import(index) && !failing.picks_fixtures(index));
    let after = (place..fixed.roles.len()).filter(|&index| !is_replaced(index));
    Some(fixed.module.render(0..place) + &failing.module.render(code) + &fixed.module.render(after))
}

/// Whether the tests differ only in data and calls. A constant, a function or a change to the code's own state may be a
/// bug that we have taken for part of the tests.
fn differ_only_in_fixtures(failing: &Stage, fixed: &Stage) -> bool {
    let module = &failing.module;
    let code_names: Vec<_> = failing.code().into_iter().flat_map(|index| module.statements[index].reads()).collect();
    let mut differing = failing.with_role(|role| role == Role::Tests);
    differing.retain(|&index| !fixed.has_statement(module, index));
    let effects = Effects::new(module);
    differing.into_iter().all(|index| {
        let statement = &module.statements[index];
        let mut touched = statement.binds().chain(effects.of_calls(index, |_| true));
        statement.is_action() && !module.is_scalar(index) && !touched.any(|name| code_names.contains(&name))
    })
}

fn defect(failing: &StageRun, fixed: &StageRun) -> Defect {
    let detail = match failed_checks(failing).next() {
        Some(check) => {
            let name = excerpt(&check.name(), 80).into_owned();
            match fixed.observations().iter().find(|other| other.name() == check.name()) {
                None => format!("`fixed` has no check {name:?}"),
                Some(other) if expected(other) == expected(check) => format!("the check {name:?} has other arguments"),
                Some(other) => format!(
                    "the check {name:?} expects {} there, and {} in `fixed`",
                    excerpt(&expected(check), 200),
                    excerpt(&expected(other), 200)
                ),
            }
        }
        None => format!("the code of `{}` passes the tests of `fixed`", failing.stage),
    };
    let message = format!("`fixed` passes no check that `{}` fails, since their tests differ", failing.stage);
    Defect::new(Reason::TestsDiffer, message).detail(detail).hint("give every stage the same fixtures and harness")
}
