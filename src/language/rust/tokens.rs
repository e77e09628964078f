//! The tokens of Rust.

use crate::code::braced::{Dialect, WordList, length_through, quoted_length};
use crate::code::{Token, TokenKind};

pub static DIALECT: Dialect = Dialect {
    keywords: WordList(
        "as async await break const continue crate dyn else enum extern false fn for if impl in let loop match mod \
         move mut pub ref return self Self static struct super trait true type unsafe use where while bool char str \
         f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize Some None Ok Err",
    ),
    modifiers: WordList("pub async unsafe extern"),
    import_words: WordList("use crate"),
    type_words: WordList("struct enum trait type mod union"),
    function_words: WordList("fn"),
    variable_words: WordList("static const let"),
    has_directives: false,
    has_optional_semicolons: false,
    has_nested_comments: true,
    string_fields: Some(('"', "{")),
    special_token: literal_or_lifetime,
};

fn literal_or_lifetime(rest: &str, _before: &[Token]) -> Option<(TokenKind, usize)> {
    let plain = rest.strip_prefix(['b', 'c']).unwrap_or(rest);
    let prefix = rest.len() - plain.len();
    if plain.starts_with('"') {
        return Some((TokenKind::String, quoted_length(rest, prefix, true)));
    }
    if let Some(raw) = plain.strip_prefix('r') {
        let hashes = &raw[..raw.len() - raw.trim_start_matches('#').len()];
        let start = prefix + hashes.len() + 2;
        let is_raw = raw[hashes.len()..].starts_with('"');
        return is_raw.then(|| (TokenKind::String, length_through(rest, start, &format!("\"{hashes}"))));
    }
    let name = rest.strip_prefix('\'')?;
    let length = name.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(name.len());
    (length > 0 && !name[length..].starts_with('\'')).then_some((TokenKind::Name, length + 1))
}
