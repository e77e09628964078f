//! Holds the columns of format 2 against each other and against the rest of their row.

use super::finding::Reason;
use crate::case::{FIXED, HARNESS, Outcome, joined_source};
use crate::dataset::{CaseRow, StageRow, SuiteKind, SuiteRunRow};
use crate::verify::label_fault;

pub(super) fn check(row: &CaseRow, report: &dyn Fn(Reason, String)) {
    let malformed = |message: &str| report(Reason::MalformedCase, message.to_owned());
    let parts = match row.parts().and_then(|_| row.parts_as_stated()) {
        Ok(parts) => parts,
        Err(error) => return malformed(&format!("its `files` and `suites` cannot be used: {error:#}")),
    };
    let mut expected = CaseRow { files: Vec::new(), suites: Vec::new(), ..row.clone() };
    expected.set_parts(&parts, |suite| row.returned_in(suite));
    if (&expected.language, &expected.files, &expected.suites) != (&row.language, &row.files, &row.suites) {
        malformed("its `language`, `files` or `suites` are not as a build writes them");
    }
    for stage in &row.stages {
        if parts.stages.get(&stage.stage).is_some_and(|files| joined_source(files) != stage.source) {
            report(Reason::SourceHashMismatch, format!("the source of `{}` is not that of its files", stage.stage));
        }
    }
    let pairs = row.stages.iter().flat_map(|stage| row.suites.iter().map(|suite| (&stage.stage, &suite.suite)));
    if pairs.ne(row.suite_runs.iter().map(|run| (&run.stage, &run.suite))) || row.suites.is_empty() {
        return malformed("its `suite_runs` are not one for each stage and suite");
    }
    for (stage, runs) in row.stages.iter().zip(row.suite_runs.chunks(row.suites.len())) {
        if row.has_suites() {
            faults_of_stage(row, stage, runs).into_iter().for_each(|fault| report(Reason::OutcomeMismatch, fault));
        } else if runs != [SuiteRunRow::of(&stage.stage, HARNESS, stage.outcome)] {
            report(Reason::OutcomeMismatch, format!("the run of the harness of `{}` is not the stage's", stage.stage));
        }
    }
}

fn faults_of_stage(row: &CaseRow, stage: &StageRow, runs: &[SuiteRunRow]) -> Vec<String> {
    let name = &stage.stage;
    let recorded = row.suite_runs_of(stage);
    let mut faults = Vec::new();
    for (run, recorded) in runs.iter().zip(&recorded) {
        let has_failed_check = recorded.checks.iter().any(|check| !check.passed);
        let is_sound = match run.outcome {
            _ if row.withheld_suites().any(|suite| suite == run.suite) => {
                recorded.checks.is_empty() && matches!(run.outcome, Outcome::Passed | Outcome::Failed)
            }
            Outcome::Passed => !has_failed_check && has_all_checks(row, &run.suite, recorded.checks.len()),
            Outcome::Failed => has_failed_check,
            outcome => label_fault("", outcome).is_none(),
        };
        if !is_sound || run.passed != (run.outcome == Outcome::Passed) {
            faults.push(format!("what `{name}` gave in the suite `{}` does not follow from its checks", run.suite));
        }
    }
    let expected = row.stage_row(name, &stage.source, &recorded);
    if (expected.outcome, expected.exit_code, &expected.stdout) != (stage.outcome, stage.exit_code, &stage.stdout) {
        faults.push(format!("the outcome, exit code or report of `{name}` does not follow from its suites"));
    }
    faults
}

fn has_all_checks(row: &CaseRow, suite: &str, count: usize) -> bool {
    match row.suites.iter().find(|it| it.suite == suite && matches!(it.kind, SuiteKind::Stdio | SuiteKind::Calls)) {
        Some(suite) => {
            serde_json::from_str::<Vec<serde::de::IgnoredAny>>(&suite.checks_json).is_ok_and(|it| it.len() == count)
        }
        None => count > 0,
    }
}

/// The stages whose labels say that they fail, which only a withheld suite shows.
pub(super) fn unproven_stages(row: &CaseRow) -> Vec<&str> {
    let is_withheld = |suite: &str| row.withheld_suites().any(|withheld| withheld == suite);
    let is_unproven = |stage: &&StageRow| {
        let mut runs = row.suite_runs.iter().filter(|run| run.stage == stage.stage);
        stage.stage != FIXED
            && stage.outcome != Outcome::Passed
            && runs.all(|run| run.passed || is_withheld(&run.suite))
    };
    row.stages.iter().filter(is_unproven).map(|stage| stage.stage.as_str()).collect()
}
