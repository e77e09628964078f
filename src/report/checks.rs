//! A stage's table of checks.

use std::ops::Range;

use maud::{Markup, html};
use unicode_normalization::UnicodeNormalization;

use super::diff::differing_words;
use super::page::{in_part, name, visible};
use super::suites::SHOWN_CHECKS;
use super::values::{can_be_seen, readable, text_of};
use crate::case::Observation;
use crate::pyjson::{Style, Value};
use crate::text::excerpt;

/// Checks of a harness shown at once, and at all.
const SHOWN: (usize, usize) = (20, 1000);

/// Characters shown of a value.
const VALUE_LIMIT: usize = 500;

/// Gives a check's actual and expected value as they are shown.
type Spelling = fn(&Observation) -> [String; 2];

pub fn of_harness(observations: &[Observation]) -> Markup {
    table(observations, SHOWN, as_json)
}

pub fn of_suite(observations: &[Observation]) -> Markup {
    table(observations, SHOWN_CHECKS, as_text)
}

fn as_json(check: &Observation) -> [String; 2] {
    let escaped = ["actual", "expected"].map(|field| check.dumps(field, Style::Plain));
    let texts = escaped.each_ref().map(|json| readable(json));
    // As with `é` in one character and in two, only the escapes may show how the values differ.
    if escaped[0] != escaped[1] && texts[0].nfc().eq(texts[1].nfc()) { escaped } else { texts }
}

/// A suite's values are output or literals already. They keep their quotes only where the difference cannot be seen.
fn as_text(check: &Observation) -> [String; 2] {
    let texts = ["actual", "expected"].map(|field| match check.json.get(field).and_then(Value::as_str) {
        Some(text) => visible(text.trim_end_matches('\n')).into_owned(),
        None => readable(&check.dumps(field, Style::Plain)),
    });
    if !check.passed && look_alike(&texts[0], &texts[1]) { as_json(check) } else { texts }
}

fn look_alike(left: &str, right: &str) -> bool {
    let seen = |word: &str| word.nfc().filter(|&character| can_be_seen(character)).collect::<String>();
    left.split_whitespace().map(seen).eq(right.split_whitespace().map(seen))
}

fn table(observations: &[Observation], shown: (usize, usize), spelling: Spelling) -> Markup {
    let mut checks: Vec<_> = observations.iter().zip(1..).collect();
    let is_long = checks.len() > shown.0 && observations.iter().any(|check| !check.passed);
    if is_long {
        checks.sort_by_key(|(check, _)| check.passed);
    }
    let draw = |checks: &[(&Observation, usize)]| {
        html! {
            table.checks {
                thead { tr { th { "Check" } th { "Actual" } th { "Expected" } th { "Result" } } }
                tbody { @for &(check, number) in checks { (row(check, number, spelling)) } }
            }
        }
    };
    html! {
        @if is_long { p.aside { "Failed checks come first." } }
        (in_part(&checks, shown, "The JSON download has them all.", draw))
    }
}

fn row(check: &Observation, number: usize, spelling: Spelling) -> Markup {
    let [actual, expected] = spelling(check);
    let (actual, expected) = around_difference(&actual, &expected);
    let marks = if check.passed { Default::default() } else { differing_words(&actual, &expected) };
    let label = check
        .json
        .get("check")
        .map(text_of)
        .filter(|label| !label.trim().is_empty())
        .unwrap_or(format!("Check {number}"));
    html! {
        tr class=[(!check.passed).then_some("failed")] {
            th { (name(&label)) }
            td { (marked(&actual, &marks.0)) }
            td { (marked(&expected, &marks.1)) }
            td { @if check.passed { span.sign.good { "passed" } } @else { span.sign.bad { "failed" } } }
        }
    }
}

/// Cuts two long values so that their first difference stays in view.
fn around_difference(left: &str, right: &str) -> (String, String) {
    let common = left.bytes().zip(right.bytes()).take_while(|(left, right)| left == right).count();
    let is_out_of_view = left != right && left.len().max(right.len()) > VALUE_LIMIT && common > VALUE_LIMIT / 2;
    let skipped = if is_out_of_view { left.floor_char_boundary(common - VALUE_LIMIT / 5) } else { 0 };
    let part = |text: &str| format!("{}{}", if skipped > 0 { "…" } else { "" }, excerpt(&text[skipped..], VALUE_LIMIT));
    (part(left), part(right))
}

fn marked(text: &str, marks: &[Range<usize>]) -> Markup {
    // Two values are cut at different items, which is no difference between them.
    let is_at_cut = |mark: &Range<usize>| text.ends_with('…') && mark.end + '…'.len_utf8() >= text.len();
    let marks = &marks[..marks.partition_point(|mark| !is_at_cut(mark))];
    let starts = [0].into_iter().chain(marks.iter().map(|mark| mark.end));
    html! {
        @for (start, mark) in starts.zip(marks) { (&text[start..mark.start]) mark { (&text[mark.clone()]) } }
        (&text[marks.last().map_or(0, |mark| mark.end)..])
    }
}
