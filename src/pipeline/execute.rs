//! Runs every sound record of an archive.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::tally::SkippedCase;
use crate::exec::{Executor, Unreported};
use crate::ingest::{Archive, Entry, State};
use crate::parallel;
use crate::progress::Progress;
use crate::record::Defect;
use crate::shared::Shared;
use crate::text::counted;
use crate::verify::{self, Drift, VerifiedCase};

/// Beyond this many messages of one kind, a count says as much.
pub const MOST_NOTES: usize = 10;

/// What stays in memory of a verified case.
pub struct Verified<T> {
    pub facts: Arc<RunFacts>,
    pub drift: Box<[Drift]>,
    pub kept: T,
}

/// What most cases have alike.
#[derive(PartialEq, Eq, Hash)]
pub struct RunFacts {
    pub python: String,
    pub toolchain: Option<String>,
    pub stages: Vec<String>,
    pub is_unstable: bool,
    doubts: Vec<String>,
    with_other_tests: Vec<&'static str>,
}

impl<T> Verified<T> {
    /// Nothing is said of a derived variant that was said of its original.
    pub fn of(case: &VerifiedCase, is_derived: bool, facts: &Shared<RunFacts>, kept: T) -> Self {
        let own = RunFacts {
            python: case.python().version.clone(),
            toolchain: case.toolchain().map(str::to_owned),
            stages: case.runs().iter().map(|run| run.stage.clone()).collect(),
            is_unstable: case.runs().iter().any(|run| run.is_unstable),
            doubts: if is_derived { Vec::new() } else { case.doubts() },
            with_other_tests: if is_derived { Vec::new() } else { case.with_other_tests().to_vec() },
        };
        Self { facts: facts.copy_of(own), drift: case.drift().into(), kept }
    }
}

/// What verifying made of a record.
pub struct Judged<T> {
    pub verdict: Result<Verified<T>, Box<Defect>>,
    /// Of a record that was verified before it was known to be wanted.
    pub unreported: Unreported,
}

/// Rejects the records whose labels do not hold, and hands the others to `keep`. The results are by entry.
pub fn execute<T: Send>(
    archive: &mut Archive,
    executor: &Executor,
    progress: &dyn Progress,
    keep: impl Fn(&Archive, &Entry, &VerifiedCase) -> Result<T> + Sync,
) -> Result<Vec<Option<Verified<T>>>> {
    let judged = archive.entries.iter().map(|_| None).collect();
    execute_rest(archive, judged, executor, progress, keep)
}

/// The same, but runs only the records that have no verdict in `judged`, which is by entry.
pub fn execute_rest<T: Send>(
    archive: &mut Archive,
    mut judged: Vec<Option<Judged<T>>>,
    executor: &Executor,
    progress: &dyn Progress,
    keep: impl Fn(&Archive, &Entry, &VerifiedCase) -> Result<T> + Sync,
) -> Result<Vec<Option<Verified<T>>>> {
    let mut sound: Vec<_> = (0..archive.entries.len()).filter(|&index| archive.entries[index].is_sound()).collect();
    // Variants follow their original, whose fixtures an engine still has compiled.
    sound.sort_by_key(|&index| archive.entries[index].derived.map_or((index, 0), |(number, of)| (of, number + 1)));
    let pending: Vec<_> = sound.iter().copied().filter(|&index| judged[index].is_none()).collect();
    progress.begin("verifying", Some(pending.len()));
    let facts = Shared::default();
    let judge = |index: usize| {
        let entry = &archive.entries[index];
        let record = archive.record(entry)?;
        let verdict = match verify::verify(&record, executor).with_context(|| format!("cannot verify {}", entry.id))? {
            Err(defect) => Err(Box::new(defect)),
            Ok(case) => Ok(Verified::of(&case, entry.derived.is_some(), &facts, keep(archive, entry, &case)?)),
        };
        progress.advance(1);
        Ok((index, verdict))
    };
    parallel::for_each_in_order(executor.concurrency(), pending, judge, |(index, verdict)| {
        judged[index] = Some(Judged { verdict, unreported: Unreported::default() });
        Ok(())
    })?;

    let mut dropped = 0;
    for index in sound {
        let Judged { verdict, unreported } = judged[index].as_ref().context("a record has no verdict")?;
        executor.report(*unreported)?;
        let has_sound_original =
            archive.entries[index].derived.is_none_or(|(_, of)| archive.entries[of].upholds_variants());
        let entry = &mut archive.entries[index];
        match verdict {
            _ if !has_sound_original => entry.state = State::Dropped,
            Ok(_) => {}
            Err(defect) if entry.derived.is_none() => entry.reject(Defect::clone(defect)),
            Err(defect) => {
                entry.state = State::Dropped;
                dropped += 1;
                if dropped <= MOST_NOTES {
                    progress.note(&format!("dropped the derived variant {}: {}", entry.id, defect.full_message()));
                }
            }
        }
    }
    if dropped > MOST_NOTES {
        progress.note(&format!("dropped {} in all", counted(dropped, "derived variant")));
    }
    let verified =
        |(judged, entry): (Option<Judged<T>>, &Entry)| if entry.is_sound() { judged?.verdict.ok() } else { None };
    let results: Vec<_> = judged.into_iter().zip(&archive.entries).map(verified).collect();
    note_doubts(archive, &results, progress);
    warn_of_other_tests(archive, &results, progress);
    Ok(results)
}

fn note_doubts<T>(archive: &Archive, results: &[Option<Verified<T>>], progress: &dyn Progress) {
    let verified = archive.entries.iter().zip(results).filter_map(|(entry, result)| Some((entry, result.as_ref()?)));
    let mut doubts =
        verified.flat_map(|(entry, verified)| verified.facts.doubts.iter().map(move |doubt| (entry, doubt)));
    for (entry, doubt) in doubts.by_ref().take(MOST_NOTES) {
        progress.note(&format!("{}: {doubt}", entry.id));
    }
    if let rest @ 1.. = doubts.count() {
        progress.note(&format!("and {rest} more such notes on records without blocks"));
    }
}

fn warn_of_other_tests<T>(archive: &Archive, results: &[Option<Verified<T>>], progress: &dyn Progress) {
    let mut count = 0;
    for (entry, verified) in archive.entries.iter().zip(results) {
        let Some(verified) = verified.as_ref().filter(|verified| !verified.facts.with_other_tests.is_empty()) else {
            continue;
        };
        count += 1;
        if count <= MOST_NOTES {
            let stages = verified.facts.with_other_tests.join("` and `");
            progress.warn(&format!(
                "{}: the tests of `{stages}` differ from those of `fixed`, by which answers are graded",
                entry.id
            ));
        }
    }
    if count > MOST_NOTES {
        progress.warn(&format!("the stages' tests differ in {} in all", counted(count, "record")));
    }
}

pub fn say_why_no_task(cases: &[SkippedCase], say: impl Fn(&str)) {
    for SkippedCase { id, message } in cases.iter().take(MOST_NOTES) {
        say(&format!("{id} gets no task: {message}"));
    }
    if cases.len() > MOST_NOTES {
        say(&format!("{} get no task in all; `build --json` lists them", counted(cases.len(), "case")));
    }
}
