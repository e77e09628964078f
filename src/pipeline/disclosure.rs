//! Finds the records that would publish a repair that another withholds.

use std::collections::HashMap;

use crate::ingest::{Archive, Entry, State};
use crate::record::{Defect, Exposure, Reason};

/// A way to recognise a repair.
#[derive(PartialEq, Eq, Hash)]
enum Repair {
    /// By its code under test, however it is named and laid out.
    Code(u64),
    /// By its whole source, where the code under test says too little.
    Source(u64),
    /// By the bug that it mends, since a repair may be rewritten, and a public download lacks it.
    OfBug(u64),
}

/// Each such entry's index, with the defect that rejects it from a public build.
pub fn find(archive: &Archive) -> Vec<(usize, Defect)> {
    let mut withheld: HashMap<Repair, &Entry> = HashMap::new();
    for entry in
        archive.entries.iter().filter(|entry| !matches!(entry.state, State::Repeated) && entry.derived.is_none())
    {
        for repair in withheld_by(entry) {
            withheld
                .entry(repair)
                .and_modify(|known| *known = if entry.id < known.id { entry } else { known })
                .or_insert(entry);
        }
    }
    let candidates =
        archive.entries.iter().enumerate().filter(|(_, entry)| entry.is_sound() && entry.derived.is_none());
    let disclosure = |(index, entry): (usize, &Entry)| {
        let other = shown_by(entry).iter().find_map(|repair| withheld.get(repair))?;
        // The message is published, and so names only a record that is itself public.
        let name = if other.exposure == Exposure::Hidden { "another record" } else { &other.id };
        let defect = Defect::new(Reason::DisclosesRepair, format!("it would publish the repair that {name} withholds"))
            .detail(format!("see {} at {}", other.id, archive.locate(other)))
            .hint("name that stage in `member_only.stages` of both records, or of neither");
        Some((index, defect))
    };
    candidates.filter_map(disclosure).collect()
}

fn withheld_by(entry: &Entry) -> Vec<Repair> {
    let mut repairs: Vec<_> = entry.repair_signs.withheld.iter().copied().map(Repair::Code).collect();
    if let Some(content) = &entry.content
        && content.hides_repair
    {
        repairs.extend(content.repair_source.map(Repair::Source));
        if entry.exposure == Exposure::Restricted {
            repairs.extend(entry.repair_signs.bug.map(Repair::OfBug));
        }
    }
    repairs
}

fn shown_by(entry: &Entry) -> Vec<Repair> {
    let Some(content) = &entry.content else { return Vec::new() };
    let mut repairs: Vec<_> = entry.repair_signs.shown.iter().copied().map(Repair::Code).collect();
    repairs.extend(content.public_sources.iter().copied().map(Repair::Source));
    if content.repair_source.is_some() && !content.hides_repair {
        repairs.extend(entry.repair_signs.bug.map(Repair::OfBug));
    }
    repairs
}
