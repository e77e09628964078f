//! A short stretch of a case's text, and how much of it a document has.

use std::collections::HashSet;
use std::ops::Range;

use super::align::align;
use super::tokens::{Class, Family, Token, View};
use super::weights::weight_of_name;

/// A longer text is cut into several passages, since aligning takes time by the square of the length.
pub const MOST_TOKENS: usize = 128;

pub struct Passage {
    pub view: View,
    pub text: Box<str>,
    pub tokens: Box<[Token]>,
    pub weights: Box<[f32]>,
    /// How many of its tokens are a function's header.
    pub header: usize,
    /// How many of its n-grams a stretch of a document must have to be worth aligning.
    pub seeds_needed: u32,
}

/// All sums are of weights.
#[derive(Clone, Debug, Default)]
pub struct Overlap {
    /// Without the header.
    pub matched: f32,
    /// What the header and unchanged names add.
    pub bonus: f32,
    /// Of the passage, between the first token that matches and the last.
    pub skipped: f32,
    /// How many tokens the document has in between that the passage lacks.
    pub inserted: usize,
    /// Whether every token of the body is there in a row, under its own name.
    pub is_verbatim: bool,
    /// Whether it is a whole function of the document, and differs in nothing but names and annotations.
    pub is_same_function: bool,
    /// Bytes of the passage, and of the document.
    pub own_span: Range<usize>,
    pub span: Range<usize>,
}

/// How many tokens make an n-gram.
pub fn gram_length(view: View) -> usize {
    if matches!(view, View::Code(_)) { 5 } else { 4 }
}

/// The same after any consistent renaming: a name counts as the place of its first use in the n-gram.
pub fn gram_hash(gram: &[Token]) -> u64 {
    let mut hash = 0u64;
    for (position, token) in gram.iter().enumerate() {
        let value = match token.class {
            Class::Name => gram[..position].iter().position(|it| it.hash == token.hash).unwrap_or(position) as u64,
            _ => u64::from(token.hash) << 3,
        };
        hash = (hash.rotate_left(23) ^ (value + 1)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }
    hash ^ hash >> 29
}

impl Passage {
    pub fn body_weight(&self) -> f32 {
        self.weights[self.header..].iter().sum()
    }

    pub fn header_weight(&self) -> f32 {
        self.weights[..self.header].iter().sum()
    }

    pub fn body_length(&self) -> usize {
        self.tokens.len() - self.header
    }

    /// Whether the token is a whole number that equals the one before it, or differs from it by one.
    pub fn counts_on(&self, position: usize) -> bool {
        let number = |token: &Token| self.text[token.start as usize..token.end as usize].parse::<i64>().ok();
        let before = self.tokens[..position].last().and_then(number);
        before.zip(number(&self.tokens[position])).is_some_and(|(one, next)| one.abs_diff(next) <= 1)
    }

    /// How many tokens could not be guessed from the two before them, by counting or by what followed those earlier.
    pub fn surprises(&self) -> usize {
        let mut seen = HashSet::new();
        let triples = self.tokens.windows(3).zip(2..);
        triples.filter(|(triple, last)| seen.insert(gram_hash(triple)) && !self.counts_on(*last)).count()
    }

    /// `document` are tokens of `text`, which go on beyond the passage's copy if the text does. `None` if nothing of its
    /// body is among them.
    pub fn overlap(&self, document: &[Token], text: &str) -> Option<Overlap> {
        let path = align(&self.tokens, document);
        let (header, body) = path.split_at(path.partition_point(|(own, _)| *own < self.header));
        let (&(first, first_there), &(last, last_there)) = (body.first()?, body.last()?);
        let matched: f32 = body.iter().map(|(own, _)| self.weights[*own]).sum();
        let mut kept_names: Vec<&Token> = Vec::new();
        for (own, other) in path.iter().map(|&(own, other)| (&self.tokens[own], &document[other])) {
            if own.class == Class::Name && own.hash == other.hash && !kept_names.iter().any(|it| it.hash == own.hash) {
                kept_names.push(own);
            }
        }
        let of_names: f32 =
            kept_names.iter().map(|it| weight_of_name(&self.text[it.start as usize..it.end as usize], self.view)).sum();
        // Statements between the header and the body show that the body is only a part of another function.
        let has_own_header = header.last().is_some_and(|(_, there)| first_there - there <= 1 + self.header);
        let of_header: f32 = header.iter().filter(|_| has_own_header).map(|(own, _)| self.weights[*own]).sum();
        let inserted = last_there + 1 - first_there - body.len();
        let is_unchanged = |&(own, other): &(usize, usize)| self.tokens[own].hash == document[other].hash;
        let (own_start, start) = if has_own_header { path[0] } else { body[0] };
        let is_complete = body.len() == self.body_length() && inserted == 0;
        let after = document.get(last_there + 1);
        Some(Overlap {
            matched,
            bonus: of_header + of_names,
            skipped: self.weights[first..=last].iter().sum::<f32>() - matched,
            inserted,
            is_verbatim: is_complete && body.iter().all(is_unchanged),
            is_same_function: is_complete
                && has_own_header
                && own_start == 0
                && after.is_none_or(|after| {
                    ends_function(self.view, text, [&document[start], &document[last_there], after])
                }),
            own_span: self.tokens[own_start].start as usize..self.tokens[last].end as usize,
            span: document[start].start as usize..document[last_there].end as usize,
        })
    }
}

/// Whether the function that starts at the first token ends between the other two.
fn ends_function(view: View, text: &str, [first, last, after]: [&Token; 3]) -> bool {
    let gap = &text[last.end as usize..after.start as usize];
    let column = |token: &Token| text[..token.start as usize].bytes().rev().take_while(|byte| *byte != b'\n').count();
    match view {
        View::Code(Family::Python) => gap.contains('\n') && column(after) <= column(first) + 1,
        _ => gap.contains('}'),
    }
}
