//! `build`: ingest, verify, split, publish.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::build_settings::{BuildSettings, Denial};
use super::execute::{MOST_NOTES, Verified, execute, say_why_no_task};
use super::studies::Studies;
use super::tally::{SkippedCase, Tally};
use super::{lock_file, mutate, partial_disclosure, place};
use crate::dataset::{
    self, CaseRow, Contents, FORMAT_VERSIONS, FORMAT_WITH_SUITES, Manifest, Placed, Prepared, Preparer, RejectedRow,
    SourceRow, Staging,
};
use crate::digest::Digest;
use crate::error::hinted;
use crate::exec::Executor;
use crate::grade::{Conditions, Grader, GradingRules};
use crate::ingest::{self, Archive, State};
use crate::progress::Progress;
use crate::record::{Exposure, Tier};
use crate::split::{Assignment, LINK_RULES_VERSION};
use crate::strength::Sampling;
use crate::text::{counted, some_of};
use crate::verify::VerifiedCase;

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

/// A case that the tier shows.
struct Shown {
    prepared: Prepared,
    /// Why answers to it could not be graded, if that was tried.
    unscorable: Option<String>,
    /// Only if its strength is to be measured.
    strength_key: Option<Digest>,
}

type Results = Vec<Option<Verified<Option<Shown>>>>;

pub fn build(options: &BuildSettings, executor: &Executor, progress: &dyn Progress) -> Result<Built> {
    let staging = Staging::beside(&options.out, progress)?;
    // The lock is read now to fail before the long part, and again later, since another build may change it.
    let released_links = lock_file::read(options)?.is_some_and(|lock| lock.link_rules_version < LINK_RULES_VERSION);
    let reading =
        ingest::ReadOptions { links: true, released_links, rehash: false, expand_variants: options.expand_variants };
    let mut archive = Archive::read(&options.paths, reading, staging.scratch(), progress)?;
    let preparer = Preparer::new(staging.scratch(), options.tier)?;
    let results = execute(&mut archive, executor, progress, |_, _, case| {
        let Some(row) = CaseRow::of(case, options.tier) else { return Ok(None) };
        let is_tried = options.deny.contains(&Denial::Unscorable);
        let unscorable = if is_tried { try_task(case, &row, options, executor)? } else { None };
        let strength_key = if options.strength { Some(mutate::key_in_tier(case, options.tier)) } else { None };
        Ok(Some(Shown { prepared: preparer.prepare(case, &row)?, unscorable, strength_key }))
    })?;

    progress.begin("splitting", None);
    let kept_lock = options.lock.as_deref().map(lock_file::Kept::hold).transpose()?;
    let old_lock = lock_file::read(options)?;
    let has_pins = old_lock.is_some();
    let assignment = place::place(&mut archive, options, old_lock)?.map_err(|chain| Refusal {
        message: format!("unchanged cases are now linked across splits: {chain}"),
        hint: "remove one of them, or pass --resplit to deal every case anew",
    });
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
    for warning in &assignment.warnings {
        progress.warn(warning);
    }
    say_why_no_task(&tally.without_task, |message| progress.warn(message));
    if options.tier == Tier::Public {
        partial_disclosure::warn(&archive, &assignment, progress)?;
    }

    let mut cases = placed(&archive, &results, &assignment);
    if options.strength {
        let studies = Studies { archive: &archive, sampling: Sampling::default(), executor, progress };
        add_strength(&mut cases, &results, studies, options.tier)?;
    }
    let contents = Contents {
        format_version: format_version(&cases, options.format_version)?,
        cases,
        rejected: rejected_rows(&archive, options.tier),
        lock: &assignment.lock,
        options: options.recorded(),
        counts: tally.counts,
    };
    let manifest = dataset::write(&staging.begin()?, &preparer, contents, progress)?;
    if let Some(kept) = kept_lock {
        kept.save(&assignment.lock)?;
    }
    staging.publish()?;
    Ok(Built { tally, result: Ok(manifest), joined_beyond_labels: assignment.joined_beyond_labels })
}

/// Does what `score` will do with the row before it grades an answer.
fn try_task(
    case: &VerifiedCase,
    row: &CaseRow,
    options: &BuildSettings,
    executor: &Executor,
) -> Result<Option<String>> {
    let is_unstable = case.runs().iter().any(|run| run.is_unstable);
    let conditions = Conditions { python: Some(&case.python().version), is_unstable, ..Conditions::default() };
    let rules = GradingRules { isolation: options.isolation, ..GradingRules::default() };
    Ok(Grader::prepare(&row.case(), conditions, &rules, executor)?.err().map(|unscorable| unscorable.reason))
}

/// A case that cannot be measured has no mutants, so that every line has the same keys.
fn add_strength(cases: &mut [Placed], results: &Results, studies: Studies, tier: Tier) -> Result<()> {
    let entries = &studies.archive.entries;
    let key = |(entry, verified): (&ingest::Entry, &Option<Verified<Option<Shown>>>)| {
        verified.as_ref().filter(|_| entry.is_sound())?.kept.as_ref()?.strength_key
    };
    let studied = mutate::measure(studies, &entries.iter().zip(results).map(key).collect::<Vec<_>>(), tier)?;
    let by_id: HashMap<_, _> =
        entries.iter().zip(&studied).filter_map(|(entry, it)| Some((&entry.id, it.as_deref()?))).collect();
    let mut unmeasured: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for Placed { source, .. } in cases {
        [source.mutants, source.killed] = [Some(0); 2];
        match by_id.get(&source.id) {
            Some(Ok(strength)) => [source.mutants, source.killed] = [strength.mutants, strength.killed].map(Some),
            Some(Err(reason)) => unmeasured.entry(reason).or_default().push(source.id.clone()),
            None => {}
        }
    }
    for (reason, ids) in unmeasured.iter().take(MOST_NOTES) {
        studies.progress.note(&format!("no mutation score for {}: {reason}", some_of(ids, 5)));
    }
    Ok(())
}

/// The one that was asked for, or else the lowest that holds the cases.
fn format_version(cases: &[Placed], asked: Option<u32>) -> Result<u32> {
    let with_suites: Vec<_> =
        cases.iter().filter(|case| case.prepared.has_suites).map(|case| &case.source.id).collect();
    let lowest = if with_suites.is_empty() { *FORMAT_VERSIONS.start() } else { FORMAT_WITH_SUITES };
    match asked {
        Some(asked) if asked < lowest => Err(hinted(
            format!("format {asked} has no place for the suites of {}", some_of(&with_suites, 5)),
            "leave out --format-version",
        )),
        _ => Ok(asked.unwrap_or(lowest)),
    }
}

fn tally(archive: &Archive, results: &Results) -> Tally {
    let mut tally = Tally::of(archive, |index| results[index].as_ref().is_some_and(|verified| verified.kept.is_some()));
    for (entry, verified) in archive.entries.iter().zip(results).filter(|(entry, _)| entry.is_sound()) {
        if let Some(verified) = verified
            && let Some(Shown { prepared, unscorable, .. }) = &verified.kept
        {
            tally.add_run(archive, entry, verified.drift.clone(), verified.is_unstable, prepared.no_task());
            tally.unscorable.extend(unscorable.clone().map(|message| SkippedCase { id: entry.id.clone(), message }));
        }
    }
    tally
}

fn refusal(tally: &Tally, options: &BuildSettings) -> Option<Refusal> {
    let counts = tally.counts;
    let drifted: Vec<_> = tally.drifted.iter().map(|drifted| drifted.id.clone()).collect();
    let unscorable: Vec<_> = tally.unscorable.iter().map(|task| task.id.clone()).collect();
    let denials = [
        (Denial::Drift, "drift", &drifted),
        (Denial::Ungrouped, "ungrouped", &tally.ungrouped),
        (Denial::Unstable, "unstable", &tally.unstable),
        (Denial::Unscorable, "unscorable", &unscorable),
    ];
    let denied = denials.iter().filter(|(denial, _, ids)| options.deny.contains(denial) && !ids.is_empty());
    let denied: Vec<_> = denied.map(|(_, name, ids)| format!("--deny {name} forbids {}", some_of(ids, 5))).collect();
    let (message, hint) = if counts.rejected > 0 && !options.keep_going {
        (
            format!("{} rejected", counted(counts.rejected, "record")),
            if counts.kept == 0 { "mend them" } else { "mend them, or pass --keep-going to publish the rest" },
        )
    } else if !unscorable.is_empty() {
        (denied.join("; "), "mend those records, or add --isolation best if you will score with it")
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
        Some((entry, verified, &verified.kept.as_ref()?.prepared, (*place)?))
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|(entry, ..)| &entry.id);
    let mut group_names = HashMap::new();
    let place = |(entry, verified, prepared, (group, split)): (&'a ingest::Entry, &Verified<_>, &'a Prepared, _)| {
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
            packages: prepared.packages.clone(),
            mutants: None,
            killed: None,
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
