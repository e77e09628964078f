//! Puts together the Python programs that run suites. Each is resident, so the fork engine loads it only once.

use std::sync::LazyLock;

/// A Python module of ours: its name and its text.
type Source = (&'static str, &'static str);

pub const CHANNEL: Source = ("channel", include_str!("python/channel.py"));
pub const RECORDING: Source = ("recording", include_str!("python/recording.py"));
const ASSERTS: Source = ("asserts", include_str!("python/asserts.py"));
pub const LITERALS: Source = ("literals", include_str!("python/literals.py"));

pub static PLAIN_TESTS: LazyLock<String> =
    LazyLock::new(|| definitions(&[CHANNEL, RECORDING, ASSERTS], include_str!("python/plain_tests.py")));
pub static UNDER_PYTEST: LazyLock<String> =
    LazyLock::new(|| definitions(&[CHANNEL, RECORDING], include_str!("python/under_pytest.py")));
pub static CALLING: LazyLock<String> =
    LazyLock::new(|| definitions(&[CHANNEL, LITERALS], include_str!("python/calling.py")));
pub static COMPARING: LazyLock<String> =
    LazyLock::new(|| definitions(&[CHANNEL, LITERALS], include_str!("python/comparing.py")));

/// Modules that code and tests often import, which are then loaded before the fork.
const HEAD: &str = "from __future__ import annotations\n\
                    import collections, copy, enum, functools, heapq, itertools, json, math, operator, random, re\n\
                    import string, typing\n";

/// One file that holds `modules` and then `main`, without their imports of each other.
pub fn definitions(modules: &[Source], main: &str) -> String {
    let mut text = HEAD.to_owned();
    let mut is_in_import = false;
    for line in modules.iter().map(|(_, text)| *text).chain([main]).flat_map(str::lines) {
        let module = line.strip_prefix("from ").and_then(|rest| rest.split(' ').next());
        let is_ours = module.is_some_and(|name| name == "__future__" || modules.iter().any(|(own, _)| *own == name));
        if is_in_import || is_ours {
            is_in_import = if is_in_import { line != ")" } else { line.ends_with('(') };
        } else {
            text.extend([line, "\n"]);
        }
    }
    text
}
