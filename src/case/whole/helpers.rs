//! Tells the tests' own helpers from the definitions that they test, in a program whose author marked nothing.

use foldhash::HashSet;

use super::division::Division;
use crate::code::{Token, arguments_of, is_variable, parameters, text_at};

/// The harness's function, by the convention of records and of HumanEval.
pub const HARNESS_FUNCTION: &str = "check";

/// Words in the name of a function that is part of the tests.
#[rustfmt::skip]
const HARNESS_WORDS: [&str; 14] = [
    "assert", "brute", "case", "cases", "check", "expect", "expected", "fixture", "fixtures", "main", "oracle",
    "reference", "test", "tests",
];

/// Whether a definition that the tests use is, by every sign, one of their own and not something that they test.
pub fn is_harness_like(division: &Division, index: usize, callers: &HashSet<&str>) -> bool {
    let module = &division.stage.module;
    let Some(name) = module.statements[index].defines else { return false };
    let tokens = module.tokens(index);
    let lower = name.to_lowercase();
    let is_named_so = lower.split('_').any(|word| HARNESS_WORDS.contains(&word)) || lower.starts_with("test");
    let judges = tokens.iter().any(|token| matches!(token.word(), "expected" | "observations" | "TestCase"))
        || callers.contains(name) && tokens.iter().any(|token| matches!(token.word(), "assert" | "passed"));
    let makes_fixtures = !module.is_class(index) && parameters(module.header(index)).is_empty();
    let tests = division.stage.tests();
    let mut lines = tests.iter().flat_map(|&test| module.lines(test));
    is_named_so || judges || makes_fixtures || lines.any(|(_, line)| gives_expected_value(line, name, callers))
}

/// Whether the line calls `function` where an expected value stands: under that name, or after a call of the code
/// that it is compared with or passed beside.
fn gives_expected_value(line: &[Token], function: &str, callers: &HashSet<&str>) -> bool {
    let is_call = |at: usize| line[at].text == function && text_at(line, at + 1) == "(";
    (2..line.len()).filter(|&at| is_call(at)).any(|at| {
        let (label, operator) = (line[at - 2].word().to_lowercase(), line[at - 1].text);
        let same_level = line[..at].iter().rev().take_while(|token| token.depth >= line[at].depth);
        let follows_code = same_level.clone().any(|token| callers.contains(token.text) || token.text == "actual");
        // In `[(x, model(x)) for x in inputs]`, it ends a pair of an argument and a value.
        let opening = at - same_level.count();
        let is_in_tuple = opening > 1 && line[opening - 1].text == "(" && !line[opening - 2].is_identifier();
        match operator {
            "=" | ":" => label.starts_with("expect") || label.starts_with("want"),
            "==" | "," => follows_code || is_in_tuple && operator == ",",
            _ => false,
        }
    })
}

/// Whether a check holds the definition's own result to an expected value, as `check("a", unpack("x"), 4)` does.
///
/// Its arguments must be constants: one that is handed a result of the code may be the tests' way to judge that.
pub fn is_checked_itself(division: &Division, index: usize, callers: &HashSet<&str>) -> bool {
    let module = &division.stage.module;
    let Some(name) = module.statements[index].defines else { return false };
    // A function that runs the entry point is most often the tests' way to call it.
    let has_own_work = if module.is_class(index) { module.has_public_methods(index) } else { !callers.contains(name) };
    let tests = division.stage.tests();
    let mut lines = tests.iter().flat_map(|&test| module.lines(test));
    has_own_work
        && lines.any(|(_, line)| actual_value(line).is_some_and(|value| is_call_on_constants(value, name)))
        && !is_harness_like(division, index, callers)
}

/// The tokens for `actual` in `check(label, actual, expected)` or in `assert actual == expected`.
fn actual_value<'t, 'a>(line: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    match line[0].text {
        HARNESS_FUNCTION if text_at(line, 1) == "(" => {
            let arguments = arguments_of(line);
            if arguments.len() >= 3 { Some(arguments[1]) } else { None }
        }
        "assert" => Some(&line[1..line.iter().position(|token| token.text == "==" && token.depth == 0)?]),
        _ => None,
    }
}

fn is_call_on_constants(value: &[Token], function: &str) -> bool {
    let is_unknown = |at: usize| value[at].is_identifier() && is_variable(value, at) && text_at(value, at + 1) != "=";
    text_at(value, 0) == function && text_at(value, 1) == "(" && !(1..value.len()).any(is_unknown)
}
