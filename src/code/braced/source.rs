//! One text, read into tokens and items.

use std::ops::Range;

use foldhash::HashSet;

use super::dialect::Dialect;
use super::item::{Item, ItemKind};
use super::lexer::{is_directive, lex};
use crate::code::token::{Token, TokenKind, after_brackets};

pub struct Source<'a> {
    pub text: &'a str,
    pub dialect: &'static Dialect,
    pub tokens: Vec<Token<'a>>,
    /// Its outermost statements, which together hold every token.
    pub items: Vec<Item<'a>>,
}

impl<'a> Source<'a> {
    pub fn read(text: &'a str, dialect: &'static Dialect) -> Self {
        let mut source = Source { text, dialect, tokens: lex(text, dialect), items: Vec::new() };
        source.items = source.items_in(0..source.tokens.len(), false);
        source
    }

    /// The text of the token at `index`, or `""` beyond the end.
    pub fn word(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    /// Whether the tokens from `index` on are `words`.
    pub fn has_at(&self, index: usize, words: &[&str]) -> bool {
        words.iter().enumerate().all(|(offset, word)| self.word(index + offset) == *word)
    }

    /// Whether any token is `word`.
    pub fn mentions(&self, word: &str) -> bool {
        self.tokens.iter().any(|token| token.text == word)
    }

    /// Whether the token at `index` is a name that is not a keyword.
    pub fn is_identifier(&self, index: usize) -> bool {
        self.tokens
            .get(index)
            .is_some_and(|token| token.kind == TokenKind::Name && !self.dialect.keywords.has(token.text))
    }

    /// Whether the token at `index` is reached through something else, as `b` is in `a.b`.
    pub fn is_member(&self, index: usize) -> bool {
        match self.word(index.wrapping_sub(1)) {
            "." | "?." => true,
            // Elsewhere an arrow starts a return type or the body of a lambda.
            "->" => self.dialect.has_directives,
            _ => false,
        }
    }

    /// The indices of the tokens between the bracket at `open` and its partner, or the end.
    pub fn inside(&self, open: usize) -> Range<usize> {
        let end = after_brackets(&self.tokens, open);
        let last = &self.tokens[end - 1];
        let is_closed = end - 1 > open && last.depth == self.tokens[open].depth;
        open + 1..end - usize::from(is_closed)
    }

    /// The tokens of each argument or element between the bracket at `open` and its partner.
    pub fn arguments(&self, open: usize) -> Vec<Range<usize>> {
        let inside = self.inside(open);
        let commas = self.outer_tokens(inside.clone()).into_iter().filter(|&index| self.word(index) == ",");
        let mut start = inside.start;
        let pieces = commas.chain([inside.end]).map(|end| std::mem::replace(&mut start, end + 1)..end);
        pieces.filter(|piece| !piece.is_empty()).collect()
    }

    /// The bytes from the first of some tokens to the last. With no token, the place where they would be.
    pub fn span(&self, tokens: Range<usize>) -> Range<usize> {
        let start = self.tokens.get(tokens.start).map_or(self.text.len(), |token| token.start);
        start..if tokens.is_empty() { start } else { self.tokens[tokens.end - 1].end() }
    }

    pub fn text_of(&self, tokens: Range<usize>) -> &'a str {
        &self.text[self.span(tokens)]
    }

    /// Some tokens on one line, without comments, and with one space wherever the text has a gap.
    pub fn on_one_line(&self, tokens: Range<usize>) -> String {
        let mut line = String::new();
        for index in tokens.clone() {
            if index > tokens.start && self.tokens[index - 1].end() < self.tokens[index].start {
                line.push(' ');
            }
            line += self.word(index);
        }
        line
    }

    /// An edit that removes some tokens, and leaves every other on its line.
    pub fn blanked(&self, tokens: Range<usize>) -> (Range<usize>, String) {
        (self.span(tokens.clone()), self.text_of(tokens).matches('\n').collect())
    }

    /// Every item, members too, in the order of the text.
    pub fn all_items(&self) -> Vec<&Item<'a>> {
        self.items.iter().flat_map(Item::with_members).collect()
    }

    pub fn imports(&self) -> impl Iterator<Item = &Item<'a>> {
        self.items.iter().filter(|item| item.kind == ItemKind::Import)
    }

    /// The function, type or variable called `name`, at any depth. The last, if there are several.
    pub fn definition(&self, name: &str) -> Option<&Item<'a>> {
        let defines = |item: &&Item| matches!(item.kind, ItemKind::Function | ItemKind::Type | ItemKind::Variable);
        self.all_items().into_iter().filter(defines).rfind(|item| item.name == name)
    }

    /// The names among some tokens, also those in macros and in the fields of strings.
    pub fn names_in(&self, tokens: Range<usize>) -> HashSet<&'a str> {
        let mut names = HashSet::default();
        for token in &self.tokens[tokens] {
            let inner = self.code_within(token).into_iter().flat_map(|code| lex(&token.text[code], self.dialect));
            names.extend(inner.chain([*token]).filter(|token| token.kind == TokenKind::Name).map(|token| token.text));
        }
        names
    }

    /// The code inside a token: what follows the `#` of a directive, or each field of a string.
    pub(super) fn code_within(&self, token: &Token) -> Vec<Range<usize>> {
        if is_directive(token) {
            return std::iter::once(1..token.text.len()).collect();
        }
        let Some((_, opener)) = self.dialect.string_fields.filter(|(quote, _)| token.text.starts_with(*quote)) else {
            return Vec::new();
        };
        let mut fields = Vec::new();
        let mut done = 0;
        while let Some(start) = token.text[done..].find(opener).map(|at| done + at + opener.len())
            && let Some(length) = token.text[start..].find('}')
        {
            fields.push(start..start + length);
            done = start + length;
        }
        fields
    }

    /// What an item needs: the items among `offered` that it names, those that they name, and so on. With itself.
    pub fn with_needs<'i>(&self, item: &'i Item<'a>, offered: &[&'i Item<'a>]) -> Vec<&'i Item<'a>> {
        let mut chosen = vec![item];
        let mut names = self.names_in(item.tokens.clone());
        let mut rest: Vec<_> = offered.iter().copied().filter(|other| other.tokens != item.tokens).collect();
        while let Some(at) = rest.iter().position(|other| names.contains(other.name)) {
            let needed = rest.swap_remove(at);
            names.extend(self.names_in(needed.tokens.clone()));
            chosen.push(needed);
        }
        chosen.sort_by_key(|item| item.tokens.start);
        chosen
    }

    /// How many brackets are still open at the end.
    pub fn open_brackets(&self) -> usize {
        self.tokens.last().map_or(0, |last| usize::from(last.depth) + usize::from(last.kind == TokenKind::Open))
    }
}
