//! What the harness of every language prints while tests run, and how it is read.
//!
//! Each line of a report is the nonce and then one of these, with tabs between the fields:
//!
//! - `site NUMBER RESULT ACTUAL EXPECTED`: an assertion has run. The values may be missing.
//! - `open`: a test has started. `test NAME RESULT MESSAGE`: it has ended.
//! - `error MESSAGE`: something was thrown that no test caught.
//! - `end STATUS`: the tests have run to their end, and are about to exit with this code if they give one.
//!
//! A result is `1` if it passed, `0` if it failed, or `skipped`.
//! A harness prints a line break before each line, since the code under test shares the stream.

use std::collections::HashMap;

use crate::digest::Digest;
use crate::text::excerpt;

const LONGEST_NAME: usize = 200;

/// Two words that the code under test cannot contain, because they are made from a digest of that code.
pub struct Marks {
    /// Starts the name of everything that a harness defines.
    pub name: String,
    pub nonce: String,
}

impl Marks {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Marks {
        let texts: Vec<_> = texts.into_iter().collect();
        let hex = Digest::of(serde_json::to_vec(&texts).unwrap_or_default()).to_string();
        let hex = &hex[hex.len() - 48..];
        Marks { name: format!("cf{}", &hex[..16]), nonce: hex[16..].to_owned() }
    }

    /// A harness for these marks. Its source has `HARNESS` and `NONCE` in their place.
    pub fn filled_into(&self, template: &str) -> String {
        template.replace("HARNESS", &self.name).replace("NONCE", &self.nonce)
    }

    /// For the file that holds a suite's code, which the code under test should not be able to name.
    pub fn tests_name(&self) -> String {
        format!("{}_tests", self.name)
    }

    /// `text` as it is stored: the same for any marks.
    pub fn taken_from(&self, text: &str) -> String {
        text.replace(&self.tests_name(), "tests").replace(&self.name, "harness").replace(&self.nonce, "")
    }
}

/// The result of one assertion or test.
#[derive(Debug, PartialEq)]
pub struct Finding {
    pub name: String,
    pub has_passed: bool,
    pub actual: Option<String>,
    pub expected: Option<String>,
}

#[derive(Debug, Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// The first thing that was thrown and not caught.
    pub error: Option<String>,
    /// The code under test could still change the exit code of the process.
    pub has_failing_status: bool,
    has_ended: bool,
    open_tests: usize,
}

impl Report {
    pub fn read(stdout: &str, marks: &Marks, assertions: &[String]) -> Report {
        let mut report = Report::default();
        let mut places = HashMap::new();
        // Of the test that is running: whether one of its assertions has failed. `None` if none has run.
        let mut assertion_failed = None;
        for line in stdout.split('\n').filter_map(|line| line.strip_prefix(&marks.nonce)?.strip_prefix('\t')) {
            let fields: Vec<_> = line.split('\t').collect();
            let text = |index: usize| fields.get(index).filter(|it| !it.is_empty()).map(|it| marks.taken_from(it));
            let has_passed = fields.get(2) == Some(&"1");
            match fields[0] {
                "site" => {
                    let Some(number) = fields.get(1).and_then(|it| it.parse::<usize>().ok()) else { continue };
                    let Some(name) = assertions.get(number) else { continue };
                    let finding = Finding { name: name.clone(), has_passed, actual: text(3), expected: text(4) };
                    let place = *places.entry(number).or_insert(report.findings.len());
                    match report.findings.get_mut(place) {
                        None => report.findings.push(finding),
                        Some(earlier) if earlier.has_passed && !has_passed => *earlier = finding,
                        Some(_) => {}
                    }
                    assertion_failed = Some(assertion_failed == Some(true) || !has_passed);
                }
                "open" => {
                    report.open_tests += 1;
                    assertion_failed = None;
                }
                "test" => {
                    report.open_tests = report.open_tests.saturating_sub(1);
                    let assertions_tell_it = assertion_failed.take().is_some_and(|failed| failed || has_passed);
                    if !assertions_tell_it && fields.get(2) != Some(&"skipped") {
                        let name = text(1).unwrap_or_default();
                        report.findings.push(Finding { name, has_passed, actual: text(3), expected: text(4) });
                    }
                }
                "error" => report.error = report.error.take().or(text(1)).or(Some("an error".to_owned())),
                "end" => {
                    report.has_ended = true;
                    report.has_failing_status |= fields.get(1).is_some_and(|status| !matches!(*status, "0" | ""));
                }
                _ => {}
            }
        }
        report
    }

    pub fn is_complete(&self) -> bool {
        self.has_ended && self.open_tests == 0
    }
}

/// The assertions of a suite's source, numbered as they are found.
#[derive(Default)]
pub struct Assertions(pub Vec<String>);

impl Assertions {
    pub fn number(&mut self, text: &str) -> usize {
        self.0.push(excerpt(text, LONGEST_NAME).into_owned());
        self.0.len() - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(lines: &[&str]) -> Report {
        let marks = Marks::of(["code"]);
        let stdout: String = lines.iter().map(|line| format!("noise\n{}\t{line}\n", marks.nonce)).collect();
        Report::read(&stdout, &marks, &["first".to_owned(), "second".to_owned()])
    }

    fn verdicts(report: &Report) -> Vec<(&str, bool)> {
        report.findings.iter().map(|it| (it.name.as_str(), it.has_passed)).collect()
    }

    #[test]
    fn an_assertion_in_a_loop_fails_if_it_ever_does() {
        let report = read(&["site\t0\t1", "site\t1\t1", "site\t0\t0\t3\t4", "site\t0\t1", "end"]);
        assert_eq!(verdicts(&report), [("first", false), ("second", true)]);
        assert_eq!(report.findings[0].actual.as_deref(), Some("3"));
        assert!(report.is_complete());
    }

    #[test]
    fn a_test_is_listed_unless_its_assertions_tell_its_result() {
        let report =
            read(&["open", "site\t0\t1", "test\ta\t1", "open", "site\t1\t1", "test\tb\t0", "open", "test\tc\t1"]);
        assert_eq!(verdicts(&report), [("first", true), ("second", true), ("b", false), ("c", true)]);
    }

    #[test]
    fn a_report_is_incomplete_without_its_end_or_inside_a_test() {
        assert!(!read(&["site\t0\t1"]).is_complete());
        assert!(!read(&["open", "end"]).is_complete());
        assert!(!Report::read("0123\tend\n", &Marks::of(["code"]), &[]).is_complete());
    }
}
