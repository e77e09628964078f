//! Rewrites `assert` statements as checks that record what they compared. Python still evaluates each comparison.

use std::ops::Range;

use crate::code::{Token, TokenKind, edited, lex};
use crate::pyjson::{self, Style};
use crate::text::excerpt;

const LABEL_CHARACTERS: usize = 200;

/// `tests` with each assertion made a check of the object named `report`.
pub fn rewrite(tests: &str, report: &str) -> String {
    let lexed = lex(tests);
    // Tests that can catch a failed assertion must still see it raised.
    let is_strict = lexed.tokens.iter().any(|token| matches!(token.text, "try" | "with" | "assertRaises" | "raises"));
    let mut edits = Vec::new();
    for line in &lexed.lines {
        let line = lexed.of(line);
        for start in (0..line.len()).filter(|&at| line[at].text == "assert") {
            let statement = line[start..].split(|token| token.text == ";").next().unwrap_or_default();
            let test = statement[1..].split(|token| token.depth == 0 && token.text == ",").next().unwrap_or_default();
            if test.is_empty() {
                continue;
            }
            let text = |tokens: &[Token]| &tests[span(tokens)];
            let label = text(test).lines().map(str::trim).collect::<Vec<_>>().join(" ");
            let name = format!("{report}_check");
            let test = without_parentheses(test);
            let judged = match comparison(test) {
                Some(operator) => format!(
                    "{name}.holds({name}.actual({}) {} {name}.expected({}))",
                    text(&test[..operator.start]),
                    text(&test[operator.clone()]),
                    text(&test[operator.end..]),
                ),
                None if test[0].text == "not" && test.len() > 1 && is_operand(&test[1..]) => {
                    format!("{name}.holds(not ({name}.actual({}), {name}.expected(False))[0])", text(&test[1..]))
                }
                None => format!("{name}.holds({name}.actual({}))", text(test)),
            };
            let check = format!("{report}.check({}", literal(&excerpt(&label, LABEL_CHARACTERS)));
            let replacement = match (is_strict, statement.len() == line.len()) {
                (false, true) => format!("with {check}) as {name}: {judged}"),
                (false, false) => format!("{name} = {check}); {judged}"),
                (true, _) => format!("{name} = {check}, strict=True); {judged}"),
            };
            edits.push((span(statement), replacement));
        }
    }
    edited(tests, edits)
}

/// JSON's ASCII form would split a character beyond U+FFFF into two for Python.
fn literal(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        ' '..='~' => {
            let quoted = pyjson::dumps(&character.to_string().into(), Style::Plain);
            quoted[1..quoted.len() - 1].to_owned()
        }
        _ => format!("\\U{:08x}", u32::from(character)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn span(tokens: &[Token]) -> Range<usize> {
    tokens[0].start..tokens[tokens.len() - 1].end()
}

fn outermost<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = (usize, &'t Token<'a>)> {
    tokens.iter().enumerate().filter(|(_, token)| token.depth == tokens[0].depth)
}

fn without_parentheses<'t, 'a>(mut tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    while let [open, inner @ .., close] = tokens
        && (open.text, close.kind) == ("(", TokenKind::Close)
        && !inner.is_empty()
        && inner.iter().all(|token| token.depth > open.depth)
        && !outermost(inner).any(|(_, token)| matches!(token.text, "," | "for" | "yield"))
    {
        tokens = inner;
    }
    tokens
}

fn is_comparator(text: &str) -> bool {
    matches!(text, "==" | "!=" | "<" | "<=" | ">" | ">=" | "is" | "in")
}

/// Whether it binds more tightly than a comparison.
fn is_operand(tokens: &[Token]) -> bool {
    let is_loose = |text| is_comparator(text) || matches!(text, "and" | "or" | "not" | "if" | "lambda" | ":=");
    !tokens.is_empty() && !outermost(tokens).any(|(_, token)| is_loose(token.text))
}

/// The operator's tokens, if the whole expression is one comparison of two operands.
fn comparison(tokens: &[Token]) -> Option<Range<usize>> {
    let (at, _) = outermost(tokens).find(|(_, token)| is_comparator(token.text) || token.text == "not")?;
    let length = match (tokens[at].text, tokens.get(at + 1)?.text) {
        ("is", "not") | ("not", "in") => 2,
        ("not", _) => return None,
        _ => 1,
    };
    (is_operand(&tokens[..at]) && is_operand(&tokens[at + length..])).then_some(at..at + length)
}
