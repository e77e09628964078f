//! The tokens of Java.

use crate::code::braced::{Dialect, WordList};
use crate::code::{Token, TokenKind};

pub static DIALECT: Dialect = Dialect {
    keywords: WordList(
        "abstract assert boolean break byte case catch char class continue default do double else enum extends false \
         final finally float for if implements import instanceof int interface long native new null package private \
         protected public return short static super switch synchronized this throw throws transient true try var void \
         volatile while",
    ),
    modifiers: WordList("public private protected static final abstract synchronized"),
    import_words: WordList("import package"),
    type_words: WordList("class interface enum record"),
    function_words: WordList(""),
    variable_words: WordList(""),
    has_directives: false,
    has_optional_semicolons: false,
    has_nested_comments: false,
    string_fields: None,
    special_token: text_block,
};

fn text_block(rest: &str, _before: &[Token]) -> Option<(TokenKind, usize)> {
    let inside = rest.strip_prefix("\"\"\"")?.as_bytes();
    let mut at = 0;
    while at < inside.len() && !inside[at..].starts_with(b"\"\"\"") {
        at += if inside[at] == b'\\' { 2 } else { 1 };
    }
    Some((TokenKind::String, rest.len().min(at + 6)))
}
