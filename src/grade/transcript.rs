//! Decides whether a harness need run for an answer that says exactly what a passing one said.
//!
//! That is safe only if the harness's verdict follows from the replies alone, and not from a clock or from chance.

use crate::code::{Module, lex};

/// Modules with which a harness learns nothing of the world, unless it names one of `WORLDLY`.
const CLOSED_MODULES: &str = "__future__ abc array base64 bisect builtins calendar cmath collections contextlib copy csv \
    dataclasses datetime decimal difflib enum fractions functools hashlib heapq io ipaddress itertools json math numbers \
    operator random re statistics string struct sys textwrap types typing unicodedata unittest urllib";
const WORLDLY: [&str; 8] = ["now", "utcnow", "today", "SystemRandom", "__import__", "modules", "eval", "exec"];

pub fn follows_from_replies(harness: &str) -> bool {
    let modules = Module::parse(harness).imported_modules();
    let tokens = lex(harness).tokens;
    // A variable may hold `None`, and one seeded generator says nothing of another.
    let seedings = tokens.windows(3).filter(|it| matches!(it[0].text, "seed" | "Random") && it[1].text == "(");
    let seeds: Vec<_> = seedings.map(|it| it[2].text).collect();
    let is_own_seed = |seed: &&str| seed.starts_with(|it: char| it.is_ascii_digit() || it == '"' || it == '\'');
    let seeds_module = tokens.windows(2).any(|it| it[0].text == "seed" && it[1].text == "(");
    let draws_from_module = tokens
        .windows(3)
        .any(|it| it[0].text == "random" && matches!(it[1].text, "." | "import" | "as") && it[2].text != "Random");
    let is_seeded = seeds.iter().all(is_own_seed) && (seeds_module || !draws_from_module);
    modules.iter().all(|module| CLOSED_MODULES.split(' ').any(|closed| closed == *module))
        && (is_seeded || !modules.contains(&"random"))
        && !tokens.iter().any(|token| WORLDLY.contains(&token.text))
}

#[cfg(test)]
mod tests {
    use super::follows_from_replies;

    #[test]
    fn a_clock_or_chance_needs_the_real_harness() {
        for (harness, follows) in [
            ("import json, sys\nfrom datetime import date\nprint(date(2020, 1, 1))", true),
            ("import random\nrandom.seed(0)", true),
            ("import random\nrandom.seed()", false),
            ("import random\nrandom.Random(1).random()", true),
            ("import random\nrandom.seed(0)\nrandom.Random().random()", false),
            ("import random\nrandom.seed(0)\nrandom.seed()", false),
            ("import random\nrandom.seed(0)\nrandom.seed(SEED)", false),
            ("import random\nrandom.Random(1)\nrandom.random()", false),
            ("def check():\n    from time import perf_counter", false),
            ("import datetime\nstart = datetime.datetime.now()", false),
            ("clock = __import__('time').time", false),
        ] {
            assert_eq!(follows_from_replies(harness), follows, "{harness}");
        }
    }
}
