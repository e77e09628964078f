//! A scan's findings on the overview, in the list and on the page of a case.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, html};

use super::{Finding, Findings, ScannedCase};
use crate::report::catalog::{Catalog, Listed};
use crate::report::charts::{bar, percent};
use crate::report::facets::{Cell, Facet};
use crate::report::page::{AT_TOP, amount, case_link, in_part, list_href, name, number, scrolling};
use crate::scan::Reason;

/// Items shown at once, and at all.
const SPLITS: (usize, usize) = (12, 1000);
const FOUND_CASES: (usize, usize) = (6, 200);
const FINDINGS_OF_A_CASE: (usize, usize) = (5, 50);

/// With its choice in the list's filter.
fn meaning(reason: Reason) -> (&'static str, &'static str) {
    match reason {
        Reason::IdenticalCode => ("identical_code", "Identical code"),
        Reason::SimilarCode => ("similar_code", "Similar code"),
        Reason::Contract => ("contract", "Quoted contract"),
        Reason::Fixtures => ("fixtures", "Quoted fixtures"),
        Reason::PassesTests => ("passes_tests", "Code that passes"),
    }
}

pub fn facet(findings: &Findings) -> Facet {
    let cell = |case: &ScannedCase| {
        let mut choices: Vec<_> = case.findings.iter().map(|finding| meaning(finding.reason).0).collect();
        choices.dedup();
        match choices[..] {
            [] if !case.was_sought => Cell::without_value("unscanned"),
            [] if case.is_unjudged => Cell::without_value("unjudged"),
            [] => Cell::of_count(0, ["absent"]),
            _ => Cell::of_count(case.findings.len(), choices.into_iter().chain(["found"])),
        }
    };
    let reasons = [Reason::IdenticalCode, Reason::SimilarCode, Reason::Contract, Reason::Fixtures, Reason::PassesTests];
    let others = [("absent", "Not found"), ("unjudged", "Too short to find"), ("unscanned", "Not scanned")];
    Facet {
        name: "scan",
        label: "Scan findings",
        choices: Facet::choices([("found", "Found")].into_iter().chain(reasons.map(meaning)).chain(others)),
        orders: ["Fewest findings", "Most findings"],
        cells: findings.of_cases.iter().map(cell).collect(),
    }
}

#[derive(Default)]
struct SplitTally {
    cases: usize,
    found: usize,
    was_sought: bool,
}

pub fn overview(findings: &Findings, catalog: &Catalog) -> Markup {
    let mut splits: BTreeMap<&str, SplitTally> = BTreeMap::new();
    let mut found: Vec<(&Listed, &[Finding])> = Vec::new();
    for (entry, case) in catalog.entries.iter().zip(&findings.of_cases) {
        let tally = splits.entry(&entry.split).or_default();
        tally.cases += 1;
        tally.was_sought |= case.was_sought;
        if !case.findings.is_empty() {
            tally.found += 1;
            found.push((entry, &case.findings));
        }
    }
    found.sort_by_key(|(_, findings)| (findings[0].reason, Reverse(findings.len())));
    let unjudged = findings.of_cases.iter().filter(|case| case.is_unjudged && case.findings.is_empty()).count();
    html! {
        section #scan {
            h2 { "Found in training data" }
            p.quiet {
                "The scan read " (amount(findings.documents, "document")) ". A finding shows that the text is there, not that it was copied."
                @if unjudged > 0 {
                    " Too short to find: " a href=(list_href(AT_TOP, "scan", "unjudged")) { (amount(unjudged, "case")) } "."
                }
            }
            @if findings.unreadable > 0 {
                p.banner.warn { "The scan could not read " (amount(findings.unreadable, "document")) ", so more cases may be there." }
            }
            @if findings.is_of_another_build {
                p.banner.warn { "The scan was of another build. Its cases and splits fit the member tier of this dataset." }
            }
            div.card { (in_part(&Vec::from_iter(splits), SPLITS, "", by_split)) }
            @if !found.is_empty() {
                div.card {
                    header {
                        h3 { "Cases that were found " span.count { (number(found.len())) } }
                        a href=(list_href(AT_TOP, "scan", "found")) { "Show in the list" }
                    }
                    (in_part(&found, FOUND_CASES, "The list has them all.", |found| html! {
                        ul.findings { @for (entry, findings) in found {
                            li { (case_link(AT_TOP, entry)) p {
                                (described(&findings[0]))
                                @if findings.len() > 1 { span.quiet { " and " (amount(findings.len() - 1, "more document")) } }
                            } }
                        } }
                    }))
                }
            }
        }
    }
}

fn by_split(splits: &[(&str, SplitTally)]) -> Markup {
    let table = html! { table.chart.bands {
        thead { tr { th { "Split" } th.wide { "Share found" } th.number { "Cases" } th.number { "Share" } } }
        tbody { @for (split, tally) in splits {
            @let share = tally.found as f64 / tally.cases as f64;
            tr {
                th { (name(split)) }
                @if tally.was_sought {
                    td.wide { (bar("warn", share, None)) }
                    td.number { (number(tally.found)) " of " (number(tally.cases)) }
                    td.number { (percent(share)) }
                } @else {
                    td.quiet colspan="3" { "Not scanned" }
                }
            }
        } }
    } };
    scrolling("Cases found, by split", table)
}

pub fn of_case(findings: &Findings, position: usize) -> Markup {
    let case = &findings.of_cases[position];
    let draw = |findings: &[Finding]| html! { @for finding in findings { p.run { (described(finding)) } } };
    html! {
        section #scan {
            h2 { "Training data" }
            div.card {
                @if !case.findings.is_empty() {
                    header { h3 { "Found in " (amount(case.findings.len(), "document")) } }
                    (in_part(&case.findings, FINDINGS_OF_A_CASE, "The output of the scan has them all.", draw))
                } @else if !case.was_sought {
                    p.aside { "The scan did not look for the cases of this split." }
                } @else if case.is_unjudged {
                    p.aside { "This case is too short to be told from an idiom, so the scan says little about it." }
                } @else {
                    p.aside { "The scan did not find this case in " (amount(findings.documents, "document")) "." }
                }
            }
        }
    }
}

fn described(finding: &Finding) -> Markup {
    html! {
        span.pill.warn { (meaning(finding.reason).1) } " "
        @match &finding.place {
            Some(place) => code { (name(place)) },
            None => span.quiet { "The place is withheld, as it may hold member-only content." },
        }
        @if !matches!(finding.reason, Reason::IdenticalCode | Reason::PassesTests) {
            " " span.quiet { "similarity " (format!("{:.2}", finding.similarity)) }
        }
    }
}
