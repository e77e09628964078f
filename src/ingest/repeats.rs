//! Settles records that share an id, the same way whatever their order.

use std::collections::BTreeMap;

use super::archive::Archive;
use super::entry::{Content, State};
use crate::record::{Defect, Reason};
use crate::text::some_of;

pub(super) fn settle(archive: &mut Archive) {
    let mut by_id: BTreeMap<&str, Vec<(usize, &Content)>> = BTreeMap::new();
    for (index, entry) in archive.entries.iter().enumerate().filter(|(_, entry)| entry.is_sound()) {
        by_id.entry(&entry.id).or_default().extend(entry.content.as_deref().map(|content| (index, content)));
    }
    let mut verdicts = Vec::new();
    for copies in by_id.values_mut().filter(|copies| copies.len() > 1) {
        // The fullest copy first: JSON before a page, and a member's copy before the public download.
        copies.sort_by_key(|(index, content)| {
            let is_reduced = content.public_digest.is_none_or(|public| public == content.digest);
            let place = archive.entries[*index].place;
            (content.is_page, is_reduced, content.preference, &archive.files[place.file].relative, place.line)
        });
        let fullest = copies[0].1;
        if copies.iter().all(|(_, copy)| is_copy_of(copy, fullest)) {
            verdicts.extend(copies[1..].iter().map(|(index, _)| (*index, State::Repeated)));
            continue;
        }
        // Nothing says which is right, and keeping the first would make the dataset depend on the order of files.
        for (index, content) in copies.iter() {
            let others = copies.iter().filter(|(_, other)| other.digest != content.digest).take(4);
            let others: Vec<_> = others.map(|(other, _)| archive.locate(&archive.entries[*other])).collect();
            let defect = Defect::new(Reason::IdConflict, "its id is taken by a record with different content")
                .detail(format!("see {}", some_of(&others, 3)))
                .hint("give one of them another id, or delete the stale one");
            verdicts.push((*index, State::Rejected(Box::new(defect))));
        }
    }
    for (index, state) in verdicts {
        archive.entries[index].state = state;
    }
}

fn is_copy_of(copy: &Content, fullest: &Content) -> bool {
    let shows_same_sources = copy.is_page && copy.sources.iter().all(|source| fullest.sources.contains(source));
    copy.digest == fullest.digest
        || Some(copy.digest) == fullest.public_digest
        || shows_same_sources && !fullest.is_page
}
