//! Rearranges the JSON of a row, so that its code is escaped only once. Takes only what `json_of` wrote, which is valid
//! and has no spaces.

use anyhow::{Context, Result};

/// Gives the row's empty text field `key` its value. No text can be mistaken for the field, since its quotes are escaped.
pub fn fill_in(json: &mut Vec<u8>, key: &str, value: &str) -> Result<()> {
    let empty = format!(r#","{key}":"""#);
    let start = memchr::memmem::find(json, empty.as_bytes()).with_context(|| format!("a row has no empty `{key}`"))?;
    let end = start + empty.len();
    json.splice(end - 2..end, serde_json::to_vec(value)?);
    Ok(())
}

/// The pieces of the same JSON with the keys of every object sorted, and without the top-level keys in `left_out`.
pub fn with_sorted_keys<'a>(json: &'a [u8], left_out: &[&str]) -> Vec<&'a [u8]> {
    let mut pieces = Vec::new();
    Sorter { rest: json }.value(left_out, &mut pieces);
    pieces
}

struct Sorter<'a> {
    rest: &'a [u8],
}

impl<'a> Sorter<'a> {
    fn value(&mut self, left_out: &[&str], pieces: &mut Vec<&'a [u8]>) {
        match self.rest.first() {
            Some(b'{') => self.object(left_out, pieces),
            Some(b'[') => self.list(pieces),
            Some(b'"') => pieces.push(self.string()),
            _ => pieces.push(self.take(self.rest.iter().take_while(|byte| !b",]}".contains(byte)).count())),
        }
    }

    fn list(&mut self, pieces: &mut Vec<&'a [u8]>) {
        while matches!(self.rest.first(), Some(b'[' | b',')) {
            pieces.push(self.take(1));
            self.value(&[], pieces);
        }
        pieces.push(self.take(1));
    }

    fn object(&mut self, left_out: &[&str], pieces: &mut Vec<&'a [u8]>) {
        let (mut fields, mut unsorted) = (Vec::new(), Vec::new());
        while matches!(self.rest, [b'{' | b',', b'"', ..]) {
            self.take(1);
            let (key, start) = (self.string(), unsorted.len());
            unsorted.extend([key, self.take(1)]);
            self.value(&[], &mut unsorted);
            let name = &key[1..key.len() - 1];
            if !left_out.iter().any(|other| other.as_bytes() == name) {
                fields.push((name, start..unsorted.len()));
            }
        }
        self.take(if unsorted.is_empty() { "{}".len() } else { "}".len() });
        fields.sort_unstable_by_key(|(name, _)| *name);
        pieces.push(b"{");
        for (position, (_, field)) in fields.into_iter().enumerate() {
            if position > 0 {
                pieces.push(b",");
            }
            pieces.extend_from_slice(&unsorted[field]);
        }
        pieces.push(b"}");
    }

    /// With its quotes.
    fn string(&mut self) -> &'a [u8] {
        let is_escaped =
            |quote: usize| self.rest[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
        let closing = memchr::memchr_iter(b'"', self.rest).skip(1).find(|&quote| !is_escaped(quote));
        self.take(closing.map_or(self.rest.len(), |quote| quote + 1))
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(length.min(self.rest.len()));
        self.rest = rest;
        taken
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const AWKWARD: [&str; 7] = ["", "\\", "\"", "\\\"", "\\\\\"\\", r#"","split":"","#, "é\n]},{\u{2028}"];

    #[test]
    fn sorting_the_text_gives_what_sorting_the_value_does() {
        for text in AWKWARD {
            let stages = json!([{"z": text, "split": -9, "a_b": [[], [text, 1]], "a": true}, {}]);
            let mut row = json!({"id": text, "split": text, "stages": stages, "files": [], "abstract": text});
            let written = row.to_string();
            row.as_object_mut().unwrap().remove("split");
            row.sort_all_objects();
            assert_eq!(with_sorted_keys(written.as_bytes(), &["split"]).concat(), row.to_string().as_bytes());
        }
    }

    #[test]
    fn only_the_field_itself_is_filled_in() {
        for text in AWKWARD {
            let mut written = json!({"id": text, "split_group": "", "split": ""}).to_string().into_bytes();
            fill_in(&mut written, "split", text).unwrap();
            assert_eq!(written, json!({"id": text, "split_group": "", "split": text}).to_string().as_bytes());
        }
    }
}
