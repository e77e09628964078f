//! Estimates how unlikely it is that unrelated code passes a case's checks.

use std::collections::HashSet;

use crate::dataset::{CaseRow, CheckRow};

/// Below this many bits, passing proves nothing.
pub const LEAST_BITS: f32 = 6.0;
/// Below this many, one function in some thousands passes by chance, so its words must be like the case's too.
pub const SURE_BITS: f32 = 12.0;

/// Roughly, what it takes to guess every expected value.
pub fn bits_of_proof(row: &CaseRow) -> f32 {
    let checks = row.checks();
    let count = |stage: &str| checks.iter().filter(|check| check.stage == stage).count();
    let Some(stage) = row.stages.iter().max_by_key(|stage| count(&stage.stage)) else { return 0.0 };
    let (mut distinct, mut values) = (HashSet::new(), HashSet::new());
    let mut bits = 0.0;
    for check in checks.iter().filter(|check| check.stage == stage.stage) {
        if distinct.insert((&check.name, &check.actual_json, &check.expected_json)) {
            let is_new = values.insert(&check.expected_json) || is_test(check) || compares_with_a_value(check);
            bits += if is_new { bits_of(check) } else { 1.0 };
        }
    }
    bits
}

/// A test of a framework shows no values, and usually holds a few assertions.
fn is_test(check: &CheckRow) -> bool {
    check.name.to_lowercase().contains("test")
}

/// An assertion such as `assert(f(2) == 4)` only says that it held, but its name shows that it had a value to meet.
fn compares_with_a_value(check: &CheckRow) -> bool {
    let name = check.name.to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| name.contains(word));
    matches!(check.expected_json.trim_matches('"'), "true" | "passed")
        && mentions(&["==", "_eq", "equal"])
        && !mentions(&["true", "false"])
}

fn bits_of(check: &CheckRow) -> f32 {
    match check.expected_json.trim_matches('"') {
        _ if is_test(check) || compares_with_a_value(check) => 3.0,
        "true" | "false" | "null" | "0" | "1" | "-1" | "0.0" | "" | "[]" | "{}" | "passed" => 1.5,
        value if value.len() <= 2 => 3.0,
        value => (3.0 + value.len() as f32 / 4.0).min(10.0),
    }
}
