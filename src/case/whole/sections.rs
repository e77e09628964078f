//! The comments by which `import` marks the sections of a program, so that they are never guessed.
//!
//! Each mark holds the program's *tag*: `_tests`, with as many more underscores as make it absent from the user's text.

use std::ops::Range;

const TAG_STEM: &str = "_tests";

/// Where the user's code stands in an imported program. What follows it is the harness, the setup and the tests.
pub struct ImportedSections<'a> {
    pub tag: &'a str,
    /// With the imports of the setup that it relies on.
    pub code: Range<usize>,
    /// The start of `code` that is the prompt. `None` if the program has no marks, which the first release did not write.
    pub prompt: Option<Range<usize>>,
    /// Where the statement that runs the tests starts.
    pub tests_start: usize,
}

impl<'a> ImportedSections<'a> {
    /// A tag that `text` does not hold.
    pub fn new_tag(text: &str) -> String {
        let mut tag = TAG_STEM.to_owned();
        while text.contains(&tag) {
            tag.push('_');
        }
        tag
    }

    /// The comment above the code.
    pub fn code_mark(tag: &str, prompt_lines: usize) -> String {
        match prompt_lines {
            0 => Self::mark(tag, "code"),
            _ => Self::mark(tag, &format!("code; lines of the prompt: {prompt_lines}")),
        }
    }

    /// The comment above any other section.
    pub fn mark(tag: &str, section: &str) -> String {
        format!("# {tag}: {section}")
    }

    /// Goes before the condition of a main guard whose block must not run.
    pub fn main_block_switch(tag: &str) -> String {
        format!("not \"{tag}: no main block\" and ")
    }

    /// `None` if `import` did not write this program. It searches the text, since the code may leave a string open.
    pub fn find(source: &'a str) -> Option<Self> {
        // Searching forwards is many times as fast, and most programs have no mark.
        memchr::memmem::find(source.as_bytes(), b"\nwith _tests")?;
        let (tests_start, tag) = memchr::memmem::rfind_iter(source.as_bytes(), "\nwith _tests").find_map(|at| {
            let (name, rest) = source[at + "\nwith ".len()..].split_once("() as ")?;
            let tag = name.strip_suffix("_harness")?;
            let is_ours = tag.trim_end_matches('_') == TAG_STEM && rest.strip_prefix(tag)?.starts_with(':');
            if is_ours { Some((at + 1, tag)) } else { None }
        })?;
        let code_end = source[..tests_start].find(&format!("\ndef {tag}_harness() -> object:"))? + 1;
        let prompt = Self::prompt(&source[..code_end], tag);
        Some(Self { tag, code: 0..code_end, prompt, tests_start })
    }

    fn prompt(code: &str, tag: &str) -> Option<Range<usize>> {
        let mark = code.find(&Self::mark(tag, "code"))?;
        let (mark_line, rest) = code[mark..].split_once('\n')?;
        let lines = mark_line.rsplit(' ').next().and_then(|count| count.trim().parse().ok()).unwrap_or(0);
        let start = code.len() - rest.len();
        Some(start..start + rest.split_inclusive('\n').take(lines).map(str::len).sum::<usize>())
    }
}
