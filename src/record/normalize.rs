//! Brings the harmless spellings of a record to one form, so that they give the same row.

use std::collections::HashSet;

use super::field::{Field, field_names, is_field_of_parts};
use super::parts::{is_in_parts, language_of, readable_stages};
use crate::case::joined_source;
use crate::digest::Digest;
use crate::pyjson::{Object, Value};

pub(super) fn normalize(json: &mut Object) {
    json.retain(|key, value| !key.as_str().and_then(Field::named).is_some_and(|field| is_absent(field, value)));
    for key in field_names(|field| field.is_grouping) {
        if let Some(labels) = json.get(key).and_then(Value::as_array).and_then(distinct_labels) {
            match &labels[..] {
                [] => _ = json.remove(key),
                [only] => json.set(key, only.as_str()),
                _ => json.set(key, Value::Array(labels.into_iter().map(Value::from).collect())),
            }
        }
    }
    for key in field_names(|field| field.is_label) {
        if let Some(label) = json.get(key).and_then(number_as_label) {
            json.set(key, label);
        }
    }
    for key in ["variant", "checks"] {
        if let Some(number) = json.get(key).and_then(whole_number) {
            json.set(key, Value::Int(number));
        }
    }
    for key in ["variant", "entry_point"] {
        if json.get(key).and_then(Value::as_str).is_some_and(|text| text.trim().is_empty()) {
            json.remove(key);
        }
    }
    if is_in_parts(json) {
        json.retain(|key, value| !(key.as_str().is_some_and(is_field_of_parts) && is_unset(value)));
    }
    lower_hash(json);
    for key in ["implementations", "verification", "provenance", "member_only"] {
        if let Some(object) = json.get_mut(key).and_then(Value::as_object_mut) {
            object.retain(|_, value| !matches!(value, Value::Null));
        }
    }
    for_each_stage(json, |_, stage| lower_hash(stage));
}

/// `None` if an item can be no label, which the record's check then refuses.
fn distinct_labels(items: &[Value]) -> Option<Vec<String>> {
    let (mut labels, mut seen) = (Vec::new(), HashSet::new());
    for item in items.iter().filter(|item| !is_unset(item)) {
        let label = label_text(item)?;
        if seen.insert(label.clone()) {
            labels.push(label);
        }
    }
    Some(labels)
}

fn is_unset(value: &Value) -> bool {
    matches!(value, Value::Null)
        || matches!(value, Value::Float(number) if number.is_nan())
        || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// Data frames write NaN for a missing value. In a tier's field we do not guess.
fn is_absent(field: &Field, value: &Value) -> bool {
    matches!(value, Value::Null) || matches!(value, Value::Float(number) if number.is_nan() && !field.is_tier)
}

/// The id of a record that may be malformed, or `""`.
pub fn id_of(json: &Object) -> String {
    json.get("id").and_then(label_text).unwrap_or_default()
}

pub fn label_text(value: &Value) -> Option<String> {
    if let Value::Text(text) = value { Some(text.escaped().into_owned()) } else { number_as_label(value) }
}

/// Accepts edited sources: gives them their new hash, drops their blocks and retires the record's own digest.
/// Returns whether any source had been edited.
pub fn rehash(json: &mut Object) -> bool {
    let mut edited = Vec::new();
    let language = language_of(json);
    let in_parts = if is_in_parts(json) { readable_stages(json) } else { Default::default() };
    for_each_stage(json, |name, stage| {
        let actual = match (stage.get("source").and_then(Value::as_str), in_parts.get(name)) {
            (Some(source), _) => Digest::of(source).to_string(),
            // Code in parts is meant to be edited, so it gets no hash that it did not have.
            (None, Some(files)) if stage.get("sha256").is_some() => {
                Digest::of(joined_source(files, language)).to_string()
            }
            _ => return,
        };
        match stage.get("sha256").map(|stated| stated.as_str().unwrap_or_default()) {
            Some(stated) if stated.trim().eq_ignore_ascii_case(&actual) => return,
            Some(_) => edited.push(name.to_owned()),
            None => {}
        }
        stage.set("sha256", actual);
    });
    if let Some(blocks) = json.get_mut("verification").and_then(Value::as_object_mut) {
        edited.iter().for_each(|stage| _ = blocks.remove(stage));
    }
    if !edited.is_empty() && json.get("sha256").is_some() {
        let mut provenance = match json.get("provenance") {
            Some(Value::Object(provenance)) => provenance.clone(),
            Some(other) => Object::from([("note", other.clone())]),
            None => Object::default(),
        };
        provenance.set("previous_sha256", json.remove("sha256").unwrap_or(Value::Null));
        json.set("provenance", provenance);
    }
    !edited.is_empty()
}

/// Visits each stage's object. A stage given as bare text becomes `{"source": text}` first.
pub(super) fn for_each_stage(json: &mut Object, mut visit: impl FnMut(&str, &mut Object)) {
    let Some(stages) = json.get_mut("implementations").and_then(Value::as_object_mut) else { return };
    stages.retain(|name, stage| {
        if matches!(stage, Value::Text(_)) {
            *stage = Object::from([("source", stage.clone())]).into();
        }
        stage.as_object_mut().into_iter().for_each(|stage| visit(&name.escaped(), stage));
        true
    });
}

fn lower_hash(object: &mut Object) {
    if let Some(hash) = object.get("sha256").and_then(Value::as_str).map(str::trim).filter(|hash| Digest::is_hex(hash))
    {
        object.set("sha256", hash.to_ascii_lowercase());
    }
}

fn number_as_label(value: &Value) -> Option<String> {
    match value {
        Value::BigInt(digits) => Some(digits.to_string()),
        Value::Int(_) | Value::Float(_) => whole_number(value).map(|number| number.to_string()),
        _ => None,
    }
}

fn whole_number(value: &Value) -> Option<i64> {
    /// Beyond this a float no longer tells neighbouring integers apart.
    const EXACT: f64 = (1u64 << 53) as f64;
    match value {
        Value::Int(number) => Some(*number),
        Value::Float(number) if number.fract() == 0.0 && number.abs() < EXACT => Some(*number as i64),
        _ => value.as_str()?.trim().parse().ok(),
    }
}
