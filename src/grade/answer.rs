//! Makes a module of a model's answer: a whole function, a body that continues the prompt, or a chat reply.

use std::collections::HashSet;

use super::chat::{Reply, code_in, defines};
use super::lent::Lent;
use crate::case::providers_in_plain_code;
use crate::code::{Module, SELECTOR, edited, has_loose_return, indented, lex, text_at};

pub fn code_of(reply: &str, lent: &Lent) -> String {
    let code = code_in(&Reply::of(reply), lent);
    without_demonstration(&completed(code, lent), lent)
}

/// Puts the function's opening before a body.
fn completed(code: String, lent: &Lent) -> String {
    let entry_point = &lent.subjects[0];
    let lexed = lex(&code);
    let Some(first) = lexed.lines.first() else { return code };
    let body = if first.indent > 0 {
        let flush = indented(&code, "");
        let is_uniform = lexed.lines.iter().all(|line| line.indent >= first.indent);
        if is_uniform && Module::parse(&flush).definition_of(entry_point).is_some() && !returns_outside_function(&flush)
        {
            return flush;
        }
        // A tokenizer may put one space before a whole function.
        if first.indent == 1 && matches!(lexed.tokens[0].text, "def" | "import" | "from") {
            return code.trim_start().to_owned();
        }
        code.clone()
    } else if defines(&code, entry_point) || !returns_outside_function(&code) {
        return code;
    } else {
        // Trimming an answer takes the indentation of its first line only.
        let opens_block = lexed.of(first).last().is_some_and(|token| token.text == ":");
        let is_trimmed = lexed.lines[1..].iter().all(|line| line.indent > 0)
            && lexed.lines.get(1).is_some_and(|second| !opens_block || second.indent > 4);
        if is_trimmed { format!("    {}", code.trim_start()) } else { indented(&code, "    ") }
    };
    let indent = |code: &str| lex(code).lines.iter().map(|line| line.indent).find(|indent| *indent > 0);
    let [with_docstring, bare] = &lent.openings;
    format!("{}{body}", if indent(with_docstring) == indent(&body) { with_docstring } else { bare })
}

/// Whether a statement in the first column returns or yields, as in a body that has lost its indentation.
fn returns_outside_function(code: &str) -> bool {
    let lexed = lex(code);
    let statements = lexed.lines.chunk_by(|_, next| next.indent > 0);
    statements.map(|lines| lexed.of_all(lines)).any(|tokens| tokens[0].text != "class" && has_loose_return(tokens))
}

/// Leaves out top-level code from the first statement that tries the answer, such as examples or a copy of the harness,
/// and a line that would fix the number of the fixture set. What the answer needs stays, and is taken out from under
/// `if __name__ == "__main__":`, which does not run.
fn without_demonstration(code: &str, lent: &Lent) -> String {
    let module = Module::parse(code);
    let shown = Module::parse(&lent.shown);
    let subjects: Vec<_> = lent.subjects.iter().map(String::as_str).collect();
    let wanted = subjects.iter().copied().chain(shown.statements.iter().flat_map(|statement| statement.binds()));
    let needed = providers_in_plain_code(&module, module.indices(), &subjects).needed_for(&module, wanted);

    // What the task itself shows is no demonstration, and may be the bug.
    let is_live_action = |&index: &usize| shown.statements[index].is_action() && !shown.statements[index].is_under_main;
    let shown_shapes: HashSet<_> = shown.indices().filter(is_live_action).map(|index| shown.shape(index)).collect();
    let mut callers: HashSet<_> = subjects.iter().copied().collect();
    let mut has_begun = false;
    let mut edits = Vec::new();
    let mut from_guard = String::new();
    for (index, statement) in module.statements.iter().enumerate() {
        let tokens = module.tokens(index);
        let is_selector = lent.reads_set && tokens[0].text == SELECTOR && text_at(tokens, 1) == "=";
        let is_needed = needed.contains(&index) && !is_selector;
        if statement.is_under_main {
            if is_needed {
                from_guard += &format!("\n{}", module.text(index));
            }
            if module.statements.get(index + 1).is_none_or(|next| !next.is_under_main) {
                edits.push((statement.span.end..statement.span.end, std::mem::take(&mut from_guard)));
            }
            continue;
        }
        let calls = statement.reads().any(|name| callers.contains(name));
        if let Some(name) = statement.defines.filter(|_| calls) {
            callers.insert(name);
        }
        let is_spare = statement.is_action() && !is_needed && !shown_shapes.contains(&module.shape(index));
        has_begun |= is_spare && (calls || statement.names.reads.contains("input"));
        if is_selector || has_begun && is_spare {
            edits.push((statement.span.clone(), String::new()));
        }
    }
    edited(code, edits)
}
