//! Runs every published stage again.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::case::AuditedCase;
use super::context::Context;
use super::finding::Reason;
use super::sources::Sources;
use crate::case::Outcome;
use crate::dataset::{CaseRow, Dataset, StageRow};
use crate::digest::Digest;
use crate::error::hinted;
use crate::exec::{Executor, HashSeed};
use crate::language::Language;
use crate::parallel;
use crate::suite::toolchain_of;
use crate::text::{counted, some_of};
use crate::verify::{StageRun, StageRunner, label_fault};

pub(super) fn check(
    context: &Context,
    dataset: &Dataset,
    executor: &Executor,
    cases: &[AuditedCase],
    sources: &Sources,
) -> Result<()> {
    let log = context.log;
    let paths: HashMap<_, _> = cases.iter().map(|case| (&*case.id, &*case.path)).collect();
    context.progress.begin("replaying", Some(cases.len()));
    let replayed = parallel::map(executor.concurrency(), dataset.cases(), |case| {
        let case = case?;
        let source = sources.of(&case.id);
        let source = source.as_ref();
        let (recorded, is_unstable) = (source.map(|it| it.python.as_str()), source.is_some_and(|it| it.unstable));
        let interpreter = executor.interpreter(recorded)?;
        let (now, then) = match toolchain_of(Language::spelt(&case.language).unwrap_or_default(), executor)? {
            Some(toolchain) => (toolchain.version.clone(), source.and_then(|it| it.toolchain.as_deref())),
            None => (interpreter.version.clone(), recorded),
        };
        let name = if now == interpreter.version { "Python " } else { "" };
        let other_version =
            (then != Some(&now)).then(|| format!("{name}{now} in place of {}", then.unwrap_or("an unknown one")));
        let packages = interpreter.packages().differences(source.map_or(&[], |it| &it.packages));
        if !packages.missing.is_empty() {
            let missing = Vec::from_iter(packages.missing).join(" ");
            let python = interpreter.executable().display();
            let message = format!("cannot replay {}: it needs {missing}, which {python} does not have", case.id);
            return Err(hinted(
                message,
                "install the `packages` of manifest.json, or name another interpreter with --python",
            ));
        }
        let others: Vec<_> = other_version.into_iter().chain(packages.other).collect();
        let remark = if others.is_empty() { String::new() } else { format!(" (on {})", others.join(", ")) };
        let runner = StageRunner { executor, python: &interpreter, hash_seed: HashSeed::First };
        for (stage, run) in case.stages.iter().zip(run_again(&case, runner)?) {
            if let Some(difference) = difference(&case, stage, &run, is_unstable, others.is_empty()) {
                let (path, message) = (paths.get(&*case.id), format!("`{}` {difference}{remark}", stage.stage));
                log.about_case(Reason::ReplayMismatch, path.unwrap_or(&""), &case.id, message);
            }
        }
        context.progress.advance(1);
        Ok((case.stages.len(), is_unstable.then_some(case.id), others))
    })?;

    let programs = replayed.iter().map(|(programs, ..)| programs).sum();
    log.checked(format!("the stored results of {} against new runs", counted(programs, "program")));
    let unstable: Vec<_> = replayed.iter().filter_map(|(_, id, _)| id.as_ref()).collect();
    if !unstable.is_empty() {
        let (count, ids) = (counted(unstable.len(), "case"), some_of(&unstable, 5));
        log.unchecked(format!("the output, as opposed to the labels, of {count} flagged unstable: {ids}"));
    }
    let others: BTreeSet<_> = replayed.iter().flat_map(|(.., others)| others).collect();
    if !others.is_empty() {
        log.unchecked(format!("standard error, where the replay used {}", some_of(&Vec::from_iter(others), 10)));
    }
    Ok(())
}

fn run_again(row: &CaseRow, runner: StageRunner) -> Result<Vec<StageRun>> {
    if !row.has_suites() {
        return runner.run_programs(&row.stages.iter().map(|it| (&*it.stage, &*it.source)).collect::<Vec<_>>());
    }
    // Parts that cannot be read are a finding already.
    if row.parts().is_err() {
        return Ok(Vec::new());
    }
    let case = row.case();
    runner.run(&case, &case.stages.iter().collect::<Vec<_>>())
}

/// Tracebacks quote the standard library, so they are compared only on the very same version.
fn difference(
    row: &CaseRow,
    stage: &StageRow,
    run: &StageRun,
    is_unstable: bool,
    is_same_version: bool,
) -> Option<String> {
    let mut suites = run.suites.clone();
    for recorded in row.suite_runs_of(stage) {
        match run.suites.iter().find(|it| it.suite == recorded.suite) {
            Some(new)
                if new.has_passed() != recorded.has_passed() || new.outcome != recorded.outcome && !is_unstable =>
            {
                let (new, old) = (new.outcome.name(), recorded.outcome.name());
                return Some(format!("has the outcome {new} in the suite `{}`, not {old}", recorded.suite));
            }
            Some(_) => {}
            None => suites.push(recorded),
        }
    }
    // The row is taken at its word for the suites that it withholds.
    let run = &if row.has_suites() {
        row.stage_row(&stage.stage, &stage.source, &suites)
    } else {
        StageRow::of(run, "", Digest::default())
    };
    let passes = |outcome| outcome == Outcome::Passed;
    let keeps_label = passes(run.outcome) == passes(stage.outcome) && label_fault(&stage.stage, run.outcome).is_none();
    if is_unstable && keeps_label {
        None
    } else if run.outcome != stage.outcome {
        Some(format!("has the outcome {}, not {}", run.outcome.name(), stage.outcome.name()))
    } else if run.exit_code != stage.exit_code {
        Some(format!("exits {}, not {}", run.exit_code, stage.exit_code))
    } else if run.stdout != stage.stdout {
        Some(format!("prints {}", contrast(&run.stdout, &stage.stdout)))
    } else {
        (is_same_version && run.stderr != stage.stderr)
            .then(|| format!("prints on standard error {}", contrast(&run.stderr, &stage.stderr)))
    }
}

/// Both texts around their first difference.
fn contrast(now: &str, stored: &str) -> String {
    let common = now.chars().zip(stored.chars()).take_while(|(now, stored)| now == stored).count();
    let around = |text: &str| text.chars().skip(common.saturating_sub(30)).take(70).collect::<String>();
    format!("`{}` where the row has `{}`", around(now), around(stored))
}
