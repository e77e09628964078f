//! Finds a program's numbered fixture sets, and the line `N = 1` that picks one.

use std::ops::Range;

use super::Outline;
use super::lexer::{Kind, Token};

const SELECTOR: &str = "N";

#[derive(Clone, Debug)]
pub struct FixtureSets {
    /// The value of `N`.
    pub selected: u32,
    /// Every value that `N` can take, ascending.
    pub numbers: Vec<u32>,
    /// The bytes of that value in the source.
    pub(super) number: Range<usize>,
}

impl FixtureSets {
    /// `source`, which these sets were found in, with another set picked.
    pub fn select(&self, source: &str, number: u32) -> String {
        format!("{}{number}{}", &source[..self.number.start], &source[self.number.end..])
    }

    /// Looks for a top-level literal that top-level code or a harness function reads as `sets[N - 1]` or `sets[N]`.
    /// Also returns the index of the statement that holds it.
    pub(super) fn find(outline: &Outline, entry_point: &str) -> Option<(Self, usize)> {
        let number = outline.statements.iter().find_map(|statement| match outline.tokens(statement) {
            [name, .., equals, number] if name.text == SELECTOR && equals.text == "=" => Some(*number),
            _ => None,
        })?;
        let selected = number.text.parse().ok()?;
        let users = outline.statements.iter().enumerate().rev().filter(|(_, statement)| {
            statement.names.reads.contains(SELECTOR) && statement.defines != Some(entry_point)
        });
        for (user, statement) in users {
            let tokens = outline.tokens(statement);
            for at in (2..tokens.len()).filter(|&at| tokens[at].text == SELECTOR && tokens[at - 1].text == "[") {
                let after: Vec<_> = tokens[at + 1..].iter().take(3).map(|token| token.text).collect();
                let from_one = after == ["-", "1", "]"];
                if !from_one && after.first() != Some(&"]") {
                    continue;
                }
                let found = match tokens[at - 2].kind {
                    Kind::Close => Some((user, enclosed(&tokens[..at - 1]))),
                    _ => assigned_literal(outline, tokens[at - 2].text),
                };
                let Some((holder, literal)) = found else { continue };
                if let Some(numbers) = numbers(literal, from_one).filter(|numbers| numbers.contains(&selected)) {
                    return Some((Self { selected, numbers, number: number.start..number.end() }, holder));
                }
            }
        }
        None
    }
}

/// The bracketed literal that ends the top-level assignment to `name`, and that statement's index.
fn assigned_literal<'o, 'a>(outline: &'o Outline<'a>, name: &str) -> Option<(usize, &'o [Token<'a>])> {
    let index = outline.statements.iter().rposition(|statement| statement.names.binds.contains(name))?;
    let tokens = outline.tokens(&outline.statements[index]);
    let literal = enclosed(tokens);
    let before = tokens[..tokens.len() - literal.len()].last()?;
    (tokens[0].text == name && before.text == "=").then_some((index, literal))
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
