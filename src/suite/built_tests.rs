//! `code` and `files` suites in a language other than Python.

use std::collections::HashMap;

use anyhow::Result;

use super::built::Built;
use super::result::{ENDED_EARLY, SuiteRun, outcome_at_limit};
use super::runner::SuiteRunner;
use crate::case::{Files, Outcome, Tests};
use crate::exec::Execution;
use crate::language::{Finding, Report};
use crate::pyjson::backslashreplace;

const PASSED: &str = "passed";
const FAILED: &str = "failed";

pub fn run(runner: &SuiteRunner, tests: &Tests, code: &Files, run: &mut SuiteRun) -> Result<()> {
    let Some(built) = Built::of(runner, code, Some(tests), run)? else { return Ok(()) };
    let mut names = HashMap::new();
    for command in &built.plan.commands {
        let execution = built.execute(command, None)?;
        run.elapsed_ms += execution.elapsed_ms;
        if !built.has_started(&execution, run)? {
            return Ok(());
        }
        if let Some(outcome) = outcome_at_limit(&execution) {
            run.end_with(outcome, "");
            return Ok(());
        }
        let stdout = backslashreplace(&execution.stdout);
        let mut report = Report::read(&stdout, &built.marks, &built.plan.assertions);
        built.support.refine(&mut report, &built.marks.taken_from(&stdout));
        for finding in &report.findings {
            // Without a build, a library is missed only when a test reaches it.
            if let Some(error) =
                finding.actual.as_deref().filter(|_| !finding.has_passed && built.plan.build.steps.is_empty())
            {
                built.check_libraries(error)?;
            }
            add(finding, &mut names, run);
        }
        add_ending(&built, &report, &execution, run);
        if !runner.goes_on(run) {
            break;
        }
    }
    match tests {
        _ if !run.checks.is_empty() => {}
        Tests::Files(_) => run.give_up("no test ran"),
        // Such tests say what is wrong by throwing, or by their exit code.
        _ => run.add(ENDED_EARLY, PASSED, PASSED, Outcome::Passed),
    }
    Ok(())
}

/// `names` counts the checks so far, by name.
fn add(finding: &Finding, names: &mut HashMap<String, usize>, run: &mut SuiteRun) {
    let count = names.entry(finding.name.clone()).and_modify(|count| *count += 1).or_insert(1);
    let name = if *count == 1 { finding.name.clone() } else { format!("{} ({count})", finding.name) };
    let (result, outcome) = if finding.has_passed { (PASSED, Outcome::Passed) } else { (FAILED, Outcome::Failed) };
    run.add(&name, finding.actual.as_deref().unwrap_or(result), finding.expected.as_deref().unwrap_or(PASSED), outcome);
}

/// Fails `run` unless the tests ran to their end, and the exit code says no more than their checks do.
fn add_ending(built: &Built, report: &Report, execution: &Execution, run: &mut SuiteRun) {
    let has_failed_check = report.findings.iter().any(|finding| !finding.has_passed);
    if report.is_complete()
        && report.error.is_none()
        && (execution.exit_code == 0 && !report.has_failing_status || has_failed_check)
    {
        return;
    }
    let was_thrown = report.error.is_some() || built.support.was_thrown(&backslashreplace(&execution.stderr));
    let outcome = if was_thrown || report.is_complete() { Outcome::Failed } else { Outcome::Crashed };
    let headline = built.end_with(outcome, execution, run);
    let cause = report.error.clone().or(headline).unwrap_or_else(|| format!("exit code {}", execution.exit_code));
    run.add(ENDED_EARLY, &cause, PASSED, outcome);
}
