//! The front page: what the dataset is, whether it can be trusted, and how it is split.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use maud::{Markup, html};

use super::catalog::{Catalog, Listed, Relatives};
use super::page::{AT_TOP, Frame, amount, fact, in_part, list_href, message, name, number, prose};
use super::{LIST_DATA, LIST_SCRIPT, Site, charts, findings, list, mutations, records, related, results};
use crate::record::Tier;
use crate::text::some_of;

/// Items shown at once, and at all.
const FINDINGS: (usize, usize) = (8, 200);
const JOINED_GROUPS: (usize, usize) = (6, 300);
const JOINS_OF_A_GROUP: (usize, usize) = (3, 10);

pub fn page(site: &Site) -> Markup {
    let catalog = site.catalog;
    let content = html! {
        (summary(site))
        @if let Some(given) = &site.results { (results::overview::section(given, catalog)) }
        @if let Some(given) = &site.mutations { (mutations::view::overview(given, catalog)) }
        @if let Some(given) = &site.findings { (findings::view::overview(given, catalog)) }
        section #splits {
            h2 { "Splits" }
            div.card { (charts::splits(site.manifest)) }
            div.card {
                header {
                    h3 { "Balance by category" }
                    p.quiet { "Share of each category’s cases. " span.tick {} " marks the split’s target." }
                }
                (charts::balance(site))
            }
        }
        section #groups {
            h2 { "Groups and outcomes" }
            div.halves {
                div.card { header { h3 { "Group sizes" } (largest_group(catalog)) } (charts::group_sizes(catalog)) }
                div.card { header { h3 { "Outcomes by stage" } } (charts::outcomes(catalog)) }
            }
            div.card { (joined_groups(catalog)) }
        }
        (records::section(site))
        (list::section(site))
        section #build { h2 { "How it was built" } div.card.padded { (build(site)) } }
    };
    let failure = if site.audit.findings.is_empty() { "" } else { "Audit failed · " };
    Frame { title: &format!("{failure}{}", title(site)), root: AT_TOP, scripts: &[LIST_DATA, LIST_SCRIPT] }
        .around(site, content)
}

fn title<'s>(site: &Site<'s>) -> &'s str {
    site.manifest.dataset.name.as_deref().unwrap_or("Dataset report")
}

fn summary(site: &Site) -> Markup {
    let (manifest, catalog, findings) = (site.manifest, site.catalog, &site.audit.findings);
    let total =
        |count: fn(&crate::dataset::SplitCounts) -> u64| manifest.splits.iter().map(count).fold(0, u64::saturating_add);
    let categories: HashSet<_> =
        catalog.entries.iter().map(|entry| &entry.category).filter(|it| !it.is_empty()).collect();
    let figures = [
        ("Cases", catalog.entries.len() as u64),
        ("Groups", catalog.groups.len() as u64),
        ("Categories", categories.len() as u64),
        ("Tasks", total(|split| split.tasks)),
        ("Checks", total(|split| split.checks)),
    ];
    html! {
        header.heading { div {
            h1 { (name(title(site))) }
            @if let Some(description) = &manifest.dataset.description { (prose(description)) }
            p.digest { span { @if findings.is_empty() { "Digest" } @else { "Claimed digest" } } " " code { (name(&manifest.dataset_sha256)) } }
        } }
        section.card.audit.(if findings.is_empty() { "good" } else { "bad" }) #audit {
            div.result {
                @if findings.is_empty() {
                    h2 { "Audit passed" }
                    p { "The files match their hashes, the digest follows from the rows, and no link crosses a split. No program was run again." }
                } @else {
                    h2 { "Audit failed: " (amount(site.audit.total_findings, "finding")) }
                    p { "This dataset is damaged or was changed after its build. Do not rely on it, or on the figures below." }
                    @if catalog.entries.len() < manifest.counts.kept {
                        p { "Only " (number(catalog.entries.len())) " of its " (amount(manifest.counts.kept, "case")) " could be read." }
                    }
                }
            }
            @if !findings.is_empty() {
                (in_part(findings, FINDINGS, "caseforge audit lists them.", |findings| html! {
                    ul.findings { @for it in findings { (records::finding(&it.reason, &it.id, &it.path, &it.message)) } }
                }))
            }
            details.more {
                summary { "What the audit covers" }
                div.halves.coverage {
                    @for (heading, items) in [("Examined", &site.audit.checked), ("Not examined", &site.audit.unchecked)] {
                        div { h3 { (heading) } ul { @for item in items { li { (message(item)) } } } }
                    }
                }
            }
        }
        dl.figures { @for (label, count) in figures { div { dt { (label) } dd { (number(count)) } } } }
    }
}

fn largest_group(catalog: &Catalog) -> Markup {
    let largest = catalog.groups.iter().min_by_key(|(_, group)| Reverse(group.size));
    html! { @if let Some((id, group)) = largest {
        p.quiet { "Largest: " a href=(list_href(AT_TOP, "group", id)) { (amount(group.size, "case")) } }
    } }
}

fn joined_groups(catalog: &Catalog) -> Markup {
    let is_joined = |group: &Relatives| !group.joins.is_empty() || group.parts > 1;
    let mut groups: Vec<_> = catalog.groups.iter().filter(|(_, group)| is_joined(group)).collect();
    groups.sort_by_key(|(_, group)| Reverse(group.size));
    let reasons = |group: &Relatives| {
        html! {
            (in_part(&group.joins, JOINS_OF_A_GROUP, "", |joins| html! {
                @for link in joins { p { (related::join(catalog, AT_TOP, link)) } }
            }))
            @if group.parts > 1 {
                p { "Its " (number(group.parts)) " parts are joined through withheld, rejected or filtered content, which the rows cannot show." }
            }
        }
    };
    html! {
        header { h3 { "Joined beyond their labels " span.count { (number(groups.len())) } } }
        @if groups.is_empty() {
            p.empty { "Families and evaluation groups alone explain every group." }
        } @else {
            p.aside {
                "These groups hold cases with different labels that must still share a split. "
                "Withheld and rejected records link cases too, but the dataset cannot show how."
            }
            (in_part(&groups, JOINED_GROUPS, "They are the smallest; caseforge groups explains each.", |groups| html! {
                ul.findings { @for (id, group) in groups {
                    li {
                        p { a.id href=(list_href(AT_TOP, "group", id)) { (name(id)) } " " span.quiet { "· " (amount(group.size, "case")) } }
                        div { (reasons(group)) }
                    }
                } }
            }))
        }
    }
}

fn build(site: &Site) -> Markup {
    let (manifest, options) = (site.manifest, &site.manifest.options);
    let ran_on = |entry: &Listed| entry.source.as_ref().map_or("unknown".to_owned(), |source| name(&source.ran_on()));
    let license =
        |entry: &Listed| if entry.license.is_empty() { "not stated".to_owned() } else { name(&entry.license) };
    let limits = format!("{} s of CPU and {} MiB a program", options.timeout_seconds, number(options.memory_mib));
    let versions = format!(
        "caseforge {}, format {}, link rules {}, prompt {}",
        manifest.caseforge_version, manifest.format_version, manifest.link_rules_version, manifest.prompt_version
    );
    let about = &manifest.dataset;
    let stated = [
        ("Version", &about.version),
        ("Published", &about.date_published),
        ("Address", &about.url),
        ("Citation", &about.citation),
    ];
    let rules: Vec<_> = options.rules.flags().iter().map(|(name, value)| format!("--{name} {value}")).collect();
    html! {
        dl.facts.columns {
            @for (label, text) in stated { (fact(label, text.as_deref().unwrap_or_default())) }
            (fact("Rules", &rules.join(" ")))
            (fact("Tier", if options.tier == Tier::Public { "public" } else { "member" }))
            (fact("Licences", &most_common(site.catalog, license)))
            (fact("Run with", &most_common(site.catalog, ran_on)))
            (fact("Limits", &limits))
            (fact("Sandbox", if options.sandbox { "on" } else { "off" }))
            (fact("Seed", &options.seed.to_string()))
            (fact("Similarity", &options.similarity.to_string()))
            (fact("Variants", if options.expand_variants { "expanded" } else { "as given" }))
            (fact("Ungrouped", &amount(manifest.counts.ungrouped, "case")))
            (fact("Versions", &versions))
        }
    }
}

fn most_common(catalog: &Catalog, value: impl Fn(&Listed) -> String) -> String {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    catalog.entries.iter().for_each(|entry| *counts.entry(value(entry)).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    some_of(&counts.iter().map(|(value, count)| format!("{value} ({})", amount(*count, "case"))).collect::<Vec<_>>(), 8)
}
