//! `sources.jsonl` and `rejected.jsonl`.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::case::AuditedCase;
use super::context::Context;
use super::finding::Reason;
use super::table;
use crate::case::FIXED;
use crate::dataset::{FixedStatus, RejectedRow, SourceRow, names};
use crate::digest::Digest;
use crate::shared::Shared;

/// Each file is `None` unless all of it could be read.
pub(super) struct Sources {
    pub rows: Option<SourceRows>,
    pub rejected: Option<Vec<RejectedRow>>,
}

/// Sorted by id.
pub(super) struct SourceRows(Vec<SourceLine>);

struct SourceLine {
    id: Box<str>,
    line: u64,
    /// Without those two, most rows are alike.
    rest: Arc<SourceRow>,
}

impl SourceRows {
    /// Each row without its id and its line.
    pub fn unplaced(&self) -> impl Iterator<Item = &SourceRow> {
        self.0.iter().map(|line| &*line.rest)
    }
}

impl Sources {
    pub fn of(&self, id: &str) -> Option<SourceRow> {
        let SourceRows(lines) = self.rows.as_ref()?;
        let SourceLine { line, rest, .. } = &lines[lines.binary_search_by_key(&id, |line| &line.id).ok()?];
        Some(SourceRow { id: id.to_owned(), line: *line, ..SourceRow::clone(rest) })
    }
}

pub(super) fn read(context: &Context) -> Result<Sources> {
    let shared = Shared::default();
    let mut rows = lines(context, names::SOURCES, |row: SourceRow| SourceLine {
        id: row.id.into(),
        line: row.line,
        rest: shared.copy_of(SourceRow { id: String::new(), line: 0, ..row }),
    })?;
    if let Some(rows) = &mut rows {
        for pair in rows.windows(2).filter(|pair| pair[0].id >= pair[1].id) {
            let reason = if pair[0].id == pair[1].id { Reason::DuplicateId } else { Reason::RowOrder };
            context.log.about_case(reason, names::SOURCES, &pair[1].id, format!("it comes after {}", pair[0].id));
        }
        rows.sort_by(|left, right| left.id.cmp(&right.id));
    }
    Ok(Sources { rows: rows.map(SourceRows), rejected: lines(context, names::REJECTED, |row| row)? })
}

fn lines<Row: Serialize + DeserializeOwned, Kept>(
    context: &Context,
    name: &str,
    keep: impl Fn(Row) -> Kept,
) -> Result<Option<Vec<Kept>>> {
    let Some(file) = context.folder.open(name)? else { return Ok(None) };
    let parsed = table::lines(file).zip(1..).map(|(line, number): (_, u64)| {
        let row = line.and_then(|line| table::parse_line(&line)).map(|(row, _)| keep(row));
        row.map_err(|error| context.log.about_file(Reason::DamagedFile, name, format!("row {number}: {error:#}"))).ok()
    });
    Ok(parsed.collect::<Option<Vec<_>>>().inspect(|rows| context.check_rows(name, rows.len())))
}

pub(super) fn check(context: &Context, cases: &[AuditedCase], sources: &Sources) {
    let Some(SourceRows(lines)) = &sources.rows else { return };
    let report = |id: &str, message: &str| context.log.about_case(Reason::SourcesMismatch, names::SOURCES, id, message);
    let ids: HashSet<_> = cases.iter().map(|case| &case.id).collect();
    lines.iter().filter(|line| !ids.contains(&line.id)).for_each(|line| report(&line.id, "no case has this id"));
    let has_filtered = context.manifest.counts.filtered > 0;
    for case in cases {
        match sources.of(&case.id) {
            Some(source) => faults(case, &source, sources, has_filtered).for_each(|fault| report(&case.id, fault)),
            None => report(&case.id, "the case has no line here"),
        }
    }
}

fn faults(
    case: &AuditedCase,
    source: &SourceRow,
    sources: &Sources,
    has_filtered: bool,
) -> impl Iterator<Item = &'static str> {
    let facts = &case.facts;
    let verified = source.stages_verified.iter().map(String::as_str);
    let explained = verified.filter(|stage| !facts.is_reduced || facts.stages.iter().any(|shown| **shown == **stage));
    let has_lost_repair =
        facts.fixed_status == FixedStatus::Absent && source.stages_verified.iter().any(|it| it == FIXED);
    let is_derived = !source.derived_from.is_empty();
    let names_original = facts.derived_from.as_deref().map_or(facts.is_reduced, |id| id == source.derived_from);
    let place = |row: &SourceRow| (row.path.clone(), row.line, row.file_sha256.clone());
    let faults = [
        (explained.ne(facts.stages.iter().map(|it| &**it)) || has_lost_repair, "`stages_verified` are not its stages"),
        (!Digest::is_hex(&source.file_sha256) || source.line == 0, "it names no line of a file"),
        (
            source.killed > source.mutants || source.killed.is_some() != source.mutants.is_some(),
            "`killed` is no share of `mutants`",
        ),
        (is_derived && !names_original, "`derived_from` is not that of its row"),
        (
            is_derived && sources.of(&source.derived_from).map_or(!has_filtered, |it| place(&it) != place(source)),
            "the case that it is derived from is not published from the same place",
        ),
    ];
    faults.into_iter().filter(|(is_fault, _)| *is_fault).map(|(_, message)| message)
}
