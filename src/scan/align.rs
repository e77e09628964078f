//! Lines a passage up with a stretch of a document, allowing for renaming and edits (Smith and Waterman).

use std::collections::HashMap;

use super::tokens::{Class, Token};

const MISMATCH: i16 = -3;
const GAP: i16 = -2;
const FIXED_MATCH: i16 = 5;
const SAME_NAME: i16 = 4;
/// Any two names may be a renaming, which is weak evidence until the other uses of both agree.
const OTHER_NAME: i16 = 2;

/// The positions of the tokens that correspond, ascending. A name corresponds to one other throughout.
pub fn align(passage: &[Token], document: &[Token]) -> Vec<(usize, usize)> {
    let loose = best_path(passage, document, |own, other| if own == other { SAME_NAME } else { OTHER_NAME });
    let mut votes: HashMap<(u32, u32), usize> = HashMap::new();
    for &(own, other) in loose.iter().filter(|(own, _)| passage[*own].class == Class::Name) {
        *votes.entry((passage[own].hash, document[other].hash)).or_default() += 1;
    }
    if votes.is_empty() {
        return loose;
    }
    let mut votes: Vec<_> = votes.into_iter().collect();
    votes.sort_unstable_by_key(|&((own, other), count)| (std::cmp::Reverse(count), own != other, own, other));
    let mut renaming: Vec<(u32, u32)> = Vec::new();
    for ((own, other), _) in votes {
        if !renaming.iter().any(|taken| taken.0 == own || taken.1 == other) {
            renaming.push((own, other));
        }
    }
    let renamed = |token: &Token| {
        let new_name = renaming.iter().find(|(own, _)| token.class == Class::Name && *own == token.hash);
        // A name that has no counterpart must not match the one that another has taken.
        let unmatched = if token.class == Class::Name { !token.hash } else { token.hash };
        Token { hash: new_name.map_or(unmatched, |(_, other)| *other), ..*token }
    };
    let passage: Vec<_> = passage.iter().map(renamed).collect();
    best_path(&passage, document, |own, other| if own == other { SAME_NAME } else { MISMATCH })
}

fn best_path(passage: &[Token], document: &[Token], score_of_names: impl Fn(u32, u32) -> i16) -> Vec<(usize, usize)> {
    let score = |own: &Token, other: &Token| match (own.class, other.class) {
        (Class::Name, Class::Name) => score_of_names(own.hash, other.hash),
        _ if own.hash == other.hash && own.class == other.class => FIXED_MATCH,
        _ => MISMATCH,
    };
    let width = document.len() + 1;
    let mut table = vec![0i16; (passage.len() + 1) * width];
    let (mut best, mut end) = (0, (0, 0));
    for (row, own) in passage.iter().enumerate() {
        let (above, current) = table[row * width..(row + 2) * width].split_at_mut(width);
        let mut left = 0;
        for (column, other) in document.iter().enumerate() {
            left = (above[column] + score(own, other)).max(above[column + 1] + GAP).max(left + GAP).max(0);
            current[column + 1] = left;
            if left > best {
                (best, end) = (left, (row + 1, column + 1));
            }
        }
    }
    let mut path = Vec::new();
    let (mut row, mut column) = end;
    while let value @ 1.. = table[row * width + column] {
        let own_score = score(&passage[row - 1], &document[column - 1]);
        if value == table[(row - 1) * width + column - 1] + own_score {
            (row, column) = (row - 1, column - 1);
            if own_score > 0 {
                path.push((row, column));
            }
        } else if value == table[(row - 1) * width + column] + GAP {
            row -= 1;
        } else {
            column -= 1;
        }
    }
    path.reverse();
    path
}
