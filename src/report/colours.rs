//! Which bytes of a source get which CSS class.

use std::ops::Range;

use crate::code::braced::{Source, comments, is_directive};
use crate::code::{TokenKind, is_keyword, lex};

/// Ascending.
pub type Colours = Vec<(Range<usize>, &'static str)>;

/// Adds those of some bytes of Python.
pub fn add_python(source: &str, bytes: Range<usize>, colours: &mut Colours) {
    let (text, offset) = (&source[bytes.clone()], bytes.start);
    let tokens = lex(text).tokens;
    let mut add = |span: Range<usize>, class| colours.push((offset + span.start..offset + span.end, class));
    for index in 0..=tokens.len() {
        let previous = index.checked_sub(1).map(|previous| &tokens[previous]);
        // The lexer skips only comments and space.
        let gap = previous.map_or(0, |token| token.end())..tokens.get(index).map_or(text.len(), |token| token.start);
        if let Some(hash) = text[gap.clone()].find('#') {
            add(gap.start + hash..gap.start + text[gap].trim_end().len(), "c");
        }
        let Some(token) = tokens.get(index) else { break };
        let class = match token.kind {
            TokenKind::String => "s",
            TokenKind::Number => "n",
            TokenKind::Name if matches!(token.text, "True" | "False" | "None") => "n",
            TokenKind::Name if is_keyword(token.text) => "k",
            TokenKind::Name if previous.is_some_and(|token| token.text == "class") => "f",
            TokenKind::Name if tokens.get(index + 1).is_some_and(|token| token.text == "(") => "f",
            _ => continue,
        };
        add(token.start..token.end(), class);
    }
}

pub fn of_braced(source: &Source) -> Colours {
    let mut colours: Colours = comments(source.text, &source.tokens).into_iter().map(|span| (span, "c")).collect();
    for (index, token) in source.tokens.iter().enumerate() {
        let names_type = source.dialect.type_words.has(source.word(index.wrapping_sub(1)));
        let class = match token.kind {
            TokenKind::String => "s",
            TokenKind::Number => "n",
            TokenKind::Name if matches!(token.text, "true" | "false" | "null" | "nil" | "nullptr" | "NULL") => "n",
            TokenKind::Name if !source.is_identifier(index) => "k",
            TokenKind::Name if names_type || source.word(index + 1) == "(" => "f",
            _ if is_directive(token) => "k",
            _ => continue,
        };
        colours.push((token.start..token.end(), class));
    }
    colours.sort_by_key(|(span, _)| span.start);
    colours
}
