//! The cases that share a split group with a case, and why.

use maud::{Markup, html};

use super::catalog::Catalog;
use super::page::{IN_FOLDER, amount, case_href, case_link, fact, list_href, message, name};
use crate::split::Link;

/// A group can hold every case of a dataset, so each page links only to its neighbours in it.
const VARIANTS: usize = 12;
const FAMILIES: usize = 8;
const JOINS: usize = 4;
const JOINS_SEARCHED: usize = 1000;

pub fn card(catalog: &Catalog, position: usize) -> Markup {
    let entry = &catalog.entries[position];
    let (group, family) = (&catalog.groups[&entry.group], catalog.family_of[position]);
    let variants = &group.families[family];
    let own = variants.partition_point(|&variant| variant < position);
    let families = around(&group.families, family, FAMILIES + 1).iter().filter(|other| other[0] != variants[0]);
    let is_own = |end: usize| catalog.entries[end].group == entry.group && catalog.family_of[end] == family;
    let joins = group.joins.iter().take(JOINS_SEARCHED).filter(|link| is_own(link.from) || is_own(link.to));
    html! {
        @if group.size == 1 {
            p.quiet { "No other published case is linked to this one." }
        } @else {
            p.quiet {
                a href=(list_href(IN_FOLDER, "group", &entry.group)) { (amount(group.size, "case")) }
                " are linked, and so all are in " strong { (name(&entry.split)) } "."
            }
        }
        @if variants.len() > 1 {
            h3 { "Variants of this bug" }
            ul.chips { @for &other in around(variants, own, VARIANTS) {
                @let variant = &catalog.entries[other];
                li { a href=(case_href(IN_FOLDER, variant)) aria-current=[(other == position).then_some("page")] {
                    (name(&variant.id))
                } }
            } }
        }
        @if group.families.len() > 1 {
            h3 { "Other bugs in the group" }
            ul.links { @for other in families.map(|family| &catalog.entries[family[0]]) {
                li { (case_link(IN_FOLDER, other)) " " span { (name(other.headline())) } }
            } }
        }
        @for link in joins.take(JOINS) { p.quiet { (join(catalog, IN_FOLDER, link)) } }
        dl.facts {
            (fact("Family", &entry.family))
            (fact("Variant", &if entry.variant == 0 { String::new() } else { entry.variant.to_string() }))
            (fact("Evaluation group", &entry.evaluation_group))
            (fact("Split group", &entry.group))
        }
    }
}

/// "A and B have the same contract."
pub fn join(catalog: &Catalog, root: &str, link: &Link) -> Markup {
    html! {
        (case_link(root, &catalog.entries[link.from])) " and " (case_link(root, &catalog.entries[link.to])) " "
        (message(&link.cause)) "."
    }
}

/// At most `count` items, centred on the one at `middle` where there is room.
fn around<T>(items: &[T], middle: usize, count: usize) -> &[T] {
    let start = middle.saturating_sub(count / 2).min(items.len().saturating_sub(count));
    &items[start..items.len().min(start + count)]
}
