//! `sources.jsonl` and `rejected.jsonl`.

use std::collections::HashMap;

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

/// Each file is `None` unless all of it could be read.
pub(super) struct Sources {
    pub rows: Option<HashMap<String, SourceRow>>,
    pub rejected: Option<Vec<RejectedRow>>,
}

impl Sources {
    pub fn of(&self, id: &str) -> Option<&SourceRow> {
        self.rows.as_ref()?.get(id)
    }
}

pub(super) fn read(context: &Context) -> Result<Sources> {
    let rows = lines::<SourceRow>(context, names::SOURCES)?;
    for pair in rows.iter().flat_map(|rows| rows.windows(2)).filter(|pair| pair[0].id >= pair[1].id) {
        let reason = if pair[0].id == pair[1].id { Reason::DuplicateId } else { Reason::RowOrder };
        context.log.about_case(reason, names::SOURCES, &pair[1].id, format!("it comes after {}", pair[0].id));
    }
    let rows = rows.map(|rows| rows.into_iter().map(|row| (row.id.clone(), row)).collect());
    Ok(Sources { rows, rejected: lines(context, names::REJECTED)? })
}

fn lines<Row: Serialize + DeserializeOwned>(context: &Context, name: &str) -> Result<Option<Vec<Row>>> {
    let Some(file) = context.folder.open(name)? else { return Ok(None) };
    let parsed = table::lines(file).zip(1..).map(|(line, number): (_, u64)| {
        let row = line.and_then(|line| table::parse_line(&line)).map(|(row, _)| row);
        row.map_err(|error| context.log.about_file(Reason::DamagedFile, name, format!("row {number}: {error:#}"))).ok()
    });
    Ok(parsed.collect::<Option<Vec<_>>>().inspect(|rows| context.check_rows(name, rows.len())))
}

pub(super) fn check(context: &Context, cases: &[AuditedCase], sources: &Sources) {
    let Some(rows) = &sources.rows else { return };
    let report = |id: &str, message: &str| context.log.about_case(Reason::SourcesMismatch, names::SOURCES, id, message);
    let cases: HashMap<_, _> = cases.iter().map(|case| (&case.id, case)).collect();
    rows.keys().filter(|id| !cases.contains_key(id)).for_each(|id| report(id, "no case has this id"));
    for (id, case) in cases {
        match rows.get(id) {
            Some(source) => faults(case, source, sources).for_each(|fault| report(id, fault)),
            None => report(id, "the case has no line here"),
        }
    }
}

fn faults(case: &AuditedCase, source: &SourceRow, sources: &Sources) -> impl Iterator<Item = &'static str> {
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
            is_derived && sources.of(&source.derived_from).map(place) != Some(place(source)),
            "the case that it is derived from is not published from the same place",
        ),
    ];
    faults.into_iter().filter(|(is_fault, _)| *is_fault).map(|(_, message)| message)
}
