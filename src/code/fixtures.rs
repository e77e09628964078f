//! Finds a program's numbered fixture sets, and the line `N = 1` that picks one.

use std::ops::Range;

use super::module::Module;
use super::token::{Token, TokenKind};

pub const SELECTOR: &str = "N";

#[derive(Clone, Debug)]
pub struct FixtureSets {
    /// The value of `N`.
    pub selected: u32,
    /// Every value that `N` can take, ascending; empty where only running the program can tell.
    pub numbers: Vec<u32>,
    /// The bytes of that value in the source.
    pub number: Range<usize>,
    /// The index of the statement `N = 1`.
    pub selector: usize,
}

impl FixtureSets {
    /// `source`, which these sets were found in, with another set picked.
    pub fn select(&self, source: &str, number: u32) -> String {
        format!("{}{number}{}", &source[..self.number.start], &source[self.number.end..])
    }

    /// Looks for a top-level literal that top-level code or a harness function reads as `sets[N - 1]` or `sets[N]`.
    /// Also returns the index of the statement that holds it.
    pub fn find(module: &Module, entry_point: &str) -> Option<(Self, usize)> {
        let mut sets = Self::unnumbered(module)?;
        for user in module.indices().rev() {
            let statement = &module.statements[user];
            if !statement.names.reads.contains(SELECTOR) || statement.defines == Some(entry_point) {
                continue;
            }
            let tokens = module.tokens(user);
            for (open, from_one, modulus) in (1..tokens.len()).filter_map(|open| subscript(tokens, open)) {
                let found = match tokens[open - 1].kind {
                    TokenKind::Close => Some((user, enclosed(&tokens[..open]))),
                    _ => assigned_literal(module, tokens[open - 1].text),
                };
                let Some((holder, literal)) = found else { continue };
                let Some(numbers) = numbers(literal, from_one) else { continue };
                if numbers.contains(&sets.selected) && modulus.is_none_or(|modulus| modulus == numbers.len()) {
                    sets.numbers = numbers;
                    return Some((sets, holder));
                }
            }
        }
        None
    }

    /// The line `N = 1`, if anything reads it.
    pub fn unnumbered(module: &Module) -> Option<Self> {
        let (selector, number) = module.indices().find_map(|index| match module.tokens(index) {
            [name, .., equals, number] if name.text == SELECTOR && equals.text == "=" => Some((index, *number)),
            _ => None,
        })?;
        if !module.statements.iter().any(|statement| statement.names.reads.contains(SELECTOR)) {
            return None;
        }
        let selected = number.text.parse().ok()?;
        Some(Self { selected, numbers: Vec::new(), number: number.start..number.end(), selector })
    }
}

/// If `tokens[open]` begins a subscript by `N`: its place, whether it counts from one, and any number that it wraps at.
fn subscript(tokens: &[Token], open: usize) -> Option<(usize, bool, Option<usize>)> {
    if tokens[open].text != "[" {
        return None;
    }
    let inside: Vec<_> = tokens[open + 1..].iter().take(12).map(|token| token.text).collect();
    match inside[..] {
        [SELECTOR, "]", ..] => Some((open, false, None)),
        [SELECTOR, "-", "1", "]", ..] => Some((open, true, None)),
        ["(", SELECTOR, "-", "1", ")", "%", "len", "(", sets, ")", "]", ..] if sets == tokens[open - 1].text => {
            Some((open, true, None))
        }
        ["(", SELECTOR, "-", "1", ")", "%", count, "]", ..] => Some((open, true, Some(count.parse().ok()?))),
        _ => None,
    }
}

/// The bracketed literal that ends the top-level assignment to `name`, and that statement's index.
fn assigned_literal<'m, 'a>(module: &'m Module<'a>, name: &str) -> Option<(usize, &'m [Token<'a>])> {
    let index = module.statements.iter().rposition(|statement| statement.names.binds.contains(name))?;
    let tokens = module.tokens(index);
    let literal = enclosed(tokens);
    let before = tokens[..tokens.len() - literal.len()].last()?;
    let is_growth =
        |it: &[Token]| it[0].text == name && matches!(it[2].text, "append" | "extend" | "insert" | "update");
    let grows = |other: usize| {
        module.statements[other].names.changes.contains(name) && module.tokens(other).windows(3).any(is_growth)
    };
    if tokens[0].text != name || before.text != "=" || module.indices().any(grows) {
        return None;
    }
    Some((index, literal))
}

/// The last bracketed group of `tokens`, brackets included; empty if they end otherwise.
fn enclosed<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let close = tokens.last().filter(|last| last.kind == TokenKind::Close);
    let open =
        close.and_then(|close| tokens.iter().rposition(|it| it.kind == TokenKind::Open && it.depth == close.depth));
    &tokens[open.unwrap_or(tokens.len())..]
}

/// A list or tuple read at `N - 1` numbers its sets from one; a dict read at `N` numbers them by key.
fn numbers(literal: &[Token], from_one: bool) -> Option<Vec<u32>> {
    let [open, inner @ .., _] = literal else { return None };
    let is_own = |token: &Token| token.depth == open.depth.saturating_add(1);
    let items = inner.split(|token| is_own(token) && token.text == ",").filter(|item| !item.is_empty());
    let is_computed = |item: &[Token]| item[0].text == "*" || item.iter().any(|it| is_own(it) && it.text == "for");
    let mut numbers = Vec::new();
    for (item, position) in items.zip(1..) {
        numbers.push(match (open.text, from_one) {
            _ if is_computed(item) => return None,
            ("[" | "(", true) => position,
            ("{", false) => item[0].text.parse().ok()?,
            _ => return None,
        });
    }
    numbers.sort_unstable();
    numbers.dedup();
    Some(numbers)
}
