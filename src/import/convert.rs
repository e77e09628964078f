//! Makes a record of one row.

use anyhow::Result;

use super::code::RowCode;
use super::fields::{LABELS, PROVENANCE_FIELDS, SPLIT, TESTS, text_fields};
use super::mapping::Mapping;
use super::row::lacking;
use super::{braced, parts, suites, tiers};
use crate::code::indented;
use crate::digest::Digest;
use crate::error::hinted;
use crate::pyjson::{Object, Value};
use crate::record::Record;

pub struct Converted {
    pub id: String,
    pub record: Object,
    /// Whether the tests could as well be about another function.
    pub is_guessed: bool,
}

pub fn convert(row: &Object, mapping: &Mapping, file_name: &str) -> Result<Converted> {
    if let Some(runnable) = braced::runnable(row, mapping)? {
        return described(runnable, row, mapping, file_name);
    }
    let code = RowCode::read(row, mapping)?;
    let mut suites = suites::of_row(row, mapping, &code)?;
    if code.tests.is_empty() && suites.is_empty() {
        return Err(lacking("tests", row));
    }
    let mut runnable = Object::default();
    if let Some(entry_point) = &code.entry_point {
        runnable.set("entry_point", entry_point.as_str());
    }
    let can_be_whole = !mapping.is_in_parts && !code.tests.is_empty();
    match &code.entry_point {
        Some(entry_point) if can_be_whole && !code.test_code().needs_runner() => {
            runnable.set("implementations", whole_programs(&code, entry_point)?);
        }
        _ => {
            runnable.set("implementations", parts::stages(&code));
            if !code.tests.is_empty() {
                suites.set(TESTS, parts::test_suite(&code, &code.tests)?);
            }
        }
    }
    if !suites.is_empty() {
        runnable.set("suites", suites);
    }
    Ok(Converted { is_guessed: code.is_guessed, ..described(runnable, row, mapping, file_name)? })
}

fn whole_programs(code: &RowCode, entry_point: &str) -> Result<Object> {
    let mut stages = Object::default();
    for (stage, stage_code) in &code.stages {
        let source = code.test_code().program(stage_code, entry_point)?;
        let sha256 = Digest::of(&source).to_string();
        stages.set(stage, Object::from([("source", source.into()), ("sha256", sha256.into())]));
    }
    Ok(stages)
}

/// The checked record that has the fields of `runnable`, such as stages and suites, and the row's text and marks.
pub fn described(runnable: Object, row: &Object, mapping: &Mapping, file_name: &str) -> Result<Converted> {
    let id = mapping.text("id", row)?.ok_or_else(|| lacking("id", row))?;
    let mut record = Object::from([("id", id.as_str().into())]);
    for field in text_fields().chain(["language", SPLIT]) {
        if LABELS.contains(&field) && mapping.cells(field, row).iter().any(|cell| cell.value.as_array().is_some()) {
            record.set(field, Value::Array(mapping.pieces(field, row)?.into_iter().map(Value::from).collect()));
            continue;
        }
        let text = match mapping.text(field, row)? {
            None if field == "contract" => mapping.text("prompt", row)?,
            text => text,
        };
        if let Some(text) = text {
            record.set(field, text);
        }
    }
    if let Some(precondition) = mapping.text("precondition", row)? {
        record.set("precondition", indented(&precondition, "").trim_start_matches('\n'));
    }
    for (key, value) in &runnable {
        record.set(&key.escaped(), value.clone());
    }
    let mut provenance = Object::default();
    for field in PROVENANCE_FIELDS {
        match mapping.text(field, row)? {
            Some(text) => provenance.set(field, text),
            None if field == "origin" => provenance.set(field, file_name),
            None => {}
        }
    }
    record.set("provenance", provenance);
    tiers::carry_over(row, mapping, &mut record)?;
    let checked = Record::new(record).map_err(|defect| {
        hinted(defect.full_message(), defect.hint.unwrap_or_else(|| "correct the row or --map".into()))
    })?;
    Ok(Converted { id, record: checked.json().clone(), is_guessed: false })
}
