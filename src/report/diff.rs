//! What changed between two stages, line by line and word by word.

use std::ops::Range;

use maud::{Markup, html};
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use super::listing::{Listing, Part, fitting};
use super::page::amount;

const CONTEXT_LINES: usize = 3;

/// A longer line of the tests is data, and no help as the context of a change.
const LONGEST_CONTEXT: usize = 300;

/// Longer texts are not compared word by word, which takes quadratic time at worst.
const LONGEST_COMPARED: usize = 4000;

/// In a larger change, lines are paired by position instead of each being compared with each.
const MOST_PAIRS_TRIED: usize = 100;

type Marks = Vec<Range<usize>>;

pub struct Diff {
    pub removed: usize,
    pub added: usize,
    pub changes_tests: bool,
    pub markup: Markup,
}

/// Lines are counted from 0 in the old and in the new text.
#[derive(Clone, Copy)]
enum Row {
    Same(usize, usize),
    /// With the line that replaces it, if there is one.
    Removed(usize, Option<usize>),
    Added(usize, Option<usize>),
    Gap,
    /// Names the part that the rows below it belong to.
    Heading(Part),
}

struct Sides<'l, 'a> {
    old: &'l Listing<'a>,
    new: &'l Listing<'a>,
}

impl Diff {
    /// Every change. Those outside the code under test stand under a heading that says so.
    pub fn between<'a>(old: &Listing<'a>, new: &Listing<'a>) -> Self {
        let sides = Sides { old, new };
        let rows = sides.rows();
        let shown = fitting(rows.iter().map(|&row| sides.text(row)));
        let markup = html! {
            @if rows.is_empty() {
                p.aside { "The two programs have the same lines." }
            } @else {
                pre.code.diff { @for &row in &rows[..shown] { (sides.draw(row)) } }
                @if rows.len() > shown { p.aside { "The diff goes on for " (amount(rows.len() - shown, "more line")) "." } }
            }
        };
        let removed = rows.iter().filter(|row| matches!(row, Row::Removed(..))).count();
        let added = rows.iter().filter(|row| matches!(row, Row::Added(..))).count();
        let changes_tests = rows.iter().any(|&row| row.is_change() && sides.part(row) == Some(Part::Tests));
        Self { removed, added, changes_tests, markup }
    }
}

impl Row {
    fn is_change(self) -> bool {
        matches!(self, Self::Removed(..) | Self::Added(..))
    }
}

impl<'a> Sides<'_, 'a> {
    fn line(&self, row: Row) -> Option<(&Listing<'a>, usize)> {
        match row {
            Row::Removed(line, _) => Some((self.old, line)),
            Row::Same(_, line) | Row::Added(line, _) => Some((self.new, line)),
            Row::Gap | Row::Heading(_) => None,
        }
    }

    fn text(&self, row: Row) -> &'a str {
        self.line(row).map_or("", |(listing, line)| listing.text(line))
    }

    /// `None` for a blank row, which belongs anywhere.
    fn part(&self, row: Row) -> Option<Part> {
        let (listing, line) = self.line(row)?;
        if listing.text(line).trim().is_empty() { None } else { Some(listing.part(line)) }
    }

    fn rows(&self) -> Vec<Row> {
        let [before, after] = [self.old, self.new]
            .map(|side| side.all_lines().into_iter().map(|line| side.text(line)).collect::<Vec<_>>());
        let mut rows = Vec::new();
        let mut current_part = Part::Code;
        for operations in group_diff_ops(capture_diff_slices(Algorithm::Myers, &before, &after), CONTEXT_LINES) {
            let hunk = hunk_rows(&operations, &before, &after);
            let mut follows_gap = true;
            for (index, &row) in hunk.iter().enumerate() {
                let nearby = &hunk[index.saturating_sub(CONTEXT_LINES)..hunk.len().min(index + CONTEXT_LINES + 1)];
                if !row.is_change() && !self.is_context(row, nearby) {
                    follows_gap = true;
                    continue;
                }
                match self.part(row) {
                    Some(part) if part != current_part => {
                        rows.push(Row::Heading(part));
                        current_part = part;
                    }
                    None if follows_gap && !row.is_change() => continue,
                    _ if follows_gap && !rows.is_empty() => rows.push(Row::Gap),
                    _ => {}
                }
                rows.push(row);
                follows_gap = false;
            }
            while rows.last().is_some_and(|&row| !row.is_change() && self.part(row).is_none()) {
                rows.pop();
            }
        }
        rows
    }

    /// Whether an unchanged row helps to read a change of its own part among the `nearby` rows.
    fn is_context(&self, row: Row, nearby: &[Row]) -> bool {
        let Some(part) = self.part(row) else { return true };
        let is_data = part != Part::Code && self.text(row).len() > LONGEST_CONTEXT;
        let is_explained = |&other: &Row| other.is_change() && self.part(other).is_none_or(|changed| changed == part);
        !is_data && nearby.iter().any(is_explained)
    }

    fn draw(&self, row: Row) -> Markup {
        let Self { old: before, new: after } = self;
        let marks = |old: Option<usize>, new: Option<usize>| {
            old.zip(new).map(|(old, new)| differing_words(before.text(old), after.text(new))).unwrap_or_default()
        };
        html! {
            @match row {
                Row::Same(old, new) => span data-n=(after.number(new)) { (before.line(old, &[])) "\n" },
                Row::Removed(old, new) => del data-n=(before.number(old)) { (before.line(old, &marks(Some(old), new).0)) "\n" },
                Row::Added(new, old) => ins data-n=(after.number(new)) { (after.line(new, &marks(old, Some(new)).1)) "\n" },
                Row::Gap => span.gap data-n="⋯" { "\n" },
                Row::Heading(Part::Code) => b.part { "Code under test\n" },
                Row::Heading(Part::Tests) => b.part.tests { "Tests\n" },
                Row::Heading(Part::Unused) => b.part { "Outside the code under test\n" },
            }
        }
    }
}

fn hunk_rows(operations: &[DiffOp], before: &[&str], after: &[&str]) -> Vec<Row> {
    let mut rows = Vec::new();
    for (tag, old, new) in operations.iter().map(DiffOp::as_tag_tuple) {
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

/// The bytes of each text that the other lacks. None where the two have too little in common for that to help.
pub fn differing_words(left: &str, right: &str) -> (Marks, Marks) {
    if left.len().max(right.len()) > LONGEST_COMPARED {
        return differing_middles(left, right);
    }
    if left.trim().is_empty() != right.trim().is_empty() {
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

/// Of each text, the bytes from the first difference to the last.
fn differing_middles(left: &str, right: &str) -> (Marks, Marks) {
    let is_same = |(left, right): &(char, char)| left == right;
    let start: usize = left.chars().zip(right.chars()).take_while(is_same).map(|(same, _)| same.len_utf8()).sum();
    let from_the_end = left[start..].chars().rev().zip(right[start..].chars().rev());
    let end: usize = from_the_end.take_while(is_same).map(|(same, _)| same.len_utf8()).sum();
    let middle = |text: &str| Marks::from([Range { start, end: text.len() - end }]);
    (middle(left), middle(right))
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

    /// Each heading, and each changed line with its sign.
    fn outline(old: &str, new: &str) -> Vec<String> {
        let sides = Sides { old: &Listing::of_program(old), new: &Listing::of_program(new) };
        let describe = |row: Row| match row {
            Row::Heading(part) => Some(format!("{part:?}")),
            Row::Removed(..) => Some(format!("-{}", sides.text(row).trim())),
            Row::Added(..) => Some(format!("+{}", sides.text(row).trim())),
            Row::Same(..) | Row::Gap => None,
        };
        sides.rows().into_iter().filter_map(describe).collect()
    }

    #[test]
    fn every_change_stands_under_its_part() {
        let program = |n| format!("UNUSED = {n}\ndef solve(x):\n    return {n}\n\nprint(solve({n}))\n");
        let rows = outline(&program(1), &program(2));
        let expected = [
            "Unused",
            "-UNUSED = 1",
            "+UNUSED = 2",
            "Code",
            "-return 1",
            "+return 2",
            "Tests",
            "-print(solve(1))",
            "+print(solve(2))",
        ];
        assert_eq!(rows, expected);
    }

    #[test]
    fn a_change_far_into_a_long_line_is_in_view() {
        let [old, new] = ["é", "è"].map(|end| format!("'{}{end}'", "x".repeat(100_000)));
        let markup = Diff::between(&Listing::of_file("a.txt", &old), &Listing::of_file("a.txt", &new)).markup.0;
        assert!(markup.contains("x<mark>é</mark>") && markup.contains("x<mark>è</mark>") && markup.len() < 1000);
    }
}
