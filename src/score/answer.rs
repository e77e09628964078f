//! Finds the code in a model's answer: a whole function, a body that continues the prompt, or a chat with fences.

use std::collections::HashSet;

use super::divide::{Given, text};
use crate::code::lexer::{Kind, Token, lex};
use crate::code::{Outline, Role, Statement};
use crate::import::indented;

/// The module that an answer stands for.
pub fn code_of(answer: &str, entry_point: &str, given: &Given) -> String {
    let answer = answer.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let thought = answer.split_once("</think>").filter(|(before, _)| !has_string_open(before));
    let code = unfenced(thought.map_or(&answer, |(_, after)| after), entry_point, given);
    without_demonstration(&completed(code, entry_point, given), entry_point, given)
}

/// Whether `</think>` after this text would be inside a string of an answer that is all code.
fn has_string_open(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    !before.trim_start().starts_with("<think>") && line.contains(['"', '\''])
}

fn defines(code: &str, entry_point: &str) -> bool {
    Outline::new(&indented(code, ""), entry_point).has_entry_point()
}

/// Where the first fence starts that is not inside a Python string.
fn first_fence(text: &str) -> Option<usize> {
    let is_fence = |token: &&Token| token.kind == Kind::Operator && text[token.start..].starts_with("```");
    lex(text).tokens.iter().find(is_fence).map(|token| token.start)
}

/// The text of each block that could be Python. The last need not be closed.
fn blocks(mut rest: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    while let Some(start) = rest.find("```") {
        let margin = rest[..start].rsplit('\n').next().filter(|it| it.trim().is_empty()).unwrap_or_default();
        let (info, inside) = rest[start..].split_once('\n').unwrap_or((&rest[start..], ""));
        let language = info.trim_start_matches('`');
        if let Some((inline, _)) = language.split_once("```") {
            blocks.push(inline.strip_prefix("python ").unwrap_or(inline).trim().to_owned());
            rest = inside;
            continue;
        }
        let language = language.split_whitespace().next().unwrap_or("py").to_lowercase();
        let is_python = language.starts_with("py") && language != "pycon";
        let end =
            is_python.then(|| first_fence(inside)).flatten().or_else(|| inside.find("```")).unwrap_or(inside.len());
        if is_python {
            blocks.push(
                inside[..end].lines().flat_map(|line| [line.strip_prefix(margin).unwrap_or(line), "\n"]).collect(),
            );
        }
        rest = inside[end..].trim_start_matches('`');
    }
    blocks
}

/// The last block that defines the entry point, after any blocks of nothing but imports and helpers.
fn unfenced(answer: &str, entry_point: &str, given: &Given) -> String {
    let Some(first) = first_fence(answer) else { return answer.to_owned() };
    // An apostrophe in prose hides a fence on the same line from the lexer.
    let first = answer[..first].find("```").filter(|_| !starts_as_code(answer)).unwrap_or(first);
    let blocks = blocks(&answer[first..]);
    let mut whole = blocks.iter().rev().filter(|block| defines(block, entry_point));
    let is_quoted = |block: &&String| given.source.contains(block.trim());
    let Some(chosen) = whole.clone().find(|block| !is_quoted(block)).or_else(|| whole.next()) else {
        // The prompt may have opened the block that this fence closes.
        let before = Some(&answer[..first]).filter(|before| starts_as_code(before));
        return before.or(blocks.first().map(String::as_str)).unwrap_or_default().to_owned();
    };
    let chosen_at = blocks.iter().position(|block| std::ptr::eq(block, chosen)).unwrap_or(0);
    let own: HashSet<_> = Outline::new(chosen, "").statements.iter().flat_map(Statement::binds).collect();
    let is_support = |(index, block): &(usize, &String)| {
        let statements = Outline::new(block, "").statements;
        let is_definition = |it: &Statement| it.is_import || it.defines.is_some_and(|name| !own.contains(name));
        let is_constant =
            |it: &Statement| *index < chosen_at && it.binds().next().is_some() && it.reads().next().is_none();
        *index != chosen_at
            && statements.iter().all(|it| is_definition(it) || is_constant(it))
            && !defines(block, entry_point)
    };
    let support = blocks.iter().enumerate().filter(is_support).filter(|_| !chosen.contains("__future__"));
    support.map(|(_, block)| block).chain([chosen]).map(|block| indented(block, "") + "\n").collect()
}

fn starts_as_code(text: &str) -> bool {
    let lexed = lex(text);
    lexed.lines.first().is_some_and(|line| {
        line.indent > 1
            || matches!(lexed.tokens[0].text, "def" | "class" | "import" | "from" | "@" | "return" | "async")
    })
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
            None if calls && is_other => has_begun = true,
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
