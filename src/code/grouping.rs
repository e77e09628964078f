//! Groups logical lines into top-level statements, also where indentation was lost or gained.

use std::cell::LazyCell;
use std::ops::Range;

use foldhash::HashSet;

use super::names::{defined_name, parameters};
use super::token::{Lexed, Line, Token, is_compound, is_variable};

/// How many statements after a definition are searched for a lost part of it. It keeps the search linear.
const MOST_LOST_STATEMENTS: usize = 200;

/// The lines of each statement among `lines`.
pub fn statements(lexed: &Lexed, lines: Range<usize>) -> Vec<Range<usize>> {
    let groups = by_indentation(lexed, lines);
    let mut mended = Vec::with_capacity(groups.len());
    let variables = LazyCell::new(|| used_variables(lexed));
    let mut next = 0;
    while next < groups.len() {
        let last = next + lost_parts(lexed, &groups[next..], |name| variables.contains(name));
        mended.push(groups[next].start..groups[last].end);
        next = last + 1;
    }
    mended
}

/// Whether a line continues the compound statement above it, though it stands at that one's margin.
pub fn continues_statement(lexed: &Lexed, index: usize, margin: usize) -> bool {
    let first_word = |index: usize| lexed.of(&lexed.lines[index])[0].text;
    let follows_decorator = lexed.lines[index - 1].indent == margin && first_word(index - 1) == "@";
    follows_decorator || matches!(first_word(index), "else" | "elif" | "except" | "finally")
}

/// The first line that is not a decorator.
pub fn header<'l, 'a>(lexed: &'l Lexed<'a>, lines: &[Line]) -> &'l [Token<'a>] {
    lines.iter().map(|line| lexed.of(line)).find(|line| line[0].text != "@").unwrap_or_default()
}

/// Whether the tokens return or yield outside any function of their own.
pub fn has_loose_return(tokens: &[Token]) -> bool {
    let mut is_in_lambda = false;
    for token in tokens {
        match token.text {
            "def" => return false,
            "lambda" => is_in_lambda = true,
            "return" => return true,
            "yield" if !is_in_lambda => return true,
            _ => {}
        }
    }
    false
}

fn by_indentation(lexed: &Lexed, lines: Range<usize>) -> Vec<Range<usize>> {
    let mut groups: Vec<Range<usize>> = Vec::new();
    for index in lines {
        match groups.last_mut() {
            Some(open) if belongs_to(lexed, index, open) => open.end = index + 1,
            _ => groups.push(index..index + 1),
        }
    }
    groups
}

fn belongs_to(lexed: &Lexed, index: usize, open: &Range<usize>) -> bool {
    let (first, line) = (&lexed.lines[open.start], &lexed.lines[index]);
    if line.indent <= first.indent {
        return continues_statement(lexed, index, first.indent);
    }
    let is_indented_definition = open.len() == 1
        && matches!(lexed.of(first)[0].text, "import" | "from")
        && defined_name(lexed.of(line)).is_some();
    !is_indented_definition
}

/// How many of the groups after the first belong to it. That is none unless it is a definition that lost indentation.
fn lost_parts(lexed: &Lexed, groups: &[Range<usize>], is_used: impl Fn(&str) -> bool) -> usize {
    let lines_of = |group: &Range<usize>| &lexed.lines[group.clone()];
    let definition = header(lexed, lines_of(&groups[0]));
    let Some(name) = defined_name(definition) else { return 0 };
    let is_class = definition[0].text == "class";
    let mut lost = 0;
    for (position, group) in groups.iter().enumerate().skip(1).take(MOST_LOST_STATEMENTS) {
        let lines = lines_of(group);
        let (first_line, tokens) = (header(lexed, lines), lexed.of_all(lines));
        let lacks_body = lost + 1 == position && ends_in_colon(lexed.of(&lexed.lines[group.start - 1]));
        let is_definition = defined_name(first_line).is_some();
        let is_lost = match defined_name(first_line) {
            // A function of `self` is a method, unless the program uses it by its own name.
            Some(method) => is_class && parameters(first_line).first() == Some(&"self") && !is_used(method),
            None => is_lost_body(lexed, lines),
        };
        if is_lost || lacks_body && (is_class || !is_definition || lost > 0) {
            lost = position;
        } else if is_definition && lost == 0 || !is_definition && tokens.iter().any(|token| token.text == name) {
            break;
        }
    }
    lost
}

fn ends_in_colon(line: &[Token]) -> bool {
    line.last().is_some_and(|last| last.text == ":")
}

/// Whether a statement can only have been meant for the inside of a function.
fn is_lost_body(lexed: &Lexed, lines: &[Line]) -> bool {
    let tokens = lexed.of_all(lines);
    let first_use = tokens.iter().find(|token| matches!(token.text, "self" | "def" | "lambda"));
    let first_loop_word = tokens.iter().find(|token| matches!(token.text, "break" | "continue" | "for" | "while"));
    has_faulty_layout(lexed, lines)
        || has_loose_return(tokens)
        || first_use.is_some_and(|token| token.text == "self")
        || first_loop_word.is_some_and(|token| matches!(token.text, "break" | "continue"))
}

/// Whether a block lacks its indentation, or a line has one that Python would refuse.
fn has_faulty_layout(lexed: &Lexed, lines: &[Line]) -> bool {
    let mut margins = vec![lines[0].indent];
    for pair in lines.windows(2) {
        let (above, indent) = (lexed.of(&pair[0]), pair[1].indent);
        let is_deeper = indent > pair[0].indent;
        if is_deeper {
            margins.push(indent);
        }
        margins.retain(|&margin| margin <= indent);
        let only_lacks_colon = is_deeper && is_compound(above[0].text);
        if is_deeper != ends_in_colon(above) && !only_lacks_colon || margins.last() != Some(&indent) {
            return true;
        }
    }
    ends_in_colon(lexed.of(&lines[lines.len() - 1]))
}

/// The names that stand anywhere but after a dot or `def`.
fn used_variables<'a>(lexed: &Lexed<'a>) -> HashSet<&'a str> {
    let tokens = &lexed.tokens;
    let uses = (1..tokens.len()).filter(|&at| is_variable(tokens, at) && tokens[at - 1].text != "def");
    uses.map(|at| tokens[at].text).collect()
}
