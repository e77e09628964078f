//! How one language's text differs from that of the others.

use crate::code::token::{Token, TokenKind};

/// Words with spaces between them.
#[derive(Clone, Copy, Debug)]
pub struct WordList(pub &'static str);

impl WordList {
    pub fn has(self, word: &str) -> bool {
        self.0.split_ascii_whitespace().any(|own| own == word)
    }
}

/// The kind and length of the token at the start of a text, given the tokens before it. `None` leaves it to the rules
/// that all languages share.
pub type SpecialToken = fn(&str, &[Token]) -> Option<(TokenKind, usize)>;

/// Links depend on these lists, so a released one changes only with the version of the link rules.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    /// Words that no author can choose as a name, built-in types among them.
    pub keywords: WordList,
    /// Words that qualify a declaration, as `public` does. Links ignore them.
    pub modifiers: WordList,
    /// Words that start an import, or name the file's package.
    pub import_words: WordList,
    /// Words that start a type or a namespace.
    pub type_words: WordList,
    /// Words that start a function. Where there is none, a function is a name with parameters and a block.
    pub function_words: WordList,
    /// Words that start a variable.
    pub variable_words: WordList,
    /// Whether a line that starts with `#` belongs to a preprocessor.
    pub has_directives: bool,
    /// Whether the end of a line can end a statement.
    pub has_optional_semicolons: bool,
    pub has_nested_comments: bool,
    /// The quote of strings that can hold code, and what opens that code, as `${` does.
    pub string_fields: Option<(char, &'static str)>,
    pub special_token: SpecialToken,
}

/// The length of the literal that starts with the quote at `open`. One that is not closed ends with its line.
pub fn quoted_length(text: &str, open: usize, spans_lines: bool) -> usize {
    let bytes = text.as_bytes();
    let mut at = open + 1;
    while at < bytes.len() {
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' if !spans_lines => return at,
            byte if byte == bytes[open] => return at + 1,
            _ => at += 1,
        }
    }
    bytes.len()
}

/// The length of `text` up to the end of the first `closer` from `start` on, or all of it.
pub fn length_through(text: &str, start: usize, closer: &str) -> usize {
    text.get(start..).and_then(|rest| rest.find(closer)).map_or(text.len(), |at| start + at + closer.len())
}
