//! Reads the columns of one row.

use std::borrow::Cow;

use anyhow::Result;

use super::fields::{LABELS, TESTS, is_code};
use super::literal::{nested_value, starts_like_list};
use crate::error::hinted;
use crate::pyjson::{self, Object, Style, Value};
use crate::text::{some_of, with_lf};

/// One value of a row, or a constant of `--set`.
pub struct Cell<'a> {
    pub column: &'a str,
    pub value: Cow<'a, Value>,
}

impl<'a> Cell<'a> {
    pub fn of(row: &'a Object, column: &'a str) -> Option<Self> {
        Some(Self { column, value: Cow::Borrowed(cell(row, column)?) })
    }

    /// Its pieces of text as the value of `field`, with LF line ends unless that is the id. Blank ones are left out.
    pub fn pieces(&self, field: &str) -> Result<Vec<String>> {
        let is_test_code = matches!(field, TESTS | "setup");
        let takes_list = is_test_code || LABELS.contains(&field);
        let is_label = !is_code(field);
        // Many tables hold a list as its text.
        let text = self.value.as_str().filter(|_| is_test_code);
        let listed = text.and_then(nested_value).filter(|it| it.as_array().is_some());
        // As code, such a list would run and check nothing.
        if listed.is_none() && text.is_some_and(|text| starts_like_list(text) && !text.contains("\nassert")) {
            let message = format!("the column `{}` starts like a list of texts, but is not one", self.column);
            return Err(hinted(message, "it may have been cut short; save lists with json.dumps"));
        }
        let value = listed.as_ref().unwrap_or(&self.value);
        let mut pieces = Vec::new();
        for item in value.as_array().filter(|_| takes_list).unwrap_or(std::slice::from_ref(value)) {
            let piece = match item {
                Value::Text(text) if text.as_str().is_some() => text.escaped().into_owned(),
                Value::Float(number) if number.is_nan() => continue,
                Value::Null if is_label => continue,
                Value::Float(number) if is_label && number.fract() == 0.0 => format!("{number:.0}"),
                Value::Int(_) | Value::BigInt(_) | Value::Float(_) if is_label => pyjson::dumps(item, Style::Plain),
                _ => {
                    let kind =
                        if matches!(item, Value::Text(_)) { "text that is not valid Unicode" } else { item.kind() };
                    let message = format!("the column `{}` holds {kind}, but `{field}` must be text", self.column);
                    let hint = format!("map another column, a nested one as {field}=outer.inner, or none as {field}=");
                    return Err(hinted(message, hint));
                }
            };
            if !piece.trim().is_empty() {
                pieces.push(if field == "id" { piece } else { with_lf(&piece) });
            }
        }
        Ok(pieces)
    }
}

/// A column, or a dotted path into one.
fn cell<'r>(row: &'r Object, column: &str) -> Option<&'r Value> {
    row.get(column).or_else(|| {
        let (outer, inner) = column.split_once('.')?;
        cell(row.get(outer)?.as_object()?, inner)
    })
}

pub fn has_column(row: &Object, column: &str) -> bool {
    let inner = column.split_once('.').and_then(|(outer, inner)| Some((row.get(outer)?.as_object()?, inner)));
    row.has_key(column) || inner.is_some_and(|(object, inner)| has_column(object, inner))
}

pub fn columns_of(row: &Object) -> String {
    let names: Vec<_> = row.iter().map(|(name, _)| name.escaped()).collect();
    format!("the columns are {}", some_of(&names, 40))
}

pub fn lacking(what: &str, row: &Object) -> anyhow::Error {
    hinted(format!("this row has no {what}; {}", columns_of(row)), "fill it in, drop the row, or correct --map")
}
