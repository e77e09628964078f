//! The files of a stage or a suite, and what changed between two stages file by file.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::diff::Diff;
use super::listing::{Listing, MOST_BYTES};
use super::page::{amount, name};
use crate::case::Files;
use crate::language::Language;

/// Files shown of one set. Together they get the room of one block of source.
const MOST_FILES: usize = 50;

/// A longer file starts closed.
const MOST_OPEN_LINES: usize = 60;

pub fn listed(files: &Files) -> Markup {
    listed_beside(files, "", &Files::new())
}

/// Only names a file that is the same in `earlier`, the files of the stage `earlier_stage`.
pub fn listed_beside(files: &Files, earlier_stage: &str, earlier: &Files) -> Markup {
    let is_repeated = |path: &str, text: &String| earlier.get(path) == Some(text);
    let shown = fitting(files.iter().map(|(path, text)| if is_repeated(path, text) { 0 } else { text.len() }));
    html! {
        @for (path, text) in files.iter().take(shown) {
            @if is_repeated(path, text) {
                p.aside.file { code { (name(path)) } " is the same as in " code { (name(earlier_stage)) } "." }
            } @else {
                (file(html! { code { (name(path)) } }, &Listing::of_file(path, text), files.len() == 1))
            }
        }
        (left_out(files.len() - shown, "file"))
    }
}

/// Code that has no path, such as a checker.
pub fn script(label: &str, language: &Language, source: &str) -> Markup {
    file(html! { (label) }, &Listing::of_code(language, source), false)
}

fn file(label: Markup, listing: &Listing, is_alone: bool) -> Markup {
    let lines = listing.all_lines();
    html! {
        details.file open[is_alone || lines.len() <= MOST_OPEN_LINES] {
            summary { (label) span { (amount(lines.len(), "line")) } }
            @if !lines.is_empty() { (listing.block(&lines)) }
        }
    }
}

/// One diff for each file that differs.
pub fn changes(old: &Files, new: &Files) -> Diff {
    let paths: BTreeSet<_> = old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)).collect();
    let (mut removed, mut added, mut diffs) = (0, 0, Vec::new());
    for &path in &paths {
        let [before, after] =
            [old, new].map(|files| Listing::of_file(path, files.get(path).map_or("", String::as_str)));
        let diff = Diff::between(&before, &after);
        removed += diff.removed;
        added += diff.added;
        diffs.push((path, diff));
    }
    let shown = fitting(diffs.iter().map(|(_, diff)| diff.markup.0.len()));
    let markup = html! {
        @if paths.is_empty() { p.aside { "The two stages have the same files." } }
        @for (path, diff) in &diffs[..shown] {
            details.file open {
                summary {
                    code { (name(path)) }
                    @if !old.contains_key(*path) { span { "added" } }
                    @if !new.contains_key(*path) { span { "removed" } }
                }
                @if diff.removed + diff.added > 0 {
                    (diff.markup)
                } @else if old.contains_key(*path) && new.contains_key(*path) {
                    p.aside { "Only its line ends differ." }
                }
            }
        }
        (left_out(diffs.len() - shown, "changed file"))
    };
    Diff { removed, added, changes_tests: false, markup }
}

/// How many files of these sizes are shown. The one that fills the room is the last.
fn fitting(sizes: impl Iterator<Item = usize>) -> usize {
    let (mut count, mut bytes) = (0, 0);
    for size in sizes.take(MOST_FILES) {
        if bytes >= MOST_BYTES {
            break;
        }
        bytes += size;
        count += 1;
    }
    count
}

fn left_out(count: usize, noun: &str) -> Markup {
    html! { @if count > 0 { p.aside.file { "The source bundle has the rest: " (amount(count, noun)) "." } } }
}
