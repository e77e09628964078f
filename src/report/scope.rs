//! How a case was verified and where it comes from, with the fields that have no other place on its page.

use maud::{Markup, html};

use super::catalog::Listed;
use super::page::{fact, name, prose};
use super::values::{field_text, text_of};
use crate::dataset::CaseRow;
use crate::pyjson::Object;

/// Fields without a column that have a place of their own on the page.
#[rustfmt::skip]
const PLACED: [&str; 9] = [
    "relevance", "repair", "failure", "limitations", "method", "variant_policy", "sha256", "derived_from", "entry_point",
];

/// Of the fields that have none.
const MOST_OTHER_FIELDS: usize = 100;

pub fn card(row: &CaseRow, entry: &Listed, extra: &Object) -> Markup {
    let text = |field: &str| field_text(extra, field);
    let provenance = |field| extra.get("provenance").and_then(|it| it.get(field)).map(text_of).unwrap_or_default();
    let others: Vec<_> = extra.iter().filter(|(key, _)| !PLACED.contains(&&*key.escaped())).collect();
    html! {
        @for text in ["limitations", "method", "variant_policy"].map(text) {
            @if !text.trim().is_empty() { (prose(&text)) }
        }
        dl.facts {
            @if let Some(source) = &entry.source {
                (fact("Executed", &format!("{}, with {}", source.stages_verified.join(", "), source.ran_on())))
                (fact("Read from", &format!("{}, line {}", source.path, source.line)))
            }
            (fact("Derived from", &text("derived_from")))
            (fact("Created by", &provenance("created_by")))
            (fact("First recorded", &provenance("generated_at")))
            @if !provenance("python").is_empty() { (fact("Recorded with", &format!("Python {}", provenance("python")))) }
            (fact("Licence", &row.license))
            dt { "Content digest" } dd { code { (name(&row.content_sha256)) } }
            @if extra.get("sha256").is_some() {
                dt { "Record’s own digest" }
                dd { code { (name(&text("sha256"))) } br; span.quiet { "Carried over; it cannot be checked." } }
            }
        }
        @if !others.is_empty() {
            details.more {
                summary { "Other fields" span { (others.len()) } }
                dl.facts { @for (key, value) in others.iter().take(MOST_OTHER_FIELDS) {
                    (fact(&name(&key.escaped()), &text_of(value)))
                } }
            }
        }
    }
}
