//! Writes what Python's `json.dumps` writes. The output is always ASCII.

use std::fmt::Write as _;

use super::{Object, Text, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// `json.dumps(value)`
    Plain,
    /// `json.dumps(value, sort_keys=True)`
    Sorted,
    /// `json.dumps(value, indent=2)`
    Indented,
}

pub fn dumps(value: &Value, style: Style) -> String {
    let mut writer = Writer { out: String::with_capacity(32), style, depth: 0 };
    writer.value(value);
    writer.out
}

impl Object {
    /// As [`dumps`], for an object that is not inside a [`Value`].
    pub fn dumps(&self, style: Style) -> String {
        let mut writer = Writer { out: String::with_capacity(32), style, depth: 0 };
        writer.object(self);
        writer.out
    }
}

struct Writer {
    out: String,
    style: Style,
    depth: usize,
}

impl Writer {
    fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.out.push_str("null"),
            Value::Bool(value) => self.out.push_str(if *value { "true" } else { "false" }),
            Value::Int(value) => self.out.push_str(itoa::Buffer::new().format(*value)),
            Value::BigInt(digits) => self.out.push_str(digits),
            Value::Float(value) => self.float(*value),
            Value::Text(text) => self.text(text),
            Value::Array(items) => self.sequence(['[', ']'], items, Self::value),
            Value::Object(object) => self.object(object),
        }
    }

    fn object(&mut self, object: &Object) {
        let mut fields: Vec<_> = object.iter().collect();
        if self.style == Style::Sorted {
            fields.sort_by_key(|(key, _)| *key);
        }
        self.sequence(['{', '}'], &fields, |writer, (key, value)| {
            writer.text(key);
            writer.out.push_str(": ");
            writer.value(value);
        });
    }

    fn sequence<T>(&mut self, [open, close]: [char; 2], items: &[T], write_item: impl Fn(&mut Self, &T)) {
        self.out.push(open);
        self.depth += 1;
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.out.push_str(if self.style == Style::Indented { "," } else { ", " });
            }
            self.new_line();
            write_item(self, item);
        }
        self.depth -= 1;
        if !items.is_empty() {
            self.new_line();
        }
        self.out.push(close);
    }

    fn new_line(&mut self) {
        if self.style == Style::Indented {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("  ", self.depth));
        }
    }

    /// Python's `repr`. Ryu picks the same digits, ties included, which Rust's own formatting does not.
    fn float(&mut self, value: f64) {
        if value.is_nan() {
            return self.out.push_str("NaN");
        }
        if value.is_sign_negative() {
            self.out.push('-');
        }
        if value.is_infinite() {
            return self.out.push_str("Infinity");
        }
        let mut buffer = ryu::Buffer::new();
        let shortest = buffer.format_finite(value.abs());
        // Both write 1e16 and above with an exponent; below 1, Python starts at 1e-5 and Ryu at 1e-6.
        if let Some((digits, exponent)) = shortest.split_once('e') {
            let (sign, magnitude) = exponent.strip_prefix('-').map_or(('+', exponent), |rest| ('-', rest));
            _ = write!(self.out, "{digits}e{sign}{magnitude:0>2}");
        } else if let Some(digits) = shortest.strip_prefix("0.0000") {
            let (first, rest) = digits.split_at(1);
            _ = write!(self.out, "{first}{}{rest}e-05", if rest.is_empty() { "" } else { "." });
        } else {
            self.out.push_str(shortest);
        }
    }

    fn text(&mut self, text: &Text) {
        self.out.push('"');
        match text {
            Text::Unicode(text) => {
                let mut rest = text.as_str();
                while let Some(index) = rest.bytes().position(|byte| !is_plain(byte.into())) {
                    self.out.push_str(&rest[..index]);
                    let mut characters = rest[index..].chars();
                    characters.next().into_iter().for_each(|character| self.point(character.into()));
                    rest = characters.as_str();
                }
                self.out.push_str(rest);
            }
            Text::WithSurrogates(points) => points.iter().for_each(|&point| self.point(point)),
        }
        self.out.push('"');
    }

    fn point(&mut self, point: u32) {
        match point {
            0x22 => self.out.push_str("\\\""),
            0x5C => self.out.push_str("\\\\"),
            0x08 => self.out.push_str("\\b"),
            0x09 => self.out.push_str("\\t"),
            0x0A => self.out.push_str("\\n"),
            0x0C => self.out.push_str("\\f"),
            0x0D => self.out.push_str("\\r"),
            _ if is_plain(point) => self.out.push(char::from(point as u8)),
            0x10000.. => {
                let offset = point - 0x10000;
                _ = write!(self.out, "\\u{:04x}\\u{:04x}", 0xD800 + (offset >> 10), 0xDC00 + (offset & 0x3FF));
            }
            _ => _ = write!(self.out, "\\u{point:04x}"),
        }
    }
}

fn is_plain(point: u32) -> bool {
    matches!(point, 0x20..=0x7E) && point != 0x22 && point != 0x5C
}
