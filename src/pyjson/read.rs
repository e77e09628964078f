//! Reads what Python's `json.loads` reads.

use std::collections::BTreeMap;

use super::text::GrowingText;
use super::{Object, Text, Value};

/// How deep a user's file may nest.
pub const MAX_DEPTH: usize = 256;

/// How many values one text of a user's may hold. Each takes 32 bytes or more in memory, and as few as two in a file.
const MAX_VALUES: usize = 4_000_000;

/// Python's default recursion limit, which bounds what most interpreters can write.
const PYTHON_DEPTH: usize = 1000;

/// Up to this many keys, scanning for a repeat beats keeping an index.
const SCANNED_KEYS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Rules {
    /// As `json.loads`: of a repeated key, the last value wins.
    Python,
    /// For users' files: a repeated key is an error, nesting stops at [`MAX_DEPTH`], and values at [`MAX_VALUES`].
    Unambiguous,
    /// For what a dataset holds of a record: the same, but with any number of values, as version 0.1 allowed.
    Published,
}

#[derive(Debug, thiserror::Error)]
#[error("{kind}")]
pub struct Error {
    pub kind: ErrorKind,
    /// In bytes from the start of the text.
    pub offset: usize,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ErrorKind {
    #[error("the JSON ends too early")]
    CutOff,
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("the key {0:?} appears twice in one object")]
    RepeatedKey(String),
    #[error("values are nested more than {0} levels deep")]
    TooDeep(usize),
    #[error("it holds more than {MAX_VALUES} values")]
    TooManyValues,
}

pub fn parse(text: &str, rules: Rules) -> Result<Value, Error> {
    let mut reader = Reader { text, at: 0, rules, values: 0 };
    let value = reader.value(0)?;
    if reader.peek_past_space().is_some() {
        return Err(reader.expected("nothing more after the value"));
    }
    Ok(value)
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    rules: Rules,
    values: usize,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn error(&self, kind: ErrorKind) -> Error {
        Error { kind, offset: self.at }
    }

    fn expected(&self, what: &'static str) -> Error {
        self.error(if self.rest().is_empty() { ErrorKind::CutOff } else { ErrorKind::Expected(what) })
    }

    fn peek_past_space(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.rest().first() {
            self.at += 1;
        }
        self.rest().first().copied()
    }

    #[inline]
    fn take(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word.as_bytes());
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn take_past_space(&mut self, byte: u8) -> bool {
        let found = self.peek_past_space() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn value(&mut self, depth: usize) -> Result<Value, Error> {
        self.values += 1;
        if self.values > MAX_VALUES && self.rules == Rules::Unambiguous {
            return Err(self.error(ErrorKind::TooManyValues));
        }
        let limit = if self.rules == Rules::Python { PYTHON_DEPTH } else { MAX_DEPTH };
        match self.peek_past_space() {
            Some(b'[' | b'{') if depth == limit => Err(self.error(ErrorKind::TooDeep(limit))),
            Some(b'[') => self.array(depth + 1),
            Some(b'{') => self.object(depth + 1),
            Some(b'"') => self.string().map(Value::Text),
            _ => self.scalar(),
        }
    }

    fn scalar(&mut self) -> Result<Value, Error> {
        Ok(match self.rest().first().copied() {
            Some(b'0'..=b'9') => self.number()?,
            _ if self.take("null") => Value::Null,
            _ if self.take("true") => Value::Bool(true),
            _ if self.take("false") => Value::Bool(false),
            _ if self.take("NaN") => Value::Float(f64::NAN),
            _ if self.take("Infinity") => Value::Float(f64::INFINITY),
            _ if self.take("-Infinity") => Value::Float(f64::NEG_INFINITY),
            _ => self.number()?,
        })
    }

    fn array(&mut self, depth: usize) -> Result<Value, Error> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.take_past_space(b']') {
            if !items.is_empty() && !self.take_past_space(b',') {
                return Err(self.expected("`,` or `]`"));
            }
            items.push(self.value(depth)?);
        }
        Ok(Value::Array(items))
    }

    fn object(&mut self, depth: usize) -> Result<Value, Error> {
        self.at += 1;
        let mut fields: Vec<(Text, Value)> = Vec::new();
        let mut later_keys = BTreeMap::new();
        while !self.take_past_space(b'}') {
            if !fields.is_empty() && !self.take_past_space(b',') {
                return Err(self.expected("`,` or `}`"));
            }
            if self.peek_past_space() != Some(b'"') {
                return Err(self.expected("a key in double quotes"));
            }
            let offset = self.at;
            let key = self.string()?;
            let earlier = fields.iter().take(SCANNED_KEYS).position(|(other, _)| *other == key);
            let earlier = earlier.or_else(|| later_keys.get(&key).copied());
            if earlier.is_some() && self.rules != Rules::Python {
                return Err(Error { kind: ErrorKind::RepeatedKey(key.escaped().into_owned()), offset });
            }
            if !self.take_past_space(b':') {
                return Err(self.expected("`:`"));
            }
            let value = self.value(depth)?;
            match earlier {
                Some(index) => fields[index].1 = value,
                None => {
                    if fields.len() >= SCANNED_KEYS {
                        later_keys.insert(key.clone(), fields.len());
                    }
                    fields.push((key, value));
                }
            }
        }
        Ok(Value::Object(Object(fields)))
    }

    fn digits(&mut self, what: &'static str) -> Result<(), Error> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(self.expected(what)) } else { Ok(()) }
    }

    fn number(&mut self) -> Result<Value, Error> {
        let start = self.at;
        self.take("-");
        if !self.take("0") {
            self.digits("a value")?;
        }
        let integer_end = self.at;
        if self.take(".") {
            self.digits("a digit")?;
        }
        if self.take("e") || self.take("E") {
            _ = self.take("+") || self.take("-");
            self.digits("a digit")?;
        }
        let literal = &self.text[start..self.at];
        if self.at == integer_end {
            return Ok(literal.parse().map_or_else(|_| Value::BigInt(literal.into()), Value::Int));
        }
        literal.parse().map(Value::Float).map_err(|_| self.expected("a number"))
    }

    /// The text up to the next quote, backslash or control character.
    #[inline]
    fn plain_text(&mut self) -> &'a str {
        let start = self.at;
        self.at += plain_length(self.rest());
        &self.text[start..self.at]
    }

    #[inline]
    fn string(&mut self) -> Result<Text, Error> {
        self.at += 1;
        let start = self.plain_text();
        if self.take("\"") { Ok(start.into()) } else { self.string_with_escapes(start) }
    }

    fn string_with_escapes(&mut self, start: &str) -> Result<Text, Error> {
        let mut text = GrowingText::Unicode(String::with_capacity(2 * start.len()));
        text.push_str(start);
        loop {
            if self.rest().first().is_some_and(|&byte| byte < 0x20) {
                return Err(self.expected("a closing quote; line breaks and tabs in text must be escaped"));
            }
            if self.take("\"") {
                return Ok(text.finish());
            }
            if !self.take("\\") {
                return Err(self.error(ErrorKind::CutOff));
            }
            text.push(self.escape()?);
            text.push_str(self.plain_text());
        }
    }

    fn escape(&mut self) -> Result<u32, Error> {
        let point = match self.rest().first() {
            Some(&byte @ (b'"' | b'\\' | b'/')) => byte,
            Some(b'b') => 8,
            Some(b'f') => 12,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(b'u') => return self.unicode_escape(),
            _ => return Err(self.expected("a valid escape after the backslash")),
        };
        self.at += 1;
        Ok(point.into())
    }

    fn unicode_escape(&mut self) -> Result<u32, Error> {
        let first = hex_unit(&self.rest()[1..]).ok_or_else(|| self.expected("four hex digits after \\u"))?;
        self.at += 5;
        match (first, self.rest().strip_prefix(b"\\u").and_then(hex_unit)) {
            (0xD800..=0xDBFF, Some(second @ 0xDC00..=0xDFFF)) => {
                self.at += 6;
                Ok(0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00))
            }
            _ => Ok(first),
        }
    }
}

/// How many bytes come before the first quote, backslash or control character.
pub fn plain_length(bytes: &[u8]) -> usize {
    // Eight bytes at a time. Escapes come every few dozen bytes in code, too often for a vector search to pay.
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & ONES << 7;
    let (words, tail) = bytes.as_chunks::<8>();
    for (number, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let equal_to = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = below(word, 0x20) | equal_to(b'"') | equal_to(b'\\');
        if found != 0 {
            return number * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| !matches!(byte, ..0x20 | b'"' | b'\\')).count()
}

fn hex_unit(bytes: &[u8]) -> Option<u32> {
    bytes.get(..4)?.iter().try_fold(0, |unit, &byte| Some(unit << 4 | char::from(byte).to_digit(16)?))
}
