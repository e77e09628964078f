//! Finds a program's numbered fixture sets, and the line `N = 1` that picks one.

use std::ops::Range;

use super::lexer::{Kind, Token};
use super::{Outline, Role, Statement};

const SELECTOR: &str = "N";

#[derive(Clone, Debug)]
pub struct FixtureSets {
    /// The value of `N`.
    pub selected: u32,
    /// Every value that `N` can take, ascending; empty where only running the program can tell.
    pub numbers: Vec<u32>,
    /// The bytes of that value in the source.
    pub number: Range<usize>,
}

impl FixtureSets {
    /// `source`, which these sets were found in, with another set picked.
    pub fn select(&self, source: &str, number: u32) -> String {
        format!("{}{number}{}", &source[..self.number.start], &source[self.number.end..])
    }

    /// Looks for a top-level literal that top-level code or a harness function reads as `sets[N - 1]` or `sets[N]`.
    /// Also returns the index of the statement that holds it.
    pub(super) fn find(outline: &Outline, entry_point: &str) -> Option<(Self, usize)> {
        let (_, number) = selector(outline)?;
        let selected = number.text.parse().ok()?;
        let users = outline.statements.iter().enumerate().rev().filter(|(_, statement)| {
            statement.names.reads.contains(SELECTOR) && statement.defines != Some(entry_point)
        });
        for (user, statement) in users {
            let tokens = outline.tokens(statement);
            for (open, from_one, modulus) in (1..tokens.len()).filter_map(|open| subscript(tokens, open)) {
                let found = match tokens[open - 1].kind {
                    Kind::Close => Some((user, enclosed(&tokens[..open]))),
                    _ => assigned_literal(outline, tokens[open - 1].text),
                };
                let Some((holder, literal)) = found else { continue };
                let fits =
                    |numbers: &Vec<u32>| numbers.contains(&selected) && modulus.is_none_or(|it| it == numbers.len());
                if let Some(numbers) = numbers(literal, from_one).filter(fits) {
                    return Some((Self { selected, numbers, number: number.start..number.end() }, holder));
                }
            }
        }
        None
    }

    /// The line `N = 1`, if only the harness reads it.
    pub(super) fn unnumbered(outline: &Outline) -> Option<Self> {
        let (line, number) = selector(outline)?;
        let is_read = outline.statements.iter().any(|statement| statement.names.reads.contains(SELECTOR));
        let sets =
            Self { selected: number.text.parse().ok()?, numbers: Vec::new(), number: number.start..number.end() };
        (is_read && line.role == Role::Other).then_some(sets)
    }
}

/// The line `N = 1`, and its number.
fn selector<'o, 'a>(outline: &'o Outline<'a>) -> Option<(&'o Statement<'a>, Token<'a>)> {
    outline.statements.iter().find_map(|statement| match outline.tokens(statement) {
        [name, .., equals, number] if name.text == SELECTOR && equals.text == "=" => Some((statement, *number)),
        _ => None,
    })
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
fn assigned_literal<'o, 'a>(outline: &'o Outline<'a>, name: &str) -> Option<(usize, &'o [Token<'a>])> {
    let index = outline.statements.iter().rposition(|statement| statement.names.binds.contains(name))?;
    let tokens = outline.tokens(&outline.statements[index]);
    let literal = enclosed(tokens);
    let before = tokens[..tokens.len() - literal.len()].last()?;
    let grows = |statement: &Statement| {
        let is_growth =
            |it: &[Token]| it[0].text == name && matches!(it[2].text, "append" | "extend" | "insert" | "update");
        statement.names.changes.contains(name) && outline.tokens(statement).windows(3).any(is_growth)
    };
    (tokens[0].text == name && before.text == "=" && !outline.statements.iter().any(grows)).then_some((index, literal))
}

/// The last bracketed group of `tokens`, brackets included; empty if they end otherwise.
fn enclosed<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let close = tokens.last().filter(|last| last.kind == Kind::Close);
    let open = close.and_then(|close| tokens.iter().rposition(|it| it.kind == Kind::Open && it.depth == close.depth));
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
