//! Finds the records that would publish a repair or a suite that another withholds.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::build_settings::BuildSettings;
use crate::error::hinted;
use crate::files;
use crate::ingest::{Archive, Entry, SourceFile, State};
use crate::record::{Defect, Exposure, Reason, Tier};

/// A way to recognise a repair or a suite.
#[derive(PartialEq, Eq, Hash)]
enum Secret {
    /// By its code under test, however it is named and laid out.
    Code(u64),
    /// By its whole source, where the code under test says too little.
    Source(u64),
    /// By the bug that it mends, since a repair may be rewritten, and a public download lacks it.
    OfBug(u64),
    /// A suite, by its tests.
    Suite(u64),
}

/// Each such entry's index, with the defect that rejects it from a public build.
pub fn find(archive: &Archive) -> Vec<(usize, Defect)> {
    let mut withheld: HashMap<Secret, &Entry> = HashMap::new();
    for entry in
        archive.entries.iter().filter(|entry| !matches!(entry.state, State::Repeated) && entry.derived.is_none())
    {
        for secret in withheld_by(entry) {
            withheld
                .entry(secret)
                .and_modify(|known| *known = if entry.id < known.id { entry } else { known })
                .or_insert(entry);
        }
    }
    let candidates =
        archive.entries.iter().enumerate().filter(|(_, entry)| entry.upholds_variants() && entry.derived.is_none());
    let disclosure = |(index, entry): (usize, &Entry)| {
        let (secret, other) = shown_by(entry).iter().find_map(|secret| withheld.get_key_value(secret))?;
        let (reason, what, kind) = match secret {
            Secret::Suite(_) => (Reason::DisclosesSuite, "suite", "suite"),
            _ => (Reason::DisclosesRepair, "repair", "stage"),
        };
        // The message is published, and so names only a record that is itself public.
        let name = if other.exposure == Exposure::Hidden { "another record" } else { &other.id };
        let defect = Defect::new(reason, format!("it would publish the {what} that {name} withholds"))
            .detail(format!("see {} at {}", other.id, archive.locate(other)))
            .hint(match other.id == entry.id {
                true => {
                    format!("take the copy of the {what} out of its public files, or withhold the suite that has it")
                }
                false => format!("name that {kind} in `member_only.{kind}s` of both records, or of neither"),
            });
        Some((index, defect))
    };
    candidates.filter_map(disclosure).collect()
}

fn withheld_by(entry: &Entry) -> Vec<Secret> {
    let mut secrets: Vec<_> = entry.repair_signs.withheld.iter().copied().map(Secret::Code).collect();
    secrets.extend(suites(entry, true));
    if let Some(content) = &entry.content
        && content.hides_repair
    {
        secrets.extend(content.repair_source().map(Secret::Source));
        if entry.exposure == Exposure::Restricted {
            secrets.extend(entry.repair_signs.bug.map(Secret::OfBug));
        }
    }
    secrets
}

fn shown_by(entry: &Entry) -> Vec<Secret> {
    let Some(content) = &entry.content else { return Vec::new() };
    let mut secrets: Vec<_> = entry.repair_signs.shown.iter().copied().map(Secret::Code).collect();
    secrets.extend(content.sources.iter().filter(|source| source.is_public).map(|source| Secret::Source(source.hash)));
    if entry.exposure != Exposure::Hidden {
        secrets.extend(suites(entry, false));
    }
    if content.repair_source().is_some() && !content.hides_repair {
        secrets.extend(entry.repair_signs.bug.map(Secret::OfBug));
    }
    secrets
}

fn suites(entry: &Entry, is_withheld: bool) -> impl Iterator<Item = Secret> {
    let suites = entry.content.iter().flat_map(|content| &content.rare().suites);
    suites.filter(move |(_, is_named)| *is_named == is_withheld).map(|(sign, _)| Secret::Suite(*sign))
}

/// The publisher's own files are copied whole, so none may be an input that withholds something.
pub fn refuse_extra_files(archive: &Archive, settings: &BuildSettings) -> Result<()> {
    let withholding: BTreeSet<_> =
        archive.entries.iter().filter(|entry| entry.exposure != Exposure::Open).map(|entry| entry.place.file).collect();
    for extra in settings.extra_files.iter().filter(|_| settings.tier == Tier::Public && !withholding.is_empty()) {
        let holds = |file: &SourceFile| files::is_inside(extra, file.case_folder.as_ref().unwrap_or(&file.path));
        let is_lock = settings.lock.as_ref().is_some_and(|lock| files::is_same(lock, extra));
        if is_lock || withholding.iter().any(|&file| holds(&archive.files[file])) {
            let message = format!("{} holds what the public tier withholds, and would be published", extra.display());
            return Err(hinted(message, "take it out of `files` under [dataset]"));
        }
    }
    Ok(())
}
