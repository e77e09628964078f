//! Suites of test code and of test files, which run in the process of the code under test.

use anyhow::Result;
use serde_json::json;

use super::collection::{as_placed, config, plugins, test_files, uses_pytest};
use super::result::SuiteRun;
use super::runner::SuiteRunner;
use super::scripts::{PLAIN_TESTS, UNDER_PYTEST};
use crate::case::{Files, Outcome, Report, python_sources};
use crate::error::hinted;
use crate::exec::Execution;

/// The name that tracebacks give test code.
const TEST_CODE_FILE: &str = "__tests__.py";
/// Keeps pytest from looking for its settings above the working folder.
const EMPTY_CONFIG: &str = ".caseforge/pytest.ini";

pub fn run_code(runner: &SuiteRunner, test_code: &str, code: &Files, run: &mut SuiteRun) -> Result<()> {
    let mut root = runner.parts.root(code);
    root.insert(TEST_CODE_FILE.to_owned(), test_code.to_owned());
    let execution = runner.run_script(&PLAIN_TESTS, json!({"test_code": TEST_CODE_FILE}), [&root, code], None)?;
    read_report(&execution, code, run);
    Ok(())
}

pub fn run_files(runner: &SuiteRunner, files: &Files, code: &Files, run: &mut SuiteRun) -> Result<()> {
    let shared = &runner.parts.shared;
    let is_pytest = uses_pytest(files, shared);
    let mut root = runner.parts.root(code);
    let placed = as_placed(files, &root);
    let mut code = code.clone();
    code.retain(|path, _| !placed.contains_key(path));
    let test_files = test_files(&placed);
    let config = config(files, shared);
    if test_files.is_empty() && config.is_none() {
        run.give_up("none of its files is named `test*.py` or `*_test.py`");
        return Ok(());
    }
    let mut job = json!({"test_files": test_files});
    if is_pytest {
        // With settings of its own, pytest must find the tests by them.
        let mut options = vec!["-c", config.unwrap_or(EMPTY_CONFIG)];
        if config.is_none() {
            options.extend(&test_files);
        }
        if !python_sources(files).chain(python_sources(shared)).any(|source| source.contains("cache")) {
            options.extend(["-p", "no:cacheprovider"]);
        }
        root.insert(EMPTY_CONFIG.to_owned(), "[pytest]\n".to_owned());
        job["options"] = json!(options);
        job["plugins"] = json!(plugins(files, shared));
    }
    root.extend(placed);
    let execution =
        runner.run_script(if is_pytest { &UNDER_PYTEST } else { &PLAIN_TESTS }, job, [&root, &code], None)?;
    let needed = plugins(files, shared).into_iter().filter_map(|module| module.split('.').next());
    let is_missing =
        |module: &&str| is_pytest && execution.stdout == format!("{{\"missing\": \"{module}\"}}\n").as_bytes();
    if let Some(module) = needed.chain(["pytest"]).find(is_missing) {
        let (package, python) = (module.replace('_', "-"), runner.python.executable().display());
        return Err(hinted(
            format!("the suite `{}` needs {package}, which {python} does not have", run.suite),
            format!("run `{python} -m pip install {package}`, or name an interpreter that has it with --python"),
        ));
    }
    read_report(&execution, &code, run);
    Ok(())
}

fn read_report(execution: &Execution, code: &Files, run: &mut SuiteRun) {
    run.elapsed_ms = execution.elapsed_ms;
    run.own_errors = String::from_utf8_lossy(&execution.stderr).into_owned();
    let report = Report::in_stdout(&String::from_utf8_lossy(&execution.stdout));
    let Some(report) = report.filter(|_| execution.exit_code == 0) else { return run.end_as(execution, code) };
    run.checks = report.observations;
    if run.checks.is_empty() {
        run.give_up("no test ran");
    } else if run.checks.iter().any(|check| !check.passed) {
        run.outcome = Outcome::Failed;
    }
}
