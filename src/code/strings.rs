//! Finds where a string ends, and the replacement fields of an f-string or t-string, as Python 3.12 to 3.14 do.

use std::ops::Range;

/// CPython allows 150 levels, which nobody writes. This bounds our own recursion and the cost of unclosed fields.
const MAX_NESTING: usize = 32;

/// The letters before a string's quote.
#[derive(Clone, Copy, Default)]
pub struct Prefix {
    /// An f-string or a t-string.
    pub has_fields: bool,
    is_raw: bool,
}

impl Prefix {
    /// `None` if the word is an ordinary name.
    pub fn of(word: &[u8]) -> Option<Self> {
        if word.len() > 2 || !word.iter().all(|byte| b"rbuftRBUFT".contains(byte)) {
            return None;
        }
        let has_any = |letters: &[u8]| word.iter().any(|byte| letters.contains(byte));
        Some(Self { has_fields: has_any(b"ftFT"), is_raw: has_any(b"rR") })
    }
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The one or three quotes that open a string at `start`.
pub fn quote_at(bytes: &[u8], start: usize) -> &[u8] {
    let length = if bytes[start..].starts_with(&[bytes[start]; 3]) { 3 } else { 1 };
    &bytes[start..start + length]
}

/// Where the string whose quote is at `start` ends. An unclosed one ends with its line or, in triple quotes, the text.
pub fn string_end(bytes: &[u8], start: usize, prefix: Prefix) -> usize {
    if prefix.has_fields
        && let Some(end) = FieldScanner::new(bytes, prefix).string(start, 0)
    {
        return end;
    }
    plain_end(bytes, start).unwrap_or_else(|end| end)
}

/// The expression of each replacement field, in order, for the string whose quote is at `start`.
/// Fields in a format specification count, while those of a string inside an expression belong to that string.
pub fn fields(bytes: &[u8], start: usize, prefix: Prefix) -> Vec<Range<usize>> {
    let mut scanner = FieldScanner::new(bytes, prefix);
    if prefix.has_fields {
        // The fields before a fault are as good as any.
        scanner.string(start, 0);
    }
    scanner.expressions
}

/// No valid code has these words inside brackets, so a line that starts with one shows an unclosed bracket.
pub fn starts_statement(line: &[u8]) -> bool {
    let line = &line[line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()..];
    let word = &line[..line.iter().take_while(|&&byte| is_name_byte(byte)).count()];
    matches!(word, b"def" | b"class" | b"return" | b"import" | b"while" | b"raise" | b"assert" | b"try" | b"elif")
}

/// The end of a string without fields. `Err` holds where an unclosed one stops.
pub(super) fn plain_end(bytes: &[u8], start: usize) -> Result<usize, usize> {
    let quote = quote_at(bytes, start);
    let mut at = start + quote.len();
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' => at += escape_length(&bytes[at..]),
            b'\n' | b'\r' if quote.len() == 1 => return Err(at),
            _ if byte == quote[0] && bytes[at..].starts_with(quote) => return Ok(at + quote.len()),
            _ => at += 1,
        }
    }
    Err(bytes.len())
}

fn escape_length(rest: &[u8]) -> usize {
    if rest.starts_with(b"\\\r\n") { 3 } else { 2 }
}

/// Each method takes the offset at which its part starts and returns the one after it, or `None` if it is unclosed.
struct FieldScanner<'a> {
    bytes: &'a [u8],
    is_raw: bool,
    expressions: Vec<Range<usize>>,
}

impl<'a> FieldScanner<'a> {
    fn new(bytes: &'a [u8], prefix: Prefix) -> Self {
        Self { bytes, is_raw: prefix.is_raw, expressions: Vec::new() }
    }

    fn string(&mut self, start: usize, nesting: usize) -> Option<usize> {
        let quote = quote_at(self.bytes, start);
        let mut at = start + quote.len();
        loop {
            at = match self.bytes.get(at..)? {
                [] => return None,
                rest if rest.starts_with(quote) => return Some(at + quote.len()),
                [b'\n' | b'\r', ..] if quote.len() == 1 => return None,
                [b'\\', ..] => self.escape(at),
                [b'{', b'{', ..] => at + 2,
                [b'{', ..] => self.field(at + 1, quote, nesting + 1)?,
                _ => at + 1,
            };
        }
    }

    fn escape(&self, at: usize) -> usize {
        match &self.bytes[at..] {
            // The braces of `\N{DASH}` hold a character's name.
            [_, b'N', b'{', ..] if !self.is_raw => at + 3,
            // A backslash does not escape a brace.
            [_, b'{' | b'}', ..] => at + 1,
            rest => at + escape_length(rest),
        }
    }

    fn field(&mut self, start: usize, quote: &[u8], nesting: usize) -> Option<usize> {
        if nesting > MAX_NESTING {
            return None;
        }
        let mut at = self.expression(start, nesting)?;
        self.expressions.push(start..at);
        // What is left is the conversion and the format specification, which are text with fields of their own.
        loop {
            at = match self.bytes.get(at..)? {
                [] => return None,
                rest if rest.starts_with(quote) => return None,
                [b'\n' | b'\r', next @ ..] if quote.len() == 1 && starts_statement(next) => return None,
                [b'}', ..] => return Some(at + 1),
                [b'{', ..] => self.field(at + 1, quote, nesting + 1)?,
                [b'\\', b'N', b'{', name @ ..] if !self.is_raw => at + 4 + memchr::memchr(b'}', name)?,
                [b'\\', ..] => self.escape(at),
                _ => at + 1,
            };
        }
    }

    fn expression(&self, start: usize, nesting: usize) -> Option<usize> {
        let mut at = start;
        let mut brackets = 0usize;
        loop {
            match self.bytes.get(at..)? {
                [] => return None,
                [b'!', b'=', ..] => at += 1,
                [b'}' | b':' | b'!', ..] if brackets == 0 => return Some(at),
                [b'(' | b'[' | b'{', ..] => brackets += 1,
                [b')' | b']' | b'}', ..] => brackets = brackets.checked_sub(1)?,
                [b'#', comment @ ..] => at += memchr::memchr2(b'\n', b'\r', comment)?,
                [b'\n' | b'\r', next @ ..] if starts_statement(next) => return None,
                [b'"' | b'\'', ..] => at = self.inner_string(start, at, nesting)? - 1,
                _ => {}
            }
            at += 1;
        }
    }

    fn inner_string(&self, expression_start: usize, quote: usize, nesting: usize) -> Option<usize> {
        let before = &self.bytes[expression_start..quote];
        let word_length = before.iter().rev().take_while(|&&byte| is_name_byte(byte)).count();
        match Prefix::of(&before[before.len() - word_length..]) {
            Some(prefix) if prefix.has_fields => Self::new(self.bytes, prefix).string(quote, nesting),
            _ => plain_end(self.bytes, quote).ok(),
        }
    }
}
