//! Finds tests that watch their own process for what the code must not do. Apart from the answer they would see
//! nothing, and pass it. A trial cannot show that, since the reference passes either way.

use std::collections::HashSet;

use crate::code::lex;

const SCHEDULERS: [&str; 8] =
    ["gather", "wait", "wait_for", "create_task", "ensure_future", "as_completed", "TaskGroup", "timeout"];

/// Why the tests need the answer in their own process, if their text shows it.
pub fn need_for_one_process(harness: &str) -> Option<&'static str> {
    let tokens = lex(harness).tokens;
    let words: HashSet<_> = tokens.iter().map(|token| token.text).collect();
    let has = |word: &str| words.contains(word);
    if has("asyncio") && SCHEDULERS.into_iter().any(has) {
        Some("the tests run coroutines side by side or time them, which needs one event loop")
    } else if has("assertNoLogs") || has("redirect_stderr") || has("catch_warnings") && has("record") {
        Some("the tests watch the logs, warnings or standard error of their own process")
    } else if has("tracemalloc") {
        Some("the tests measure the memory of their own process")
    } else if has("patch") && ["assert_not_called", "called", "call_count"].into_iter().any(has) {
        Some("the tests count the calls of something that they patch in their own process")
    } else {
        None
    }
}
