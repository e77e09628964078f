//! Settles records that share an id, the same way whatever their order.

use super::archive::Archive;
use super::entry::{Content, SourceSign, State};
use crate::record::{Defect, LabelKind, Reason};
use crate::text::some_of;

pub(super) fn settle(archive: &mut Archive) {
    let sound = archive.entries.iter().enumerate().filter(|(_, entry)| entry.is_sound());
    let mut by_id: Vec<_> = sound.filter_map(|(index, entry)| Some((index, entry.content.as_deref()?))).collect();
    let id = |(index, _): &(usize, &Content)| &archive.entries[*index].id;
    by_id.sort_by_key(id);
    let (mut verdicts, mut heirs) = (Vec::new(), Vec::new());
    for copies in by_id.chunk_by_mut(|left, right| id(left) == id(right)).filter(|copies| copies.len() > 1) {
        // The fullest copy first: JSON before a page, and a member's copy before the public download.
        copies.sort_by_key(|(index, content)| {
            let is_reduced = content.rare().public_digest.is_none_or(|public| public == content.digest);
            let place = archive.entries[*index].place;
            (content.rare().is_page, is_reduced, content.preference, &archive.files[place.file].relative, place.line)
        });
        let fullest = copies[0].1;
        if copies.iter().all(|(_, copy)| is_copy_of(copy, fullest)) {
            verdicts.extend(copies[1..].iter().map(|(index, _)| (*index, State::Repeated)));
            let from_datasets = copies[1..].iter().filter(|(_, copy)| !copy.rare().earlier_splits.is_empty());
            heirs.extend(from_datasets.map(|(index, copy)| (copies[0].0, *index, copy.rare().earlier_splits.clone())));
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
    for (heir, copy, splits) in heirs {
        let labels = archive.entries[copy].links.labels.iter();
        let groups: Vec<_> = labels.filter(|label| label.kind == LabelKind::EarlierGroup).cloned().collect();
        archive.entries[heir].add_earlier(&splits, &groups);
    }
    for (index, state) in verdicts {
        archive.entries[index].state = state;
    }
}

fn is_copy_of(copy: &Content, fullest: &Content) -> bool {
    let is_known = |source: &SourceSign| fullest.sources.iter().any(|known| known.hash == source.hash);
    let shows_same_sources = copy.rare().is_page && copy.sources.iter().all(is_known);
    copy.digest == fullest.digest
        || Some(copy.digest) == fullest.rare().public_digest
        || shows_same_sources && !fullest.rare().is_page
}
