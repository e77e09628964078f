//! Gives every entry a split, and rejects those that cannot be published beside the others.

use std::collections::HashSet;

use anyhow::Result;

use super::disclosure;
use super::selection::Selection;
use crate::error::hinted;
use crate::ingest::{Archive, Entry, State};
use crate::record::{Defect, Exposure, Links, Reason, Tier};
use crate::split::{self, Assignment, LINK_RULES_VERSION, Lock, Member, Standing};

/// The inner error is the chain that links unchanged cases across splits.
pub fn place(
    archive: &mut Archive,
    selection: &Selection,
    tier: Tier,
    old: Option<Lock>,
) -> Result<Result<Assignment, String>> {
    let disclosures = disclosure::find(archive);
    let disclosing: HashSet<_> = disclosures.iter().map(|(index, _)| *index).collect();
    let no_links = Links::default();
    let current = members(archive, selection, &disclosing, &no_links, |entry| Some(&entry.links));
    let assigned = match old {
        Some(old) if old.link_rules_version < LINK_RULES_VERSION => {
            if archive.entries.iter().any(|entry| entry.is_sound() && entry.released_links.is_none()) {
                return Err(hinted("an older caseforge replaced the lock during this build", "build again"));
            }
            let as_locked =
                members(archive, selection, &disclosing, &no_links, |entry| entry.released_links.as_deref());
            split::assign_from_older_lock(&current, &as_locked, &selection.options, old)
        }
        old => split::assign(&current, &selection.options, old),
    };
    let Ok(assignment) = assigned else { return Ok(assigned) };

    if tier == Tier::Public {
        for (index, defect) in disclosures {
            if archive.entries[index].is_sound() {
                archive.entries[index].reject(defect);
            }
        }
    }
    for (index, chain) in &assignment.bridges {
        let hint = "change or remove this record, give it a new id if it was never published, or pass --resplit to deal \
                    every case anew";
        let defect = Defect::new(Reason::LinksSplits, "it would link two pinned splits").detail(chain).hint(hint);
        archive.entries[*index].reject(defect);
    }
    let splits = selection.options.weights.splits();
    for overruled in &assignment.overruled {
        let (claimed, given) = (&splits[overruled.claimed].name, &splits[overruled.given].name);
        let defect = Defect::new(
            Reason::SplitConflict,
            format!("it is assigned to {claimed}, but its group belongs in {given}"),
        );
        let hint = "a group is never divided: --keep-going keeps its cases in the split that is pinned or named last, \
                    and rejects the others";
        archive.entries[overruled.member].reject(defect.detail(&overruled.chain).hint(hint));
    }
    for index in 0..archive.entries.len() {
        let is_unfit = |original: usize| {
            !archive.entries[original].upholds_variants() || tier == Tier::Public && disclosing.contains(&original)
        };
        if archive.entries[index].derived.is_some_and(|(_, original)| is_unfit(original)) {
            archive.entries[index].state = State::Dropped;
        }
    }
    Ok(Ok(assignment))
}

fn members<'a>(
    archive: &'a Archive,
    selection: &'a Selection,
    disclosing: &HashSet<usize>,
    no_links: &'a Links,
    links_of: fn(&Entry) -> Option<&Links>,
) -> Vec<Member<'a>> {
    let mut members = Vec::with_capacity(archive.entries.len());
    for (index, entry) in archive.entries.iter().enumerate() {
        let discloses = disclosing.contains(&entry.derived.map_or(index, |(_, original)| original));
        let standing = match entry.state {
            State::Sound if discloses || entry.exposure == Exposure::Hidden => Standing::Withheld,
            State::Sound => Standing::Public,
            _ => Standing::Rejected,
        };
        let links = match entry.state {
            // A copy adds nothing to the record that it repeats, nor a dropped variant to its original.
            State::Repeated | State::Dropped => no_links,
            _ => links_of(entry).unwrap_or(no_links),
        };
        members.push(Member {
            id: &entry.id,
            category: &entry.category,
            links,
            standing,
            claims: &selection.claims[index],
        });
    }
    members
}
