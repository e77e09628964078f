//! Turns what a process left into an [`Execution`] that is the same on any machine and under any engine.

use std::path::Path;

use memchr::memmem;

use super::execution::{Execution, Limit};
use super::launched::Tool;
use super::python::interpreter::Interpreter;
use super::recipe::PRODUCTS;
use super::run::CheckedRun;
use super::watch::RawExecution;
use crate::text::last_line;

pub fn execution(raw: RawExecution, run: &CheckedRun, python: &Interpreter, scratch: &Path) -> Execution {
    let hide = |text| hide_paths(text, scratch, &python.placeholders, &|path| run.spells_out(path));
    normalized(raw, ends_in_memory_error, hide)
}

pub fn execution_of_tool(
    raw: RawExecution,
    tool: Tool,
    scratch: &Path,
    spells_out: &dyn Fn(&str) -> bool,
) -> Execution {
    let mut placeholders = tool.toolchain.placeholders();
    placeholders.extend(tool.given.map(|folder| (folder.display().to_string(), format!("<scratch>/{PRODUCTS}"))));
    let is_out_of_memory = |stderr: &[u8]| {
        let is_printed = |sign: &&String| memmem::find(stderr, sign.as_bytes()).is_some();
        tool.toolchain.out_of_memory.iter().filter(is_printed).any(|sign| !spells_out(sign))
    };
    normalized(raw, is_out_of_memory, |text| hide_paths(text, scratch, &placeholders, spells_out))
}

fn normalized(
    raw: RawExecution,
    is_out_of_memory: impl Fn(&[u8]) -> bool,
    hide: impl Fn(Vec<u8>) -> Vec<u8>,
) -> Execution {
    let RawExecution { mut limit, exit_code, output, elapsed } = raw;
    let elapsed_ms = elapsed.as_micros() as f64 / 1000.0;
    if limit.is_none() && exit_code != 0 && is_out_of_memory(&output[1]) {
        limit = Some(Limit::Memory);
    }
    if let Some(limit) = limit {
        return Execution::at_limit(limit, elapsed_ms);
    }
    let [stdout, stderr] = output.map(hide);
    Execution { limit, exit_code, stdout, stderr, elapsed_ms, is_of_build: false }
}

fn hide_paths(
    mut text: Vec<u8>,
    scratch: &Path,
    placeholders: &[(String, String)],
    spells_out: &dyn Fn(&str) -> bool,
) -> Vec<u8> {
    if memchr::memchr(b'/', &text).is_none() {
        return text;
    }
    text = replace(text, scratch.as_os_str().as_encoded_bytes(), b"<scratch>", |_, _| true);
    for (path, placeholder) in placeholders {
        // A path that the run spells out is its data, whatever happens to be installed there.
        if memmem::find(&text, path.as_bytes()).is_some() && !spells_out(path) {
            text = replace(text, path.as_bytes(), placeholder.as_bytes(), is_whole);
        }
    }
    text
}

/// Whether a match with these bytes around it is a path of its own, rather than part of a longer name.
fn is_whole(before: &[u8], after: &[u8]) -> bool {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let follows_escape = before.len() > 1 && before[before.len() - 2] == b'\\';
    (follows_escape || !before.last().is_some_and(in_name)) && !after.first().is_some_and(in_name)
}

/// Replaces each `old` that `applies` accepts, given the bytes before and after it.
pub fn replace(text: Vec<u8>, old: &[u8], new: &[u8], applies: impl Fn(&[u8], &[u8]) -> bool) -> Vec<u8> {
    let mut result = Vec::new();
    let mut copied = 0;
    for start in memmem::find_iter(&text, old) {
        if applies(&text[..start], &text[start + old.len()..]) {
            result.extend_from_slice(&text[copied..start]);
            result.extend_from_slice(new);
            copied = start + old.len();
        }
    }
    if copied == 0 {
        return text;
    }
    result.extend_from_slice(&text[copied..]);
    result
}

/// Recognises an uncaught `MemoryError`, also when Python had no memory left to print it properly.
fn ends_in_memory_error(stderr: &[u8]) -> bool {
    /// What CPython prints when it fails at reporting an error or at shutting down.
    const DISTRESS: [&str; 5] =
        ["Exception ignored", "Error in atexit", "Error in sys.excepthook", "Fatal Python error", "lost sys.stderr"];
    let tail = String::from_utf8_lossy(&stderr[stderr.len().saturating_sub(4096)..]);
    let exception = last_line(&tail).unwrap_or("").split(':').next().unwrap_or("");
    exception == "MemoryError"
        || exception.ends_with("._ArrayMemoryError")
        || (tail.contains("MemoryError") && DISTRESS.iter().any(|sign| tail.contains(sign)))
}
