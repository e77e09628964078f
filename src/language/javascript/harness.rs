//! Rewrites a suite's source so that it reports each assertion, and can follow the code in its file.

use serde_json::Value;

use crate::code::braced::{Item, Source};
use crate::code::{TokenKind, edited};
use crate::language::report::{Assertions, Marks};

const HARNESS: &str = include_str!("harness.cjs");

/// The harness, which does `job`, or watches a test file if that is null.
pub fn source(marks: &Marks, job: &Value) -> String {
    marks.filled_into(HARNESS).replacen("JOB", &job.to_string(), 1)
}

/// What follows the code. The tests see all of it, but no name of its can hide `console`, `assert` or `require`.
pub fn after_code(tests: &Source, marks: &Marks) -> (String, Vec<String>) {
    let name = &marks.name;
    let mut assertions = Assertions::default();
    let mut edits: Vec<_> =
        tests.imports().filter_map(|item| Some((tests.span(item.tokens.clone()), awaited(tests, item)?))).collect();
    let is_thrown_on = ["catch", "rejects", "todo"].into_iter().any(|word| tests.mentions(word));
    for index in (0..tests.tokens.len()).filter(|&index| !tests.is_member(index)) {
        if tests.has_at(index, &["process", ".", "exit", "("]) {
            edits.push((tests.span(index..index + 1), name.clone()));
        }
        let Some(end) = end_of_assertion(tests, index) else { continue };
        let has = |words: &[&str]| (index..end).any(|at| words.contains(&tests.word(at)));
        let waits = has(&["await"]);
        // An `await` inside a function among the arguments need not be allowed around them.
        if has(&["yield", "rejects", "doesNotReject"]) || waits && has(&["=>", "function"]) {
            continue;
        }
        let number = assertions.number(&tests.on_one_line(index..end));
        let span = tests.span(index..end);
        if waits {
            let open = (index..end).find(|&at| tests.word(at) == "(").unwrap_or(index);
            edits.push((span.start..span.start, format!("await {name}.waitingSite({number}, {is_thrown_on}, ")));
            edits.push((tests.span(open..open + 1), ", async () => [".to_owned()));
            edits.push((tests.span(end - 1..end), "])".to_owned()));
        } else {
            edits.push((span.start..span.start, format!("{name}.site({number}, {is_thrown_on}, () => ")));
            edits.push((span.end..span.end, ")".to_owned()));
        }
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let body = edited(tests.text, edits);
    let body = body.strip_prefix("#!").map_or(body.clone(), |rest| format!("//{rest}"));
    (format!("\n;{name}.run((console, assert, require) => async () => {{ {body}\n}});\n"), assertions.0)
}

/// The index after `console.assert(…)`, `assert(…)` or `assert.name(…)`, if that is a statement which starts at `index`.
fn end_of_assertion(tests: &Source, index: usize) -> Option<usize> {
    let mut open = match tests.word(index) {
        "console" if tests.has_at(index + 1, &[".", "assert"]) => index + 3,
        "assert" => index + 1,
        _ => return None,
    };
    while tests.word(open) == "." {
        open += 2;
    }
    let end = (tests.word(open) == "(").then(|| tests.inside(open).end + 1).filter(|&end| end <= tests.tokens.len())?;
    let is_definition = tests.word(end) == "{" || matches!(tests.word(index.wrapping_sub(1)), "function" | "new");
    (!is_definition && !tests.is_member(end + 1)).then_some(end)
}

/// An `import` statement as an expression, which a function may hold.
fn awaited(tests: &Source, item: &Item) -> Option<String> {
    let start = item.tokens.start;
    if tests.word(start) != "import" || matches!(tests.word(start + 1), "(" | ".") {
        return None;
    }
    let from = item.tokens.clone().find(|&at| tests.tokens[at].kind == TokenKind::String)?;
    let module = format!("await import({})", tests.word(from));
    let mut statements = format!("{module};");
    let mut at = start + 1;
    while at + 1 < from {
        let (pattern, next) = match tests.word(at) {
            "," => (String::new(), at + 1),
            "*" => (tests.word(at + 2).to_owned(), at + 3),
            "{" => {
                let end = tests.inside(at).end + 1;
                ((at..end).map(|it| if tests.word(it) == "as" { ":" } else { tests.word(it) }).collect(), end)
            }
            name => (format!("{{default: {name}}}"), at + 1),
        };
        if !pattern.is_empty() {
            statements += &format!("const {pattern} = {module};");
        }
        at = next;
    }
    Some(statements + &tests.blanked(item.tokens.clone()).1)
}
