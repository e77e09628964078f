//! `--map`: where a row of any layout has its id and its answer.

use std::fmt;

use anyhow::Result;

use crate::error::hinted;
use crate::pyjson::{Object, Value};
use crate::text::some_of;

const USAGE: &str = "write it as in --map id=meta.task,answer=choices.0.text";

/// What is not named here is recognised as usual.
#[derive(Default)]
pub struct FieldMap {
    pub(super) id: Option<DottedPath>,
    pub(super) answer: Option<DottedPath>,
}

impl FieldMap {
    /// Each pair is `FIELD=PATH`.
    pub fn parse(pairs: &[String]) -> Result<Self> {
        let mut map = Self::default();
        for pair in pairs {
            let (field, path) = pair.split_once('=').unwrap_or((pair, ""));
            let slot = match field.trim() {
                "id" => &mut map.id,
                "answer" => &mut map.answer,
                _ => return Err(hinted(format!("--map takes `id` and `answer`, not {field:?}"), USAGE)),
            };
            if path.trim().is_empty() {
                return Err(hinted(format!("--map gives no key for `{field}`"), USAGE));
            }
            if slot.replace(DottedPath(path.trim().to_owned())).is_some() {
                return Err(hinted(format!("--map names `{field}` twice"), USAGE));
            }
        }
        Ok(map)
    }

    pub(super) fn names(&self, column: &str) -> bool {
        [&self.id, &self.answer].into_iter().flatten().any(|path| path.0 == column)
    }

    /// A key that every row has at its top.
    pub(super) fn top_key(&self) -> Option<&str> {
        self.id.as_ref().or(self.answer.as_ref())?.0.split('.').next()
    }
}

pub(super) struct DottedPath(String);

impl fmt::Display for DottedPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl DottedPath {
    pub fn follow(&self, row: &Object) -> Result<Value> {
        in_object(row, &self.0).map_err(|cause| hinted(format!("this prediction has no `{self}`: {cause}"), USAGE))
    }
}

/// An error says where the path ends.
fn in_object(object: &Object, path: &str) -> Result<Value, String> {
    // A flattened table has dots in the names of its columns.
    if object.has_key(path) {
        return Ok(object.get(path).cloned().unwrap_or(Value::Null));
    }
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    if !object.has_key(key) {
        let keys: Vec<_> = object.iter().map(|(key, _)| key.escaped()).collect();
        return Err(format!("where `{key}` should be, the keys are {}", some_of(&keys, 20)));
    }
    in_value(object.get(key).unwrap_or(&Value::Null), rest)
}

fn in_value(value: &Value, path: &str) -> Result<Value, String> {
    match value {
        _ if path.is_empty() => Ok(value.clone()),
        // As where a request failed.
        Value::Null => Ok(Value::Null),
        Value::Object(object) => in_object(object, path),
        Value::Array(items) => in_list(items, path),
        other => Err(format!("where `{path}` should be, there is {}", other.kind())),
    }
}

/// A number picks one item, from the end if it is negative. A key is looked up in every item.
fn in_list(items: &[Value], path: &str) -> Result<Value, String> {
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    let Ok(index) = step.parse::<isize>() else {
        return items.iter().map(|item| in_value(item, path)).collect::<Result<_, _>>().map(Value::Array);
    };
    let position = if index < 0 { items.len().checked_add_signed(index) } else { Some(index.unsigned_abs()) };
    match position.and_then(|position| items.get(position)) {
        Some(item) => in_value(item, rest),
        None if items.is_empty() => Ok(Value::Null),
        None => Err(format!("a list of {} has no item {index}", items.len())),
    }
}
