//! Reads what the compiler and the test runner print.

use super::tokens::DIALECT;
use crate::code::braced::{Source, WordList};
use crate::language::finding::between;
use crate::language::report::{Finding, Report};
use crate::language::support::Files;

/// Code that forgets `use std::…` gets the same error as code that lacks a crate.
const STANDARD_MODULES: WordList = WordList(
    "alloc any array ascii borrow boxed cell char clone cmp collections convert core default env error f32 f64 ffi \
     fmt fs hash hint io iter marker mem net num ops option os panic path process ptr rc result slice std str string \
     super sync thread time vec",
);

/// Adds why each test failed, and fails those that the runner fails for what they return.
pub fn refine(report: &mut Report, stdout: &str) {
    report.findings.iter_mut().for_each(take_apart_message);
    let Some((_, failures)) = stdout.split_once("\nfailures:\n") else { return };
    for section in failures.split("\n---- ").skip(1) {
        let Some((name, printed)) = section.split_once(" stdout ----\n") else { continue };
        let after_panic = printed.rsplit_once(" panicked at ").and_then(|(_, rest)| rest.split_once('\n'));
        let lines = after_panic.map_or(printed, |(_, rest)| rest).trim_start().lines();
        let lines = lines.take_while(|line| !line.is_empty() && !line.starts_with("note: run with"));
        let message = lines.map(str::trim).collect::<Vec<_>>().join(", ");
        let actual = Some(message).filter(|it| !it.is_empty());
        let is_all_well = report.findings.iter().all(|it| it.has_passed);
        match report.findings.iter_mut().find(|it| it.name == name) {
            Some(finding) => (finding.has_passed, finding.actual) = (false, actual),
            None if is_all_well => {
                let name = name.to_owned();
                report.findings.push(Finding { name, has_passed: false, actual, expected: None });
            }
            None => {}
        }
    }
}

/// The harness gives the message of a failed assertion as a literal, which may hold both sides of a comparison.
fn take_apart_message(finding: &mut Finding) {
    let Some(literal) = finding.actual.take() else { return };
    let message = serde_json::from_str::<String>(&literal).unwrap_or(literal);
    let side = |label: &str| message.lines().find_map(|line| line.trim_start().strip_prefix(label)).map(str::to_owned);
    if message.starts_with("assertion `left == right`") {
        (finding.actual, finding.expected) = (side("left: "), side("right: "));
    } else if !message.starts_with("assertion failed") {
        finding.actual = Some(message);
    }
}

pub fn missing_crate(errors: &str, files: &Files) -> Option<String> {
    let named = errors.lines().filter_map(|line| {
        let marks =
            ["unlinked crate `", "undeclared crate or module `", "can't find crate for `", "unresolved import `"];
        marks.iter().find_map(|mark| between(line, mark, "`")).filter(|name| !name.contains("::"))
    });
    let sources: Vec<_> = files.values().map(|text| Source::read(text, &DIALECT)).collect();
    let is_crate = |name: &&str| {
        // A name that is also a variable, as in `items::len()`, is a slip.
        let is_only_a_path = sources.iter().all(|source| {
            let mut mentions = (0..source.tokens.len()).filter(|&at| source.word(at) == *name);
            mentions.all(|at| source.word(at + 1) == "::" || source.imports().any(|item| item.tokens.contains(&at)))
        });
        name.starts_with(char::is_lowercase) && !STANDARD_MODULES.has(name) && is_only_a_path
    };
    named.into_iter().find(is_crate).map(str::to_owned)
}

/// Without the id that a panic gives its thread, and the hint at a variable that a user cannot set.
pub fn tidied(errors: &str) -> String {
    let without_id = |line: &str| {
        let id = between(line, "' (", ") ").filter(|id| line.starts_with("thread '") && id.parse::<u64>().is_ok());
        id.map_or(line.to_owned(), |id| line.replacen(&format!(" ({id})"), "", 1))
    };
    errors
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("note: run with `RUST_BACKTRACE"))
        .map(without_id)
        .collect()
}
