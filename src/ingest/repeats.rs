//! Settles records that share an id, the same way whatever their order.

use super::archive::Archive;
use super::entry::{Content, SourceSign, State};
use crate::digest::Digest;
use crate::record::{Defect, LabelKind, Reason, Record};
use crate::text::some_of;

/// What tells the copies of a case apart. Nothing needs it once they are settled.
#[derive(Default)]
pub(super) struct Edition {
    digest: Digest,
    /// The smallest has the most useful blocks.
    preference: (u8, u64),
}

impl Edition {
    pub fn of(record: &Record) -> Self {
        let blocks = &record.fields.verification;
        let is_regenerated = blocks.values().any(|block| block.outcome.is_some());
        let outputs = blocks.values().map(|block| block.stdout.as_deref().unwrap_or_default());
        let outputs = Digest::of_parts(outputs.chain(record.recorded_python())).prefix();
        let preference = (u8::from(!is_regenerated) + u8::from(blocks.is_empty()), outputs);
        Self { digest: record.content_digest(), preference }
    }
}

/// `editions` are by entry.
pub(super) fn settle(archive: &mut Archive, editions: Vec<Edition>) {
    let sound = archive.entries.iter().enumerate().filter(|(_, entry)| entry.is_sound());
    let mut by_id: Vec<_> = sound.filter_map(|(index, entry)| Some((index, entry.content.as_deref()?))).collect();
    let id = |(index, _): &(usize, &Content)| &archive.entries[*index].id;
    by_id.sort_by_key(id);
    let (mut verdicts, mut heirs) = (Vec::new(), Vec::new());
    for copies in by_id.chunk_by_mut(|left, right| id(left) == id(right)).filter(|copies| copies.len() > 1) {
        // The fullest copy first: JSON before a page, and a member's copy before the public download.
        copies.sort_by_key(|&(index, content)| {
            let Edition { digest, preference } = editions[index];
            let is_reduced = content.rare().public_digest.is_none_or(|public| public == digest);
            let place = archive.entries[index].place;
            (content.rare().is_page, is_reduced, preference, &archive.files[place.file].relative, place.line)
        });
        if copies.iter().all(|&copy| is_copy_of(copy, copies[0], &editions)) {
            verdicts.extend(copies[1..].iter().map(|(index, _)| (*index, State::Repeated)));
            let from_datasets = copies[1..].iter().filter(|(_, copy)| !copy.rare().earlier_splits.is_empty());
            heirs.extend(from_datasets.map(|(index, copy)| (copies[0].0, *index, copy.rare().earlier_splits.clone())));
            continue;
        }
        // Nothing says which is right, and keeping the first would make the dataset depend on the order of files.
        for (index, _) in copies.iter() {
            let others = copies.iter().filter(|(other, _)| editions[*other].digest != editions[*index].digest).take(4);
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

fn is_copy_of(
    (index, copy): (usize, &Content),
    (of_fullest, fullest): (usize, &Content),
    editions: &[Edition],
) -> bool {
    let digest = editions[index].digest;
    let is_known = |source: &SourceSign| fullest.sources.iter().any(|known| known.hash == source.hash);
    let shows_same_sources = copy.rare().is_page && copy.sources.iter().all(is_known);
    digest == editions[of_fullest].digest
        || Some(digest) == fullest.rare().public_digest
        || shows_same_sources && !fullest.rare().is_page
}
