//! Converts between TOML and a record's values.

use toml::de::{DeTable, DeValue};

use super::text::line_at;
use crate::pyjson::{self, Object, Rules, Value};
use crate::record::{Defect, Reason};

/// A fault comes with its line.
pub(super) fn parse(text: &str) -> Result<DeTable<'_>, (u64, Defect)> {
    DeTable::parse(text).map(toml::Spanned::into_inner).map_err(|error| {
        let line = line_at(text.as_bytes(), error.span().map_or(0, |span| span.start));
        let hint = "write `key = \"text\"`, each key once; text with backslashes or several lines goes between '''";
        (line, Defect::new(Reason::InvalidToml, format!("invalid TOML: {}", error.message())).hint(hint))
    })
}

pub(super) fn object(table: &DeTable) -> Result<Object, Defect> {
    let mut object = Object::default();
    for (key, item) in table {
        object.push(key.get_ref().as_ref().into(), value(item.get_ref())?);
    }
    Ok(object)
}

fn value(item: &DeValue) -> Result<Value, Defect> {
    let out_of_range = |number: &str| {
        Defect::new(Reason::InvalidToml, format!("invalid TOML: the number {number} is out of range"))
            .hint("write it in quotes, as text")
    };
    Ok(match item {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(number) => match i64::from_str_radix(number.as_str(), number.radix()) {
            Ok(number) => Value::Int(number),
            Err(_) => pyjson::parse(number.to_string().trim_start_matches('+'), Rules::Python)
                .map_err(|_| out_of_range(&number.to_string()))?,
        },
        DeValue::Float(number) => Value::Float(number.as_str().parse().map_err(|_| out_of_range(number.as_str()))?),
        DeValue::Boolean(truth) => Value::Bool(*truth),
        // JSON has no dates, and records hold them as text.
        DeValue::Datetime(date) => date.to_string().into(),
        DeValue::Array(items) => {
            Value::Array(items.iter().map(|item| value(item.get_ref())).collect::<Result<_, _>>()?)
        }
        DeValue::Table(table) => object(table)?.into(),
    })
}

/// `None` if it holds a null, a huge integer or a lone surrogate, which TOML lacks.
pub(super) fn dumps(object: &Object) -> Option<String> {
    toml::to_string(&table(object)?).ok()
}

fn table(object: &Object) -> Option<toml::Table> {
    object.iter().map(|(key, value)| Some((key.as_str()?.to_owned(), item(value)?))).collect()
}

fn item(value: &Value) -> Option<toml::Value> {
    Some(match value {
        Value::Null | Value::BigInt(_) => return None,
        Value::Bool(truth) => toml::Value::Boolean(*truth),
        Value::Int(number) => toml::Value::Integer(*number),
        Value::Float(number) => toml::Value::Float(*number),
        Value::Text(text) => toml::Value::String(text.as_str()?.to_owned()),
        Value::Array(items) => toml::Value::Array(items.iter().map(item).collect::<Option<_>>()?),
        Value::Object(object) => toml::Value::Table(table(object)?),
    })
}
