//! The runs on the overview: their scores, their paired differences, and the tasks that do not tell them apart.

use std::cmp::Reverse;
use std::collections::HashSet;

use maud::{Markup, html};

use super::{Results, Standing};
use crate::report::catalog::{Catalog, language_of};
use crate::report::charts::{hue, interval_bar, percent};
use crate::report::page::{
    AT_TOP, amount, case_link, category_name, in_part, list_href, message, name, number, scrolling,
};
use crate::score::comparison::{Pair, Runs, Task};
use crate::text::some_of;

/// Items shown at once, and at all.
const PAIRS: (usize, usize) = (10, 500);
const PAIRS_OF_PARTS: (usize, usize) = (30, 1000);
const PARTS: (usize, usize) = (12, 200);
const TASKS: (usize, usize) = (12, 200);

/// A bar of differences spans at least ten points each way, so that a tiny difference does not look large.
const SHORTEST_REACH: f64 = 0.1;

/// A label by which tasks are divided.
struct Division {
    /// Also the name of the list's filter.
    noun: &'static str,
    value_of: fn(&Task) -> &str,
    shown: fn(&str) -> String,
}

const DIVISIONS: [Division; 2] = [
    Division { noun: "category", value_of: |task| &task.category, shown: category_name },
    Division { noun: "language", value_of: |task| &task.language, shown: |id| language_of(id).name.to_owned() },
];

pub fn section(results: &Results, catalog: &Catalog) -> Markup {
    let (runs, tasks) = (&results.runs, &results.runs.scope.tasks);
    let groups: HashSet<_> = tasks.iter().map(|&task| runs.tasks()[task].group).collect();
    let pairs = runs.pairs();
    html! {
        section #results {
            h2 { "Results" }
            p.quiet {
                (amount(tasks.len(), "task")) " in " (amount(groups.len(), "group")) " (" (name(&some_of(&runs.scope.splits, 8))) "). "
                "Related tasks pass and fail together, so intervals and tests count groups."
            }
            @if !results.caveats.is_empty() {
                div.banner.warn #caveats { strong { "Read these figures with care:" } ul { @for caveat in &results.caveats { li { (message(caveat)) } } } }
            }
            div.card #scores { (scores(runs)) }
            @if !pairs.is_empty() {
                div.card #pairs {
                    header {
                        h3 { "Paired differences" }
                        p.quiet {
                            "In points of pass@1, task by task."
                            @if pairs.len() > 1 { " p is corrected for " (pairs.len()) " pairs; the intervals are not." }
                        }
                    }
                    @let rows = pairs.iter().map(|pair| (String::new(), pair)).collect::<Vec<_>>();
                    (differences(&rows, PAIRS))
                    p.aside.file {
                        "A difference that is not shown may still exist: the interval says how large it may be. "
                        "“Only a” counts the tasks that a passes and b does not. "
                        "“Detectable” is about the smallest difference that these tasks would show."
                    }
                }
            }
            @for division in &DIVISIONS { (divided(runs, division)) }
            div.halves {
                (tasks_with(Standing::AllPass, "Tasks that all pass", results, catalog))
                (tasks_with(Standing::NonePasses, "Tasks that none passes", results, catalog))
            }
        }
    }
}

fn scores(runs: &Runs) -> Markup {
    const HEADINGS: [&str; 4] = ["pass@1", "95% interval", "Samples", "Unanswered"];
    let table = html! { table.chart.scores {
        thead { tr { th colspan="2" { "Run" } @for heading in HEADINGS { th.number { (heading) } } } }
        tbody { @for (index, (totals, (score, interval))) in runs.totals().iter().zip(runs.scores(&runs.scope.tasks)).enumerate() {
            @let cells = [percent(score), span_of(interval), number(totals.samples), number(totals.unanswered.len())];
            tr {
                th { (name(&totals.name)) }
                td.wide { (interval_bar(&hue(index), [0.0, score], interval)) }
                @for (heading, cell) in HEADINGS.iter().zip(cells) { td.number data-heading=(heading) { (cell) } }
            }
        } }
    } };
    scrolling("Scores", table)
}

fn span_of([low, high]: [f64; 2]) -> String {
    format!("{:.1} to {:.1}", low * 100.0, high * 100.0)
}

fn points(difference: f64) -> String {
    format!("{:+.1}", difference * 100.0).replace('-', "−")
}

fn figures(pair: &Pair) -> [String; 6] {
    let [low, high] = pair.interval_95.map(points);
    [
        points(pair.difference),
        format!("{low} to {high}"),
        number(pair.only_a),
        number(pair.only_b),
        if pair.p_value < 0.001 { "<0.001".to_owned() } else { format!("{:.3}", pair.p_value) },
        pair.detectable_difference.map_or("none".to_owned(), |size| format!("{:.1}", size * 100.0)),
    ]
}

/// Each row is a pair, with the name of the tasks that it is on unless that is all of them.
fn differences(rows: &[(String, &Pair)], shown: (usize, usize)) -> Markup {
    let reach =
        rows.iter().flat_map(|(_, pair)| pair.interval_95).fold(SHORTEST_REACH, |reach, end| end.abs().max(reach));
    in_part(rows, shown, "", |rows| table_of_differences(rows, reach))
}

/// Its bars have 0 in the middle, and end `reach` from it.
fn table_of_differences(rows: &[(String, &Pair)], reach: f64) -> Markup {
    const HEADINGS: [&str; 6] = ["Difference", "95% interval", "Only a", "Only b", "p", "Detectable"];
    let place = |difference: f64| (difference / reach + 1.0) / 2.0;
    let table = html! { table.chart.scores.pairs {
        thead { tr { th colspan="2" { "a − b" } @for heading in HEADINGS { th.number { (heading) } } th { "Verdict" } } }
        tbody { @for (part, pair) in rows {
            @let [low, high] = pair.interval_95;
            tr {
                th { (name(&pair.a)) " − " (name(&pair.b)) @if !part.is_empty() { br; span.quiet { (part) } } }
                td.wide { (interval_bar(if pair.shown { "h0" } else { "held" }, [0.5, place(pair.difference)], [place(low), place(high)])) }
                @for (heading, cell) in HEADINGS.iter().zip(figures(pair)) { td.number data-heading=(heading) { (cell) } }
                td { @if pair.shown {
                    strong { (name(if pair.difference > 0.0 { &pair.a } else { &pair.b })) " is better" }
                } @else {
                    span.quiet { "No difference shown" }
                } }
            }
        } }
    } };
    scrolling("Paired differences", table)
}

/// Empty unless the tasks have several values of the label.
fn divided(runs: &Runs, division: &Division) -> Markup {
    let mut parts = Vec::from_iter(runs.tasks_by(division.value_of));
    if parts.len() < 2 {
        return html! {};
    }
    parts.sort_by_key(|(_, tasks)| Reverse(tasks.len()));
    let pairs = runs.pairs_by(division.value_of);
    let mut pair_rows = Vec::new();
    for (value, _) in &parts {
        pair_rows.extend(pairs[*value].iter().map(|pair| ((division.shown)(value), pair)));
    }
    let draw = |parts: &[(&str, Vec<usize>)]| {
        let table = html! { table.chart.divided {
            thead { tr { td {} th.number { "Tasks" } @for run in runs.names() { th { (name(run)) } } } }
            tbody { @for (value, tasks) in parts {
                tr {
                    th { a href=(list_href(AT_TOP, division.noun, value)) { ((division.shown)(value)) } }
                    td.number data-heading="Tasks" { (number(tasks.len())) }
                    @for (index, (run, (score, interval))) in runs.names().zip(runs.scores(tasks)).enumerate() {
                        td data-heading=(name(run)) { (percent(score)) " " span.quiet { (span_of(interval)) } (interval_bar(&hue(index), [0.0, score], interval)) }
                    }
                }
            } }
        } };
        scrolling(&format!("Scores by {}", division.noun), table)
    };
    html! {
        div.card id={ "by-" (division.noun) } {
            header { h3 { "By " (division.noun) } p.quiet { "pass@1, with its 95% interval." } }
            (in_part(&parts, PARTS, "They are the smallest.", draw))
            @if !pair_rows.is_empty() {
                details.more {
                    summary { "Paired differences" span { "p is corrected for " (amount(pair_rows.len(), "comparison")) } }
                    (differences(&pair_rows, PAIRS_OF_PARTS))
                }
            }
        }
    }
}

fn tasks_with(standing: Standing, heading: &str, results: &Results, catalog: &Catalog) -> Markup {
    let has_standing = |task: usize| results.counts(task) && results.standing(task) == standing;
    // A task goes by the id of one of its cases.
    let mut entries = Vec::new();
    for (entry, task) in catalog.entries.iter().zip(&results.task_of) {
        if task.is_some_and(|task| results.runs.tasks()[task].id == entry.id && has_standing(task)) {
            entries.push(entry);
        }
    }
    let (choice, _) = standing.choice();
    html! {
        div.card id={ "passed-by-" (choice) } {
            header {
                h3 { (heading) " " span.count { (number(entries.len())) } }
                @if !entries.is_empty() { a href=(list_href(AT_TOP, "results", choice)) { "List their cases" } }
            }
            @if entries.is_empty() {
                p.empty { "There is no such task." }
            } @else {
                (in_part(&entries, TASKS, "The list has them all.", |entries| html! {
                    ul.chips.inset { @for entry in entries { li { (case_link(AT_TOP, entry)) } } }
                }))
            }
        }
    }
}
