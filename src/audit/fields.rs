//! Names the fields in which two rows of one case differ, without keeping either row.

use serde_json::{Value, json};

use crate::dataset::{CaseRow, FileRole};
use crate::digest::Digest;
use crate::pyjson::{self, Style};

/// Where a row is placed, and the hash that follows from the rest.
const IGNORED: [&str; 3] = ["split", "split_group", "content_sha256"];

/// The row's columns, each stage and each key of `extra_json`, in that order.
pub(super) struct Fields(Vec<Field>);

struct Field {
    name: Box<str>,
    /// One hash, or one for each column of a stage.
    hashes: Box<[u128]>,
}

/// The columns of a stage that can differ.
const STAGE_COLUMNS: [&str; 7] =
    ["source", "outcome", "exit_code", "checks_passed", "checks_total", "stdout", "stderr"];

impl Fields {
    pub fn of(row: &CaseRow) -> Self {
        let json = json!(row);
        let hash = |value: &Value| value.as_str().map_or_else(|| short_hash(&value.to_string()), short_hash);
        let mut fields = Vec::new();
        let mut add = |name: String, hashes: &[u128]| fields.push(Field { name: name.into(), hashes: hashes.into() });
        for (column, value) in json.as_object().into_iter().flatten().filter(|(it, _)| !IGNORED.contains(&it.as_str()))
        {
            match (column.as_str(), value) {
                ("stages", Value::Array(stages)) => {
                    for (stage, json) in row.stages.iter().zip(stages) {
                        add(format!("stages.{}", stage.stage), &STAGE_COLUMNS.map(|column| hash(&json[column])));
                    }
                }
                ("files", Value::Array(files)) => {
                    for (file, json) in row.files.iter().zip(files) {
                        match file.role {
                            // A whole program is its stage's source.
                            FileRole::Stage if !row.is_in_parts() => {}
                            FileRole::Stage => add(format!("stages.{}.files.{}", file.owner, file.path), &[hash(json)]),
                            FileRole::Shared => add(format!("files.{}", file.path), &[hash(json)]),
                            FileRole::Suite => add(format!("suites.{}.files.{}", file.owner, file.path), &[hash(json)]),
                        }
                    }
                }
                ("suites", Value::Array(suites)) => {
                    for (suite, json) in row.suites.iter().zip(suites) {
                        add(format!("suites.{}", suite.suite), &[hash(json)]);
                    }
                }
                ("extra_json", _) if let Ok(extra) = row.extra() => {
                    for (key, value) in extra.iter() {
                        add(
                            format!("extra_json.{}", key.escaped()),
                            &[short_hash(&pyjson::dumps(value, Style::Sorted))],
                        );
                    }
                }
                _ => add(column.clone(), &[hash(value)]),
            }
        }
        Self(fields)
    }

    /// Such as `title`, `stages.fixed.source`, or `stages.fixed` where only one row has that stage.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let mut unmatched: std::collections::BTreeMap<_, _> = other.0.iter().map(|it| (&it.name, &it.hashes)).collect();
        let mut names = Vec::new();
        for Field { name, hashes } in &self.0 {
            match unmatched.remove(name) {
                Some(others) if others == hashes => {}
                Some(others) if hashes.len() == STAGE_COLUMNS.len() => {
                    let differing = STAGE_COLUMNS.iter().zip(hashes.iter().zip(others)).filter(|(_, it)| it.0 != it.1);
                    names.extend(differing.map(|(column, _)| format!("{name}.{column}")));
                }
                _ => names.push(name.to_string()),
            }
        }
        names.extend(unmatched.into_keys().map(|name| name.to_string()));
        names
    }
}

fn short_hash(text: &str) -> u128 {
    Digest::of(text).as_ref().iter().take(16).fold(0, |hash, &byte| hash << 8 | u128::from(byte))
}
