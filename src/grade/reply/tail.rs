//! Cuts what follows a finished answer and is not Python: prose, or more code that the token limit cut off.

use std::collections::HashSet;

use super::shown::Shown;
use super::syntax::{first_word, is_sentence, is_sound, is_sound_line, lex_strictly, statements};
use crate::code::{Lexed, Line, Module, Statement, Token, assigns, defined_name, is_built_in, is_variable, text_at};

/// Where the tail of a module starts. It has none if that would hold a part of the answer, or a newer one.
pub fn of_module(code: &str, shown: &Shown) -> Option<usize> {
    let lexed = lex_strictly(code);
    let statements = statements(&lexed);
    let first = match statements.iter().position(|lines| !is_sound(&lexed, lines)) {
        Some(first) => first,
        None if ends_in_half_a_name(&lexed, statements.last()?, shown) => statements.len() - 1,
        None => return None,
    };
    let (kept, tail) = statements.split_at(first);
    let start = start_of(code, &lexed, tail[0], shown)?;
    let module = Module::parse(&code[..start]);
    let own = || module.statements.iter().filter(|statement| !statement.is_import);
    // Without a name of the task, what is left would only fall back on the task's code.
    let is_answer =
        own().flat_map(Statement::binds).any(|it| shown.own_names.contains(it) || shown.own_names.is_empty());
    if !is_answer || continues_function(&lexed, kept.last()?, tail[0]) {
        return None;
    }
    let imported = module.imported_names();
    let definitions = own().filter(|statement| statement.defines.is_some());
    let mut used: HashSet<_> = definitions.flat_map(Statement::reads).filter(|it| !imported.contains(it)).collect();
    used.extend(shown.own_names.iter().map(String::as_str));
    if tail.iter().any(|statement| is_part_of_answer(&lexed, statement, &used)) { None } else { Some(start) }
}

/// Where the prose after a program starts. All of a program's code is the answer, so none is ever cut.
pub fn of_program(code: &str, shown: &Shown) -> Option<usize> {
    let lexed = lex_strictly(code);
    let statements = statements(&lexed);
    let first = statements.iter().position(|lines| !is_sound(&lexed, lines)).filter(|&first| first > 0)?;
    let tail = &statements[first..];
    let mut lines = tail.iter().copied().flatten().map(|line| lexed.of(line));
    let is_code = |line: &[Token]| {
        let acts = line.iter().any(|token| assigns(token) || token.text == "(");
        !is_sentence(line) && (acts || !is_sound_line(line) && !line[0].is_identifier())
    };
    if !is_sentence(lexed.of(&tail[0][0])) || lines.any(is_code) {
        return None;
    }
    start_of(code, &lexed, tail[0], shown)
}

/// `None` for a statement that the task showed with the same fault.
fn start_of(code: &str, lexed: &Lexed, statement: &[Line], shown: &Shown) -> Option<usize> {
    let start = lexed.of(&statement[0])[0].start;
    let first_line = code[start..].lines().next()?.trim_end();
    if shown.unsound_lines.contains(first_line) { None } else { Some(start) }
}

/// Whether the last statement is a line such as `pri` or `assert sol`, which compiles and names nothing.
fn ends_in_half_a_name(lexed: &Lexed, statement: &[Line], shown: &Shown) -> bool {
    let [line] = statement else { return false };
    let tokens = lexed.of(line);
    let name = tokens[tokens.len() - 1].text;
    is_variable(tokens, tokens.len() - 1)
        && !matches!(tokens[0].text, "import" | "from" | "def" | "class")
        && !is_built_in(name)
        && !shown.bound.contains(name)
        && lexed.tokens.iter().filter(|token| token.text == name).count() == 1
}

/// Whether a stray line only interrupts a function that has not returned, whose code goes on below it.
fn continues_function(lexed: &Lexed, above: &[Line], stray: &[Line]) -> bool {
    let has_returned = above.last().is_some_and(|last| matches!(first_word(lexed, last), "return" | "raise"));
    let has_own_block =
        matches!(first_word(lexed, &stray[0]), "def" | "class" | "async" | "@") || is_sound_line(lexed.of(&stray[0]));
    !has_returned && !has_own_block && stray[1..].iter().any(|line| !is_sentence(lexed.of(line)))
}

/// Whether the statement defines or alters one of the `used` names, or can only belong inside a function.
fn is_part_of_answer(lexed: &Lexed, statement: &[Line], used: &HashSet<&str>) -> bool {
    let mut function_indent = None;
    for line in statement {
        let tokens = lexed.of(line);
        if function_indent.is_some_and(|indent| line.indent > indent) {
            continue;
        }
        function_indent = None;
        if let Some(name) = defined_name(tokens) {
            if used.contains(name) {
                return true;
            }
            function_indent = Some(line.indent);
            continue;
        }
        let is_target = matches!(text_at(tokens, 1), "." | "[") || tokens.iter().any(assigns);
        let alters = is_target && used.contains(tokens[0].text) && !is_sentence(tokens);
        if alters || matches!(tokens[0].text, "return" | "yield") {
            return true;
        }
    }
    false
}
