//! Suites that call the entry point. One process makes as many calls as the limits of one allow, and its results are
//! judged outside it.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::checker::{Checked, check};
use super::result::SuiteRun;
use super::runner::SuiteRunner;
use super::scripts::{CALLING, COMPARING};
use crate::case::{Call, Files, Matching, Outcome};
use crate::exec::Limits;

/// A process ends after the call that takes it past the limit, which may itself take that long, and then writes its result.
const LIMITS_PER_PROCESS: f64 = 3.0;

/// A line that `calling.py` sends.
#[derive(Deserialize)]
struct Returned(Kind, String);

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Value,
    Error,
    Timeout,
    BadArguments,
    /// The process is done, and any calls that are left need another.
    Pause,
}

pub fn run(runner: &SuiteRunner, calls: &[Call], matching: &Matching, code: &Files, run: &mut SuiteRun) -> Result<()> {
    if runner.entry_point.is_empty() {
        run.give_up("it is not clear which function to call; name it in `entry_point`");
        return Ok(());
    }
    let (root, limits) = (runner.parts.root(code), runner.executor.limits());
    let process_limits = Limits { cpu_seconds: limits.cpu_seconds * LIMITS_PER_PROCESS, ..limits };
    while run.checks.len() < calls.len() && runner.goes_on(run) {
        let rest = &calls[run.checks.len()..];
        let job = json!({
            "calls": rest.iter().map(|call| (&call.args, expects_digest(call))).collect::<Vec<_>>(),
            "seconds": limits.cpu_seconds,
            "has_checker": matching.checker.is_some(),
            "has_tolerance": matching.tolerance.is_some(),
        });
        let execution = runner.run_script(&CALLING, job, [&root, code], Some(process_limits))?;
        run.elapsed_ms += execution.elapsed_ms;
        run.own_errors += &String::from_utf8_lossy(&execution.stderr);
        let lines = execution.stdout.split(|byte| *byte == b'\n');
        let mut results: Vec<Returned> = lines.map_while(|line| serde_json::from_slice(line).ok()).collect();
        let has_paused = results.pop_if(|last| last.0 == Kind::Pause).is_some() && execution.exit_code == 0;
        let has_timed_out = results.last().is_some_and(|last| last.0 == Kind::Timeout);
        judge(runner, rest, &results, matching, run)?;
        if has_timed_out || run.outcome == Outcome::NoReport {
            run.end_with(Outcome::Timeout, "");
            break;
        }
        if !has_paused || results.is_empty() {
            run.end_as(&execution, code);
            break;
        }
    }
    Ok(())
}

fn expects_digest(call: &Call) -> bool {
    call.expected.as_ref().is_some_and(|expected| expected.starts_with("<sha256:"))
}

/// Adds a check for each result.
fn judge(
    runner: &SuiteRunner,
    calls: &[Call],
    results: &[Returned],
    matching: &Matching,
    run: &mut SuiteRun,
) -> Result<()> {
    let mut compared = compare(runner, calls, results, matching)?.into_iter();
    for (call, Returned(kind, text)) in calls.iter().zip(results) {
        let name = &call.name;
        let stated = call.expected.as_deref();
        let expected = stated.unwrap_or(if *kind == Kind::Value { text } else { "" });
        let is_right = match (kind, &matching.checker) {
            (Kind::BadArguments, _) => Err(format!("the `args` of its check {name:?} is not a Python literal")),
            (Kind::Value, Some(checker)) => {
                match check(runner, checker, [&call.args, expected, text].map(str::as_bytes))? {
                    Checked::Broken(cause) => Err(cause),
                    checked => Ok(matches!(checked, Checked::Accepted)),
                }
            }
            (Kind::Value, None) if text == expected => Ok(true),
            (Kind::Value, None) => compared.next().unwrap_or(Some(false)).ok_or_else(|| {
                format!("the `expected` of its check {name:?} is not a Python literal; text needs its quotes")
            }),
            _ => Ok(false),
        };
        match is_right {
            Err(cause) => {
                run.give_up(&cause);
                break;
            }
            _ if *kind == Kind::Timeout => run.add(name, Outcome::Timeout.name(), expected, Outcome::Timeout),
            Ok(is_right) => run.add(name, text, expected, if is_right { Outcome::Passed } else { Outcome::Failed }),
        }
        if stated.is_none() {
            run.returned.push(text.clone());
        }
        if !runner.goes_on(run) {
            break;
        }
    }
    Ok(())
}

/// For each value that is not written as the expected one is: whether it equals that. `None` if that is no literal.
fn compare(
    runner: &SuiteRunner,
    calls: &[Call],
    results: &[Returned],
    matching: &Matching,
) -> Result<Vec<Option<bool>>> {
    let mut pairs = Vec::new();
    for (call, Returned(kind, text)) in calls.iter().zip(results) {
        if let Some(expected) = call.expected.as_ref().filter(|expected| *kind == Kind::Value && *expected != text) {
            pairs.push([text, expected]);
        }
    }
    if pairs.is_empty() || matching.checker.is_some() {
        return Ok(Vec::new());
    }
    let job = json!({"pairs": pairs, "tolerance": matching.tolerance.unwrap_or(0.0)});
    let no_files = Files::new();
    let execution = runner.run_script(&COMPARING, job, [&no_files; 2], None)?;
    // Only results far larger than any expected one could take it to a limit.
    Ok(serde_json::from_slice(&execution.stdout).unwrap_or_default())
}
