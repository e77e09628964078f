//! Source as numbered, highlighted lines, with the fixtures and harness folded.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

use maud::{Escaper, Markup, PreEscaped, html};

use super::colours::{self, Colours};
use super::page::{amount, visible};
use crate::case::{Role, Stage};
use crate::language::{self, Language};

/// The bundle has every source whole, so a page shows no more than a browser lays out quickly.
const MOST_LINES: usize = 3000;
pub const MOST_BYTES: usize = 256 << 10;
const LONGEST_LINE: usize = 32 << 10;
const BYTES_BEFORE_MARK: usize = 200;

/// A shorter run of lines outside the code under test is not worth a fold.
const FOLDED_LINES: usize = 5;
const FOLDED_BYTES: usize = 300;

/// Larger statements outside the code under test are data. Colour would triple their size and help nobody.
const LARGEST_COLOURED_HARNESS: usize = 600;

/// Likewise for a file of a case in parts.
const LARGEST_COLOURED_FILE: usize = 32 << 10;

/// What a line of a program belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Code,
    Tests,
    /// Neither the code under test nor the tests name it.
    Unused,
}

pub struct Listing<'a> {
    source: &'a str,
    /// Without their line ends.
    lines: Vec<Range<usize>>,
    /// By line: whether it is part of the code under test.
    is_tested: Vec<bool>,
    /// By line: whether it is part of a statement that nothing uses.
    is_unused: Vec<bool>,
    has_tested_lines: bool,
    first_number: usize,
    colours: Colours,
}

/// The folds of a page so far, by text: their element's id and their stage. Stages mostly share their fixtures.
pub type Folds<'a> = HashMap<&'a str, (String, String)>;

impl<'a> Listing<'a> {
    pub fn new(stage: &Stage<'a>) -> Self {
        let source = stage.module.source;
        let lines = line_ranges(source);
        let line_at = |byte: usize| lines.partition_point(|line| line.start <= byte).saturating_sub(1);
        let (mut is_tested, mut is_unused) = (vec![false; lines.len()], vec![false; lines.len()]);
        let (mut colours, mut done, mut follows_tested) = (Vec::new(), 0, false);
        for (statement, role) in stage.module.statements.iter().zip(&stage.roles) {
            let (span, is_other) = (&statement.span, !role.is_code());
            // Comments and blank lines go with the statement that follows them.
            let gap = if done == 0 { 0 } else { line_at(done - 1) + 1 };
            let first = line_at(span.start);
            if *role == Role::Unused {
                is_unused[gap.min(first)..=line_at(span.end - 1)].fill(true);
            }
            if !is_other {
                let is_blank = |&line: &usize| source[lines[line].clone()].trim().is_empty();
                let from = if follows_tested { gap } else { (gap..first).rfind(is_blank).unwrap_or(gap) };
                is_tested[from.min(first)..=line_at(span.end - 1)].fill(true);
            }
            let is_data = is_other && statement.defines.is_none() && span.len() > LARGEST_COLOURED_HARNESS;
            colours::add_python(source, done..if is_data { span.start.max(done) } else { span.end }, &mut colours);
            (done, follows_tested) = (span.end, !is_other);
        }
        colours::add_python(source, done..source.len(), &mut colours);
        Self {
            source,
            lines,
            has_tested_lines: is_tested.contains(&true),
            is_tested,
            is_unused,
            first_number: 1,
            colours,
        }
    }

    /// A file of a case in parts, which has no harness to fold.
    pub fn of_file(path: &str, text: &'a str) -> Self {
        // The last language wins a shared extension, since C++ has all of C's words.
        language::ALL
            .iter()
            .rfind(|it| it.is_source(path))
            .map_or_else(|| Self::of_text(text), |it| Self::of_code(it, text))
    }

    pub fn of_code(language: &Language, source: &'a str) -> Self {
        let mut listing = Self::of_text(source);
        if source.len() <= LARGEST_COLOURED_FILE {
            match language.read(source) {
                Some(read) => listing.colours = colours::of_braced(&read),
                None => colours::add_python(source, 0..source.len(), &mut listing.colours),
            }
        }
        listing
    }

    fn of_text(source: &'a str) -> Self {
        let lines = line_ranges(source);
        let (is_tested, is_unused) = (vec![false; lines.len()], vec![false; lines.len()]);
        Self { source, lines, is_tested, is_unused, has_tested_lines: false, first_number: 1, colours: Vec::new() }
    }

    /// For a quotation, whose first line has this number in its file.
    pub fn starting_at(self, first_number: usize) -> Self {
        Self { first_number, ..self }
    }

    pub fn number(&self, line: usize) -> usize {
        self.first_number.saturating_add(line)
    }

    /// Where the code under test is not known, every line counts as that.
    pub fn part(&self, line: usize) -> Part {
        if self.is_tested[line] || !self.has_tested_lines {
            Part::Code
        } else if self.is_unused[line] {
            Part::Unused
        } else {
            Part::Tests
        }
    }

    #[cfg(test)]
    pub fn of_program(source: &'a str) -> Self {
        use crate::case::{CaseText, StageText, whole_programs};
        let stages = vec![StageText { name: "broken", source, stored: None }];
        Self::new(&whole_programs(CaseText { entry_point: "solve".into(), stages, ..CaseText::default() }).stages[0])
    }

    pub fn text(&self, line: usize) -> &'a str {
        &self.source[self.lines[line].clone()]
    }

    pub fn all_lines(&self) -> Vec<usize> {
        (0..self.lines.len()).collect()
    }

    /// Empty if the program has no entry point.
    pub fn tested_lines(&self) -> Vec<usize> {
        let lines = (0..self.lines.len()).filter(|&line| self.is_tested[line]);
        lines.skip_while(|&line| self.text(line).trim().is_empty()).collect()
    }

    pub fn block(&self, lines: &[usize]) -> Markup {
        let shown = fitting(lines.iter().map(|&line| self.text(line)));
        html! {
            pre.code { @for &line in &lines[..shown] { span data-n=(self.number(line)) { (self.line(line, &[])) "\n" } } }
            (left_out(lines.len() - shown))
        }
    }

    /// The whole program. A fold that an earlier stage has too links to that one, and a script fills it in.
    pub fn folded(&self, stage: &str, folds: &mut Folds<'a>) -> Markup {
        let lines = self.all_lines();
        if !self.has_tested_lines {
            return self.block(&lines);
        }
        let mut parts = Vec::new();
        let mut open = Vec::new();
        for run in lines.chunk_by(|&left, &right| self.is_tested[left] == self.is_tested[right]) {
            let text = &self.source[self.lines[run[0]].start..self.lines[run[run.len() - 1]].end];
            if self.is_tested[run[0]] || run.len() < FOLDED_LINES && text.len() < FOLDED_BYTES {
                open.extend(run);
                continue;
            }
            parts.extend((!open.is_empty()).then(|| self.block(&std::mem::take(&mut open))));
            let summary = html! { summary { "Fixtures and harness" span { (amount(run.len(), "line")) } } };
            let id = format!("fold-{}", folds.len());
            parts.push(match folds.get(text) {
                Some((id, stage)) => html! {
                    details.fold data-same=(id) data-from=(run[0] + 1) {
                        (summary) p.aside { "The same as " a href={ "#" (id) } { "in " (stage) } "." }
                    }
                },
                None => html! { details.fold { (summary) div id=(id) { (self.block(run)) } } },
            });
            folds.entry(text).or_insert((id, stage.to_owned()));
        }
        parts.extend((!open.is_empty()).then(|| self.block(&open)));
        html! { @for part in parts { (part) } }
    }

    /// One line in colour. `marked` are ascending byte ranges within it. A line that is cut keeps the first in view.
    pub fn line(&self, line: usize, marked: &[Range<usize>]) -> Markup {
        let Range { start, end: full_end } = self.lines[line];
        let skipped = match marked.first() {
            Some(mark) if full_end - start > LONGEST_LINE => mark.start.saturating_sub(BYTES_BEFORE_MARK),
            _ => 0,
        };
        let from = self.source.floor_char_boundary(start + skipped);
        let end = self.source.floor_char_boundary(full_end.min(from + LONGEST_LINE));
        let mut out = String::new();
        let mut at = from;
        for mark in marked.iter().map(|mark| (start + mark.start).min(end)..(start + mark.end).min(end)) {
            self.paint(at..mark.start, &mut out);
            out.push_str("<mark>");
            self.paint(mark.clone(), &mut out);
            out.push_str("</mark>");
            at = mark.end;
        }
        self.paint(at..end, &mut out);
        html! { @if from > start { em.cut { (amount(from - start, "byte")) " … " } } (PreEscaped(out)) @if end < full_end { em.cut { " … " (amount(full_end - end, "more byte")) } } }
    }

    fn paint(&self, bytes: Range<usize>, out: &mut String) {
        let escape =
            |bytes: Range<usize>, out: &mut String| _ = Escaper::new(out).write_str(&visible(&self.source[bytes]));
        let first = self.colours.partition_point(|(span, _)| span.end <= bytes.start);
        let mut at = bytes.start;
        for (span, class) in self.colours[first..].iter().take_while(|(span, _)| span.start < bytes.end) {
            let span = span.start.max(at)..span.end.min(bytes.end);
            escape(at..span.start, out);
            out.extend(["<i class=", class, ">"]);
            at = span.end;
            escape(span, out);
            out.push_str("</i>");
        }
        escape(at..bytes.end, out);
    }
}

/// How many of these lines one block shows.
pub fn fitting<'t>(lines: impl Iterator<Item = &'t str>) -> usize {
    let mut bytes = 0;
    let fits = |line: &&str| {
        bytes += line.len().min(LONGEST_LINE);
        bytes <= MOST_BYTES
    };
    lines.take(MOST_LINES).take_while(fits).count()
}

fn left_out(lines: usize) -> Markup {
    html! { @if lines > 0 { p.aside { "The source bundle has the rest: " (amount(lines, "line")) "." } } }
}

/// Python ends a line at LF, CRLF or a lone CR.
fn line_ranges(source: &str) -> Vec<Range<usize>> {
    let (mut lines, mut start) = (Vec::new(), 0);
    while start < source.len() {
        let end = memchr::memchr2(b'\n', b'\r', &source.as_bytes()[start..]).map_or(source.len(), |at| start + at);
        lines.push(start..end);
        start = end + if source[end..].starts_with("\r\n") { 2 } else { 1 };
    }
    lines
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn text_of(markup: &Markup) -> String {
        let text: String =
            markup.0.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text)).collect();
        text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
    }

    #[test]
    fn a_hash_in_a_string_is_no_comment() {
        let line = Listing::of_program("return f('#<b>', 1) # why\n").line(0, &[]).0;
        let expected = "<i class=k>return</i> <i class=f>f</i>(<i class=s>'#&lt;b&gt;'</i>, <i class=n>1</i>) <i class=c># why</i>";
        assert_eq!(line, expected);
    }

    #[test]
    fn the_code_under_test_keeps_its_line_numbers_and_comments() {
        let source =
            "import json\r\nimport math\r\nN = 1\r\n\r\n# why\r\ndef solve():\r\n    return math.pi\r\nprint(solve())";
        assert_eq!(Listing::of_program(source).tested_lines(), [1, 3, 4, 5, 6]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn colour_changes_no_text(source in r#"(def solve\(\):|x| |\n|\r|\r\n|#|'|"""|\\|\(|\)|<i>|&|é|1|\u{feff}){0,30}"#) {
            let listing = Listing::of_program(&source);
            listing.folded("broken", &mut Folds::new());
            for line in listing.all_lines() {
                prop_assert_eq!(text_of(&listing.line(line, &[])), listing.text(line));
            }
        }
    }
}
