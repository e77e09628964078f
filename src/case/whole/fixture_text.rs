//! The part of a whole program that holds its inputs and expected values, for looking them up elsewhere.

use super::sections::ImportedSections;
use crate::case::model::Case;
use crate::code::{TokenKind, edited, lex};

/// Every report has these keys, so a line with one belongs to the harness.
const REPORT_KEYS: [&str; 4] = ["observations", "passed", "actual", "expected"];

impl Case<'_> {
    /// `None` for a case in parts, whose suites hold its fixtures.
    pub fn fixtures_in_harness(&self) -> Option<String> {
        let stage = self.stages.last().filter(|_| !self.parts.is_in_parts())?;
        let source = stage.module.source;
        if let Some(sections) = ImportedSections::find(source) {
            return Some(without_labels(&source[sections.tests_start..], sections.tag));
        }
        let tests = stage.module.render(stage.tests_proper());
        let is_harness = |line: &str| {
            line.len() < 200
                && lex(line).tokens.iter().any(|it| it.kind == TokenKind::String && REPORT_KEYS.contains(&it.word()))
                && !line.contains(|it: char| it.is_ascii_digit())
        };
        Some(tests.split_inclusive('\n').filter(|line| !is_harness(line)).collect())
    }
}

/// `import` repeats each assertion as its check's label, and wraps both of its sides.
fn without_labels(tests: &str, tag: &str) -> String {
    let tokens = lex(tests).tokens;
    let labels = tokens.windows(7).filter(|it| (it[0].text, it[1].text, it[3].text) == ("with", tag, "check"));
    let mut text = edited(tests, labels.map(|it| (it[0].start..it[6].end(), String::new())).collect());
    for wrapping in [
        format!(" as {tag}_check: "),
        format!("{tag}_check.holds"),
        format!("{tag}_check.actual"),
        format!("{tag}_check.expected"),
    ] {
        text = text.replace(&wrapping, "");
    }
    text
}
