//! `build`: ingest, verify, split, publish.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::build_settings::{BuildSettings, Denial};
use super::execute::{MOST_NOTES, Verified, execute_rest, say_why_no_task};
use super::recall::Recaller;
use super::studies::Studies;
use super::tally::{SkippedCase, Tally};
use super::{disclosure, lock_file, mutate, partial_disclosure, place, selection};
use crate::dataset::{
    self, CaseRow, Contents, Dataset, FORMAT_VERSIONS, FORMAT_WITH_SUITES, Manifest, Placed, Prepared, Preparer,
    RejectedRow, SourceRow, Staging,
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
    unscorable: Option<Box<str>>,
    /// Only if its strength is to be measured.
    strength_key: Option<Box<Digest>>,
}

/// A case that goes into the dataset.
struct Published<'a> {
    /// Of its entry.
    index: usize,
    verified: &'a Verified<Option<Shown>>,
    prepared: &'a Prepared,
    group: usize,
    split: usize,
}

#[derive(Default)]
struct MutationScore {
    mutants: usize,
    killed: usize,
}

type Results = Vec<Option<Verified<Option<Shown>>>>;

pub fn build(options: &BuildSettings, executor: &Executor, progress: &dyn Progress) -> Result<Built> {
    let staging = Staging::beside(&options.out, progress)?;
    // The lock is read now to fail before the long part, and again later, since another build may change it.
    let released_links = lock_file::read(options)?.is_some_and(|lock| lock.link_rules_version < LINK_RULES_VERSION);
    let reading = ingest::ReadOptions {
        links: true,
        released_links,
        rehash: false,
        expand_variants: options.expand_variants,
        group_by: &options.split.rules.group_by,
        datasets: Some(Dataset::read_as_input),
    };
    let preparer = Preparer::new(staging.scratch(), options.tier)?;
    let tries_tasks = options.deny.contains(&Denial::Unscorable);
    let keep = |case: &VerifiedCase| {
        let Some(row) = CaseRow::of(case, options.tier) else { return Ok(None) };
        let unscorable = if tries_tasks { try_task(case, &row, options, executor)?.map(Box::from) } else { None };
        let strength_key =
            if options.strength { Some(Box::new(mutate::key_in_tier(case, options.tier))) } else { None };
        Ok(Some(Shown { prepared: preparer.prepare(case, &row)?, unscorable, strength_key }))
    };
    let recaller = Recaller::new(executor);
    let recall: ingest::Visitor<_> = &|record, case| recaller.recall(record, case, keep);
    // Trying a task may run programs, and a filter may keep few of the records that would be recalled.
    let recalls = executor.saved_only().is_some() && !tries_tasks && options.split.rules.filters.is_empty();
    let visitor = if recalls { Some(recall) } else { None };
    let (mut archive, recalled) =
        Archive::read_visiting(&options.paths, reading, staging.scratch(), visitor, progress)?;
    disclosure::refuse_extra_files(&archive, options)?;
    let selection = selection::select(&mut archive, options, progress)?;
    let results = execute_rest(&mut archive, recalled, executor, progress, |_, _, case| keep(case))?;

    progress.begin("splitting", None);
    let kept_lock = options.lock.as_deref().map(lock_file::Kept::hold).transpose()?;
    let old_lock = lock_file::read(options)?;
    let has_pins = old_lock.is_some();
    let assignment = place::place(&mut archive, &selection, options.tier, old_lock)?.map_err(|chain| Refusal {
        message: format!("unchanged cases are now linked across splits: {chain}"),
        hint: "remove one of them, or pass --resplit to deal every case anew",
    });
    let tally = tally(&archive, &results);
    let assignment = match assignment.and_then(|it| refusal(&tally, &it, options).map_or(Ok(it), Err)) {
        Ok(assignment) => assignment,
        Err(refusal) => return Ok(Built { tally, result: Err(refusal), joined_beyond_labels: 0 }),
    };
    note_what_was_dealt(&selection, &assignment, has_pins, options, progress);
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
    archive.forget_links();

    let published = published(&archive, &results, &assignment);
    let mut scores = Vec::new();
    if options.strength {
        let studies = Studies { archive: &archive, sampling: Sampling::default(), executor, progress };
        scores = mutation_scores(&published, &results, studies, options.tier)?;
    }
    let cases = placed(&archive, &published);
    let sources = published.iter().enumerate().map(|(position, case)| source_row(&archive, case, scores.get(position)));
    let contents = Contents {
        format_version: format_version(&cases, options.format_version)?,
        cases,
        sources: Box::new(sources),
        rejected: rejected_rows(&archive, options.tier),
        lock: &assignment.lock,
        options: options.recorded(&selection.options.rules),
        about: &options.about,
        extra_files: &options.extra_files,
        counts: tally.counts,
    };
    let manifest = dataset::write(&staging.begin()?, &preparer, contents, progress)?;
    if let Some(kept) = kept_lock {
        kept.save(&assignment.lock)?;
    }
    staging.publish()?;
    Ok(Built { tally, result: Ok(manifest), joined_beyond_labels: assignment.joined_beyond_labels })
}

fn note_what_was_dealt(
    selection: &selection::Selection,
    assignment: &Assignment,
    has_pins: bool,
    options: &BuildSettings,
    progress: &dyn Progress,
) {
    let placed =
        || selection.claims.iter().zip(&assignment.places).filter_map(|(claims, place)| Some((claims, (*place)?)));
    let assigned: HashSet<_> = placed().filter(|(claims, _)| !claims.is_empty()).map(|(_, place)| place).collect();
    let dealt: Vec<_> = placed().map(|(_, place)| place).filter(|place| !assigned.contains(place)).collect();
    if !has_pins && !dealt.is_empty() {
        let cause = if options.resplit { "--resplit drops the pins" } else { "no splits.lock holds pins yet" };
        let which = if assigned.is_empty() { "" } else { " that is not assigned" };
        progress.note(&format!("{cause}, so every group{which} is dealt anew"));
    }
    for (index, split) in options.split.weights.splits().iter().enumerate() {
        let count = dealt.iter().filter(|(_, own)| *own == index).count();
        // A held-out split is seldom meant to hold anything else.
        if count > 0 && index > 0 && options.split.rules.assign.iter().any(|rule| rule.split == split.name) {
            let (name, count) = (&split.name, counted(count, "other case"));
            progress.note(&format!("{name} also holds {count} to fill its weight; to prevent that, assign those too"));
        }
    }
    for contradiction in assignment.contradictions.iter().take(MOST_NOTES) {
        progress.warn(&format!("{contradiction}; the split that is named last counts"));
    }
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
fn mutation_scores(cases: &[Published], results: &Results, studies: Studies, tier: Tier) -> Result<Vec<MutationScore>> {
    let entries = &studies.archive.entries;
    let key = |(entry, verified): (&ingest::Entry, &Option<Verified<Option<Shown>>>)| {
        verified.as_ref().filter(|_| entry.is_sound())?.kept.as_ref()?.strength_key.as_deref().copied()
    };
    let studied = mutate::measure(studies, &entries.iter().zip(results).map(key).collect::<Vec<_>>(), tier)?;
    let mut unmeasured: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut scores = Vec::new();
    for case in cases {
        let mut score = MutationScore::default();
        match studied[case.index].as_deref() {
            Some(Ok(strength)) => score = MutationScore { mutants: strength.mutants, killed: strength.killed },
            Some(Err(reason)) => unmeasured.entry(reason).or_default().push(&entries[case.index].id),
            None => {}
        }
        scores.push(score);
    }
    for (reason, ids) in unmeasured.iter().take(MOST_NOTES) {
        studies.progress.note(&format!("no mutation score for {}: {reason}", some_of(ids, 5)));
    }
    Ok(scores)
}

/// The one that was asked for, or else the lowest that holds the cases.
fn format_version(cases: &[Placed], asked: Option<u32>) -> Result<u32> {
    let with_suites: Vec<_> = cases.iter().filter(|case| case.prepared.has_suites).map(|case| case.id).collect();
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
            tally.add_run(archive, entry, verified.drift.to_vec(), verified.facts.is_unstable, prepared.no_task());
            tally.unscorable.extend(
                unscorable.as_deref().map(str::to_owned).map(|message| SkippedCase { id: entry.id.clone(), message }),
            );
        }
    }
    tally
}

fn refusal(tally: &Tally, assignment: &Assignment, options: &BuildSettings) -> Option<Refusal> {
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
    } else if !assignment.contradictions.is_empty() && !options.keep_going {
        (
            format!("the assignments disagree: {}", some_of(&assignment.contradictions, 3)),
            "mend the rules, or pass --keep-going to let the split that is named last count",
        )
    } else if !unscorable.is_empty() {
        (denied.join("; "), "mend those records, or add --isolation best if you will score with it")
    } else if !denied.is_empty() {
        (denied.join("; "), "mend those records; `caseforge verify --write DIR` saves new blocks")
    } else if counts.kept == 0 && counts.withheld > 0 {
        ("every sound record is withheld from the public tier".to_owned(), "--tier member includes them")
    } else if counts.kept == 0 && counts.rejected == 0 && counts.filtered > 0 {
        ("no record meets --where".to_owned(), "loosen it; every --where must hold")
    } else if counts.kept == 0 {
        ("no record is left".to_owned(), "mend the rejected records")
    } else {
        return None;
    };
    Some(Refusal { message, hint })
}

/// By id.
fn published<'a>(archive: &Archive, results: &'a Results, assignment: &Assignment) -> Vec<Published<'a>> {
    let mut cases = Vec::new();
    for (index, verified) in results.iter().enumerate().filter(|(index, _)| archive.entries[*index].is_sound()) {
        if let Some(verified) = verified
            && let Some(Shown { prepared, .. }) = &verified.kept
            && let Some((group, split)) = assignment.places[index]
        {
            cases.push(Published { index, verified, prepared, group, split });
        }
    }
    cases.sort_by_key(|case| &archive.entries[case.index].id);
    cases
}

fn placed<'a>(archive: &'a Archive, cases: &[Published<'a>]) -> Vec<Placed<'a>> {
    let mut group_names = HashMap::new();
    let place = |&Published { index, prepared, group, split, .. }: &Published<'a>| {
        let id = archive.entries[index].id.as_str();
        Placed { prepared, id, split, split_group: group_names.entry(group).or_insert(id) }
    };
    cases.iter().map(place).collect()
}

fn source_row(archive: &Archive, case: &Published, score: Option<&MutationScore>) -> SourceRow {
    let (entry, facts) = (&archive.entries[case.index], &case.verified.facts);
    let file = &archive.files[entry.place.file];
    SourceRow {
        id: entry.id.clone(),
        path: file.relative.clone(),
        line: entry.place.line,
        file_sha256: file.sha256.to_string(),
        derived_from: entry.derived.map(|(_, original)| archive.entries[original].id.clone()).unwrap_or_default(),
        python: facts.python.clone(),
        toolchain: facts.toolchain.clone(),
        stages_verified: facts.stages.clone(),
        drifted: !case.verified.drift.is_empty(),
        unstable: facts.is_unstable,
        packages: case.prepared.packages.to_vec(),
        mutants: score.map(|score| score.mutants),
        killed: score.map(|score| score.killed),
    }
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
