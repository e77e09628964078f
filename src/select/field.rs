//! A dotted path to a field, and its values in a record.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::language::Language;
use crate::pyjson::{self, Object, Style, Value};
use crate::record::{Exposure, Label, LabelKind, folded, label_text};

/// A dataset holds these in another shape than a record does, so an audit could not check a rule about them.
const RESHAPED: [&str; 5] = ["implementations", "verification", "verified", "suites", "files"];

pub(super) const LANGUAGE: &str = "language";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct FieldPath(String);

impl FromStr for FieldPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let path = text.trim();
        if path.split('.').any(str::is_empty) || path.contains(['=', '<', '>']) {
            return Err(format!("{text:?} is not a field; write a name, or a path such as provenance.created_by"));
        }
        match RESHAPED.iter().find(|field| is_at_or_below(path, field)) {
            Some(field) => Err(format!("`{field}` holds code or its results; use a field that describes the case")),
            None => Ok(Self(path.to_owned())),
        }
    }
}

impl TryFrom<String> for FieldPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl FieldPath {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Each item of a list counts. Null, NaN and blank text are no value. The fields that have a column in a dataset
    /// are read as that column would be.
    pub fn values(&self, record: &Object) -> Vec<Value> {
        let mut values = Vec::new();
        collect(record, &self.0, &mut values);
        match self.as_str() {
            "license" if values.is_empty() => collect(record, "provenance.license", &mut values),
            "variant" => values.retain(|value| value.as_int() != Some(0)),
            LANGUAGE if values.is_empty() => values.push(<&Language>::default().id.into()),
            LANGUAGE => {
                for value in &mut values {
                    if let Some(language) = value.as_str().and_then(Language::spelt) {
                        *value = language.id.into();
                    }
                }
            }
            _ => {}
        }
        values
    }

    pub fn texts(&self, record: &Object) -> Vec<String> {
        self.values(record).iter().map(text_of).collect()
    }

    /// Whether `member_only` names the field, a part of it, or what holds it.
    pub fn is_withheld_in(&self, record: &Object) -> bool {
        let named = record.get("member_only").and_then(|it| it.get("fields")?.as_array()).into_iter().flatten();
        let own_paths = [self.as_str(), if self.0 == "license" { "provenance.license" } else { self.as_str() }];
        named.filter_map(Value::as_str).any(|named| {
            // A position in a list stands for a field of every item, since the items after it move up.
            let named = named.split('.').filter(|part| part.parse::<u32>().is_err()).collect::<Vec<_>>().join(".");
            own_paths.iter().any(|own| is_at_or_below(own, &named) || is_at_or_below(&named, own))
        })
    }

    /// What links the record to the others that have one of its values.
    pub fn labels(&self, record: &Object) -> Vec<Label> {
        let is_public = Exposure::of(record) != Exposure::Hidden && !self.is_withheld_in(record);
        let mut keys: Vec<_> = self.texts(record).iter().map(|text| format!("{self}={}", folded(text))).collect();
        keys.sort();
        keys.dedup();
        keys.into_iter().map(|key| Label { kind: LabelKind::Field, key: key.into(), is_public }).collect()
    }
}

pub(super) fn text_of(value: &Value) -> String {
    label_text(value).map_or_else(|| pyjson::dumps(value, Style::Sorted), |text| text.trim().to_owned())
}

fn is_at_or_below(path: &str, other: &str) -> bool {
    path.strip_prefix(other).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// A key may hold dots.
fn collect(object: &Object, path: &str, values: &mut Vec<Value>) {
    for (key, value) in object {
        let key = key.escaped();
        if is_at_or_below(path, &key) {
            collect_in(value, path[key.len()..].trim_start_matches('.'), values);
        }
    }
}

fn collect_in(value: &Value, rest: &str, values: &mut Vec<Value>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect_in(item, rest, values)),
        Value::Object(object) if !rest.is_empty() => collect(object, rest, values),
        Value::Null => {}
        Value::Float(number) if number.is_nan() => {}
        _ if !rest.is_empty() || value.as_str().is_some_and(|text| text.trim().is_empty()) => {}
        _ => values.push(value.clone()),
    }
}
