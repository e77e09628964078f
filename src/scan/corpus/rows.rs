//! The text of one row.

use crate::pyjson::{self, Object, Rules, Value};

/// Keys of a chat message that say who speaks, and would stand between the lines of code that two messages share.
const SPEAKER_KEYS: [&str; 3] = ["role", "from", "type"];
/// So many whole numbers in a row without any text are a text that has been tokenized.
const FEWEST_TOKEN_IDS: usize = 16;

/// All the text in these fields, at any depth and in order; without any, in the whole row. The error says why the row
/// cannot be called read.
pub fn text_of(row: &[u8], fields: &[String]) -> Result<String, String> {
    let json = String::from_utf8_lossy(row);
    let row = pyjson::parse(json.trim_start_matches('\u{feff}'), Rules::Python)
        .map_err(|error| format!("it is not JSON: {error}"))?;
    let mut gathered = Gathered::default();
    if fields.is_empty() {
        gathered.add(&row);
    }
    let present =
        fields.iter().filter(|field| row.as_object().is_some_and(|row| gathered.add_field(row, field))).count();
    if !fields.is_empty() && present == 0 {
        return Err(format!("it has no field `{}`", fields.join("` or `")));
    }
    if !fields.is_empty() && gathered.text.is_empty() && gathered.has_number {
        return Err(format!("`{}` holds numbers, and no text", fields.join("` or `")));
    }
    if gathered.has_opaque_data && !gathered.text.contains(' ') {
        return Err("it holds token ids or bytes, and no text".into());
    }
    Ok(gathered.text)
}

#[derive(Default)]
struct Gathered {
    text: String,
    has_opaque_data: bool,
    has_number: bool,
}

impl Gathered {
    /// Whether the object has the field, which is a dotted path.
    fn add_field(&mut self, object: &Object, path: &str) -> bool {
        if object.has_key(path) {
            object.get(path).into_iter().for_each(|value| self.add(value));
            return true;
        }
        let Some((Some(outer), inner)) = path.split_once('.').map(|(outer, inner)| (object.get(outer), inner)) else {
            return false;
        };
        let items = outer.as_array().unwrap_or(std::slice::from_ref(outer));
        items.iter().filter_map(Value::as_object).filter(|item| self.add_field(item, inner)).count() > 0
            || items.is_empty()
    }

    fn add(&mut self, value: &Value) {
        match value {
            Value::Text(text) => {
                if !self.text.is_empty() && !self.text.ends_with('\n') {
                    self.text.push('\n');
                }
                self.text += &text.escaped();
            }
            Value::Array(items) => {
                self.has_opaque_data |=
                    items.len() >= FEWEST_TOKEN_IDS && items.iter().all(|item| item.as_int().is_some());
                items.iter().for_each(|item| self.add(item));
            }
            Value::Object(object) => {
                for (key, value) in object {
                    let is_speaker =
                        value.as_str().is_some_and(|it| it.len() < 16) && SPEAKER_KEYS.contains(&&*key.escaped());
                    if key.escaped() == "base64" {
                        self.has_opaque_data = true;
                    } else if !is_speaker {
                        self.add(value);
                    }
                }
            }
            Value::Null => {}
            _ => self.has_number = true,
        }
    }
}
