//! Reads the languages that put blocks in braces, without a compiler: tokens, declarations, and words for links.
//!
//! One reader serves them all, and a [`Dialect`] tells it how a language differs. It accepts any text, because bug
//! cases and models' answers often do not compile.

mod dialect;
mod item;
mod items;
mod lexer;
pub mod pieces;
mod source;
mod statements;
mod words;

pub use dialect::{Dialect, WordList, length_through, quoted_length};
pub use item::{Item, ItemKind};
pub use lexer::{comments, is_directive};
pub use source::Source;
