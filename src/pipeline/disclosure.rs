//! Finds the records that would publish a repair that another withholds.

use std::collections::HashMap;

use crate::digest::Digest;
use crate::ingest::{Archive, Entry, State};
use crate::record::{ATTEMPT, BROKEN, Defect, Exposure, FIXED, LabelKind, Reason};

/// A way to recognise a repair.
#[derive(PartialEq, Eq, Hash)]
enum Repair<'a> {
    /// By its code under test, however it is named and laid out.
    Code(Digest),
    /// By its whole source, where the code under test says too little.
    Source(u64),
    /// By the bug that it mends, since a repair may be rewritten, and a public download lacks it.
    OfBug(&'a str, Digest),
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

fn withheld_by(entry: &Entry) -> Vec<Repair<'_>> {
    let code = |stage| entry.links.code_of(stage).map(|code| code.fingerprint.renamed);
    let own_code = entry.links.code_of(FIXED).filter(|code| !code.is_public).map(|code| code.fingerprint.renamed);
    // If the failing stages have the same code under test, the repair lies elsewhere in the source.
    let own_code = own_code.filter(|&repair| ![code(BROKEN), code(ATTEMPT)].contains(&Some(repair)));
    let mut repairs: Vec<_> = own_code.map(Repair::Code).into_iter().collect();
    if let Some(content) = entry.content.as_ref().filter(|content| content.hides_repair) {
        repairs.extend(content.repair_source.map(Repair::Source));
        repairs.extend(bug_of(entry).filter(|_| entry.exposure == Exposure::Restricted));
    }
    repairs
}

fn shown_by(entry: &Entry) -> Vec<Repair<'_>> {
    let Some(content) = &entry.content else { return Vec::new() };
    let code = entry.links.code.iter().filter(|code| code.is_public).map(|code| Repair::Code(code.fingerprint.renamed));
    let bug = bug_of(entry).filter(|_| content.repair_source.is_some() && !content.hides_repair);
    code.chain(content.public_sources.iter().copied().map(Repair::Source)).chain(bug).collect()
}

fn bug_of(entry: &Entry) -> Option<Repair<'_>> {
    Some(Repair::OfBug(entry.links.label(LabelKind::Family)?, entry.links.code_of(BROKEN)?.fingerprint.renamed))
}
