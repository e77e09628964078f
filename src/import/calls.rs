//! Reads the checks of a `calls` suite, and writes JSON values as the Python literals that it holds.

use std::fmt::Write as _;

use anyhow::Result;

use crate::error::hinted;
use crate::pyjson::{self, Object, Style, Text, Value};

const KEYS: [&str; 3] = ["name", "args", "expected"];

/// Each check of `cell`, as a record holds it.
pub fn checks(cell: &Value) -> Result<Vec<Value>> {
    let Some(calls) = cell.as_array() else {
        return Err(not_calls(format!("it is {}, not a list", cell.kind())));
    };
    calls.iter().zip(1..).map(|(call, number)| Ok(check(call, number)?.into())).collect()
}

fn check(call: &Value, number: usize) -> Result<Object> {
    let Some(call) = call.as_object() else {
        return Ok(Object::from([("args", arguments(call, number)?)]));
    };
    if let Some((key, _)) = call.without(&KEYS).iter().next() {
        return Err(not_calls(format!("call {number} has the unknown key `{}`", key.escaped())));
    }
    let args = call.get("args").ok_or_else(|| not_calls(format!("call {number} has no `args`")))?;
    let mut check = Object::default();
    if let Some(name) = call.get("name") {
        check.set("name", name.clone());
    }
    check.set("args", arguments(args, number)?);
    // The text "3" could mean a string or a number, so `expected` is written the way `args` is.
    match (args, call.get("expected")) {
        (Value::Array(_), Some(expected)) => check.set("expected", literal(expected)),
        (Value::Array(_), None) if call.has_key("expected") => check.set("expected", "None"),
        (_, Some(expected @ Value::Text(_))) => check.set("expected", expected.clone()),
        (_, Some(other)) => {
            let kind = other.kind();
            return Err(not_calls(format!("call {number} has `args` as a literal in text, but `expected` as {kind}")));
        }
        (_, None) => {}
    }
    Ok(check)
}

fn arguments(args: &Value, number: usize) -> Result<Value> {
    match args {
        Value::Array(items) if items.len() == 1 => Ok(format!("({},)", literals(items)).into()),
        Value::Array(items) => Ok(format!("({})", literals(items)).into()),
        Value::Text(text) if text.escaped().trim_start().starts_with(['(', '[']) => Ok(args.clone()),
        other => Err(not_calls(format!("the arguments of call {number} are {}, not a list", other.kind()))),
    }
}

fn not_calls(cause: String) -> anyhow::Error {
    let hint = r#"write each call as [1, 2], as {"args": [1, 2], "expected": 3}, or with Python literals as {"args": "(1, 2)", "expected": "3"}"#;
    hinted(cause, hint)
}

fn literal(value: &Value) -> String {
    match value {
        Value::Null => "None".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Int(_) | Value::BigInt(_) | Value::Float(_) => {
            pyjson::dumps(value, Style::Plain).replace("NaN", "nan").replace("Infinity", "inf")
        }
        Value::Text(text) => string_literal(text),
        Value::Array(items) => format!("[{}]", literals(items)),
        Value::Object(object) => {
            let fields = object.iter().map(|(key, value)| format!("{}: {}", string_literal(key), literal(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
    }
}

fn literals(items: &[Value]) -> String {
    items.iter().map(literal).collect::<Vec<_>>().join(", ")
}

/// JSON's form will not do: Python reads its pair of escapes for a character beyond U+FFFF as two characters.
fn string_literal(text: &Text) -> String {
    let points = match text {
        Text::Unicode(text) => text.chars().map(u32::from).collect(),
        Text::WithSurrogates(points) => points.clone(),
    };
    let mut literal = String::from("'");
    for point in points {
        match char::from_u32(point) {
            Some(character @ ('\'' | '\\' | '\n' | '\t')) => literal.extend(character.escape_default()),
            Some(character) if !character.is_control() => literal.push(character),
            _ => _ = write!(literal, "\\u{point:04x}"),
        }
    }
    literal + "'"
}
