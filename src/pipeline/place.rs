//! Gives every entry a split, and rejects those that cannot be published beside the others.

use std::collections::HashSet;

use anyhow::Result;

use super::build_settings::BuildSettings;
use super::disclosure;
use crate::error::hinted;
use crate::ingest::{Archive, Entry, State};
use crate::record::{Defect, Exposure, Links, Reason, Tier};
use crate::split::{self, Assignment, LINK_RULES_VERSION, Lock, Member, Standing};

/// The inner error is the chain that links unchanged cases across splits.
pub fn place(archive: &mut Archive, settings: &BuildSettings, old: Option<Lock>) -> Result<Result<Assignment, String>> {
    let disclosures = disclosure::find(archive);
    let disclosing: HashSet<_> = disclosures.iter().map(|(index, _)| *index).collect();
    let no_links = Links::default();
    let current = members(archive, &disclosing, &no_links, |entry| Some(&entry.links));
    let assigned = match old {
        Some(old) if old.link_rules_version < LINK_RULES_VERSION => {
            if archive.entries.iter().any(|entry| entry.is_sound() && entry.released_links.is_none()) {
                return Err(hinted("an older caseforge replaced the lock during this build", "build again"));
            }
            let as_locked = members(archive, &disclosing, &no_links, |entry| entry.released_links.as_deref());
            split::assign_from_older_lock(&current, &as_locked, &settings.split, old)
        }
        old => split::assign(&current, &settings.split, old),
    };
    let Ok(assignment) = assigned else { return Ok(assigned) };

    if settings.tier == Tier::Public {
        for (index, defect) in disclosures {
            archive.entries[index].reject(defect);
        }
    }
    for (index, chain) in &assignment.bridges {
        let hint = "change or remove this record, give it a new id if it was never published, or pass --resplit to deal \
                    every case anew";
        let defect = Defect::new(Reason::LinksSplits, "it would link two pinned splits").detail(chain).hint(hint);
        archive.entries[*index].reject(defect);
    }
    for index in 0..archive.entries.len() {
        if archive.entries[index].derived.is_some_and(|(_, original)| !archive.entries[original].is_sound()) {
            archive.entries[index].state = State::Dropped;
        }
    }
    Ok(Ok(assignment))
}

fn members<'a>(
    archive: &'a Archive,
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
        members.push(Member { id: &entry.id, category: &entry.category, links, standing });
    }
    members
}
