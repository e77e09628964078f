//! Holds what a program printed against what it should.

use crate::case::{Compare, Matching};

pub fn matches(actual: &[u8], expected: &str, matching: &Matching) -> bool {
    let expected = expected.as_bytes();
    let same_words = |actual: &[u8], expected: &[u8]| {
        all_match(words(actual), words(expected), |actual, expected| is_same_word(actual, expected, matching.tolerance))
    };
    match matching.compare {
        Compare::Exact => actual == expected,
        Compare::Tokens => same_words(actual, expected),
        Compare::Lines if matching.tolerance.is_some() => all_match(lines(actual), lines(expected), same_words),
        Compare::Lines => lines(actual) == lines(expected),
    }
}

fn all_match(actual: Vec<&[u8]>, expected: Vec<&[u8]>, is_match: impl Fn(&[u8], &[u8]) -> bool) -> bool {
    actual.len() == expected.len() && actual.into_iter().zip(expected).all(|(left, right)| is_match(left, right))
}

fn words(text: &[u8]) -> Vec<&[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect()
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.trim_ascii_end().split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end).collect()
}

fn is_same_word(actual: &[u8], expected: &[u8], tolerance: Option<f64>) -> bool {
    if actual == expected {
        return true;
    }
    let is_integer = |word: &[u8]| word.iter().all(|byte| byte.is_ascii_digit() || b"+-".contains(byte));
    let number = |word: &[u8]| str::from_utf8(word).ok()?.parse::<f64>().ok().filter(|number| number.is_finite());
    match (tolerance, number(actual), number(expected)) {
        // A count that is off by one is wrong, however large it is.
        _ if is_integer(actual) && is_integer(expected) => false,
        (Some(tolerance), Some(actual), Some(expected)) => {
            (actual - expected).abs() <= tolerance * expected.abs().max(1.0)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_compare_takes_what_it_says_and_no_more() {
        use Compare::{Exact, Lines, Tokens};
        for (actual, expected, compare, tolerance, is_match) in [
            ("1  2\r\n3", "1 2 3\n", Tokens, None, true),
            ("1 2", "1 2 3", Tokens, None, false),
            ("1.0", "1", Tokens, None, false),
            ("a b  \r\nc\n\n", "a b\nc", Lines, None, true),
            ("a  b", "a b", Lines, None, false),
            ("a\nb", "a b", Lines, Some(1e-6), false),
            ("a", "a\n", Exact, None, false),
            ("0.3333334 x", "0.3333333 x", Tokens, Some(1e-6), true),
            ("2000000.5", "2000000", Tokens, Some(1e-6), true),
            ("2000001", "2000000", Tokens, Some(1e-6), false),
            ("0.34", "0.33", Tokens, Some(1e-6), false),
            ("nan", "0.33", Tokens, Some(1e-6), false),
            ("1e308", "inf", Tokens, Some(1e-6), false),
        ] {
            let matching = Matching { compare, tolerance, checker: None };
            assert_eq!(matches(actual.as_bytes(), expected, &matching), is_match, "{actual:?} against {expected:?}");
        }
    }
}
