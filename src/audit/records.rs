//! Ties each case to the record that it came from. Records are found by id, wherever they now lie.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;

use super::case::AuditedCase;
use super::context::Context;
use super::fields::Fields;
use super::finding::Reason;
use super::sources::Sources;
use super::{groups, rejections, selection};
use crate::case::{Observation, Outcome, Report};
use crate::dataset::{CaseRow, Dataset, FORMAT_WITH_SUITES, SourceRow, StageRow, names};
use crate::digest::Digest;
use crate::exec::Executor;
use crate::ingest::{self, Archive, Entry, State};
use crate::parallel;
use crate::pyjson::{Style, Value};
use crate::record::{Exposure, Record, Tier};
use crate::released;
use crate::text::{counted, some_of};

struct Inputs<'a> {
    context: &'a Context<'a>,
    archive: &'a Archive,
    /// Every copy, with the one that a build would take first.
    by_id: HashMap<&'a str, Vec<&'a Entry>>,
    file_hashes: HashSet<String>,
}

/// A case and its record.
struct Tie<'a> {
    id: String,
    entry: &'a Entry,
    /// Whether its file still has the bytes that the build read.
    is_in_place: bool,
}

pub(super) fn check(
    context: &Context,
    dataset: &Dataset,
    paths: &[PathBuf],
    cases: &[AuditedCase],
    sources: &Sources,
    executor: Option<&Executor>,
) -> Result<()> {
    let Context { manifest, log, progress, .. } = *context;
    // Links matter only where the rows show fewer than the records.
    let links = cases.iter().any(|case| case.facts.is_reduced);
    let released_links = links && manifest.link_rules_version == released::VERSION;
    let options = ingest::ReadOptions {
        links,
        released_links,
        group_by: &manifest.options.rules.group_by,
        datasets: Some(Dataset::read_as_input),
        ..ingest::ReadOptions::default()
    };
    let archive = Archive::read(paths, options, &std::env::temp_dir(), progress)?;
    let inputs = Inputs::new(context, &archive);
    let paths: HashMap<_, _> = cases.iter().map(|case| (&*case.id, &*case.path)).collect();
    progress.begin("comparing", Some(cases.len()));
    let ties = parallel::map(parallel::cores(), dataset.cases(), |row| {
        let row = row?;
        progress.advance(1);
        inputs.tie(&row, paths.get(&*row.id).unwrap_or(&""), sources.of(&row.id).as_ref())
    })?;
    let ties: HashMap<_, _> = ties.iter().flatten().map(|tie| (&*tie.id, tie)).collect();
    log.checked(format!("{} against the records", counted(cases.len(), "case")));

    let mut moved: Vec<_> = ties.values().filter(|tie| !tie.is_in_place).map(|tie| &tie.id).collect();
    moved.sort();
    if !moved.is_empty() {
        let (count, ids) = (counted(moved.len(), "case"), some_of(&moved, 3));
        log.unchecked(format!("the file hash and blocks of {count} whose files have changed since the build: {ids}"));
    }
    inputs.check_omissions(&paths.into_keys().collect(), sources)?;
    rejections::check(context, &archive, sources, executor)?;
    if links {
        let full_links = cases.iter().map(|case| match ties.get(&*case.id) {
            Some(tie) if case.facts.is_reduced => tie.entry.released_links.as_deref().unwrap_or(&tie.entry.links),
            _ => &case.facts.links,
        });
        groups::find_leaks(cases, full_links.collect(), manifest.options.similarity, log);
        log.checked("links through the member-only parts that the records hold");
    }
    Ok(())
}

impl<'a> Inputs<'a> {
    fn new(context: &'a Context<'a>, archive: &'a Archive) -> Self {
        let mut by_id: HashMap<_, Vec<_>> = HashMap::new();
        archive.entries.iter().for_each(|entry| by_id.entry(entry.id.as_str()).or_default().push(entry));
        by_id.values_mut().for_each(|copies| copies.sort_by_key(|entry| (!entry.is_sound(), entry.content.is_none())));
        let file_hashes = archive.files.iter().map(|file| file.sha256.to_string()).collect();
        Self { context, archive, by_id, file_hashes }
    }

    fn file_hash(&self, entry: &Entry) -> String {
        self.archive.files[entry.place.file].sha256.to_string()
    }

    fn tie(&self, row: &CaseRow, path: &str, source: Option<&SourceRow>) -> Result<Option<Tie<'a>>> {
        let log = self.context.log;
        let original = source.map(|source| source.derived_from.as_str()).filter(|id| !id.is_empty());
        let id = original.unwrap_or(&row.id);
        let Some(copies) = self.by_id.get(id) else {
            log.about_case(Reason::RecordMissing, path, &row.id, format!("no record has the id {id:?}"));
            return Ok(None);
        };
        let is_at_place = |entry: &&&Entry| {
            source.is_some_and(|it| it.line == entry.place.line && it.file_sha256 == self.file_hash(entry))
        };
        let at_place: Vec<_> = copies.iter().filter(is_at_place).copied().collect();
        let is_in_place = !at_place.is_empty();
        if source.is_some_and(|source| !is_in_place && self.file_hashes.contains(&source.file_sha256)) {
            let message = "the file with that hash has no such record at that line";
            log.about_case(Reason::SourcesMismatch, names::SOURCES, &row.id, message);
        }
        let has_blocks = is_in_place && source.is_some_and(|source| !source.drifted);
        let mut first_fault = None;
        for &entry in if is_in_place { &at_place } else { copies } {
            match self.fault(row, entry, original.is_some(), has_blocks)? {
                None => return Ok(Some(Tie { id: row.id.clone(), entry, is_in_place })),
                Some(fault) => {
                    first_fault.get_or_insert(format!("the record at {} {fault}", self.archive.locate(entry)))
                }
            };
        }
        log.about_case(Reason::RecordMismatch, path, &row.id, first_fault.unwrap_or_default());
        Ok(None)
    }

    /// Completes "the record …".
    fn fault(&self, row: &CaseRow, entry: &Entry, is_derived: bool, has_blocks: bool) -> Result<Option<String>> {
        if let (State::Rejected(defect), None) = (&entry.state, &entry.content) {
            return Ok(Some(format!("is not usable: {}", defect.message)));
        }
        let mut record = self.archive.record(entry)?;
        if is_derived {
            let numbers = record.series().map(|series| series.numbers).unwrap_or_default();
            let number = numbers.into_iter().find(|&number| Record::variant_id(&entry.id, number) == row.id);
            match number.and_then(|number| record.derive(number).ok()) {
                Some(variant) => record = variant,
                None => return Ok(Some("has no such variant".into())),
            }
        }
        let broken_rule = std::cell::Cell::new(None);
        selection::check_case(self.context.manifest, record.json(), false, &row.split, &|_, it| {
            broken_rule.set(Some(it))
        });
        if let Some(rule) = broken_rule.take() {
            return Ok(Some(format!("breaks a rule of the build: {rule}")));
        }
        let Some(shown) = record.view(self.context.manifest.options.tier) else {
            return Ok(Some("is not public".into()));
        };
        let mut expected = expected_row(&shown, row, self.context.manifest.format_version);
        if self.context.manifest.prompt_version != released::VERSION {
            expected.mark_if_bug_is_hidden(&record.case());
        }
        let fields = Fields::of(&expected).differences(&Fields::of(row));
        if !fields.is_empty() {
            return Ok(Some(format!("differs in {}", some_of(&fields, 8))));
        }
        let drifted = row.stages.iter().find(|stage| has_blocks && contradicts_block(&record, row, stage));
        Ok(drifted.map(|stage| format!("recorded another result for `{}`, and no drift is declared", stage.stage)))
    }

    /// A record in a file that gave no case may simply be newer than the dataset.
    fn check_omissions(&self, published: &HashSet<&str>, sources: &Sources) -> Result<()> {
        let (Some(rows), Some(rejected)) = (&sources.rows, &sources.rejected) else { return Ok(()) };
        let rejected: HashSet<_> = rejected.iter().map(|row| row.id.as_str()).collect();
        let used_files: HashSet<_> = rows.unplaced().map(|row| &row.file_sha256).collect();
        let manifest = self.context.manifest;
        let is_public = manifest.options.tier == Tier::Public;
        let (mut strangers, mut undecided) = (Vec::new(), 0);
        for entry in self.archive.entries.iter().filter(|entry| entry.is_sound()) {
            let is_withheld = is_public && entry.exposure == Exposure::Hidden;
            if is_withheld || published.contains(&*entry.id) || rejected.contains(&*entry.id) {
                continue;
            }
            if !manifest.options.rules.filters.is_empty() {
                let record = self.archive.record(entry)?;
                let rules = selection::decidable_rules(manifest, record.json(), false);
                if rules.keeps(record.json()) == Ok(false) {
                    continue;
                }
                if rules.filters.len() < manifest.options.rules.filters.len() {
                    undecided += 1;
                    continue;
                }
            }
            if used_files.contains(&self.file_hash(entry)) {
                let message = format!("the build read it at {}, but it is in no table", self.archive.locate(entry));
                self.context.log.about_case(Reason::RecordOmitted, names::SOURCES, &entry.id, message);
            } else {
                strangers.push(&entry.id);
            }
        }
        if !strangers.is_empty() {
            let (count, ids) = (counted(strangers.len(), "record"), some_of(&strangers, 5));
            self.context.log.unchecked(format!("why the dataset lacks {count}, which may be newer than it: {ids}"));
        }
        if undecided > 0 {
            self.context.log.unchecked(format!("that --where left out {} rightly", counted(undecided, "record")));
        }
        Ok(())
    }
}

/// The row that `record` gives if its programs run as `row` says.
fn expected_row(record: &Record, row: &CaseRow, format_version: u32) -> CaseRow {
    let stages = record.stages().into_iter().filter_map(|stage| {
        let run = row.stage(stage.name).or(row.stages.first())?.clone();
        let source_sha256 = Digest::of(stage.source).to_string();
        Some(StageRow { stage: stage.name.into(), source: stage.source.into(), source_sha256, ..run })
    });
    // Releases that knew no suites kept those of a whole program as an extra field.
    if format_version < FORMAT_WITH_SUITES {
        return CaseRow { stages: stages.collect(), ..CaseRow::without_runs(record, &[]) };
    }
    let suite_runs = row.suite_runs.clone();
    let mut expected =
        CaseRow { stages: stages.collect(), suite_runs, ..CaseRow::without_runs(record, record.fields_in_parts()) };
    expected.set_parts(&record.fields.parts, |suite| row.returned_in(suite));
    expected
}

fn contradicts_block(record: &Record, row: &CaseRow, stage: &StageRow) -> bool {
    let Some(block) = record.fields.verification.get(&stage.stage) else { return false };
    let is_shown = |check: &&Observation| {
        !row.withheld_suites().any(|suite| check.json.get("suite").and_then(Value::as_str) == Some(suite))
    };
    let texts = |checks: Vec<Observation>| {
        let mut texts: Vec<_> = checks.iter().filter(is_shown).map(|it| it.json.dumps(Style::Sorted)).collect();
        // The checks of suites are matched by name, in any order.
        if row.has_suites() {
            texts.sort();
        }
        texts
    };
    let stored = texts(Report::in_stdout(&stage.stdout).map(|report| report.observations).unwrap_or_default());
    let recorded = record.recorded_observations(&stage.stage).filter(|_| block.table_rows.is_none());
    let has_other_end = match row.withheld_suites().next() {
        Some(_) => block.passed.is_some_and(|passed| passed != (stage.outcome == Outcome::Passed)),
        None => {
            block.outcome.is_some_and(|outcome| outcome != stage.outcome)
                || block.exit_code.is_some_and(|code| code != stage.exit_code && !stage.outcome.is_limit())
        }
    };
    let has_other_suite = row.suite_runs.iter().filter(|run| run.stage == stage.stage).any(|run| {
        let outcome = record.recorded_suite_outcome(&stage.stage, &run.suite);
        outcome.is_some_and(|outcome| (outcome == Outcome::Passed.name()) != run.passed)
    });
    has_other_end || has_other_suite || recorded.is_some_and(|recorded| texts(recorded) != stored)
}
