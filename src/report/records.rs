//! What became of the input records: the count of each fate, and those that drifted or were rejected.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::Site;
use super::catalog::{Catalog, Listed};
use super::page::{AT_TOP, case_link, in_part, list_href, message, name, number};
use crate::dataset::{RejectedRow, names};

/// Items shown at once, and at all.
const FLAGGED: (usize, usize) = (12, 200);
const REJECTED: (usize, usize) = (6, 500);

pub fn section(site: &Site) -> Markup {
    let counts = &site.manifest.counts;
    let terms = [
        ("", counts.read, "read"),
        ("+", counts.derived, "derived"),
        ("=", counts.kept, "kept"),
        ("+", counts.rejected, "rejected"),
        ("+", counts.withheld, "withheld"),
        ("+", counts.repeated, "repeated"),
    ];
    let terms = terms.into_iter().chain(Some(("+", counts.filtered, "filtered out")).filter(|_| counts.filtered > 0));
    html! {
        section #records {
            h2 { "Records" }
            div.card {
                p.sum { @for (sign, count, label) in terms {
                    @if !sign.is_empty() { span.operator { (sign) } " " }
                    span { strong { (number(count)) } " " (label) } " "
                } }
            }
            div.halves {
                (flagged(site.catalog, "Drifted", "Their labels hold, but a run differed from the recorded one.", Listed::drifted))
                (flagged(site.catalog, "Unstable", "Their output changes under another hash seed.", Listed::is_unstable))
            }
            div.card {
                header { h3 { "Rejected " span.count { (number(counts.rejected)) } } }
                @if counts.rejected == 0 && site.catalog.rejected.is_empty() {
                    p.empty { "No record was rejected." }
                } @else {
                    (rejected(&site.catalog.rejected))
                }
            }
        }
    }
}

fn flagged(catalog: &Catalog, heading: &str, meaning: &str, applies: fn(&Listed) -> bool) -> Markup {
    let entries: Vec<_> = catalog.entries.iter().filter(|entry| applies(entry)).collect();
    let status = heading.to_lowercase();
    html! {
        div.card {
            header {
                h3 { (heading) " " span.count { (number(entries.len())) } }
                @if !entries.is_empty() { a href=(list_href(AT_TOP, "status", &status)) { "Show in the list" } }
            }
            @if entries.is_empty() {
                p.empty { "No case is flagged as " (status) "." }
            } @else {
                p.aside { (meaning) }
                (in_part(&entries, FLAGGED, "The list has them all.", |entries| html! {
                    ul.chips.inset { @for entry in entries { li { (case_link(AT_TOP, entry)) } } }
                }))
            }
        }
    }
}

fn rejected(rows: &[RejectedRow]) -> Markup {
    let mut reasons: BTreeMap<_, usize> = BTreeMap::new();
    rows.iter().for_each(|row| *reasons.entry(row.reason).or_default() += 1);
    let draw = |rows: &[RejectedRow]| {
        html! { ul.findings { @for row in rows {
            @let place = if row.line == 0 { row.path.clone() } else { format!("{}:{}", row.path, row.line) };
            @let is_hidden = row.id.is_empty() && row.path.is_empty();
            (finding(&row.reason, &row.id, &place, if is_hidden { "It is not known to be public, so only the reason is given." } else { &row.message }))
        } } }
    };
    html! {
        ul.chips.inset { @for (reason, count) in reasons { li { span { (reason_code(&reason)) " × " (number(count)) } } } }
        (in_part(rows, REJECTED, &format!("The dataset's {} has them all.", names::REJECTED), draw))
    }
}

/// A rejection or a finding of the audit.
pub fn finding(reason: &impl serde::Serialize, id: &str, place: &str, text: &str) -> Markup {
    html! {
        li {
            span.pill.bad { (reason_code(reason)) }
            div {
                @if !id.is_empty() { strong.id { (name(id)) } " " }
                @if !place.is_empty() { code.quiet { (name(place)) } }
                p { (message(text)) }
            }
        }
    }
}

/// As `--json` and the schemas spell it.
fn reason_code(reason: &impl serde::Serialize) -> String {
    serde_json::to_value(reason).ok().and_then(|code| code.as_str().map(str::to_owned)).unwrap_or_default()
}
