//! One stage of a case: how its run ended, its checks, its output and its source.

use maud::{Markup, html};

use super::checks;
use super::listing::{Folds, Listing};
use super::page::{amount, name, number, outcome_pill, visible};
use crate::case::{ATTEMPT, BROKEN, FIXED, Outcome, Report};
use crate::dataset::{BuildOptions, StageRow};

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
            (checks::table(&report.observations))
        }
        (output("Standard error", &stage.stderr, stage.outcome == Outcome::Crashed))
        (output("Printed output", printed, false))
        details.more.source {
            summary { "Source" span { (amount(listing.all_lines().len(), "line")) } }
            (listing.folded(&name(&stage.stage), folds))
        }
        p.hash { "SHA-256 " code { (name(&stage.source_sha256)) } }
    }
}

fn ending(stage: &StageRow, limits: &BuildOptions) -> Option<String> {
    let stopped = |limit: String| format!("The program was stopped at {limit}. Its partial output is not kept.");
    Some(match stage.outcome {
        Outcome::Passed | Outcome::Failed => return None,
        Outcome::Crashed if stage.exit_code < 0 => {
            format!("Signal {} ended the program before it reported.", stage.exit_code.unsigned_abs())
        }
        Outcome::Crashed => "The program ended before it reported.".to_owned(),
        Outcome::Timeout => stopped(format!("the time limit ({} s of CPU)", limits.timeout_seconds)),
        Outcome::MemoryLimit => stopped(format!("the memory limit ({} MiB)", number(limits.memory_mib))),
        Outcome::OutputLimit => stopped("the output limit".to_owned()),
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
