//! `mutate`: verify, and measure how many small faults each case's checks catch.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::execute::execute;
use super::studies::{Studied, Studies};
use super::tally::{SkippedCase, Tally};
use crate::case::HARNESS;
use crate::digest::Digest;
use crate::exec::Executor;
use crate::ingest::{Archive, ReadOptions};
use crate::progress::Progress;
use crate::record::{Record, Tier};
use crate::strength::{Sampling, Strength, Study, sharing_key};
use crate::verify::VerifiedCase;

pub struct Mutated {
    pub tally: Tally,
    /// The weakest first.
    pub cases: Vec<MutatedCase>,
    pub skipped: Vec<SkippedCase>,
}

#[derive(Serialize)]
pub struct MutatedCase {
    pub id: String,
    pub score: f64,
    /// The first case with the same code and fixtures, if that is another.
    pub same_as: Option<String>,
    #[serde(flatten)]
    pub strength: Strength,
}

pub fn mutate(paths: &[PathBuf], sampling: Sampling, executor: &Executor, progress: &dyn Progress) -> Result<Mutated> {
    let mut archive = Archive::read(paths, ReadOptions::default(), &std::env::temp_dir(), progress)?;
    let verified = execute(&mut archive, executor, progress, |_, _, case| Ok(key_in_tier(case, Tier::Member)))?;
    let keys: Vec<_> = verified.iter().map(|verified| Some(verified.as_ref()?.kept)).collect();
    let studied = measure(Studies { archive: &archive, sampling, executor, progress }, &keys, Tier::Member)?;

    let mut mutated = Mutated { tally: Tally::of(&archive, |_| true), cases: Vec::new(), skipped: Vec::new() };
    let mut first_ids = std::collections::HashMap::new();
    for ((entry, key), result) in archive.entries.iter().zip(keys).zip(studied) {
        let id = entry.id.clone();
        match result.as_deref() {
            Some(Ok(strength)) => {
                let first: &str = first_ids.entry(key).or_insert(entry.id.as_str());
                let same_as = if first == id { None } else { Some(first.to_owned()) };
                mutated.cases.push(MutatedCase { id, score: strength.score(), same_as, strength: strength.clone() });
            }
            Some(Err(message)) => mutated.skipped.push(SkippedCase { id, message: message.clone() }),
            None => {}
        }
    }
    mutated.cases.sort_by(|left, right| left.score.total_cmp(&right.score));
    Ok(mutated)
}

/// The same for cases whose suites in this tier are equally strong.
pub(super) fn key_in_tier(case: &VerifiedCase, tier: Tier) -> Digest {
    let suites = shown_suites(case.record(), tier).join(",");
    Digest::of_parts([sharing_key(case.case(), case.python()), Digest::of(suites)])
}

/// `keys` are by entry, from [`key_in_tier`].
pub(super) fn measure(studies: Studies, keys: &[Option<Digest>], tier: Tier) -> Result<Studied<Strength>> {
    studies.each("mutating", keys, |record, _, threads| {
        let suites = shown_suites(&record, tier);
        if suites.is_empty() {
            return Ok(Err("all of its suites are withheld".into()));
        }
        studies.of(&record, threads, |study| {
            Ok(match (Study { suites, ..study }).measure()? {
                Ok(measured) if measured.strength.mutants == 0 => Err("no small fault can be made in its code".into()),
                other => other.map(|measured| measured.strength),
            })
        })
    })
}

fn shown_suites(record: &Record, tier: Tier) -> Vec<String> {
    let parts = &record.fields.parts;
    let harness = if parts.is_in_parts() { None } else { Some(HARNESS) };
    let all = harness.into_iter().chain(parts.suites.iter().map(|suite| suite.name.as_str()));
    all.filter(|name| tier == Tier::Member || !record.withheld.names_suite(name)).map(str::to_owned).collect()
}
