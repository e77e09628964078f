//! Decides whether a record's labels hold.

use super::drift;
use super::run::StageRun;
use crate::case::{ATTEMPT, BROKEN, Case, FIXED, HARNESS, Observation, Outcome, Tests};
use crate::code::lex;
use crate::language::Language;
use crate::pyjson::Style;
use crate::record::{Defect, Reason, Record};
use crate::suite::SuiteRun;
use crate::suite::refusal_in;
use crate::text::{excerpt, last_line};

/// What is wrong with a stage of this name having this outcome, if anything.
pub fn label_fault(stage: &str, outcome: Outcome) -> Option<Reason> {
    match (stage, outcome) {
        (_, Outcome::NoReport) => Some(Reason::NoReport),
        (BROKEN | ATTEMPT, Outcome::Passed) => Some(Reason::UnexpectedPass),
        (FIXED, outcome) if outcome != Outcome::Passed => Some(Reason::FixedFails),
        _ => None,
    }
}

/// The first stage's fault gives the reason; the others are named too, so that one run shows them all.
pub(super) fn judge(record: &Record, runs: &[StageRun], ran_on: &str) -> Option<Defect> {
    runs.iter().filter_map(|run| fault(record, run, ran_on)).reduce(|mut first, next| {
        let details = first.detail.take().into_iter().chain([format!("also, {}", next.full_message())]);
        first.detail(details.collect::<Vec<_>>().join("; "))
    })
}

/// For a stage that ran in the sandbox. What failed there might pass anywhere else, so it shows no bug.
pub(super) fn refusal(case: &Case, run: &StageRun) -> Option<Defect> {
    if run.outcome == Outcome::Passed {
        return None;
    }
    let mut sources = vec![case.stage(&run.stage)?.module.source];
    sources.extend(case.parts.suites.iter().flat_map(|suite| suite.test_sources(case.parts.language)));
    let source = &sources.concat();
    let mut failed = run.observations().iter().filter(|check| !check.passed);
    let refusal_in = |errors: &str| refusal_in(case.parts.language, errors, source);
    let call =
        refusal_in(&run.stderr).or_else(|| failed.find_map(|check| refusal_in(&check.json.dumps(Style::Plain))))?;
    let defect =
        Defect::new(Reason::SandboxRefusal, format!("`{}` fails because the sandbox refused a call", run.stage));
    Some(
        defect
            .detail(call)
            .hint("keep it to its working folder and off the network, or if you trust it pass --sandbox off"),
    )
}

pub(super) fn flakiness(language: &Language, first: &StageRun, second: &StageRun) -> Option<Defect> {
    let passes = |run: &StageRun| run.outcome == Outcome::Passed;
    let changed =
        first.suites.iter().zip(&second.suites).find(|(first, second)| first.has_passed() != second.has_passed());
    let detail = match changed {
        Some((first, second)) => symptom_in(if first.has_passed() { second } else { first }),
        None if passes(first) != passes(second) => symptom(if passes(first) { second } else { first }),
        None => return None,
    };
    let defect =
        Defect::new(Reason::Flaky, format!("`{}` is flaky: it passes on one run and not on another", first.stage));
    let hint = match language.is_python() {
        true => "its result depends on chance, on the clock or on the order of a set; sort sets and seed `random`",
        false => "its result depends on chance, on the clock, on the order of a hash map or on undefined behaviour",
    };
    Some(defect.detail(detail).hint(hint))
}

fn fault(record: &Record, run: &StageRun, ran_on: &str) -> Option<Defect> {
    let (stage, outcome) = (&run.stage, run.outcome.name());
    if let Some(language) = foreign_language(record, run) {
        let defect = Defect::new(Reason::NotPython, format!("`{stage}` is not Python, and `language` says {language}"));
        return Some(
            defect
                .detail(symptom(run))
                .hint("only Python can be a whole program; give each stage as `code`, and its tests as `suites`"),
        );
    }
    let has_ended_early = matches!(run.outcome, Outcome::Crashed | Outcome::CompileError) || run.outcome.is_limit();
    // A suite keeps the checks that it got to, so its block may have both a report and such an outcome.
    let recorded = record.fields.verification.get(stage).and_then(|block| block.outcome);
    let has_no_report = has_ended_early && (run.suites.is_empty() || recorded == Some(Outcome::Failed));
    let lacks_module = match &run.suites[..] {
        [] => run.outcome == Outcome::Crashed && run.last_error_line().starts_with("ModuleNotFoundError"),
        suites => suites.iter().any(|suite| lacks_module(record, suite)),
    };
    let defect = match label_fault(stage, run.outcome) {
        _ if lacks_module => {
            Defect::new(Reason::MissingModule, format!("`{stage}` dies on a missing module"))
                .hint(format!("install it for {ran_on}, or name an interpreter that has it with --python"))
        }
        None if let Some(suite) = suite_that_does_not_compile(record, run) => {
            Defect::new(Reason::NoReport, format!("the suite `{}` does not compile with `{stage}`", suite.suite))
                .hint("mend the suite; if the code is at fault, add `fixed` to show that the suite is sound")
        }
        Some(reason @ Reason::NoReport) if let Some(suite) = run.failed_suite().filter(|it| it.suite != HARNESS) => {
            let defect = Defect::new(reason, format!("the suite `{}` cannot judge `{stage}`", suite.suite));
            return Some(defect.detail(suite.stderr.trim()).hint("mend the suite, so that it makes at least one check"));
        }
        Some(reason @ Reason::NoReport) => Defect::new(reason, format!("`{stage}` {}", lack_of_report(run))).hint(
            r#"its last line must be {"observations": [...], "passed": ...}, and it must exit 0 only if every check passed"#,
        ),
        Some(reason @ Reason::UnexpectedPass) => Defect::new(reason, format!("`{stage}` passes every check, but must fail"))
            .hint(if run.suites.is_empty() { "add a fixture that shows the bug" } else { "add a test that shows the bug" }),
        Some(reason) => Defect::new(reason, format!("`{stage}` does not pass (its outcome is {outcome})")),
        None if has_no_report && drift::had_report(record, stage) => {
            let message = format!("`{stage}` fails for the wrong reason: its block has a report, but its outcome is now {outcome}");
            Defect::new(Reason::WrongFailure, message)
                .hint(format!("it ran on {ran_on}; if this failure is intended, delete the stage's block"))
        }
        None => return None,
    };
    let defect = defect.detail(symptom(run));
    Some(match run.outcome {
        Outcome::Timeout => defect.hint("if it is only slow, raise --timeout"),
        Outcome::MemoryLimit => defect.hint("if it needs more memory, raise --memory"),
        _ => defect,
    })
}

/// A suite whose own source has the first error, where no `fixed` shows that it can compile at all.
fn suite_that_does_not_compile<'r>(record: &Record, run: &'r StageRun) -> Option<&'r SuiteRun> {
    let parts = &record.fields.parts;
    let code =
        parts.stages.get(&run.stage).filter(|_| !parts.language.is_python() && !parts.stages.contains_key(FIXED))?;
    let suite = run.failed_suite().filter(|suite| suite.outcome == Outcome::CompileError)?;
    let (file, _) = suite.cause()?.trim_start_matches("./").split_once(':')?;
    let is_a_test = parts.suites.iter().any(|it| matches!(&it.tests, Tests::Files(files) if files.contains_key(file)));
    (!code.contains_key(file) && (is_a_test || file.starts_with("tests"))).then_some(suite)
}

/// Whether the suite failed for want of a module that is none of the case's own.
fn lacks_module(record: &Record, run: &SuiteRun) -> bool {
    let failed = run.checks.iter().filter(|check| !check.passed).filter_map(|check| check.json.get("actual")?.as_str());
    let mut errors = failed.chain(last_line(&run.stderr).filter(|_| run.outcome == Outcome::Crashed));
    errors.any(|error| {
        let Some((_, name)) = error.split_once("ModuleNotFoundError: No module named '") else { return false };
        let top = |path: &'_ str| path.split(['/', '.', '\'']).next().map(str::to_owned);
        !record.fields.parts.stages.values().flat_map(|files| files.keys()).any(|path| top(path) == top(name))
    })
}

/// The language that the record names, if the stage only crashes because it is in that language. A Python program
/// may use the field for its own ends, and may have a syntax error as its bug.
fn foreign_language(record: &Record, run: &StageRun) -> Option<&'static str> {
    let language = Language::spelt(record.json().get("language")?.as_str()?)?;
    let language = (language != record.fields.parts.language).then_some(language.name)?;
    let lexed = lex(&record.fields.implementations.get(&run.stage)?.source);
    let has_python_function = lexed
        .tokens
        .windows(3)
        .any(|tokens| tokens[0].text == "def" && tokens[1].is_identifier() && tokens[2].text == "(");
    if run.report.is_none() && !has_python_function { Some(language) } else { None }
}

fn lack_of_report(run: &StageRun) -> String {
    if !run.suites.is_empty() {
        return "has a harness that gives no sound report".into();
    }
    match run.report.as_ref().map(|report| (report.observations.is_empty(), report.verdict())) {
        None => "exits 0 without a report".into(),
        Some((true, _)) => "gives a report without usable checks".into(),
        Some((_, None)) => "gives a report whose `passed` contradicts its checks".into(),
        Some((_, Some(passed))) => {
            format!("reports that it {}, but exits {}", if passed { "passed" } else { "failed" }, run.exit_code)
        }
    }
}

/// The first failing check, or what a crash printed last.
fn symptom(run: &StageRun) -> String {
    match (run.failed_suite(), failed_check(run.observations())) {
        (Some(suite), _) => symptom_in(suite),
        (None, Some(check)) => check,
        (None, None) if run.outcome == Outcome::Crashed && run.stderr.trim().is_empty() => {
            format!("exit code {}", run.exit_code)
        }
        (None, None) => excerpt(run.last_error_line(), 200).into_owned(),
    }
}

pub fn symptom_in(run: &SuiteRun) -> String {
    let error = run.cause().unwrap_or(run.outcome.name());
    let symptom = failed_check(&run.checks).unwrap_or_else(|| excerpt(error, 200).into_owned());
    format!("in the suite `{}`, {symptom}", run.suite)
}

fn failed_check(checks: &[Observation]) -> Option<String> {
    let check = checks.iter().find(|check| !check.passed)?;
    let [actual, expected] = ["actual", "expected"].map(|field| check.dumps(field, Style::Plain));
    let name = excerpt(&check.name(), 80).into_owned();
    Some(format!("check {name:?} gave {}, expected {}", excerpt(&actual, 200), excerpt(&expected, 200)))
}
