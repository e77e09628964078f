//! Holds the columns of format 2 against each other and against the rest of their row.

use super::finding::Reason;
use crate::case::{FIXED, HARNESS, Observation, Outcome, Parts, Tests, joined_source};
use crate::dataset::{CaseRow, StageRow, SuiteRunRow};
use crate::pyjson::Value;
use crate::suite::SuiteRun;
use crate::verify::label_fault;

pub(super) fn check(row: &CaseRow, report: &dyn Fn(Reason, String)) {
    let malformed = |message: &str| report(Reason::MalformedCase, message.to_owned());
    let (complete, parts) = match row.parts().and_then(|complete| Ok((complete, row.parts_as_stated()?))) {
        Ok(parts) => parts,
        Err(error) => return malformed(&format!("its `files` and `suites` cannot be used: {error:#}")),
    };
    let mut expected = CaseRow { files: Vec::new(), suites: Vec::new(), ..row.clone() };
    expected.set_parts(&parts, |suite| row.returned_in(suite).into_iter().take(open_calls(&parts, suite)).collect());
    if (&expected.language, &expected.files, &expected.suites) != (&row.language, &row.files, &row.suites) {
        malformed("its `language`, `files` or `suites` are not as a build writes them");
    }
    for stage in &row.stages {
        if parts.stages.get(&stage.stage).is_some_and(|files| joined_source(files, parts.language) != stage.source) {
            report(Reason::SourceHashMismatch, format!("the source of `{}` is not that of its files", stage.stage));
        }
    }
    let pairs = row.stages.iter().flat_map(|stage| row.suites.iter().map(|suite| (&stage.stage, &suite.suite)));
    if pairs.ne(row.suite_runs.iter().map(|run| (&run.stage, &run.suite))) || row.suites.is_empty() {
        return malformed("its `suite_runs` are not one for each stage and suite");
    }
    for (stage, runs) in row.stages.iter().zip(row.suite_runs.chunks(row.suites.len())) {
        if row.has_suites() {
            faults_of_stage(row, &complete, stage, runs)
                .into_iter()
                .for_each(|fault| report(Reason::OutcomeMismatch, fault));
        } else if runs != [SuiteRunRow::of(&stage.stage, HARNESS, stage.outcome)] {
            report(Reason::OutcomeMismatch, format!("the run of the harness of `{}` is not the stage's", stage.stage));
        }
    }
}

/// How many calls of the suite leave their expected value to `fixed`.
fn open_calls(parts: &Parts, suite: &str) -> usize {
    match parts.suites.iter().find(|it| it.name == suite).map(|it| &it.tests) {
        Some(Tests::Calls(calls, _)) => calls.iter().filter(|call| call.expected.is_none()).count(),
        _ => 0,
    }
}

fn faults_of_stage(row: &CaseRow, parts: &Parts, stage: &StageRow, runs: &[SuiteRunRow]) -> Vec<String> {
    let name = &stage.stage;
    let recorded = row.suite_runs_of(stage);
    let mut faults = Vec::new();
    for (run, recorded) in runs.iter().zip(&recorded) {
        let has_failed_check = recorded.checks.iter().any(|check| !check.passed);
        let is_sound = match run.outcome {
            _ if row.withheld_suites().any(|suite| suite == run.suite) => {
                recorded.checks.is_empty() && matches!(run.outcome, Outcome::Passed | Outcome::Failed)
            }
            Outcome::Passed => !has_failed_check && has_all_checks(parts, recorded),
            Outcome::Failed => has_failed_check,
            outcome => label_fault("", outcome).is_none(),
        };
        if !is_sound || run.passed != (run.outcome == Outcome::Passed) {
            faults.push(format!("what `{name}` gave in the suite `{}` does not follow from its checks", run.suite));
        }
        if !has_stated_checks(parts, recorded) {
            faults.push(format!("the checks of `{name}` in the suite `{}` are not those of the suite", run.suite));
        }
    }
    let expected = row.stage_row(name, &stage.source, &recorded);
    if (expected.outcome, expected.exit_code, &expected.stdout) != (stage.outcome, stage.exit_code, &stage.stdout) {
        faults.push(format!("the outcome, exit code or report of `{name}` does not follow from its suites"));
    }
    faults
}

fn has_all_checks(parts: &Parts, run: &SuiteRun) -> bool {
    match stated_checks(parts, &run.suite) {
        Some(stated) => stated.len() == run.checks.len(),
        None => !run.checks.is_empty(),
    }
}

/// Whether the run's checks are the first of its suite, by name and expected result. A check may cut a long result.
fn has_stated_checks(parts: &Parts, run: &SuiteRun) -> bool {
    let Some(stated) = stated_checks(parts, &run.suite) else { return true };
    let is_stated = |(check, &(name, expected)): (&Observation, &(&str, &str))| {
        let Some(shown) = check.json.get("expected").and_then(Value::as_str) else { return false };
        let is_cut = shown.strip_suffix('…').is_some_and(|start| expected.starts_with(start));
        check.name() == name && (shown == expected || is_cut)
    };
    run.checks.len() <= stated.len() && run.checks.iter().zip(&stated).all(is_stated)
}

/// The name and expected result of each check. `None` for a suite of which only a run shows them.
fn stated_checks<'p>(parts: &'p Parts, suite: &str) -> Option<Vec<(&'p str, &'p str)>> {
    match &parts.suites.iter().find(|it| it.name == suite)?.tests {
        Tests::Stdio(exchanges, _) => Some(exchanges.iter().map(|it| (&*it.name, &*it.output)).collect()),
        Tests::Calls(calls, _) => {
            Some(calls.iter().map(|it| (&*it.name, it.expected.as_deref().unwrap_or_default())).collect())
        }
        Tests::Code(_) | Tests::Files(_) => None,
    }
}

/// The stages whose labels say that they fail, which only a withheld suite shows.
pub(super) fn unproven_stages(row: &CaseRow) -> Vec<&str> {
    let is_unproven = |stage: &&StageRow| stage.stage != FIXED && row.fails_only_withheld_suites(stage);
    row.stages.iter().filter(is_unproven).map(|stage| stage.stage.as_str()).collect()
}
