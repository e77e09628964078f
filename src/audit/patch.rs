//! Shows how the code and tests of a case changed, as unified diffs.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use anyhow::Result;
use serde::Deserialize;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use crate::case::Files;
use crate::dataset::{CaseRow, FileRole, SuiteKind, SuiteRow};

const CONTEXT_LINES: usize = 3;

/// The code and tests of a case, under paths that say what each belongs to.
pub(super) fn texts_of(row: &CaseRow) -> Files {
    let mut texts = Files::new();
    if !row.is_in_parts() {
        texts.extend(row.stages.iter().map(|stage| (format!("{}.py", stage.stage), stage.source.clone())));
    }
    for file in &row.files {
        let folder = match file.role {
            FileRole::Stage if !row.is_in_parts() => continue,
            FileRole::Stage => format!("stages/{}", file.owner),
            FileRole::Shared => "files".to_owned(),
            FileRole::Suite => format!("suites/{}", file.owner),
        };
        texts.insert(format!("{folder}/{}", file.path), file.text.clone());
    }
    for suite in &row.suites {
        // A damaged row is shown as it stands.
        let checks = readable_checks(suite).unwrap_or_else(|_| suite.checks_json.clone());
        let parts = [
            ("tests.py", suite.code.clone()),
            ("checks", checks),
            ("checker.py", suite.checker.clone()),
            ("options", options(suite)),
        ];
        for (name, text) in parts.into_iter().filter(|(_, text)| !text.is_empty()) {
            texts.insert(format!("suites/{}/{name}", suite.suite), text);
        }
    }
    texts
}

/// An item of `checks_json`.
#[derive(Deserialize)]
struct Check {
    name: String,
    input: Option<String>,
    output: Option<String>,
    args: Option<String>,
    expected: Option<String>,
}

/// One line for each call, and one for each line of an input or an output.
fn readable_checks(suite: &SuiteRow) -> Result<String> {
    let mut text = String::new();
    let mut returned = suite.returned()?.into_iter();
    for (check, position) in serde_json::from_str::<Vec<Check>>(&suite.checks_json)?.into_iter().zip(1_usize..) {
        // A name that is only the position would make one new check change all that follow it.
        if check.name != position.to_string() {
            writeln!(text, "# {}", check.name)?;
        }
        if let Some(args) = check.args {
            match check.expected {
                Some(expected) => writeln!(text, "{args} -> {expected}")?,
                None => writeln!(text, "{args} -> {}  # from fixed", returned.next().unwrap_or_default())?,
            }
        }
        for (label, value) in [("input", check.input), ("output", check.output)] {
            let Some(value) = value else { continue };
            let remark = if value.is_empty() || value.ends_with('\n') { "" } else { " (no final newline)" };
            writeln!(text, "{label}{remark}:")?;
            for line in value.split_terminator('\n') {
                writeln!(text, "    {line}")?;
            }
        }
    }
    Ok(text)
}

fn options(suite: &SuiteRow) -> String {
    let withheld = if suite.kind == SuiteKind::Withheld { "true" } else { "" };
    let options = [("compare", &*suite.compare), ("tolerance", &suite.tolerance_json), ("withheld", withheld)];
    options.iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| format!("{key} = {value}\n")).collect()
}

/// Empty if the texts are the same.
pub(super) fn between(id: &str, old: &Files, new: &Files) -> String {
    let mut patch = String::new();
    for path in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let (before, after) = (old.get(path), new.get(path));
        if before == after {
            continue;
        }
        for (mark, side, text) in [("---", "a", before), ("+++", "b", after)] {
            let name = if text.is_some() { quoted(format!("{side}/{id}/{path}")) } else { "/dev/null".to_owned() };
            patch += &format!("{mark} {name}\n");
        }
        patch += &hunks(before.map_or("", String::as_str), after.map_or("", String::as_str));
    }
    patch
}

/// An id or the name of a stage may hold a line break, which would forge a line of the patch.
fn quoted(path: String) -> String {
    if path.contains(char::is_control) { format!("{path:?}") } else { path }
}

fn hunks(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut text = String::new();
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT_LINES) {
        let [Some(first), Some(last)] = [hunk.first(), hunk.last()] else { continue };
        let in_old = span(first.old_range().start..last.old_range().end);
        let in_new = span(first.new_range().start..last.new_range().end);
        text += &format!("@@ -{in_old} +{in_new} @@\n");
        for (tag, in_old, in_new) in hunk.iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                add_lines(&mut text, ' ', &old[in_old]);
            } else {
                add_lines(&mut text, '-', &old[in_old]);
                add_lines(&mut text, '+', &new[in_new]);
            }
        }
    }
    text
}

/// Lines count from 1, and an empty span is placed by the line before it.
fn span(lines: Range<usize>) -> String {
    format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
}

fn add_lines(text: &mut String, sign: char, lines: &[&str]) {
    for line in lines {
        text.push(sign);
        text.push_str(line);
        if !line.ends_with('\n') {
            text.push_str("\n\\ No newline at end of file\n");
        }
    }
}
