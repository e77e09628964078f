//! One stage of a case: how its run ended, its checks, its output and its source.

use maud::{Markup, html};

use super::checks;
use super::listing::{Folds, Listing};
use super::page::{amount, name, number, outcome_pill, visible};
use super::suites::{MOST_SUITES, share_passed};
use crate::case::{ATTEMPT, BROKEN, FIXED, HARNESS, Outcome, Report};
use crate::dataset::{BuildOptions, CaseRow, StageRow};
use crate::suite::SuiteRun;

/// Bytes shown from each end of a long output.
const OUTPUT_ENDS: usize = 8 << 10;

/// What a known stage is for.
pub fn role(stage: &str) -> &'static str {
    match stage {
        BROKEN => "The failure",
        ATTEMPT => "A fix that does not work",
        FIXED => "The repair",
        _ => "Another stage",
    }
}

pub fn score(stage: &StageRow) -> String {
    match usize::try_from(stage.checks_total) {
        Ok(total @ 1..) => format!("{} of {} passed", number(stage.checks_passed), amount(total, "check")),
        _ => "No checks reported".to_owned(),
    }
}

pub fn card<'a>(stage: &StageRow, listing: &Listing<'a>, folds: &mut Folds<'a>, limits: &BuildOptions) -> Markup {
    let report = Report::in_stdout(&stage.stdout);
    // The report is the last line, and the table shows it already.
    let before_report = || stage.stdout.trim_end().rsplit_once('\n').map_or("", |(printed, _)| printed);
    let printed = if report.is_some() { before_report() } else { &stage.stdout };
    html! {
        header {
            h3 { code { (name(&stage.stage)) } " " span.quiet { (role(&stage.stage)) } }
            p.verdict { span { (score(stage)) } " " span { "Exit " (stage.exit_code) } " " (outcome_pill(stage.outcome)) }
        }
        @if let Some(ending) = ending(stage, limits) { p.aside { (ending) } }
        @if let Some(report) = report.filter(|report| !report.observations.is_empty()) {
            (checks::of_harness(&report.observations))
        }
        (output("Standard error", &stage.stderr, stage.outcome == Outcome::Crashed))
        (output("Printed output", printed, false))
        (program(stage, listing, folds))
        (hash(stage))
    }
}

/// The card of a stage that has suites. `source` is its [`program`] or its files.
pub fn card_with_suites(
    row: &CaseRow,
    stage: &StageRow,
    runs: &[SuiteRun],
    source: Markup,
    limits: &BuildOptions,
) -> Markup {
    let has_crashed = runs.iter().any(|run| matches!(run.outcome, Outcome::Crashed | Outcome::CompileError));
    html! {
        header {
            h3 { code { (name(&stage.stage)) } " " span.quiet { (role(&stage.stage)) } }
            p.verdict { span { (score_in(row, stage)) } " " (outcome_pill(stage.outcome)) }
        }
        @for run in runs.iter().take(MOST_SUITES) {
            @let is_hidden = row.withheld_suites().any(|suite| suite == run.suite);
            @let heading = html! {
                code { (name(&run.suite)) } " " (outcome_pill(run.outcome)) " "
                span.quiet { @if is_hidden { "Its checks are hidden." } @else { (share_passed(run)) } }
            };
            @let ending = ending_of_suite(run.outcome, limits);
            @if run.checks.is_empty() {
                p.run { (heading) @if let Some(ending) = ending { " " span.quiet { (ending) } } }
            } @else {
                details.run open[!run.has_passed()] {
                    summary { (heading) }
                    @if let Some(ending) = ending { p.aside { (ending) } }
                    @if run.suite == HARNESS { (checks::of_harness(&run.checks)) } @else { (checks::of_suite(&run.checks)) }
                }
            }
        }
        (output("Standard error", &stage.stderr, has_crashed))
        (source)
        (hash(stage))
    }
}

/// As [`score`], but says so if the checks that are shown do not explain the outcome.
pub fn score_in(row: &CaseRow, stage: &StageRow) -> String {
    if row.fails_only_withheld_suites(stage) { "Fails only hidden tests".to_owned() } else { score(stage) }
}

pub fn program<'a>(stage: &StageRow, listing: &Listing<'a>, folds: &mut Folds<'a>) -> Markup {
    html! {
        details.more.source {
            summary { "Source" span { (amount(listing.all_lines().len(), "line")) } }
            (listing.folded(&name(&stage.stage), folds))
        }
    }
}

fn hash(stage: &StageRow) -> Markup {
    html! { p.hash { "SHA-256 " code { (name(&stage.source_sha256)) } } }
}

fn ending_of_suite(outcome: Outcome, limits: &BuildOptions) -> Option<String> {
    match outcome {
        Outcome::Crashed => Some("The program ended with an error.".to_owned()),
        Outcome::CompileError => Some("The code does not compile.".to_owned()),
        _ => limit_behind(outcome, limits).map(|limit| format!("The suite was stopped at {limit}.")),
    }
}

pub fn limit_behind(outcome: Outcome, limits: &BuildOptions) -> Option<String> {
    match outcome {
        Outcome::Timeout => Some(format!("the time limit ({} s of CPU)", limits.timeout_seconds)),
        Outcome::MemoryLimit => Some(format!("the memory limit ({} MiB)", number(limits.memory_mib))),
        Outcome::OutputLimit => Some("the output limit".to_owned()),
        _ => None,
    }
}

fn ending(stage: &StageRow, limits: &BuildOptions) -> Option<String> {
    Some(match stage.outcome {
        Outcome::Passed | Outcome::Failed => return None,
        Outcome::Crashed if stage.exit_code < 0 => {
            format!("Signal {} ended the program before it reported.", stage.exit_code.unsigned_abs())
        }
        Outcome::Crashed => "The program ended before it reported.".to_owned(),
        Outcome::Timeout | Outcome::MemoryLimit | Outcome::OutputLimit => {
            format!(
                "The program was stopped at {}. Its partial output is not kept.",
                limit_behind(stage.outcome, limits)?
            )
        }
        Outcome::CompileError => "The code does not compile.".to_owned(),
        Outcome::NoReport => "The program gave no sound report.".to_owned(),
    })
}

fn output(label: &str, text: &str, is_open: bool) -> Markup {
    let (head, tail) =
        (text.floor_char_boundary(OUTPUT_ENDS), text.ceil_char_boundary(text.len().saturating_sub(OUTPUT_ENDS)));
    html! {
        @if !text.trim().is_empty() {
            details.more open[is_open] {
                summary { (label) span { (amount(text.len(), "byte")) } }
                pre.output tabindex="0" { samp {
                    @if head < tail {
                        (visible(&text[..head]))
                        em.cut { "\n… " (amount(tail - head, "byte")) " left out here, but not of the JSON download …\n" }
                        (visible(&text[tail..]))
                    } @else {
                        (visible(text))
                    }
                } }
            }
        }
    }
}
