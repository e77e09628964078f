//! Checks that the records which `rejected.jsonl` lists deserve it, since a forger could drop a case by listing it.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::context::Context;
use super::finding::Reason;
use super::sources::Sources;
use crate::dataset::names;
use crate::exec::Executor;
use crate::ingest::{Archive, Entry};
use crate::record::Reason as Rejection;
use crate::text::{counted, some_of};
use crate::{parallel, verify};

/// Looks only at records that are well formed, in files that the build is known to have read as they are.
pub(super) fn check(
    context: &Context,
    archive: &Archive,
    sources: &Sources,
    executor: Option<&Executor>,
) -> Result<()> {
    let (Some(rows), Some(rejected)) = (&sources.rows, &sources.rejected) else { return Ok(()) };
    let reasons: HashMap<_, _> = rejected.iter().map(|row| (row.id.as_str(), row.reason)).collect();
    let used_files: HashSet<_> = rows.unplaced().map(|row| &row.file_sha256).collect();
    let listed = archive.entries.iter().filter(|entry| entry.is_sound() && sources.of(&entry.id).is_none());
    let listed: Vec<_> = listed.filter_map(|entry| Some((entry, *reasons.get(entry.id.as_str())?))).collect();
    let is_deserved = |entry: &Entry, reason| {
        if !used_files.contains(&archive.files[entry.place.file].sha256.to_string()) {
            return Ok(None);
        }
        match reason {
            Rejection::FixedFails
            | Rejection::UnexpectedPass
            | Rejection::NoReport
            | Rejection::WrongFailure
            | Rejection::TestsDiffer
            | Rejection::NotPython => {
                executor.map(|executor| Ok(verify::verify(&archive.record(entry)?, executor)?.is_err())).transpose()
            }
            // These depend on chance, on the machine, on the lock or on records that we may not have.
            Rejection::Flaky
            | Rejection::MissingModule
            | Rejection::LinksSplits
            | Rejection::SplitConflict
            | Rejection::DisclosesRepair
            | Rejection::DisclosesSuite
            | Rejection::SandboxRefusal
            | Rejection::IdConflict => Ok(None),
            _ => anyhow::Ok(Some(false)),
        }
    };
    let threads = executor.map_or(1, Executor::concurrency);
    let verdicts = parallel::map(threads, &listed, |(entry, reason)| is_deserved(entry, *reason))?;
    let mut undecided = Vec::new();
    for ((entry, _), verdict) in listed.iter().zip(verdicts) {
        match verdict {
            Some(true) => {}
            Some(false) => {
                let message = format!("it is listed as rejected, but the record at {} is sound", archive.locate(entry));
                context.log.about_case(Reason::RecordOmitted, names::REJECTED, &entry.id, message);
            }
            None => undecided.push(&entry.id),
        }
    }
    if !undecided.is_empty() {
        let (count, ids) = (counted(undecided.len(), "well-formed record"), some_of(&undecided, 5));
        context.log.unchecked(format!("that {count} deserved rejection: {ids}"));
    }
    Ok(())
}
