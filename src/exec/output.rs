//! Turns what a process left into an [`Execution`] that is the same on any machine and under any engine.

use memchr::memmem;

use super::watch::Ended;
use super::{EXIT_CODE_AT_LIMIT, Execution, Interpreter, Limit};
use crate::text::last_line;

pub fn execution(ended: Ended, source: &str, interpreter: &Interpreter, scratch: &std::path::Path) -> Execution {
    let Ended { limit, exit_code, output, elapsed } = ended;
    let elapsed_ms = elapsed.as_micros() as f64 / 1000.0;
    let limit = limit.or((exit_code != 0 && ends_in_memory_error(&output[1])).then_some(Limit::Memory));
    if limit.is_some() {
        return Execution { limit, exit_code: EXIT_CODE_AT_LIMIT, stdout: Vec::new(), stderr: Vec::new(), elapsed_ms };
    }
    let [stdout, stderr] = output.map(|mut text| {
        if memchr::memchr(b'/', &text).is_some() {
            text = replace(text, scratch.as_os_str().as_encoded_bytes(), b"<scratch>", |_, _| true);
            for (path, placeholder) in &interpreter.placeholders {
                // A path that the program spells out is its data, whatever happens to be installed there.
                let is_ours = |before: &[u8], after: &[u8]| is_whole(before, after) && !source.contains(path);
                text = replace(text, path.as_bytes(), placeholder.as_bytes(), is_ours);
            }
        }
        text
    });
    Execution { limit, exit_code, stdout, stderr, elapsed_ms }
}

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
