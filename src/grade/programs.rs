//! Puts together the two programs of a run. Each is [`Resident`], so the fork engine loads it only once.

use std::sync::LazyLock;

use crate::exec::Resident;

const SHARED: [&str; 3] =
    [include_str!("python/values.py"), include_str!("python/crossing.py"), include_str!("python/link.py")];

/// Modules that answers and harnesses often import, which are then loaded before the fork.
const HEAD: &str = "from __future__ import annotations\n\
                    import collections, copy, enum, functools, heapq, itertools, json, math, operator, random, re\n\
                    import string, typing\n";

pub static JUDGE: LazyLock<Template> = LazyLock::new(|| Template::new(include_str!("python/judge.py")));
pub static CANDIDATE: LazyLock<Template> = LazyLock::new(|| Template::new(include_str!("python/candidate.py")));

pub struct Template(String);

impl Template {
    fn new(main: &str) -> Self {
        let mut text = HEAD.to_owned();
        let mut is_in_import = false;
        for line in SHARED.into_iter().chain([main]).flat_map(str::lines) {
            let module = line.strip_prefix("from ").and_then(|rest| rest.split(' ').next());
            if is_in_import || matches!(module, Some("__future__" | "values" | "crossing" | "link")) {
                is_in_import = if is_in_import { line != ")" } else { line.ends_with('(') };
            } else {
                text.extend([line, "\n"]);
            }
        }
        Self(text)
    }

    /// `fields` are in hex, so that no text can be taken for code.
    pub fn fill(&self, fields: &[String]) -> String {
        Resident { definitions: &self.0, argument: &fields.join("_") }.source()
    }
}
