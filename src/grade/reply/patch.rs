//! Applies a unified diff as models write them: a hunk is placed by its lines, since its numbers are often wrong.

use std::collections::HashSet;

/// How many times over a diff and its files may be read. A real diff needs about one pass for each hunk.
const MOST_PASSES: usize = 200;

/// The changes to one file.
pub struct FilePatch<'a> {
    /// As the diff gives it; `""` if it has no header.
    pub path: &'a str,
    hunks: Vec<Hunk<'a>>,
    /// Whether prose may follow a hunk, as it may outside a fence.
    is_among_prose: bool,
}

#[derive(Default)]
struct Hunk<'a> {
    /// The line that its header names, from 1.
    stated_line: Option<usize>,
    /// What follows its header's second `@@`: the line that opens the definition which it changes.
    section: &'a str,
    lines: Vec<DiffLine<'a>>,
}

/// All but added lines are without trailing white space.
#[derive(Clone, Copy)]
enum DiffLine<'a> {
    Added(&'a str),
    Removed(&'a str),
    /// With its first space, which is either its mark or, where a model left that out, indentation.
    Context(&'a str),
    /// Context that lacks its mark, or no part of the diff.
    Unmarked(&'a str),
}

/// The bytes that may still be read to apply one reply's diffs. It keeps the work linear.
pub struct Effort(usize);

impl Effort {
    pub fn for_bytes(bytes: usize) -> Self {
        Self(bytes.saturating_mul(MOST_PASSES))
    }

    fn spend(&mut self, bytes: usize) -> Option<()> {
        let left = self.0.checked_sub(bytes);
        self.0 = left.unwrap_or(0);
        left.map(drop)
    }
}

/// Whether the text opens as a diff does.
pub fn is_diff(text: &str) -> bool {
    let text = text.trim_start_matches('\n');
    let has_header = text.starts_with("--- ") && text.lines().nth(1).is_some_and(|line| line.starts_with("+++ "));
    has_header || text.starts_with("diff --git ") || text.starts_with("@@")
}

pub fn parse(diff: &str, is_among_prose: bool) -> Vec<FilePatch<'_>> {
    let mut patches = Vec::new();
    // A block marked as a diff may hold only the lines of one hunk.
    let bare_hunk = Hunk::default();
    let mut patch = FilePatch { path: "", hunks: vec![bare_hunk], is_among_prose };
    let mut lines = diff.lines().peekable();
    while let Some(line) = lines.next() {
        if line.starts_with("--- ")
            && let Some(new) = lines.next_if(|next| next.starts_with("+++ "))
        {
            let header = if new.starts_with("+++ /dev/null") { line } else { new };
            let path = header[4..].split('\t').next().unwrap_or_default().trim();
            let bare_hunk = Hunk::default();
            patches.push(std::mem::replace(&mut patch, FilePatch { path, hunks: vec![bare_hunk], is_among_prose }));
        } else if let Some(header) = line.strip_prefix("@@") {
            let stated_line = header.strip_prefix(" -").and_then(|rest| rest.split([',', ' ']).next()?.parse().ok());
            let section = header.split_once("@@").map_or(header, |(_, section)| section).trim();
            patch.hunks.push(Hunk { stated_line, section, lines: Vec::new() });
        } else if let Some(hunk) = patch.hunks.last_mut() {
            match line.as_bytes().first() {
                Some(b'+') => hunk.lines.push(DiffLine::Added(&line[1..])),
                Some(b'-') => hunk.lines.push(DiffLine::Removed(line[1..].trim_end())),
                Some(b' ') | None => hunk.lines.push(DiffLine::Context(line.trim_end())),
                Some(b'\\') => {}
                Some(_) => hunk.lines.push(DiffLine::Unmarked(line.trim_end())),
            }
        }
    }
    patches.push(patch);
    patches.retain(|patch| patch.hunks.iter().flat_map(|hunk| &hunk.lines).any(DiffLine::is_change));
    patches
}

impl DiffLine<'_> {
    fn is_change(&self) -> bool {
        matches!(self, Self::Added(_) | Self::Removed(_))
    }

    fn is_old(&self) -> bool {
        !matches!(self, Self::Added(_))
    }

    fn text(&self) -> &str {
        let (Self::Added(text) | Self::Removed(text) | Self::Context(text) | Self::Unmarked(text)) = self;
        text
    }

    fn matches(&self, old: &str) -> bool {
        let text = self.text();
        text == old || matches!(self, Self::Context(_)) && text.strip_prefix(' ') == Some(old)
    }
}

impl Hunk<'_> {
    /// The first line of `old` that its section names.
    fn section_in(&self, old: &[&str], effort: &mut Effort) -> Option<usize> {
        if self.section.is_empty() {
            return None;
        }
        effort.spend(old.iter().map(|line| line.len() + 1).sum())?;
        old.iter().position(|line| line.trim_start().starts_with(self.section))
    }
}

impl FilePatch<'_> {
    /// `None` if a hunk's lines are not in the text.
    pub fn apply(&self, text: &str, effort: &mut Effort) -> Option<String> {
        effort.spend(text.len())?;
        let old: Vec<_> = text.lines().collect();
        let trimmed: Vec<_> = old.iter().map(|line| line.trim_end()).collect();
        let known: HashSet<_> = trimmed.iter().copied().collect();
        let mut placed = Vec::new();
        let mut end = 0;
        for hunk in &self.hunks {
            // A line that is not the file's parts two hunks, as `...` does, or starts the prose after the diff.
            let is_foreign = |line: &DiffLine| matches!(line, DiffLine::Unmarked(text) if !known.contains(text));
            let is_prose = |line: &DiffLine| self.is_among_prose && is_foreign(line) && line.text() != "...";
            let length = hunk.lines.iter().position(is_prose).unwrap_or(hunk.lines.len());
            for (number, lines) in hunk.lines[..length].split(is_foreign).enumerate() {
                let Some(lines) = without_trailer(lines) else { continue };
                let stated_line = if number == 0 { hunk.stated_line } else { None };
                let wanted: Vec<_> = lines.iter().copied().filter(DiffLine::is_old).collect();
                let in_section = hunk.section_in(&trimmed, effort).filter(|_| !wanted.is_empty());
                let in_section = in_section.and_then(|at| place(&wanted, stated_line, &trimmed, at.max(end), effort));
                // Hunks may be out of order.
                let start = in_section
                    .or_else(|| place(&wanted, stated_line, &trimmed, end, effort))
                    .or_else(|| place(&wanted, stated_line, &trimmed, 0, effort))?;
                end = start + wanted.len();
                placed.push((start, lines));
            }
        }
        placed.sort_by_key(|(start, _)| *start);
        let (mut new, mut done) = (Vec::new(), 0);
        for (start, lines) in placed {
            // Hunks that overlap have no such range.
            new.extend(old.get(done..start)?);
            done = start;
            for line in lines {
                match line {
                    DiffLine::Added(added) => new.push(*added),
                    DiffLine::Removed(_) => {}
                    DiffLine::Context(_) | DiffLine::Unmarked(_) => new.push(*old.get(done)?),
                }
                done += usize::from(line.is_old());
            }
        }
        new.extend(old.get(done..)?);
        Some(new.iter().flat_map(|line| [*line, "\n"]).collect())
    }
}

/// A hunk without the blank and unmarked lines that only part it from what follows. `None` if it changes nothing.
fn without_trailer<'h, 'a>(lines: &'h [DiffLine<'a>]) -> Option<&'h [DiffLine<'a>]> {
    let changed = lines.iter().rposition(DiffLine::is_change)? + 1;
    let mut end = changed + lines[changed..].iter().take_while(|line| matches!(line, DiffLine::Context(_))).count();
    while end > changed && lines[end - 1].text().is_empty() {
        end -= 1;
    }
    Some(&lines[..end])
}

/// Where `wanted` starts in `old`, from `earliest` on: of several places, the one nearest to the stated line.
fn place(
    wanted: &[DiffLine],
    stated_line: Option<usize>,
    old: &[&str],
    earliest: usize,
    effort: &mut Effort,
) -> Option<usize> {
    if wanted.is_empty() {
        return Some(stated_line.unwrap_or(old.len()).max(earliest).min(old.len()));
    }
    let mut starts = Vec::new();
    'starts: for (start, window) in old.windows(wanted.len()).enumerate().skip(earliest) {
        for (line, own) in wanted.iter().zip(window) {
            effort.spend(1 + line.text().len().min(own.len()))?;
            if !line.matches(own) {
                continue 'starts;
            }
        }
        starts.push(start);
    }
    starts.into_iter().min_by_key(|start| (start + 1).abs_diff(stated_line.unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::{Effort, parse};

    fn applied(diff: &str, text: &str, is_among_prose: bool) -> Option<String> {
        parse(diff, is_among_prose).first()?.apply(text, &mut Effort::for_bytes(diff.len() + text.len()))
    }

    #[test]
    fn hunks_are_placed_by_their_lines() {
        let text = "a\nb\n\nc\nb\n";
        for (diff, patched) in [
            ("--- a/x\n+++ b/x\n@@ -9,7 +9,1 @@\n a\n-b\n+B\n\n c\n\nThat is all.\n- or so", Some("a\nB\n\nc\nb\n")),
            ("@@ -5 +5 @@\n-b\n+B\n\\ No newline at end of file\n", Some("a\nb\n\nc\nB\n")),
            ("@@ -0,0 +1 @@\n+first\n@@\n-c\n", Some("first\na\nb\n\nb\n")),
            ("-a\n+A\n", Some("A\nb\n\nc\nb\n")),
            ("diff --git a/x b/x\nindex 1..2\n--- a/x\n+++ b/x\n-a\n+A\n", Some("A\nb\n\nc\nb\n")),
            ("@@\n-c\n+C\n@@\n-a\n+A\n", Some("A\nb\n\nC\nb\n")),
            ("@@\n-a\n+A\n@@\n-a\n+B\n", None),
            ("@@\n a\n b\n", None),
            ("@@ -1 +1 @@\n-missing\n+x\n", None),
        ] {
            assert_eq!(applied(diff, text, true).as_deref(), patched, "{diff}");
        }
    }

    #[test]
    fn no_change_is_lost_after_a_line_without_a_mark() {
        let text = "def f():\n    a\n    b\ndef g():\n    b\n";
        for (diff, patched) in [
            ("def g():\n-    b\n+    B\n", Some("def f():\n    a\n    b\ndef g():\n    B\n")),
            ("def f():\n    a\n-    b\n", Some("def f():\n    a\ndef g():\n    b\n")),
            ("-    a\n...\n def g():\n+    c\n", Some("def f():\n    b\ndef g():\n    c\n    b\n")),
            ("@@ -1 +1 @@ def g():\n-    b\n+    B\n", Some("def f():\n    a\n    b\ndef g():\n    B\n")),
            ("-    a\n...\n-    missing\n", None),
        ] {
            assert_eq!(applied(diff, text, false).as_deref(), patched, "{diff}");
        }
    }

    #[test]
    fn a_diff_that_would_take_quadratic_time_does_not_apply() {
        let diff = format!("@@\n{}-b\n", " a\n".repeat(2_000));
        assert!(applied(&diff, &("a\n".repeat(2_010) + "b\n"), false).is_some());
        assert!(applied(&diff, &("a\n".repeat(20_000) + "b\n"), false).is_none());
    }
}
