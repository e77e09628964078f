//! Splits source into tokens. Comments leave no token.

use std::ops::Range;

use super::dialect::{Dialect, length_through, quoted_length};
use crate::code::token::{Token, TokenKind};

/// Longest first. `>>` is missing because it also closes two lists of type arguments, where a space may divide it.
#[rustfmt::skip]
const OPERATORS: [&str; 31] = [
    "===", "!==", "...", "..=", "<<=", "**=", "&&=", "||=", "==", "!=", "<=", ">=", "&&", "||", "++", "--", "+=", "-=",
    "*=", "/=", "%=", "&=", "|=", "^=", "<<", "->", "=>", "::", ":=", "..", "?.",
];

pub fn lex<'a>(text: &'a str, dialect: &Dialect) -> Vec<Token<'a>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut depth = 0u16;
    let mut at = if text.starts_with("#!/") { line_length(text) } else { 0 };
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        if first.is_whitespace() || first == '\u{feff}' {
            at += first.len_utf8();
            continue;
        }
        if let Some(length) = comment_length(rest, dialect) {
            at += length;
            continue;
        }
        let starts_line = || tokens.last().is_none_or(|last| text[last.end()..at].contains('\n'));
        let (kind, length) = if dialect.has_directives && first == '#' && starts_line() {
            (TokenKind::Operator, directive_length(rest))
        } else {
            (dialect.special_token)(rest, &tokens).unwrap_or_else(|| usual_token(rest, first))
        };
        if kind == TokenKind::Close {
            depth = depth.saturating_sub(1);
        }
        tokens.push(Token { kind, depth, start: at, text: &rest[..length] });
        if kind == TokenKind::Open {
            depth = depth.saturating_add(1);
        }
        at += length;
    }
    tokens
}

/// Whether the token is a whole line for the preprocessor.
pub fn is_directive(token: &Token) -> bool {
    token.kind == TokenKind::Operator && token.text.len() > 1 && token.text.starts_with('#')
}

/// Where the comments are: whatever stands between tokens and is not blank.
pub fn comments(text: &str, tokens: &[Token]) -> Vec<Range<usize>> {
    let starts = std::iter::once(0).chain(tokens.iter().map(Token::end));
    let ends = tokens.iter().map(|token| token.start).chain([text.len()]);
    let trimmed = |(start, end): (usize, usize)| {
        let gap = &text[start..end];
        end - gap.trim_start().len()..start + gap.trim_end().len()
    };
    starts.zip(ends).map(trimmed).filter(|range| !range.is_empty()).collect()
}

fn line_length(text: &str) -> usize {
    text.find('\n').unwrap_or(text.len())
}

fn comment_length(text: &str, dialect: &Dialect) -> Option<usize> {
    if text.starts_with("//") {
        return Some(line_length(text));
    }
    if !text.starts_with("/*") {
        return None;
    }
    let (mut at, mut open) = (2, 1);
    while open > 0 && at < text.len() {
        match &text.as_bytes()[at..] {
            [b'*', b'/', ..] => (at, open) = (at + 2, open - 1),
            [b'/', b'*', ..] if dialect.has_nested_comments => (at, open) = (at + 2, open + 1),
            _ => at += 1,
        }
    }
    Some(at)
}

/// To the end of its last line, without the comments that end it.
fn directive_length(text: &str) -> usize {
    let (mut at, mut end) = (1, 1);
    loop {
        let (length, is_code) = match &text.as_bytes()[at..] {
            [] | [b'\n', ..] | [b'/', b'/', ..] => return end,
            [b'/', b'*', ..] => (length_through(&text[at..], 2, "*/"), false),
            [b'\\', b'\n', ..] => (2, false),
            [b'\\', b'\r', b'\n', ..] => (3, false),
            [b'"' | b'\'', ..] => (quoted_length(&text[at..], 0, false), true),
            [byte, ..] => (1, !byte.is_ascii_whitespace()),
        };
        at += length;
        if is_code {
            end = at;
        }
    }
}

fn usual_token(text: &str, first: char) -> (TokenKind, usize) {
    let is_in_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
    match first {
        '(' | '[' | '{' => (TokenKind::Open, 1),
        ')' | ']' | '}' => (TokenKind::Close, 1),
        '"' | '\'' => (TokenKind::String, quoted_length(text, 0, false)),
        '0'..='9' => (TokenKind::Number, number_length(text.as_bytes())),
        _ if is_in_name(first) => (TokenKind::Name, text.find(|letter| !is_in_name(letter)).unwrap_or(text.len())),
        _ => {
            let operator = OPERATORS.iter().find(|operator| text.starts_with(**operator));
            (TokenKind::Operator, operator.map_or(first.len_utf8(), |operator| operator.len()))
        }
    }
}

fn number_length(bytes: &[u8]) -> usize {
    let is_hex = bytes.get(1).is_some_and(|letter| letter.eq_ignore_ascii_case(&b'x'));
    let goes_on = |at: usize| {
        let next = bytes.get(at + 1).copied().unwrap_or(b' ');
        match bytes[at] {
            // Not the dot of `0..n` or of `1.max(n)`.
            b'.' => next != b'.' && !next.is_ascii_alphabetic(),
            b'+' | b'-' => !is_hex && bytes[at - 1].eq_ignore_ascii_case(&b'e') && next.is_ascii_digit(),
            b'\'' => next.is_ascii_hexdigit(),
            byte => byte.is_ascii_alphanumeric() || byte == b'_',
        }
    };
    (1..bytes.len()).find(|&at| !goes_on(at)).unwrap_or(bytes.len())
}
