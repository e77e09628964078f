//! JSON values as a reader wants them: `"東京"`, where Python writes `"\u6771\u4eac"`.

use crate::pyjson::{self, Object, Style, Value};

/// `""` if the field is absent.
pub fn field_text(fields: &Object, field: &str) -> String {
    fields.get(field).map(text_of).unwrap_or_default()
}

/// Text as it is, a list of texts line by line, and anything else as JSON.
pub fn text_of(value: &Value) -> String {
    match value {
        Value::Text(text) => text.escaped().into_owned(),
        Value::Array(items) if items.iter().all(|item| matches!(item, Value::Text(_))) => {
            items.iter().map(text_of).collect::<Vec<_>>().join("\n")
        }
        other => readable(&pyjson::dumps(other, Style::Plain)),
    }
}

/// JSON text with each `\u` escape as its character, unless that could not be seen.
pub fn readable(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        match escaped_character(rest) {
            Some(character) if can_be_seen(character) => {
                text.push(character);
                rest = &rest[character.len_utf16() * ESCAPE_LENGTH..];
            }
            _ => {
                // An escaped backslash starts no escape of its own.
                let length = if rest.starts_with("\\\\") { 2 } else { 1 };
                text.push_str(&rest[..length]);
                rest = &rest[length..];
            }
        }
    }
    text + rest
}

const ESCAPE_LENGTH: usize = "\\u0000".len();

/// The character of the escape, or the surrogate pair of escapes, that `text` starts with.
fn escaped_character(text: &str) -> Option<char> {
    let unit = |index: usize| {
        let escape = text.get(index * ESCAPE_LENGTH..(index + 1) * ESCAPE_LENGTH)?;
        u16::from_str_radix(escape.strip_prefix("\\u")?, 16).ok()
    };
    char::decode_utf16((0..2).map_while(unit)).next()?.ok()
}

/// Not a control, a space, a mark of no width or direction, or a character for private use.
pub fn can_be_seen(character: char) -> bool {
    let is_unseen = matches!(
        character,
        '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{e000}'..='\u{f8ff}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' | '\u{e0000}'..
    );
    !is_unseen && !character.is_control() && !character.is_whitespace()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_escapes_of_what_can_be_seen_become_characters() {
        assert_eq!(readable(r#"{"CAF\u00c9": ["\u6771\u4eac\n", "\ud83d\ude00"]}"#), r#"{"CAFÉ": ["東京\n", "😀"]}"#);
        for kept in [r#""\\u00c9""#, r#""\ud83d\u0000""#, r#""a\u00a0b\u200b\u202e""#, r"\u12", "\\", "\\é"] {
            assert_eq!(readable(kept), kept);
        }
    }
}
