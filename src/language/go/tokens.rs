//! The tokens of Go.

use crate::code::braced::{Dialect, WordList, length_through};
use crate::code::{Token, TokenKind};

pub static DIALECT: Dialect = Dialect {
    keywords: WordList(
        "break case chan const continue default defer else fallthrough for func go goto if import interface map \
         package range return select struct switch type var true false nil bool byte rune string error any int int8 \
         int16 int32 int64 uint uint8 uint16 uint32 uint64 float32 float64",
    ),
    modifiers: WordList(""),
    import_words: WordList("import package"),
    type_words: WordList("type"),
    function_words: WordList("func"),
    variable_words: WordList("var const"),
    has_directives: false,
    has_optional_semicolons: true,
    has_nested_comments: false,
    string_fields: None,
    special_token: raw_string,
};

fn raw_string(rest: &str, _before: &[Token]) -> Option<(TokenKind, usize)> {
    rest.starts_with('`').then(|| (TokenKind::String, length_through(rest, 1, "`")))
}
