//! Suites that run the code as a program: one process a check, through real pipes.

use anyhow::Result;

use super::built::Built;
use super::checker::{Checked, check};
use super::output;
use super::result::{SuiteRun, outcome_at_limit};
use super::runner::SuiteRunner;
use crate::case::{Exchange, Files, Matching, Outcome};
use crate::exec::Run;
use crate::pyjson::backslashreplace;
use crate::text::last_line;

pub fn run(
    runner: &SuiteRunner,
    exchanges: &[Exchange],
    matching: &Matching,
    code: &Files,
    run: &mut SuiteRun,
) -> Result<()> {
    let root = runner.parts.root(code);
    let built = match Built::of(runner, code, None, run)? {
        None if !run.has_passed() => return Ok(()),
        built => built,
    };
    for Exchange { name, input, output: expected } in exchanges {
        let stdin = Some(input.as_bytes());
        let execution = match &built {
            Some(built) => built.execute(&built.plan.commands[0], stdin)?,
            None => runner.execute(Run { stdin, ..runner.in_folder(&root, vec![runner.main_file(code)]) })?,
        };
        if let Some(built) = &built
            && !built.has_started(&execution, run)?
        {
            break;
        }
        run.elapsed_ms += execution.elapsed_ms;
        if let Some(outcome) = outcome_at_limit(&execution) {
            run.add(name, outcome.name(), expected, outcome);
            break;
        }
        if execution.exit_code != 0 {
            let cause = match &built {
                Some(built) => built.end_with(Outcome::Crashed, &execution, run),
                None => {
                    run.end_as(&execution, code);
                    last_line(&backslashreplace(&execution.stderr)).map(str::to_owned)
                }
            };
            if run.outcome == Outcome::CompileError {
                break;
            }
            let cause = cause.map(|line| format!(": {line}")).unwrap_or_default();
            run.add(name, &format!("exit code {}{cause}", execution.exit_code), expected, Outcome::Crashed);
        } else {
            let is_right = match &matching.checker {
                None => output::matches(&execution.stdout, expected, matching),
                Some(checker) => {
                    match check(runner, checker, [input.as_bytes(), expected.as_bytes(), &execution.stdout])? {
                        Checked::Broken(cause) => {
                            run.give_up(&cause);
                            break;
                        }
                        checked => matches!(checked, Checked::Accepted),
                    }
                }
            };
            let outcome = if is_right { Outcome::Passed } else { Outcome::Failed };
            run.add(name, &backslashreplace(&execution.stdout), expected, outcome);
        }
        if !runner.goes_on(run) {
            break;
        }
    }
    Ok(())
}
