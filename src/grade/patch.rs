//! Applies a unified diff as models write them: a hunk is placed by its lines, since its numbers are often wrong.

/// The changes to one file.
#[derive(Default)]
pub struct FilePatch<'a> {
    /// As the diff gives it; `""` if it has no header.
    pub path: &'a str,
    hunks: Vec<Hunk<'a>>,
}

#[derive(Default)]
struct Hunk<'a> {
    /// The line that its header names, from 1.
    stated_line: Option<usize>,
    /// Each with its mark: a space, `-` or `+`.
    lines: Vec<(char, &'a str)>,
}

/// Whether the text opens as a diff does.
pub fn is_diff(text: &str) -> bool {
    let text = text.trim_start_matches('\n');
    let has_header = text.starts_with("--- ") && text.lines().nth(1).is_some_and(|line| line.starts_with("+++ "));
    has_header || text.starts_with("diff --git ") || text.starts_with("@@")
}

pub fn parse(diff: &str) -> Vec<FilePatch<'_>> {
    let mut patches: Vec<FilePatch> = Vec::new();
    let mut is_in_hunk = false;
    let mut lines = diff.lines().peekable();
    while let Some(line) = lines.next() {
        if line.starts_with("--- ")
            && let Some(new) = lines.next_if(|next| next.starts_with("+++ "))
        {
            let header = if new.starts_with("+++ /dev/null") { line } else { new };
            patches
                .push(FilePatch { path: header[4..].split('\t').next().unwrap_or_default().trim(), hunks: Vec::new() });
            is_in_hunk = false;
            continue;
        }
        let mark = line.chars().next().unwrap_or(' ');
        // A block marked as a diff may hold only the lines of one hunk.
        let opens_bare_hunk = patches.is_empty() && "+- ".contains(mark);
        if line.starts_with("@@") || opens_bare_hunk {
            if patches.is_empty() {
                patches.push(FilePatch::default());
            }
            let number = line.strip_prefix("@@ -").and_then(|rest| rest.split([',', ' ']).next()?.parse().ok());
            patches
                .last_mut()
                .into_iter()
                .for_each(|patch| patch.hunks.push(Hunk { stated_line: number, lines: Vec::new() }));
            is_in_hunk = true;
        }
        match patches.last_mut().and_then(|patch| patch.hunks.last_mut()) {
            Some(hunk) if is_in_hunk && "+- ".contains(mark) => {
                hunk.lines.push((mark, line.get(1..).unwrap_or_default()))
            }
            _ if line.starts_with("@@") || mark == '\\' => {}
            _ => is_in_hunk = false,
        }
    }
    patches
}

impl FilePatch<'_> {
    /// `None` if a hunk's lines are not in the text.
    pub fn apply(&self, text: &str) -> Option<String> {
        let old: Vec<_> = text.lines().collect();
        let (mut new, mut done) = (Vec::new(), 0);
        for hunk in &self.hunks {
            // Blank lines that only part a diff from what follows it look like context.
            let length =
                hunk.lines.iter().rposition(|(mark, line)| *mark != ' ' || !line.is_empty()).map_or(0, |last| last + 1);
            let lines = &hunk.lines[..length];
            let start = place(lines, hunk.stated_line, &old, done)?;
            new.extend(&old[done..start]);
            done = start;
            for (mark, line) in lines {
                match mark {
                    '+' => new.push(*line),
                    ' ' => new.push(old[done]),
                    _ => {}
                }
                done += usize::from(*mark != '+');
            }
        }
        new.extend(&old[done..]);
        Some(new.iter().flat_map(|line| [*line, "\n"]).collect())
    }
}

/// Where the hunk starts in `old`, from `earliest` on: of several places, the one nearest to the stated line.
fn place(lines: &[(char, &str)], stated_line: Option<usize>, old: &[&str], earliest: usize) -> Option<usize> {
    let wanted: Vec<_> = lines.iter().filter(|(mark, _)| *mark != '+').map(|(_, line)| line.trim_end()).collect();
    if wanted.is_empty() {
        return Some(stated_line.unwrap_or(old.len()).clamp(earliest, old.len()));
    }
    let fits =
        |start: &usize| old[*start..].iter().map(|line| line.trim_end()).take(wanted.len()).eq(wanted.iter().copied());
    (earliest..old.len()).filter(fits).min_by_key(|start| (start + 1).abs_diff(stated_line.unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn hunks_are_placed_by_their_lines() {
        let text = "a\nb\n\nc\nb\n";
        for (diff, patched) in [
            ("--- a/x\n+++ b/x\n@@ -9,7 +9,1 @@\n a\n-b\n+B\n\n c\n\nThat is all.\n- or so", Some("a\nB\n\nc\nb\n")),
            ("@@ -5 +5 @@\n-b\n+B\n\\ No newline at end of file\n", Some("a\nb\n\nc\nB\n")),
            ("@@ -0,0 +1 @@\n+first\n@@\n-c\n", Some("first\na\nb\n\nb\n")),
            ("-a\n+A\n", Some("A\nb\n\nc\nb\n")),
            ("@@ -1 +1 @@\n-missing\n+x\n", None),
        ] {
            assert_eq!(parse(diff)[0].apply(text).as_deref(), patched, "{diff}");
        }
    }
}
