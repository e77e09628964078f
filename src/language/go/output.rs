//! Reads what `go test -v` prints: the results of subtests and examples, and why a test failed.

use std::collections::HashMap;

use crate::language::report::{Finding, Report};

pub fn refine(report: &mut Report, stdout: &str) {
    let mut messages = HashMap::new();
    let mut running = "";
    for line in stdout.lines().map(str::trim) {
        let words: Vec<_> = line.splitn(4, ' ').collect();
        match words[..] {
            ["===", ..] => running = line.rsplit(' ').next().unwrap_or_default(),
            ["---", result @ ("PASS:" | "FAIL:"), name, _] if is_unwatched(name) => {
                let has_passed = result == "PASS:";
                let name = name.to_owned();
                report.findings.push(Finding { name, has_passed, actual: None, expected: None });
            }
            _ => {
                let logged = line.split_once(".go:").and_then(|(_, rest)| rest.split_once(": ")).map(|(_, text)| text);
                if let Some(message) = logged.or(line.strip_prefix("Error:")) {
                    messages.entry(running).or_insert(message.trim());
                }
            }
        }
    }
    for finding in report.findings.iter_mut().filter(|it| !it.has_passed && it.actual.is_none()) {
        finding.actual = messages.get(finding.name.as_str()).map(|message| (*message).to_owned());
    }
    // Tests that run in parallel, or in the order of a map, end in any order.
    if stdout.contains("=== PAUSE")
        || report.findings.iter().any(|it| is_unwatched(&it.name) && it.name.starts_with("Test"))
    {
        report.findings.sort_by(|one, other| one.name.cmp(&other.name));
    }
}

/// Whether the harness reports nothing under this name. A failure here also fails the exit code.
fn is_unwatched(name: &str) -> bool {
    name.contains('/') || name.starts_with("Example") || name.starts_with("Fuzz")
}
