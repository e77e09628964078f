//! C++: its tokens. It is built and tested as C is.

use super::c::{self, Family};
use super::support::Language;
use crate::code::braced::{Dialect, WordList, length_through};
use crate::code::{Token, TokenKind};

pub static CPP: Language = Language {
    id: "cpp",
    name: "C++",
    spellings: &["c++", "cxx", "cc"],
    extensions: &["cpp", "cc", "cxx"],
    header_extensions: &["h", "hpp", "hh", "hxx"],
    main_modules: &["solution", "main"],
    support: Some(&Family {
        tool_name: "c++",
        dialect: &DIALECT,
        compilers: &["g++", "c++", "clang++"],
        compiler_language: "c++",
        install_hint: "install GCC or Clang, as with `apt install g++`",
    }),
};

const DIALECT: Dialect = Dialect {
    keywords: WordList(
        "and auto bool break case catch char class const const_cast constexpr continue decltype default delete do \
         double dynamic_cast else enum explicit extern false float for friend goto if inline int long mutable \
         namespace new noexcept not nullptr operator or override private protected public register reinterpret_cast \
         return short signed sizeof static static_assert static_cast struct switch template this throw true try \
         typedef typename union unsigned using virtual void volatile while NULL",
    ),
    modifiers: WordList("static extern inline constexpr explicit virtual friend public private protected"),
    import_words: WordList("using"),
    type_words: WordList("struct union enum typedef class namespace"),
    special_token: raw_string,
    ..c::DIALECT
};

/// As in `R"x(text)x"`.
fn raw_string(rest: &str, _before: &[Token]) -> Option<(TokenKind, usize)> {
    let inside = ["R\"", "u8R\"", "uR\"", "UR\"", "LR\""].iter().find_map(|opener| rest.strip_prefix(opener))?;
    let (delimiter, _) = inside.split_once('(').filter(|(delimiter, _)| delimiter.len() <= 16)?;
    Some((TokenKind::String, length_through(rest, rest.len() - inside.len(), &format!("){delimiter}\""))))
}
