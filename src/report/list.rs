//! The list of cases: its controls, the data that list.js searches, and plain pages for readers without scripts.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use maud::{Markup, html};
use serde_json::json;

use super::Site;
use super::catalog::{Catalog, Listed};
use super::facets::Facet;
use super::folder::LIST;
use super::page::{
    AT_TOP, Frame, IN_FOLDER, amount, case_link, category_name, name, number, stage_outcome, stage_withheld, tone,
};
use crate::case::stage_rank;
use crate::dataset::FixedStatus;

const ROWS_ON_OVERVIEW: usize = 25;
const ROWS_PER_PLAIN_PAGE: usize = 500;

/// Stages that a row shows.
const MOST_STAGES: usize = 4;

pub fn page_count(catalog: &Catalog) -> usize {
    catalog.entries.len().div_ceil(ROWS_PER_PLAIN_PAGE)
}

pub fn page_path(index: usize) -> String {
    format!("{LIST}/{}.html", index + 1)
}

pub fn page(site: &Site, index: usize) -> Markup {
    let first = index * ROWS_PER_PLAIN_PAGE;
    let title = format!("Cases, page {} of {}", index + 1, page_count(site.catalog));
    let content = html! {
        header.heading { h1 { (title) } }
        div.card { (table(site, IN_FOLDER, first..first + ROWS_PER_PLAIN_PAGE)) }
        (page_links(site.catalog, IN_FOLDER, Some(index)))
    };
    Frame { title: &title, root: IN_FOLDER, scripts: &[] }.around(site, content)
}

/// The overview's part. list.js shows the controls, fills their choices and removes the plain pages' links.
pub fn section(site: &Site) -> Markup {
    let (catalog, facets) = (site.catalog, &site.facets);
    let filters = [("split", "Split"), ("category", "Category"), ("outcome", "Outcome"), ("status", "Status")];
    html! {
        section #cases {
            h2 { "Cases" }
            div.card {
                // A browser that restored the controls by itself could set them against the address.
                form #filters role="search" autocomplete="off" hidden {
                    label.query {
                        span { "Search" }
                        input type="search" name="q" placeholder="Id, title, symptom, cause or contract" autocomplete="off"
                            spellcheck="false" aria-keyshortcuts="/";
                    }
                    @for (filter, label) in filters { label { span { (label) } select name=(filter) {} } }
                    @for facet in facets { label { span { (facet.label) } select name=(facet.name) {} } }
                    @if !facets.is_empty() { label { span { "Sort by" } select name="sort" {} } }
                }
                p.tally {
                    span #count role="status" { (amount(catalog.entries.len(), "case")) }
                    span.tag #group hidden {}
                    button.link #clear type="button" hidden { "Clear filters" }
                }
                (table(site, AT_TOP, 0..ROWS_ON_OVERVIEW))
                p.empty #none hidden { "No case matches." }
                nav.tally #pages aria-label="Pages of cases" hidden {
                    span {}
                    button.button #previous type="button" { "Previous" }
                    button.button #next type="button" { "Next" }
                }
            }
            div #plain { (page_links(catalog, AT_TOP, None)) }
        }
    }
}

fn page_links(catalog: &Catalog, root: &str, current: Option<usize>) -> Markup {
    html! {
        nav.all-pages aria-label="All cases" {
            p.quiet { "All cases, " (number(ROWS_PER_PLAIN_PAGE)) " to a page:" }
            ul.chips { @for index in 0..page_count(catalog) {
                li { a href={ (root) (page_path(index)) } aria-current=[(current == Some(index)).then_some("page")] {
                    (index + 1)
                } }
            } }
        }
    }
}

/// list.js draws the same rows.
fn table(site: &Site, root: &str, positions: Range<usize>) -> Markup {
    let entries = site.catalog.entries.iter().enumerate().skip(positions.start).take(positions.len());
    html! {
        table.cases.faceted[!site.facets.is_empty()] {
            thead { tr {
                th { "Case" } th { "Category" } th { "Split" } th { "Stages" }
                @for facet in &site.facets { th.facet { (facet.label) } }
            } }
            tbody { @for (position, entry) in entries {
                tr {
                    td { (case_link(root, entry)) " " span { (name(entry.headline())) } }
                    td { (category_name(&entry.category)) }
                    td { span.tag { (name(&entry.split)) } }
                    td { @for (tone, label, meaning) in signs(entry) {
                        span.sign.(tone) role="img" title=(meaning) aria-label=(meaning) { (label) }
                    } }
                    @for facet in &site.facets { td.facet data-heading=(facet.label) { (facet.cells[position].text) } }
                }
            } }
        }
    }
}

/// For each stage, withheld ones too: its tone, its name, and its outcome as a choice of the filter.
fn stages(entry: &Listed) -> Vec<(&'static str, &str, String)> {
    let shown =
        entry.outcomes.iter().map(|(stage, outcome)| (tone(*outcome), &**stage, stage_outcome(stage, *outcome)));
    let withheld = entry.withheld.stages.iter().map(|stage| ("held", stage.as_str(), stage_withheld(stage)));
    let mut stages: Vec<_> = shown.chain(withheld).collect();
    stages.sort_by_key(|(_, stage, _)| stage_rank(stage));
    stages
}

/// For each stage and flag: its tone, its short label, and its meaning in words.
fn signs(entry: &Listed) -> Vec<(&'static str, String, String)> {
    let all = stages(entry);
    let stages = all.iter().take(MOST_STAGES).map(|(tone, stage, meaning)| (*tone, name(stage), meaning.clone()));
    let others = [
        (all.len() > MOST_STAGES, "etc", "more", "more stages"),
        (entry.drifted(), "warn", "drifted", "drifted"),
        (entry.is_unstable(), "warn", "unstable", "unstable"),
    ];
    let others = others.into_iter().filter(|(applies, ..)| *applies);
    stages.chain(others.map(|(_, tone, label, meaning)| (tone, label.to_owned(), meaning.to_owned()))).collect()
}

/// A script, because a page opened from disk may not fetch JSON. Each column numbers its distinct values, so that the
/// file stays small and a search reads each text once.
pub fn data(site: &Site) -> Result<String> {
    let entries = &site.catalog.entries;
    let text = |field: fn(&Listed) -> &str| column(entries.iter().map(field));
    let states = entries.iter().map(|entry| {
        let repair = match entry.fixed_status {
            FixedStatus::Included => "included",
            FixedStatus::Withheld => "withheld",
            FixedStatus::Absent => "absent",
        };
        let flags = [(true, repair), (entry.drifted(), "drifted"), (entry.is_unstable(), "unstable")];
        let statuses: Vec<_> = flags.into_iter().filter_map(|(applies, status)| applies.then_some(status)).collect();
        let outcomes: Vec<_> = stages(entry).into_iter().map(|(_, _, outcome)| outcome).collect();
        (signs(entry), outcomes, statuses)
    });
    let data = json!({
        "pageSize": ROWS_ON_OVERVIEW,
        "splits": site.manifest.splits.iter().map(|split| &split.name).collect::<Vec<_>>(),
        "ids": entries.iter().map(|entry| &entry.id).collect::<Vec<_>>(),
        "stems": entries.iter().map(|entry| if entry.stem == entry.id { "" } else { &entry.stem }).collect::<Vec<_>>(),
        "title": text(|entry| &entry.title),
        "symptom": text(|entry| &entry.symptom),
        "cause": text(|entry| &entry.root_cause),
        "contract": text(|entry| &entry.contract),
        "family": text(|entry| &entry.family),
        "evaluationGroup": text(|entry| &entry.evaluation_group),
        "category": text(|entry| &entry.category),
        "split": text(|entry| &entry.split),
        "group": text(|entry| &entry.group),
        "state": column(states),
        "facets": site.facets.iter().map(facet).collect::<Vec<_>>(),
    });
    // Browsers parse JSON in a string about twice as fast as the same literal. `<` is escaped in case it is inlined.
    let literal = serde_json::to_string(&data.to_string())?.replace('<', "\\u003c");
    Ok(format!("const caseList = JSON.parse({literal});\n"))
}

fn facet(facet: &Facet) -> serde_json::Value {
    let choices: Vec<_> = facet.choices.iter().map(|(value, label)| (value, name(label))).collect();
    json!({
        "name": facet.name,
        "label": facet.label,
        "choices": choices,
        "orders": facet.orders,
        "column": column(facet.cells.iter()),
    })
}

fn column<T: serde::Serialize + Clone + Eq + std::hash::Hash>(cells: impl Iterator<Item = T>) -> serde_json::Value {
    let (mut values, mut numbers) = (Vec::new(), HashMap::new());
    let mut number = |cell: T| {
        *numbers.entry(cell).or_insert_with_key(|cell| {
            values.push(cell.clone());
            values.len() - 1
        })
    };
    let rows: Vec<_> = cells.map(&mut number).collect();
    json!({"values": values, "rows": rows})
}
