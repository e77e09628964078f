//! Changes the text of source without touching what is inside its strings.

use std::ops::Range;

use super::lexer::lex;
use super::token::Token;

/// `source` with the logical lines of a block that starts at any column moved to start after `prefix`.
/// The inside of a string stays as it is.
pub fn indented(source: &str, prefix: &str) -> String {
    let lexed = lex(source);
    let margin = |token: &Token| source[..token.start].rfind(['\n', '\r']).map_or(0, |at| at + 1)..token.start;
    let first = lexed.tokens.first().map_or("", |token| &source[margin(token)]);
    let edits = lexed.lines.iter().map(|line| {
        let margin = margin(&lexed.of(line)[0]);
        let own = &source[margin.clone()];
        (margin, format!("{prefix}{}", own.strip_prefix(first).unwrap_or(own)))
    });
    edited(source, edits.collect())
}

/// `edits` are in source order.
pub fn edited(source: &str, edits: Vec<(Range<usize>, String)>) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        if range.start >= done {
            result += &source[done..range.start];
            result += &replacement;
            done = range.end;
        }
    }
    result + &source[done..]
}
