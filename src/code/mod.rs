//! Reads source without running it: tokens, statements, what they need, and fingerprints. [`braced`] reads every
//! language but Python.
//! Accepts any text, also code that does not parse. Knows no cases.
//!
//! What this module returns shapes prompts and links, which datasets record by version. `released` builds the first
//! release's rules from these parts, and the frozen datasets in `tests/fixtures` fail their audit if one changes.

pub mod braced;
mod data;
mod definition;
mod edit;
mod effects;
mod fingerprint;
mod fixtures;
mod grouping;
mod imports;
mod lexer;
mod module;
mod names;
mod needs;
mod strings;
mod token;
mod words;

pub use edit::{edited, indented};
pub use effects::Effects;
pub use fingerprint::{Fingerprint, NormalCode};
pub use fixtures::{FixtureSets, SELECTOR};
pub use grouping::{continues_statement, has_loose_return};
pub use imports::imported_modules;
pub use lexer::{Syntax, lex};
pub use module::{Module, Statement, main_guard_length};
pub use names::{assigns, defined_name, parameters, simple_statements};
pub use needs::{Providers, Selection};
pub use strings::{Prefix, quote_at};
pub use token::{
    Lexed, Line, Token, TokenKind, after_brackets, arguments_of, is_built_in, is_compound, is_keyword, is_prose,
    is_variable, text_at,
};
pub use words::{Essentials, digest as digest_of_words, shingles};
