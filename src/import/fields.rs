//! The fields that a column or a constant can fill.

use crate::case::{ATTEMPT, BROKEN, FIXED};
use crate::record::field_names;

/// The record's own text fields, in the order in which they are written.
pub fn text_fields() -> impl Iterator<Item = &'static str> {
    field_names(|field| field.is_imported)
}

pub const PROVENANCE_FIELDS: [&str; 3] = ["created_by", "license", "origin"];
pub const STAGES: [&str; 3] = [BROKEN, ATTEMPT, FIXED];
pub const TESTS: &str = "tests";
pub const STDIO: &str = "stdio";
pub const CALLS: &str = "calls";
pub const SPLIT: &str = "split";
/// A row may have a list of these.
pub const LABELS: [&str; 2] = ["family", "evaluation_group"];
const CODE_FIELDS: [&str; 7] = [BROKEN, ATTEMPT, FIXED, "prompt", TESTS, "setup", "entry_point"];

/// These take the column of their name only in parts. Beside whole programs such a column has always been withheld.
pub const PARTS_FIELDS: [&str; 8] =
    [STDIO, CALLS, "precondition", "language", "compile_flags", "compare", "tolerance", SPLIT];

pub fn fields() -> impl Iterator<Item = &'static str> {
    ["id"].into_iter().chain(CODE_FIELDS).chain(PARTS_FIELDS).chain(text_fields()).chain(PROVENANCE_FIELDS)
}

pub fn is_code(field: &str) -> bool {
    CODE_FIELDS.contains(&field)
}

pub fn takes_list(field: &str) -> bool {
    [TESTS, "setup", STDIO, CALLS, "compile_flags"].contains(&field) || LABELS.contains(&field)
}
