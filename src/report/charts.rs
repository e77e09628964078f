//! The overview's charts. Each is a table or list whose every bar has its label and number beside it, so that none
//! depends on colour. Bars are SVG, since the pages' policy forbids inline styles.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use maud::{Markup, html};

use super::Site;
use super::catalog::Catalog;
use super::page::{
    AT_TOP, amount, category_name, in_part, list_href, name, number, outcome_label, scrolling, stage_outcome,
    stage_withheld, tone,
};
use crate::case::{ATTEMPT, BROKEN, FIXED, Outcome};
use crate::dataset::Manifest;

/// Rows shown at once, and at all.
const SPLITS: (usize, usize) = (12, 1000);
const CATEGORIES: (usize, usize) = (12, 200);
const STAGES: (usize, usize) = (4, 20);

/// Splits with a column of their own; any others share one.
const SPLIT_COLUMNS: usize = 12;

/// The smallest size in each column of the histogram.
const GROUP_SIZES: [usize; 7] = [1, 2, 5, 10, 20, 50, 100];

/// As many as the style sheet has.
const HUES: usize = 6;

pub fn splits(manifest: &Manifest) -> Markup {
    const HEADINGS: [&str; 6] = ["Share", "Target", "Cases", "Groups", "Tasks", "Checks"];
    let total: f64 = manifest.splits.iter().map(|split| split.cases as f64).sum();
    let rows: Vec<_> = manifest.splits.iter().zip(targets(manifest)).enumerate().collect();
    let scale = scale(rows.iter().map(|(_, (split, target))| ratio(split.cases as f64, total).max(*target)));
    in_part(&rows, SPLITS, "", |rows| {
        let table = html! { table.chart.splits {
            thead { tr {
                th { "Split" } th.wide { "Share of the cases" }
                @for heading in HEADINGS { th.number { (heading) } }
            } }
            tbody { @for &(index, (split, target)) in rows {
                @let share = ratio(split.cases as f64, total);
                tr {
                    th { a href=(list_href(AT_TOP, "split", &split.name)) { (name(&split.name)) } }
                    td.wide { @if split.cases == 0 { span.sign.warn { "empty" } } @else { (bar(&hue(index), ratio(share, scale), Some(ratio(target, scale)))) } }
                    @let counts = [split.cases, split.groups, split.tasks, split.checks].map(number);
                    @for (heading, cell) in HEADINGS.iter().zip([percent(share), percent(target)].iter().chain(&counts)) {
                        td.number data-heading=(heading) { (cell) }
                    }
                }
            } }
        } };
        scrolling("Splits", table)
    })
}

/// For each category, largest first, the share of its cases in each split against that split's target.
pub fn balance(site: &Site) -> Markup {
    let splits = &site.manifest.splits;
    let mut columns: Vec<_> = splits.iter().map(|split| name(&split.name)).zip(targets(site.manifest)).collect();
    if columns.len() > SPLIT_COLUMNS {
        let others = columns.split_off(SPLIT_COLUMNS - 1);
        columns.push((amount(others.len(), "other"), others.iter().map(|(_, target)| target).sum()));
    }
    let column_of: HashMap<_, _> =
        splits.iter().zip(0..).map(|(split, at)| (&*split.name, at.min(SPLIT_COLUMNS - 1))).collect();
    let mut counts: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for entry in &site.catalog.entries {
        if let Some(&column) = column_of.get(&*entry.split) {
            counts.entry(&entry.category).or_insert_with(|| vec![0; columns.len()])[column] += 1;
        }
    }
    let mut rows: Vec<_> =
        counts.into_iter().map(|(category, counts)| (category, counts.iter().sum::<usize>(), counts)).collect();
    rows.sort_by_key(|(_, total, _)| Reverse(*total));
    let shares = rows
        .iter()
        .take(CATEGORIES.1)
        .flat_map(|(_, total, counts)| counts.iter().map(|&count| count as f64 / *total as f64));
    let scale = scale(shares.chain(columns.iter().map(|(_, target)| *target)));
    in_part(&rows, CATEGORIES, "They are the smallest; the list's filter has every category.", |rows| {
        let table = html! { table.chart.balance.many[columns.len() > 4] {
            thead { tr { th { "Category" } @for (split, _) in &columns { th { (split) } } } }
            tbody { @for (category, total, counts) in rows {
                tr {
                    th { a href=(list_href(AT_TOP, "category", category)) { (category_name(category)) } " " span.quiet { (number(total)) } }
                    @for (index, (&count, (_, target))) in counts.iter().zip(&columns).enumerate() {
                        @let share = ratio(count as f64, *total as f64);
                        td { div.cell title=(amount(count, "case")) {
                            span.quiet[count == 0] { (format!("{:.0}%", share * 100.0)) }
                            (bar(&hue(index), ratio(share, scale), Some(ratio(*target, scale))))
                        } }
                    }
                }
            } }
        } };
        scrolling("Splits by category", table)
    })
}

pub fn group_sizes(catalog: &Catalog) -> Markup {
    let mut counts = [0usize; GROUP_SIZES.len()];
    for group in catalog.groups.values() {
        counts[GROUP_SIZES.partition_point(|&least| least <= group.size).saturating_sub(1)] += 1;
    }
    let most = counts.into_iter().max().unwrap_or_default() as f64;
    let label = |index: usize| match (GROUP_SIZES[index], GROUP_SIZES.get(index + 1)) {
        (least, None) => format!("{least}+"),
        (least, Some(next)) if least + 1 == *next => least.to_string(),
        (least, Some(next)) => format!("{least}–{}", next - 1),
    };
    html! {
        dl.histogram { @for (index, &count) in counts.iter().enumerate() {
            @let height = visible_share(ratio(count as f64, most));
            div {
                dt { (label(index)) }
                dd { svg role="img" aria-label=(amount(count, "group")) {
                    rect.h0 y=(percent(1.0 - height)) width="100%" height=(percent(height)) rx="3" {}
                    text.none[count == 0] x="50%" y=(percent(1.0 - height)) dy="-6" { (number(count)) }
                } }
            }
        } }
        p.axis { "Cases in a group" }
    }
}

pub fn outcomes(catalog: &Catalog) -> Markup {
    // `None` stands for a withheld stage.
    let mut stages: BTreeMap<&str, BTreeMap<Option<Outcome>, usize>> = BTreeMap::new();
    for entry in &catalog.entries {
        let withheld = entry.withheld.stages.iter().map(|stage| (stage.as_str(), None));
        for (stage, outcome) in entry.outcomes.iter().map(|(stage, outcome)| (&**stage, Some(*outcome))).chain(withheld)
        {
            *stages.entry(stage).or_default().entry(outcome).or_default() += 1;
        }
    }
    let mut stages: Vec<_> = stages.into_iter().collect();
    stages.sort_by_key(|(stage, counts)| {
        let rank = [BROKEN, ATTEMPT, FIXED].iter().position(|known| known == stage);
        (rank.unwrap_or(usize::MAX), Reverse(counts.values().sum::<usize>()))
    });
    in_part(&stages, STAGES, "They are the rarest stages.", |stages| {
        html! { table.chart.outcomes { @for (stage, counts) in stages {
            tbody { @for (index, (outcome, &count)) in counts.range(Some(Outcome::Passed)..).chain(counts.get_key_value(&None)).enumerate() {
                @let tone = outcome.map_or("held", tone);
                @let href = list_href(AT_TOP, "outcome", &outcome.map_or(stage_withheld(stage), |it| stage_outcome(stage, it)));
                tr {
                    @if index == 0 { th scope="rowgroup" rowspan=(counts.len()) { code { (name(stage)) } } }
                    td { a.sign.(tone) href=(href) { (outcome.map_or("withheld".to_owned(), outcome_label)) } }
                    td.wide { (bar(tone, ratio(count as f64, catalog.entries.len() as f64), None)) }
                    td.number { (number(count)) }
                }
            } }
        } } }
    })
}

/// By split, the share of the cases that its weight asks for.
fn targets(manifest: &Manifest) -> Vec<f64> {
    let weights: HashMap<_, _> = manifest.options.splits.iter().map(|split| (&split.name, split.weight)).collect();
    let total = manifest.options.splits.iter().map(|split| split.weight).sum();
    manifest.splits.iter().map(|split| ratio(weights.get(&split.name).copied().unwrap_or_default(), total)).collect()
}

pub fn bar(class: &str, share: f64, target: Option<f64>) -> Markup {
    html! {
        svg.bar aria-hidden="true" {
            rect.track y="3" width="100%" height="10" rx="2" {}
            rect.(class) y="3" width=(percent(visible_share(share))) height="10" rx="2" {}
            @if let Some(target) = target { line x1=(percent(target)) x2=(percent(target)) y2="16" {} }
        }
    }
}

/// A bar between two places from 0 to 1, with a whisker for an interval.
pub fn interval_bar(class: &str, [from, to]: [f64; 2], [low, high]: [f64; 2]) -> Markup {
    html! {
        svg.bar aria-hidden="true" {
            rect.track y="3" width="100%" height="10" rx="2" {}
            rect.(class) x=(percent(from.min(to))) y="3" width=(percent((to - from).abs())) height="10" rx="2" {}
            @if from > 0.0 { line.origin x1=(percent(from)) x2=(percent(from)) y2="16" {} }
            line x1=(percent(low)) x2=(percent(high)) y1="8" y2="8" {}
            @for end in [low, high] { line x1=(percent(end)) x2=(percent(end)) y1="4" y2="12" {} }
        }
    }
}

/// The share at which bars end. Ten folds would otherwise each fill a tenth of theirs.
fn scale(shares: impl Iterator<Item = f64>) -> f64 {
    (shares.fold(0.0, f64::max) * 1.25).min(1.0)
}

pub fn hue(index: usize) -> String {
    format!("h{}", index % HUES)
}

/// From 0 to 1, whatever a manifest claims.
fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 && part > 0.0 { (part / whole).min(1.0) } else { 0.0 }
}

/// One in 100,000 still gets a sliver, so that it is not taken for none.
fn visible_share(share: f64) -> f64 {
    if share > 0.0 { share.max(0.015) } else { 0.0 }
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}
