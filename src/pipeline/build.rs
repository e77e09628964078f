//! `build`: ingest, verify, split, publish.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;

use super::execute::{Verified, execute};
use super::{Tally, disclosure, lock_file};
use crate::dataset::{
    self, BuildOptions, Contents, Manifest, Placed, Prepared, Preparer, RejectedRow, SourceRow, Staging,
};
use crate::exec::{Executor, Limits};
use crate::ingest::{self, Archive, State};
use crate::progress::Progress;
use crate::record::{Defect, Exposure, Reason, Tier};
use crate::split::{self, Assignment, Member, Standing};
use crate::text::{counted, some_of};

pub struct Options {
    pub paths: Vec<PathBuf>,
    pub out: PathBuf,
    pub split: split::Options,
    pub lock: Option<PathBuf>,
    pub resplit: bool,
    pub tier: Tier,
    pub expand_variants: bool,
    pub keep_going: bool,
    pub deny: Vec<Denial>,
    pub shard_bytes: u64,
    /// What the executor was started with, for the manifest.
    pub limits: Limits,
    pub sandbox: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Denial {
    /// A run differs from the record's block
    Drift,
    /// A record has neither a family nor an evaluation group
    Ungrouped,
    /// A stage's output changes under another hash seed
    Unstable,
}

pub struct Built {
    pub tally: Tally,
    /// The manifest of what was published, or the finding that stopped it.
    pub result: Result<Manifest, Refusal>,
    pub joined_beyond_labels: usize,
}

pub struct Refusal {
    pub message: String,
    pub hint: &'static str,
}

type Results = Vec<Option<Verified<Option<Prepared>>>>;

pub fn build(options: &Options, executor: &Executor, progress: &dyn Progress) -> Result<Built> {
    let staging = Staging::beside(&options.out, progress)?;
    // Read now only to fail before the long part. Another build may change it meanwhile.
    lock_file::read(options)?;
    let reading = ingest::Options { links: true, rehash: false, expand_variants: options.expand_variants };
    let mut archive = Archive::read(&options.paths, reading, staging.scratch(), progress)?;
    let preparer = Preparer::new(staging.scratch(), options.tier)?;
    let results = execute(&mut archive, executor, progress, |_, _, case| preparer.prepare(case))?;

    progress.begin("splitting", None);
    let kept_lock = options.lock.as_deref().map(lock_file::Kept::hold).transpose()?;
    let old_lock = lock_file::read(options)?;
    let has_pins = old_lock.is_some();
    let assignment = place(&mut archive, options, old_lock);
    let tally = tally(&archive, &results);
    let assignment = match assignment.and_then(|assignment| refusal(&tally, options).map_or(Ok(assignment), Err)) {
        Ok(assignment) => assignment,
        Err(refusal) => return Ok(Built { tally, result: Err(refusal), joined_beyond_labels: 0 }),
    };
    if !has_pins {
        let cause = if options.resplit { "--resplit drops the pins" } else { "no splits.lock holds pins yet" };
        progress.note(&format!("{cause}, so every group is dealt anew"));
    }
    match &options.lock {
        Some(lock) if !lock.exists() => progress.note(&format!("{} is a new lock", lock.display())),
        Some(_) => {}
        None => {
            if let Some(lock) = archive.passed_over.iter().find(|path| path.ends_with(dataset::names::LOCK)) {
                let lock = lock.display();
                progress.warn(&format!("{lock} is neither read nor updated; to keep its splits, add --lock {lock}"));
            }
        }
    }
    assignment.warning.iter().for_each(|warning| progress.warn(warning));

    let contents = Contents {
        cases: placed(&archive, &results, &assignment),
        rejected: rejected_rows(&archive, options.tier),
        lock: &assignment.lock,
        options: options.recorded(),
        counts: tally.counts,
    };
    let manifest = dataset::write(&staging.begin()?, &preparer, contents, progress)?;
    kept_lock.map(|kept| kept.save(&assignment.lock)).transpose()?;
    staging.publish()?;
    Ok(Built { tally, result: Ok(manifest), joined_beyond_labels: assignment.joined_beyond_labels })
}

impl Options {
    fn recorded(&self) -> BuildOptions {
        BuildOptions {
            tier: self.tier,
            splits: self.split.weights.splits().to_vec(),
            seed: self.split.seed,
            similarity: self.split.similarity,
            expand_variants: self.expand_variants,
            timeout_seconds: self.limits.cpu_seconds,
            memory_mib: self.limits.memory_mib,
            sandbox: self.sandbox,
            shard_bytes: self.shard_bytes,
        }
    }
}

/// Gives every entry a split, and rejects those that cannot be published beside the others.
fn place(archive: &mut Archive, options: &Options, old_lock: Option<split::Lock>) -> Result<Assignment, Refusal> {
    let disclosures = disclosure::find(archive);
    let disclosing: HashSet<_> = disclosures.iter().map(|(index, _)| *index).collect();
    let no_links = Default::default();
    let members = archive.entries.iter().enumerate().map(|(index, entry)| {
        let discloses = disclosing.contains(&entry.derived.map_or(index, |(_, original)| original));
        let standing = match entry.state {
            State::Sound if discloses || entry.exposure == Exposure::Hidden => Standing::Withheld,
            State::Sound => Standing::Public,
            _ => Standing::Rejected,
        };
        // A copy adds nothing to the record that it repeats, nor a dropped variant to its original.
        let links = if matches!(entry.state, State::Repeated | State::Dropped) { &no_links } else { &entry.links };
        Member { id: &entry.id, category: &entry.category, links, standing }
    });
    let assignment =
        split::assign(&members.collect::<Vec<_>>(), &options.split, old_lock).map_err(|chain| Refusal {
            message: format!("unchanged cases are now linked across splits: {chain}"),
            hint: "remove one of them, or pass --resplit to deal every case anew",
        })?;

    let bridges = assignment.bridges.iter().map(|(index, chain)| {
        let defect = Defect::new(Reason::LinksSplits, "it would link two pinned splits").detail(chain);
        (*index, defect.hint("change or remove this record, give it a new id if it was never published, or pass --resplit to deal every case anew"))
    });
    for (index, defect) in disclosures.into_iter().filter(|_| options.tier == Tier::Public).chain(bridges) {
        archive.entries[index].reject(defect);
    }
    for index in 0..archive.entries.len() {
        if archive.entries[index].derived.is_some_and(|(_, original)| !archive.entries[original].is_sound()) {
            archive.entries[index].state = State::Dropped;
        }
    }
    Ok(assignment)
}

fn tally(archive: &Archive, results: &Results) -> Tally {
    let mut tally = Tally::of(archive, |index| results[index].as_ref().is_some_and(|verified| verified.kept.is_some()));
    for (entry, verified) in archive.entries.iter().zip(results).filter(|(entry, _)| entry.is_sound()) {
        if let Some(verified) = verified.as_ref().filter(|verified| verified.kept.is_some()) {
            tally.add_run(archive, entry, verified.drift.clone(), verified.is_unstable);
        }
    }
    tally
}

fn refusal(tally: &Tally, options: &Options) -> Option<Refusal> {
    let counts = tally.counts;
    let drifted: Vec<_> = tally.drifted.iter().map(|drifted| drifted.id.clone()).collect();
    let denials = [
        (Denial::Drift, "drift", &drifted),
        (Denial::Ungrouped, "ungrouped", &tally.ungrouped),
        (Denial::Unstable, "unstable", &tally.unstable),
    ];
    let denied = denials.iter().filter(|(denial, _, ids)| options.deny.contains(denial) && !ids.is_empty());
    let denied: Vec<_> = denied.map(|(_, name, ids)| format!("--deny {name} forbids {}", some_of(ids, 5))).collect();
    let (message, hint) = if counts.rejected > 0 && !options.keep_going {
        (
            format!("{} rejected", counted(counts.rejected, "record")),
            if counts.kept == 0 { "mend them" } else { "mend them, or pass --keep-going to publish the rest" },
        )
    } else if !denied.is_empty() {
        (denied.join("; "), "mend those records; `caseforge verify --write DIR` saves new blocks")
    } else if counts.kept == 0 && counts.withheld > 0 {
        ("every sound record is withheld from the public tier".to_owned(), "--tier member includes them")
    } else if counts.kept == 0 {
        ("no record is left".to_owned(), "mend the rejected records")
    } else {
        return None;
    };
    Some(Refusal { message, hint })
}

fn placed<'a>(archive: &'a Archive, results: &'a Results, assignment: &Assignment) -> Vec<Placed<'a>> {
    let rows = archive.entries.iter().zip(results).zip(&assignment.places).filter(|((entry, _), _)| entry.is_sound());
    let rows = rows.filter_map(|((entry, verified), place)| {
        let verified = verified.as_ref()?;
        Some((entry, verified, verified.kept.as_ref()?, (*place)?))
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|(entry, ..)| &entry.id);
    let mut group_names = HashMap::new();
    let place = |(entry, verified, prepared, (group, split)): (&'a ingest::Entry, &Verified<_>, _, _)| {
        let file = &archive.files[entry.place.file];
        let source = SourceRow {
            id: entry.id.clone(),
            path: file.relative.clone(),
            line: entry.place.line,
            file_sha256: file.sha256.to_string(),
            derived_from: entry.derived.map(|(_, original)| archive.entries[original].id.clone()).unwrap_or_default(),
            python: verified.python.clone(),
            stages_verified: verified.stages.clone(),
            drifted: !verified.drift.is_empty(),
            unstable: verified.is_unstable,
        };
        Placed { prepared, source, split, split_group: group_names.entry(group).or_insert(entry.id.as_str()) }
    };
    rows.into_iter().map(place).collect()
}

fn rejected_rows(archive: &Archive, tier: Tier) -> Vec<RejectedRow> {
    let row = |entry: &ingest::Entry| {
        let State::Rejected(defect) = &entry.state else { return None };
        let (id, path) = (entry.id.clone(), archive.files[entry.place.file].relative.clone());
        let full =
            RejectedRow { id, path, line: entry.place.line, reason: defect.reason, message: defect.message.clone() };
        Some(match (tier, entry.exposure) {
            (Tier::Member, _) | (_, Exposure::Open) => full,
            (_, Exposure::Restricted) => {
                RejectedRow { message: "the details may quote member-only content".into(), ..full }
            }
            (_, Exposure::Hidden) => {
                RejectedRow { id: String::new(), path: String::new(), line: 0, message: String::new(), ..full }
            }
        })
    };
    archive.entries.iter().filter_map(row).collect()
}
