//! The suites of a case: which stages pass each, and what each tests.

use maud::{Markup, html};

use super::files;
use super::page::{amount, in_part, name, number, outcome_pill, scrolling, visible};
use crate::case::{Compare, Matching, Parts, Tests};
use crate::dataset::{CaseRow, SuiteKind, SuiteRow};
use crate::language::PYTHON;
use crate::suite::{SuiteRun, uses_pytest};
use crate::text::excerpt;

/// Suites that a page shows.
pub const MOST_SUITES: usize = 50;

/// Checks of a suite shown at once, and at all.
pub const SHOWN_CHECKS: (usize, usize) = (10, 50);

/// Characters shown of an input or an expected result.
const VALUE_LIMIT: usize = 300;

/// `runs` are by stage. `parts` lack the suites of a damaged row.
pub fn section(row: &CaseRow, parts: &Parts, runs: &[Vec<SuiteRun>]) -> Markup {
    let shown = &row.suites[..row.suites.len().min(MOST_SUITES)];
    html! {
        section #suites {
            h2 { "Suites" }
            div.card {
                (scrolling("Which stages pass which suite", outcomes(row, shown, runs)))
                @if row.suites.len() > shown.len() {
                    p.aside { "The JSON download has the rest: " (amount(row.suites.len() - shown.len(), "suite")) "." }
                }
            }
            @for stage in row.stages.iter().filter(|stage| row.fails_only_withheld_suites(stage)) {
                p.quiet { "Only hidden tests catch " code { (name(&stage.stage)) } ". In the downloads, which lack them, it passes." }
            }
            @for (index, suite) in shown.iter().enumerate() {
                @if suite.kind == SuiteKind::Withheld {
                    div.withheld id={ "suite-" (index) } {
                        h3 { "The suite " code { (name(&suite.suite)) } " is withheld" }
                        p { "Its tests are member-only. This dataset says only which stages pass it." }
                    }
                } @else {
                    article.card id={ "suite-" (index) } { (card(suite, parts)) }
                }
            }
        }
    }
}

fn outcomes(row: &CaseRow, suites: &[SuiteRow], runs: &[Vec<SuiteRun>]) -> Markup {
    html! {
        table.suites {
            thead { tr { th { "Suite" } @for stage in &row.stages { th { code { (name(&stage.stage)) } } } } }
            tbody { @for (index, suite) in suites.iter().enumerate() {
                tr {
                    th { a href={ "#suite-" (index) } { code { (name(&suite.suite)) } } " " span.quiet { (kind_label(suite.kind)) } }
                    @for of_stage in runs {
                        td { @if let Some(run) = of_stage.iter().find(|run| run.suite == suite.suite) {
                            (outcome_pill(run.outcome)) " " span.quiet { (share_passed(run)) }
                        } }
                    }
                }
            } }
        }
    }
}

/// "2 of 3", or nothing for a run without checks.
pub fn share_passed(run: &SuiteRun) -> String {
    if run.checks.is_empty() {
        return String::new();
    }
    format!("{} of {}", number(run.checks.iter().filter(|check| check.passed).count()), number(run.checks.len()))
}

fn kind_label(kind: SuiteKind) -> &'static str {
    match kind {
        SuiteKind::Harness => "the program’s own tests",
        SuiteKind::Code => "test code",
        SuiteKind::Files => "test files",
        SuiteKind::Stdio => "standard input and output",
        SuiteKind::Calls => "calls",
        SuiteKind::Withheld => "withheld",
    }
}

fn card(suite: &SuiteRow, parts: &Parts) -> Markup {
    let tests = parts.suites.iter().find(|it| it.name == suite.suite).map(|it| &it.tests);
    let mut options = Vec::new();
    let content = match tests {
        None if suite.kind == SuiteKind::Harness => {
            html! { p.aside { "They are in the source of each stage, below." } }
        }
        None => html! { p.aside { "Its tests cannot be read." } },
        Some(Tests::Code(code)) => files::script("Tests", parts.language, code),
        Some(Tests::Files(own)) => {
            options.push(match parts.language.support.and_then(|support| support.test_framework()) {
                Some(framework) => format!("Run as {framework} tests"),
                None if uses_pytest(own, &parts.shared) => "Run by pytest".to_owned(),
                None => "Needs no pytest".to_owned(),
            });
            files::listed(own)
        }
        Some(Tests::Stdio(exchanges, matching)) => {
            options = options_of(exchanges.len(), matching);
            if matching.checker.is_none() {
                options.push(comparison(matching.compare).to_owned());
            }
            let rows: Vec<_> = exchanges.iter().map(|it| [&*it.name, &it.input, &it.output]).collect();
            html! { (examples("Input", &rows)) (checker(matching)) }
        }
        Some(Tests::Calls(calls, matching)) => {
            options = options_of(calls.len(), matching);
            let rows: Vec<_> =
                calls.iter().map(|it| [&it.name, &it.args, it.expected.as_deref().unwrap_or_default()]).collect();
            let from_fixed = suite.returned().map_or(0, |values| values.len());
            html! {
                @if from_fixed > 0 {
                    p.aside { "For " (amount(from_fixed, "call")) ", the expected value is what " code { "fixed" } " returned." }
                }
                (examples("Arguments", &rows))
                (checker(matching))
            }
        }
    };
    html! {
        header {
            h3 { code { (name(&suite.suite)) } " " span.quiet { (kind_label(suite.kind)) } }
            p.verdict { @for option in options { span { (option) } " " } }
        }
        (content)
    }
}

fn options_of(checks: usize, matching: &Matching) -> Vec<String> {
    let mut options = vec![amount(checks, "check")];
    if matching.checker.is_some() {
        options.push("Judged by its checker".to_owned());
    } else if let Some(tolerance) = matching.tolerance {
        options.push(format!("Tolerance {tolerance:?}"));
    }
    options
}

fn comparison(compare: Compare) -> &'static str {
    match compare {
        Compare::Tokens => "Compared word by word",
        Compare::Lines => "Compared line by line",
        Compare::Exact => "Compared exactly",
    }
}

fn checker(matching: &Matching) -> Markup {
    html! { @if let Some(checker) = &matching.checker { (files::script("Checker", &PYTHON, checker)) } }
}

/// Each row is a check's name, its input and its expected result.
fn examples(input_heading: &str, rows: &[[&str; 3]]) -> Markup {
    let draw = |rows: &[[&str; 3]]| {
        html! {
            table.examples {
                thead { tr { th { "Check" } th { (input_heading) } th { "Expected" } } }
                tbody { @for [check, input, expected] in rows {
                    tr { th { (name(check)) } @for value in [input, expected] { td { (visible(&excerpt(value, VALUE_LIMIT))) } } }
                } }
            }
        }
    };
    in_part(rows, SHOWN_CHECKS, "The JSON download has them all.", draw)
}
