//! Makes a module of a model's answer: a whole function, a body that continues the prompt, or a chat reply.

use std::collections::HashSet;

use super::chat::{code_in, defines};
use super::given::Given;
use super::harness::text;
use crate::code::lexer::lex;
use crate::code::{Outline, Role};
use crate::import::indented;

pub fn code_of(answer: &str, entry_point: &str, given: &Given) -> String {
    let code = code_in(&answer.trim_start_matches('\u{feff}').replace("\r\n", "\n"), entry_point, given);
    without_demonstration(&completed(code, entry_point, given), entry_point, given)
}

/// Puts the function's opening before a body.
fn completed(code: String, entry_point: &str, given: &Given) -> String {
    let lexed = lex(&code);
    let Some(first) = lexed.lines.first() else { return code };
    let has_loose_return = |code: &str| {
        Outline::new(code, "").statements.iter().any(|it| it.defines.is_none() && is_loose(&code[it.span.clone()]))
    };
    let body = if first.indent > 0 {
        let flush = indented(&code, "");
        let is_uniform = lexed.lines.iter().all(|line| line.indent >= first.indent);
        if is_uniform && Outline::new(&flush, entry_point).has_entry_point() && !has_loose_return(&flush) {
            return flush;
        }
        // A tokenizer may put one space before a whole function.
        if first.indent == 1 && matches!(lexed.tokens[0].text, "def" | "import" | "from") {
            return code.trim_start().to_owned();
        }
        code.clone()
    } else if defines(&code, entry_point) || !has_loose_return(&code) {
        return code;
    } else {
        // Trimming an answer takes the indentation of its first line only.
        let opens_block = lexed.of(first).last().is_some_and(|token| token.text == ":");
        let is_trimmed = lexed.lines[1..].iter().all(|line| line.indent > 0)
            && lexed.lines.get(1).is_some_and(|second| !opens_block || second.indent > 4);
        if is_trimmed { format!("    {}", code.trim_start()) } else { indented(&code, "    ") }
    };
    let indent = |code: &str| lex(code).lines.iter().map(|line| line.indent).find(|indent| *indent > 0);
    let [with_docstring, bare] = &given.openings;
    format!("{}{body}", if indent(with_docstring) == indent(&body) { with_docstring } else { bare })
}

/// Whether a statement returns or yields outside any function.
fn is_loose(statement: &str) -> bool {
    let mut words = lex(statement).tokens.into_iter().map(|token| token.text);
    words
        .find(|word| matches!(*word, "return" | "yield" | "def" | "lambda"))
        .is_some_and(|word| matches!(word, "return" | "yield"))
}

/// Leaves out top-level code from the first statement that tries the function, such as examples or a copy of the
/// harness, and a line that would fix the number of the fixture set.
fn without_demonstration(code: &str, entry_point: &str, given: &Given) -> String {
    let outline = Outline::new(code, entry_point);
    let mut callers = HashSet::from([entry_point]);
    let mut has_begun = false;
    let (mut kept, mut done) = (String::new(), 0);
    for statement in &outline.statements {
        let calls = statement.reads().any(|name| callers.contains(name));
        let is_other =
            statement.role == Role::Other && !statement.is_import && !statement.binds().any(|it| it == entry_point);
        match statement.defines {
            Some(name) if calls => _ = callers.insert(name),
            None if is_other && (calls || statement.reads().any(|name| name == "input")) => has_begun = true,
            _ => {}
        }
        let is_selector =
            given.reads_set && text(&outline, statement).split_once('=').is_some_and(|it| it.0.trim() == "N");
        if is_selector || has_begun && is_other && statement.defines.is_none() {
            kept += &code[done..statement.span.start];
            done = statement.span.end;
        }
    }
    kept + &code[done..]
}
