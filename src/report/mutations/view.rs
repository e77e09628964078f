//! Mutation scores on the overview, in the list and on the page of a case.

use std::collections::HashSet;

use maud::{Markup, html};

use super::{Measured, Mutations, Strength, Survivor};
use crate::dataset::FixedStatus;
use crate::language::Language;
use crate::report::catalog::{Catalog, Listed};
use crate::report::charts::{bar, percent};
use crate::report::diff::Diff;
use crate::report::facets::{Cell, Facet};
use crate::report::listing::Listing;
use crate::report::page::{AT_TOP, amount, case_link, in_part, list_href, message, name, number, scrolling};

/// Items shown at once, and at all.
const WEAKEST: (usize, usize) = (6, 100);
const SURVIVORS: (usize, usize) = (10, 200);

/// The ranges of scores, each with its choice in the list's filter and its lowest score.
const BANDS: [(&str, &str, f64); 4] =
    [("100", "100%", 1.0), ("90", "90% to below 100%", 0.9), ("70", "70% to below 90%", 0.7), ("0", "Below 70%", 0.0)];
const NOT_MEASURED: (&str, &str) = ("unmeasured", "Not measured");

fn band(strength: &Strength) -> &'static str {
    let Strength::Measured(measured) = strength else { return NOT_MEASURED.0 };
    BANDS.iter().find(|(_, _, lowest)| measured.score() >= *lowest).map_or(NOT_MEASURED.0, |(choice, ..)| choice)
}

fn bands() -> impl Iterator<Item = (&'static str, &'static str)> {
    BANDS.into_iter().map(|(choice, label, _)| (choice, label)).chain([NOT_MEASURED])
}

pub fn facet(mutations: &Mutations) -> Facet {
    let cell = |strength: &Strength| match strength {
        Strength::Measured(measured) => {
            let survivors = if measured.killed < measured.mutants { Some("survivors") } else { None };
            Cell::of_share(measured.score(), survivors.into_iter().chain([band(strength)]))
        }
        _ => Cell::without_value(NOT_MEASURED.0),
    };
    Facet {
        name: "mutation",
        label: "Mutation score",
        choices: Facet::choices([("survivors", "Has survivors")].into_iter().chain(bands())),
        orders: ["Lowest mutation score", "Highest mutation score"],
        cells: mutations.of_cases.iter().map(cell).collect(),
    }
}

pub fn overview(mutations: &Mutations, catalog: &Catalog) -> Markup {
    let mut measured_ids = HashSet::new();
    let mut distinct: Vec<(&Listed, &Measured)> = Vec::new();
    for (entry, strength) in catalog.entries.iter().zip(&mutations.of_cases) {
        if let Strength::Measured(measured) = strength
            && measured_ids.insert(measured.same_as.as_ref().unwrap_or(&measured.id))
        {
            distinct.push((entry, measured));
        }
    }
    let mutants = distinct.iter().fold(0, |sum, (_, measured)| measured.mutants.saturating_add(sum));
    let killed = distinct.iter().fold(0, |sum, (_, measured)| measured.killed.saturating_add(sum));
    distinct.retain(|(_, measured)| measured.killed < measured.mutants);
    distinct.sort_by(|left, right| left.1.score().total_cmp(&right.1.score()));
    html! {
        section #mutation {
            h2 { "Mutation scores" }
            p.quiet {
                "A mutant is the repair with one small fault. "
                @if mutants == 0 { "No case could be measured." } @else { (caught(killed, mutants)) }
            }
            div.halves {
                div.card {
                    header { h3 { "Cases by score" } }
                    table.chart.bands { tbody { @for (choice, label) in bands() {
                        @let count = mutations.of_cases.iter().filter(|strength| band(strength) == choice).count();
                        @let class = if choice == NOT_MEASURED.0 { "held" } else { "h0" };
                        tr {
                            th { a href=(list_href(AT_TOP, "mutation", choice)) { (label) } }
                            td.wide { (bar(class, count as f64 / catalog.entries.len() as f64, None)) }
                            td.number { (number(count)) }
                        }
                    } } }
                }
                div.card {
                    header { h3 { "Weakest checks" } }
                    @if distinct.is_empty() {
                        p.empty { "No mutant survives." }
                    } @else {
                        (in_part(&distinct, WEAKEST, "The list sorts by mutation score.", weakest))
                    }
                }
            }
        }
    }
}

fn weakest(cases: &[(&Listed, &Measured)]) -> Markup {
    let table = html! { table.chart { tbody { @for (entry, measured) in cases {
        tr {
            th { (case_link(AT_TOP, entry)) }
            td.number.quiet { (amount(measured.mutants - measured.killed, "survivor")) }
            td.number { (percent(measured.score())) }
        }
    } } } };
    scrolling("The cases with the weakest checks", table)
}

fn caught(killed: usize, mutants: usize) -> String {
    let share = percent(killed as f64 / mutants as f64);
    format!("The checks catch {} of {} ({share}).", number(killed), amount(mutants, "mutant"))
}

pub fn of_case(strength: &Strength, entry: &Listed) -> Markup {
    let content = match strength {
        Strength::Unknown => return html! {},
        Strength::Skipped(reason) => html! {
            p.aside { "This case could not be measured" @if !reason.is_empty() { ": " (message(reason)) } "." }
        },
        Strength::Measured(measured) => measured_case(measured, entry),
    };
    html! { section #mutation { h2 { "Mutation score" } div.card { (content) } } }
}

fn measured_case(measured: &Measured, entry: &Listed) -> Markup {
    let draw = |survivors: &[Survivor]| html! { @for it in survivors { (survivor(it, entry.language)) } };
    html! {
        header {
            h3 { (caught(measured.killed, measured.mutants)) }
            p.quiet {
                "A mutant is the repair with one small fault."
                @if !entry.withheld.suites.is_empty() {
                    @if measured.is_from_build { " Hidden suites do not count." } @else { " Hidden suites count too." }
                }
            }
        }
        @if measured.killed == measured.mutants {
            p.aside { "No mutant survives." }
        } @else if entry.fixed_status != FixedStatus::Included {
            p.aside { "The survivors are withheld, as they quote the repair." }
        } @else if measured.is_from_build {
            p.aside { "The dataset states only the score. " code { "report --mutations" } " adds the survivors." }
        }
        (in_part(&measured.survivors, SURVIVORS, "caseforge mutate --all lists them.", draw))
        (in_part(&measured.unreached, SURVIVORS, "caseforge mutate lists them.", |lines| html! { @for line in lines {
            p.aside.file { "No check reaches " (place(&line.path, line.line)) ": " code { (name(&line.text)) } }
        } }))
    }
}

fn survivor(survivor: &Survivor, language: &Language) -> Markup {
    let (before, after) = (survivor.side('-'), survivor.side('+'));
    let [before, after] = [&before, &after].map(|text| Listing::of_code(language, text).starting_at(survivor.line));
    html! {
        details.file.survivor open {
            summary { "Survives at " (place(&survivor.path, survivor.line)) span { (name(&survivor.kind)) } }
            (Diff::between(&before, &after).markup)
        }
    }
}

fn place(path: &str, line: usize) -> String {
    if path.is_empty() { format!("line {line}") } else { format!("{}:{line}", name(path)) }
}
