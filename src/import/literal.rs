//! Reads a list or an object that a table holds as text: in JSON, or as Python and NumPy print it.

use std::iter::Peekable;
use std::str::Chars;

use crate::pyjson::{self, MAX_DEPTH, Object, Rules, Value};

/// `None` for any other text, and for Python values that JSON lacks, such as a tuple inside the list.
pub fn nested_value(text: &str) -> Option<Value> {
    let text = text.trim();
    if let Some(items) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        let is_tuple_of_texts = items.trim_start().starts_with(['\'', '"']) && items.contains(',');
        return if is_tuple_of_texts { nested_value(&format!("[{items}]")) } else { None };
    }
    if !text.starts_with(['[', '{']) {
        return None;
    }
    pyjson::parse(text, Rules::Python).ok().or_else(|| {
        let mut reader = Reader(text.chars().peekable());
        reader.value(0).filter(|_| reader.next_mark().is_none())
    })
}

/// Also a set, and a list without quotes, as DuckDB writes one.
pub fn list_of_labels(text: &str) -> Option<Value> {
    let text = text.trim();
    if text == "set()" || text == "()" {
        return Some(Value::Array(Vec::new()));
    }
    let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    let Some(items) = between('[', ']').or_else(|| between('{', '}')) else { return nested_value(text) };
    nested_value(&format!("[{items}]")).or_else(|| {
        let labels = items.split(',').map(|label| label.trim().trim_matches(['\'', '"']));
        let labels = labels.filter(|label| *label != "NULL").map(Value::from).collect();
        if items.contains(['[', '{']) { None } else { Some(Value::Array(labels)) }
    })
}

/// Whether the text begins as a list of texts does, and so is meant as one.
pub fn starts_like_list(text: &str) -> bool {
    text.trim_start().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['\'', '"']))
}

struct Reader<'a>(Peekable<Chars<'a>>);

impl Reader<'_> {
    fn next_mark(&mut self) -> Option<char> {
        while self.0.next_if(char::is_ascii_whitespace).is_some() {}
        self.0.peek().copied()
    }

    fn takes(&mut self, mark: char) -> bool {
        self.next_mark();
        self.0.next_if_eq(&mark).is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        if depth == MAX_DEPTH {
            None
        } else if self.takes('[') {
            self.list(depth + 1)
        } else if self.takes('{') {
            self.dictionary(depth + 1)
        } else if matches!(self.next_mark()?, '\'' | '"') {
            self.string().map(Value::from)
        } else {
            self.word(depth)
        }
    }

    /// NumPy prints no commas. Beside commas, two texts without one would be joined by Python, which no tool prints.
    fn list(&mut self, depth: usize) -> Option<Value> {
        let (mut items, mut commas) = (Vec::new(), 0);
        while !self.takes(']') {
            items.push(self.value(depth)?);
            commas += usize::from(self.takes(','));
        }
        if commas == 0 || commas + 1 >= items.len() { Some(Value::Array(items)) } else { None }
    }

    fn dictionary(&mut self, depth: usize) -> Option<Value> {
        let mut object = Object::default();
        while !self.takes('}') {
            let key = self.value(depth)?;
            if !self.takes(':') {
                return None;
            }
            object.set(key.as_str()?, self.value(depth)?);
            self.takes(',');
        }
        Some(object.into())
    }

    fn word(&mut self, depth: usize) -> Option<Value> {
        let is_in_word = |it: &char| it.is_ascii_alphanumeric() || "+-._".contains(*it);
        let word: String = std::iter::from_fn(|| self.0.next_if(is_in_word)).collect();
        // NumPy prints a scalar as `np.str_('a')`.
        if word.starts_with("np.") && self.takes('(') {
            return self.value(depth + 1).filter(|_| self.takes(')'));
        }
        let in_json = match word.as_str() {
            "None" => "null",
            "True" => "true",
            "False" => "false",
            "nan" => "NaN",
            "inf" => "Infinity",
            "-inf" => "-Infinity",
            number => number,
        };
        pyjson::parse(in_json, Rules::Python).ok()
    }

    fn string(&mut self) -> Option<String> {
        let quote = self.0.next()?;
        let mut text = String::new();
        loop {
            match self.0.next()? {
                '\\' => text.push(self.escape()?),
                '\n' => return None,
                // A quote right after the closing one would belong to triple quotes.
                character if character == quote => return Some(text).filter(|_| self.0.peek() != Some(&quote)),
                character => text.push(character),
            }
        }
    }

    /// The escapes that `repr` writes.
    fn escape(&mut self) -> Option<char> {
        let digits = match self.0.next()? {
            'n' => return Some('\n'),
            'r' => return Some('\r'),
            't' => return Some('\t'),
            character @ ('\\' | '\'' | '"') => return Some(character),
            'x' => 2,
            'u' => 4,
            'U' => 8,
            _ => return None,
        };
        char::from_u32(u32::from_str_radix(&self.0.by_ref().take(digits).collect::<String>(), 16).ok()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printed_lists_are_read_and_doubtful_ones_are_not() {
        let cases = [
            (r#"['a\n', "it's", '\xe9\U0001f600']"#, Some(r#"["a\n", "it's", "\u00e9\ud83d\ude00"]"#)),
            ("['a' 'b'\n 'c']", Some(r#"["a", "b", "c"]"#)),
            ("[{'k': None, 'n': [1, -2.5e3, True]}]", Some(r#"[{"k": null, "n": [1, -2500.0, true]}]"#)),
            ("('a', np.str_('b'))", Some(r#"["a", "b"]"#)),
            ("['a' ... 'z']", None),
            ("['a', 'b' 'c']", None),
            (r#"["""a"""]"#, None),
            ("[(1, 2)]", None),
            ("[x for x in y]", None),
            ("['a'] * 3", None),
            ("{1: 2}", None),
        ];
        for (text, json) in cases {
            let read = nested_value(text).map(|value| pyjson::dumps(&value, pyjson::Style::Plain));
            assert_eq!(read.as_deref(), json, "{text}");
        }
    }
}
