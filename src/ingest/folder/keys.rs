//! Reads the TOML files of a case, and refuses keys that are misspelt or in the wrong table.
//! People type these files, so the rules are stricter than for JSON, where stored records must stay readable.

use toml::de::{DeTable, DeValue};

use super::fault::malformed;
use super::layout::{FIELDS_FILE, language_of};
use super::text::line_at;
use super::toml_values;
use crate::pyjson::Object;
use crate::record::{Defect, FIELDS_OF_PARTS, Field, Reason, field_names};

/// Makes the stage files whole programs although the case has suites.
pub(super) const WHOLE_PROGRAMS: &str = "whole_programs";
/// The files and folders whose bytes are kept as they are.
pub(super) const EXACT_FILES: &str = "exact_files";

/// Beside the fields that are guarded in JSON too.
const TOP_KEYS: [&str; 5] = ["provenance", "limitations", "repair", WHOLE_PROGRAMS, EXACT_FILES];
const STAGE_KEYS: [&str; 4] = ["source", "code", "files", "sha256"];
const SUITE_KEYS: [&str; 7] = ["code", "files", "stdio", "calls", "compare", "tolerance", "checker"];
const CHECK_KEYS: [&str; 5] = ["name", "input", "output", "args", "expected"];

/// Words that people use for a key, and that are no typing error away from it.
const SYNONYMS: [(&str, &str); 7] = [
    ("lang", "language"),
    ("categories", "category"),
    ("stage", "implementations"),
    ("stages", "implementations"),
    ("test", "suites"),
    ("tests", "suites"),
    ("expect", "expected"),
];

/// A fault comes with its line.
pub(super) fn read_case_file(text: &str) -> Result<Object, (u64, Defect)> {
    read(text, &[])
}

/// Reads the keys of one suite from a file of its own.
pub(super) fn read_suite_file(text: &str, suite: &str) -> Result<Object, (u64, Defect)> {
    read(text, &["suites", suite])
}

fn read(text: &str, path: &[&str]) -> Result<Object, (u64, Defect)> {
    let table = toml_values::parse(text)?;
    check_table(&table, path, &table).map_err(|(offset, defect)| (line_at(text.as_bytes(), offset), defect))?;
    toml_values::object(&table).map_err(|defect| (1, defect))
}

fn top_keys() -> impl Iterator<Item = &'static str> {
    let guarded = field_names(|field| field.typing_errors.is_some());
    guarded.chain(FIELDS_OF_PARTS.map(|(name, _)| name)).chain(TOP_KEYS)
}

/// `path` leads from the record to the table, and `top` is the whole file. A fault comes with its offset.
fn check_table(table: &DeTable, path: &[&str], top: &DeTable) -> Result<(), (usize, Defect)> {
    let known: Vec<&str> = match path {
        [] => top_keys().collect(),
        ["implementations", _] => STAGE_KEYS.into(),
        ["suites", _] => SUITE_KEYS.into(),
        ["suites", _, "stdio" | "calls"] => CHECK_KEYS.into(),
        _ => Vec::new(),
    };
    for (key, value) in table {
        let (offset, key, value) = (key.span().start, key.get_ref().as_ref(), value.get_ref());
        check_key(key, value, path, &known, top).map_err(|defect| (offset, defect))?;
        let items = match value.as_array() {
            Some(items) => items.iter().map(|item| item.get_ref()).collect(),
            None => vec![value],
        };
        for inner in items.into_iter().filter_map(DeValue::as_table) {
            check_table(inner, &[path, &[key]].concat(), top)?;
        }
    }
    Ok(())
}

fn check_key(key: &str, value: &DeValue, path: &[&str], known: &[&str], top: &DeTable) -> Result<(), Defect> {
    if known.contains(&key) {
        return check_is_not_a_file_name(key, value);
    }
    if path.is_empty() && Field::named(key).is_some() {
        return Ok(());
    }
    if is_misplaced(key, path, top) {
        let message = format!("`{key}` is in the table `{}`, where it has no effect", path.join("."));
        return Err(malformed(
            message,
            "a key belongs to the last [table] above it, so move it to the top of case.toml",
        ));
    }
    let Some(meant) = known.iter().find(|meant| resembles(key, meant)) else { return Ok(()) };
    let found = [path, &[key]].concat().join(".");
    let hint = if path.is_empty() {
        format!("rename it to `{meant}`; a field of your own needs a clearly different name, or goes in {FIELDS_FILE}")
    } else {
        format!("rename it to `{meant}`")
    };
    let message = format!("the key `{found}` looks like a misspelling of `{meant}`");
    Err(Defect::new(Reason::MisspeltKey, message).hint(hint))
}

/// A line that is added at the end of a TOML file lands in its last table.
fn is_misplaced(key: &str, path: &[&str], top: &DeTable) -> bool {
    let is_record_key = top_keys().any(|known| known == key);
    match path {
        [] => false,
        // Ignoring this would publish the case.
        _ if Field::named(key).is_some_and(|field| field.is_tier) => true,
        ["member_only"] => is_record_key && key != "suites",
        // It may repeat a field, and is the usual place for the licence.
        ["provenance"] => is_record_key && key != "license" && !top.contains_key(key),
        ["implementations" | "suites", _] | ["suites", _, "stdio" | "calls"] => is_record_key,
        _ => false,
    }
}

fn check_is_not_a_file_name(key: &str, value: &DeValue) -> Result<(), Defect> {
    let is_file_name = |text: &str| language_of(text).is_some() && !text.contains(char::is_whitespace);
    if ["source", "code", "checker"].contains(&key) && value.as_str().is_some_and(is_file_name) {
        return Err(malformed(
            format!("`{key}` holds the text of a program, not a path"),
            "delete the key: a file in the case's folder is found by its name, such as fixed.py or tests/checker.py",
        ));
    }
    Ok(())
}

/// Apart from case and separators, a longer key may have more typing errors.
fn resembles(found: &str, meant: &str) -> bool {
    let letters = |key: &str| key.to_lowercase().replace(['_', '-', ' '], "");
    let (found, plain) = (letters(found), letters(meant));
    let errors = match plain.len() {
        0..4 => 0,
        4..8 => 1,
        _ => 2,
    };
    strsim::osa_distance(&found, &plain) <= errors || SYNONYMS.contains(&(found.as_str(), meant))
}
