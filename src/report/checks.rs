//! A stage's table of checks.

use std::ops::Range;

use maud::{Markup, html};

use super::diff::differing_words;
use super::page::{in_part, name};
use crate::case::Observation;
use crate::pyjson::Style;
use crate::text::excerpt;

/// Checks shown at once, and at all.
const SHOWN: (usize, usize) = (20, 1000);

/// Characters shown of a value.
const VALUE_LIMIT: usize = 500;

pub fn table(observations: &[Observation]) -> Markup {
    let mut checks: Vec<_> = observations.iter().zip(1..).collect();
    let is_long = checks.len() > SHOWN.0 && observations.iter().any(|check| !check.passed);
    if is_long {
        checks.sort_by_key(|(check, _)| check.passed);
    }
    let draw = |checks: &[(&Observation, usize)]| {
        html! {
            table.checks {
                thead { tr { th { "Check" } th { "Actual" } th { "Expected" } th { "Result" } } }
                tbody { @for &(check, number) in checks { (row(check, number)) } }
            }
        }
    };
    html! {
        @if is_long { p.aside { "Failed checks come first." } }
        (in_part(&checks, SHOWN, "The JSON download has them all.", draw))
    }
}

fn row(check: &Observation, number: usize) -> Markup {
    let (actual, expected) = (check.dumps("actual", Style::Plain), check.dumps("expected", Style::Plain));
    let (actual, expected) = around_difference(&actual, &expected);
    let marks = if check.passed { Default::default() } else { differing_words(&actual, &expected) };
    let label = Some(check.name()).filter(|label| !label.trim().is_empty()).unwrap_or(format!("Check {number}"));
    html! {
        tr class=[(!check.passed).then_some("failed")] {
            th { (name(&label)) }
            td { (marked(&actual, &marks.0)) }
            td { (marked(&expected, &marks.1)) }
            td { @if check.passed { span.sign.good { "passed" } } @else { span.sign.bad { "failed" } } }
        }
    }
}

/// Cuts two long values so that their first difference stays in view. Both are ASCII.
fn around_difference(left: &str, right: &str) -> (String, String) {
    let common = left.bytes().zip(right.bytes()).take_while(|(left, right)| left == right).count();
    let is_out_of_view = left != right && left.len().max(right.len()) > VALUE_LIMIT && common > VALUE_LIMIT / 2;
    let skipped = if is_out_of_view { common - VALUE_LIMIT / 5 } else { 0 };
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
