//! What changed between two stages, line by line and word by word.

use std::ops::Range;

use maud::{Markup, html};
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use super::listing::{Listing, fitting, left_out};

const CONTEXT_LINES: usize = 3;

/// Longer texts are not compared word by word, which takes quadratic time at worst.
const LONGEST_COMPARED: usize = 4000;

/// In a larger change, lines are paired by position instead of each being compared with each.
const MOST_PAIRS_TRIED: usize = 100;

type Marks = Vec<Range<usize>>;

pub struct Diff {
    pub removed: usize,
    pub added: usize,
    /// Whether it compares whole programs, because their code under test is the same or unknown.
    pub is_of_programs: bool,
    pub markup: Markup,
}

struct Side<'l, 'a> {
    listing: &'l Listing<'a>,
    lines: Vec<usize>,
    texts: Vec<&'a str>,
}

impl<'l, 'a> Side<'l, 'a> {
    fn new(listing: &'l Listing<'a>, lines: Vec<usize>) -> Self {
        Self { listing, texts: lines.iter().map(|&line| listing.text(line)).collect(), lines }
    }
}

enum Row {
    Same(usize, usize),
    /// With the line that replaces it, if there is one.
    Removed(usize, Option<usize>),
    Added(usize, Option<usize>),
    Gap,
}

impl Diff {
    pub fn between(old: &Listing, new: &Listing) -> Self {
        let (mut before, mut after) = (Side::new(old, old.tested_lines()), Side::new(new, new.tested_lines()));
        let is_of_programs = before.texts == after.texts || before.lines.is_empty() || after.lines.is_empty();
        if is_of_programs {
            (before, after) = (Side::new(old, old.all_lines()), Side::new(new, new.all_lines()));
        }
        let rows = rows(&before.texts, &after.texts);
        let shown = fitting(rows.iter().map(|row| match *row {
            Row::Same(line, _) | Row::Removed(line, _) => before.texts[line],
            Row::Added(line, _) => after.texts[line],
            Row::Gap => "",
        }));
        let markup = html! {
            @if rows.is_empty() {
                p.aside { "The two programs have the same lines." }
            } @else {
                pre.code.diff { @for row in &rows[..shown] { (draw(row, &before, &after)) } }
                (left_out(rows.len() - shown))
            }
        };
        let removed = rows.iter().filter(|row| matches!(row, Row::Removed(..))).count();
        let added = rows.iter().filter(|row| matches!(row, Row::Added(..))).count();
        Self { removed, added, is_of_programs, markup }
    }
}

fn rows(before: &[&str], after: &[&str]) -> Vec<Row> {
    let mut rows = Vec::new();
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, before, after), CONTEXT_LINES) {
        rows.extend((!rows.is_empty()).then_some(Row::Gap));
        for (tag, old, new) in hunk.iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                rows.extend(old.zip(new).map(|(old, new)| Row::Same(old, new)));
            } else {
                let (of_old, of_new) = partners(&before[old.clone()], &after[new.clone()]);
                rows.extend(
                    old.clone().zip(of_old).map(|(line, other)| Row::Removed(line, other.map(|at| new.start + at))),
                );
                rows.extend(new.zip(of_new).map(|(line, other)| Row::Added(line, other.map(|at| old.start + at))));
            }
        }
    }
    rows
}

/// For each removed line the added line that it became, and the reverse. The most alike are paired first.
fn partners(old: &[&str], new: &[&str]) -> (Vec<Option<usize>>, Vec<Option<usize>>) {
    let mut pairs: Vec<_> = (0..old.len()).zip(0..new.len()).collect();
    if old.len() * new.len() <= MOST_PAIRS_TRIED {
        pairs = (0..old.len()).flat_map(|left| (0..new.len()).map(move |right| (left, right))).collect();
        pairs.sort_by_cached_key(|&(left, right)| {
            let (in_left, in_right) = differing_words(old[left], new[right]);
            let changed: usize = in_left.iter().chain(&in_right).map(Range::len).sum();
            (changed == 0, changed)
        });
    }
    let (mut of_old, mut of_new) = (vec![None; old.len()], vec![None; new.len()]);
    for (left, right) in pairs {
        if of_old[left].is_none() && of_new[right].is_none() {
            (of_old[left], of_new[right]) = (Some(right), Some(left));
        }
    }
    (of_old, of_new)
}

fn draw(row: &Row, before: &Side, after: &Side) -> Markup {
    let marks = |old: Option<usize>, new: Option<usize>| {
        old.zip(new).map(|(old, new)| differing_words(before.texts[old], after.texts[new])).unwrap_or_default()
    };
    html! {
        @match *row {
            Row::Same(old, new) => span data-n=(after.lines[new] + 1) { (before.listing.line(before.lines[old], &[])) "\n" },
            Row::Removed(old, new) => del data-n=(before.lines[old] + 1) {
                (before.listing.line(before.lines[old], &marks(Some(old), new).0)) "\n"
            },
            Row::Added(new, old) => ins data-n=(after.lines[new] + 1) {
                (after.listing.line(after.lines[new], &marks(old, Some(new)).1)) "\n"
            },
            Row::Gap => span.gap data-n="⋯" { "\n" },
        }
    }
}

/// The bytes of each text that the other lacks. None where the two have too little in common for that to help.
pub fn differing_words(left: &str, right: &str) -> (Marks, Marks) {
    if left.len().max(right.len()) > LONGEST_COMPARED {
        return Default::default();
    }
    // Shared indentation is set aside, so that a deeper one is marked as one piece at its end.
    let indent = left.bytes().zip(right.bytes()).take_while(|pair| *pair == (b' ', b' ')).count();
    let ((left_words, left_starts), (right_words, right_starts)) = (words(left, indent), words(right, indent));
    let (mut in_left, mut in_right, mut shared) = (Marks::new(), Marks::new(), 0);
    for change in capture_diff_slices(Algorithm::Myers, &left_words, &right_words) {
        let (tag, old, new) = change.as_tag_tuple();
        if tag == DiffTag::Equal {
            shared += left_words[old].iter().map(|word| word.trim().len()).sum::<usize>();
        } else {
            mark(&mut in_left, left, left_starts[old.start]..left_starts[old.end]);
            mark(&mut in_right, right, right_starts[new.start]..right_starts[new.end]);
        }
    }
    if shared * 3 < left.trim().len().min(right.trim().len()) { Default::default() } else { (in_left, in_right) }
}

/// Marks that only spaces divide become one.
fn mark(marks: &mut Marks, text: &str, bytes: Range<usize>) {
    match marks.last_mut() {
        _ if bytes.is_empty() => {}
        Some(last) if text[last.end..bytes.start].trim().is_empty() => last.end = bytes.end,
        _ => marks.push(bytes),
    }
}

/// Names, numbers and each other character alone; then where each starts, and where the last ends.
fn words(text: &str, from: usize) -> (Vec<&str>, Vec<usize>) {
    let mut starts = Vec::new();
    let mut is_in_word = false;
    for (at, character) in text.char_indices().skip(from) {
        let is_decimal_point = character == '.' && text[..at].ends_with(|before: char| before.is_ascii_digit());
        let is_word_part = character.is_alphanumeric() || character == '_' || is_decimal_point;
        let continues = std::mem::replace(&mut is_in_word, is_word_part) && is_word_part;
        starts.extend((!continues).then_some(at));
    }
    starts.push(text.len());
    (starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect(), starts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_changed_words_are_marked() {
        let (left, right) = ("d = vt / wé + 1.5", "d = -vt / mass + 1.75");
        let (in_left, in_right) = differing_words(left, right);
        assert_eq!(in_left.into_iter().map(|bytes| &left[bytes]).collect::<Vec<_>>(), ["wé", "1.5"]);
        assert_eq!(in_right.into_iter().map(|bytes| &right[bytes]).collect::<Vec<_>>(), ["-", "mass", "1.75"]);
    }

    #[test]
    fn an_edited_line_is_paired_with_its_like() {
        let (of_old, of_new) = partners(&["year += month // 12"], &["if month > 12:", "    year += month // 12"]);
        assert_eq!((of_old, of_new), (vec![Some(1)], vec![None, Some(0)]));
    }

    #[test]
    fn a_change_outside_the_code_under_test_is_still_shown() {
        let [old, new] = ["def solve():\n    return 1\nN = 1\n", "def solve():\n    return 1\nN = 2\n"];
        let diff = Diff::between(&Listing::of_program(old), &Listing::of_program(new));
        assert_eq!((diff.is_of_programs, diff.removed, diff.added), (true, 1, 1));
    }
}
