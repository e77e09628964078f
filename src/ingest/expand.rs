//! Adds an entry for each numbered variant that the archive could hold but does not.

use std::collections::{HashMap, HashSet};

use super::archive::Archive;
use super::entry::{Entry, State};
use crate::digest::Digest;
use crate::progress::Progress;
use crate::record::{LabelKind, Record, Series};
use crate::text::some_of;

/// One way in which the archive can hold a variant already.
#[derive(PartialEq, Eq, Hash)]
enum Claim<'a> {
    Source(Digest, u32),
    Family(&'a str, u32),
}

pub(super) fn expand(archive: &mut Archive, progress: &dyn Progress) {
    let has_no_sets =
        |entry: &&Entry| entry.is_sound() && entry.content.as_ref().is_some_and(|it| it.rare().series.is_none());
    let plain: Vec<_> = archive.entries.iter().filter(has_no_sets).map(|entry| &entry.id).collect();
    if !plain.is_empty() {
        let cause = "as they have suites, or their stages do not all have the same numbered fixture sets";
        progress.note(&format!("no variants are derived from {}, {cause}", some_of(&plain, 3)));
    }

    let numbered = archive.entries.iter().enumerate().filter(|(_, entry)| !matches!(entry.state, State::Repeated));
    let mut numbered: Vec<(usize, &Entry, &Series)> = numbered
        .filter_map(|(index, entry)| Some((index, entry, entry.content.as_ref()?.rare().series.as_deref()?)))
        .collect();
    numbered.sort_by_key(|(_, entry, series)| (series.selected, &entry.id));

    // Where a family holds one number twice, it is not a row of variants, and only the sources can tell.
    let mut holders: HashMap<(&str, u32), usize> = HashMap::new();
    for (_, entry, series) in &numbered {
        *holders.entry((entry.links.label(LabelKind::Family).unwrap_or(""), series.selected)).or_default() += 1;
    }
    let loose: HashSet<&str> =
        holders.iter().filter(|(_, count)| **count > 1).map(|((family, _), _)| *family).collect();

    let mut claimed: HashSet<_> =
        numbered.iter().flat_map(|(_, entry, series)| claims(entry, series, series.selected, &loose)).collect();
    let ids: HashSet<&str> = archive.entries.iter().map(|entry| entry.id.as_str()).collect();
    let mut derived = Vec::new();
    for &(index, entry, series) in numbered.iter().filter(|(_, entry, _)| entry.is_sound()) {
        for &number in &series.numbers {
            let id = Record::variant_id(&entry.id, number);
            if !ids.contains(id.as_str()) && claims(entry, series, number, &loose).all(|it| !claimed.contains(&it)) {
                claimed.extend(claims(entry, series, number, &loose));
                let links = entry.links.of_variant(&id);
                let released_links = entry.released_links.as_ref().map(|links| Box::new(links.of_variant(&id)));
                derived.push(Entry { id, links, released_links, derived: Some((number, index)), ..entry.clone() });
            }
        }
    }
    archive.entries.extend(derived);
}

fn claims<'a>(
    entry: &'a Entry,
    series: &Series,
    number: u32,
    loose: &HashSet<&str>,
) -> impl Iterator<Item = Claim<'a>> + use<'a> {
    let family = entry.links.label(LabelKind::Family).filter(|family| !loose.contains(family));
    family.map(|family| Claim::Family(family, number)).into_iter().chain([Claim::Source(series.template, number)])
}
