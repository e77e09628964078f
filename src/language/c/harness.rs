//! Rewrites a suite's source so that it reports each assertion, and its own end.

use crate::code::braced::{Item, Source};
use crate::code::edited;
use crate::language::loose::Loose;
use crate::language::report::{Assertions, Marks};
use crate::language::support::NoPlan;

const HARNESS: &str = include_str!("harness.h");

pub struct Reporting {
    /// Goes before the code under test.
    pub harness: String,
    /// Goes after it.
    pub tests: String,
    pub assertions: Vec<String>,
}

/// `file` is what diagnostics call the tests.
pub fn reporting(tests: &Source, file: &str, marks: &Marks) -> Result<Reporting, NoPlan> {
    let with_main = with_main(tests, file)?;
    let tests = Source::read(&with_main, tests.dialect);
    let name = &marks.name;
    // What is evaluated while compiling cannot report.
    let is_constant = |item: &&Item| item.header().any(|at| matches!(tests.word(at), "constexpr" | "consteval"));
    let constant: Vec<_> = tests.all_items().into_iter().filter(is_constant).collect();
    let has_own_assert = tests.definition("assert").is_some();
    let mut assertions = Assertions::default();
    let mut edits = Vec::new();
    for index in 0..tests.tokens.len() {
        let is_call = tests.word(index + 1) == "(" && !matches!(tests.word(index.wrapping_sub(1)), "." | "->");
        let close = if is_call { tests.inside(index + 1).end } else { index };
        let at = |index: usize| tests.span(index..index + 1);
        match tests.word(index) {
            _ if close >= tests.tokens.len() => {}
            "assert" if is_call && !has_own_assert && !constant.iter().any(|item| item.tokens.contains(&index)) => {
                let number = assertions.number(&tests.on_one_line(index..close + 1));
                edits.push((at(index), format!("{name}_site({number}, ")));
                edits.push((at(close), ") ? 1 : 0)".to_owned()));
            }
            "exit" if is_call && tests.tokens[index].depth > 0 => {
                edits.push((at(index), format!("exit({name}_end")));
                edits.push((at(close), "))".to_owned()));
            }
            _ => {}
        }
    }
    edits.sort_by_key(|(range, _)| range.start);
    let rewritten = edited(tests.text, edits);
    Ok(Reporting {
        harness: marks.filled_into(HARNESS).replace("ASSERTION_COUNT", &assertions.0.len().to_string()),
        tests: format!("#line 1 \"{file}\"\n{rewritten}\n"),
        assertions: assertions.0,
    })
}

fn with_main(tests: &Source, file: &str) -> Result<String, NoPlan> {
    if (0..tests.tokens.len()).any(|at| tests.has_at(at, &["main", "("]) && tests.tokens[at].depth == 0) {
        return Ok(tests.text.to_owned());
    }
    let Loose { declarations, statements } = Loose::of(tests);
    let statements = statements.ok_or_else(|| {
        NoPlan::Unfit("no test ran: the tests have no `main`, and no test framework is supplied".to_owned())
    })?;
    Ok(format!("{declarations}\nint main(void) {{\n#line 1 \"{file}\"\n{statements}\nreturn 0;\n}}\n"))
}
