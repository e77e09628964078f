//! One statement or definition of a source.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    /// Also the line that names a file's package.
    Import,
    Function,
    /// A function's signature with no body.
    Prototype,
    /// Also a namespace or a module.
    Type,
    /// Methods that stand apart from their type, which gives the item its name.
    Extension,
    /// Also a constant or a macro.
    Variable,
    Other,
}

#[derive(Clone, Debug)]
pub struct Item<'a> {
    pub kind: ItemKind,
    /// Empty where it has none.
    pub name: &'a str,
    /// Indices of tokens, with its attributes and modifiers. Never empty.
    pub tokens: Range<usize>,
    /// The indices of the tokens between the braces of its block.
    pub body: Option<Range<usize>>,
    pub members: Vec<Item<'a>>,
}

impl<'a> Item<'a> {
    /// Itself, then its members at any depth.
    pub fn with_members(&self) -> Vec<&Item<'a>> {
        std::iter::once(self).chain(self.members.iter().flat_map(Item::with_members)).collect()
    }

    /// Its tokens before its block.
    pub fn header(&self) -> Range<usize> {
        self.tokens.start..self.body.as_ref().map_or(self.tokens.end, |body| body.start - 1)
    }
}
