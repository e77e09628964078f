//! Reads the checks of a `stdio` suite from the shapes in which tables hold them.

use anyhow::Result;

use crate::error::hinted;
use crate::pyjson::{Object, Value};
use crate::text::with_lf;

/// The keys of two lists that run in parallel, as in APPS and in CodeContests.
const PARALLEL_KEYS: [(&str, &str); 2] = [("inputs", "outputs"), ("input", "output")];

/// Each check of `cell`, as a record holds it.
pub fn checks(cell: &Value) -> Result<Vec<Value>> {
    match cell {
        Value::Array(tests) => tests.iter().zip(1..).map(|(test, number)| check(test, number)).collect(),
        Value::Object(lists) => parallel_checks(lists),
        Value::Text(_) => Err(not_stdio("it is text that is no JSON list or object")),
        other => Err(not_stdio(format!("it is {}", other.kind()))),
    }
}

fn check(test: &Value, number: usize) -> Result<Value> {
    let Some(test) = test.as_object() else {
        return Err(not_stdio(format!("test {number} is {}, not an object", test.kind())));
    };
    // LiveCodeBench writes the arguments of a call as `input` too, and only this key tells.
    if test.get("testtype").is_some_and(|kind| kind.as_str() != Some("stdin")) {
        return Err(calls_a_function(format!("the `testtype` of test {number} is not `stdin`")));
    }
    let mut check = Object::default();
    if let Some(name) = test.get("name") {
        check.set("name", name.clone());
    }
    for key in ["input", "output"] {
        let value = test.get(key).ok_or_else(|| not_stdio(format!("test {number} has no `{key}`")))?;
        check.set(key, text(value, key, number)?);
    }
    Ok(check.into())
}

fn parallel_checks(lists: &Object) -> Result<Vec<Value>> {
    if lists.get("fn_name").is_some() {
        return Err(calls_a_function("it has a `fn_name`"));
    }
    let pair = |(inputs, outputs)| Some((lists.get(inputs)?.as_array()?, lists.get(outputs)?.as_array()?));
    let Some((inputs, outputs)) = PARALLEL_KEYS.into_iter().find_map(pair) else {
        return Err(not_stdio("it is an object without the lists `inputs` and `outputs`"));
    };
    if inputs.len() != outputs.len() {
        return Err(not_stdio(format!("its inputs number {} and its outputs {}", inputs.len(), outputs.len())));
    }
    let mut checks = Vec::new();
    for ((input, output), number) in inputs.iter().zip(outputs).zip(1..) {
        let (input, output) = (text_or_lines(input, "input", number)?, text_or_lines(output, "output", number)?);
        checks.push(Object::from([("input", input.into()), ("output", output.into())]).into());
    }
    Ok(checks)
}

/// APPS holds some inputs and outputs as a list of their lines.
fn text_or_lines(value: &Value, key: &str, number: usize) -> Result<String> {
    match value.as_array() {
        Some(lines) => lines.iter().map(|line| Ok(text(line, key, number)? + "\n")).collect(),
        None => text(value, key, number),
    }
}

fn text(value: &Value, key: &str, number: usize) -> Result<String> {
    match (value.as_str(), value) {
        (Some(text), _) => Ok(with_lf(text)),
        (None, Value::Text(_)) => Err(not_stdio(format!("the {key} of test {number} is not valid Unicode"))),
        (None, other) => Err(not_stdio(format!("the {key} of test {number} holds {}, not text", other.kind()))),
    }
}

fn not_stdio(cause: impl Into<String>) -> anyhow::Error {
    let hint = r#"write it as [{"input": "1 2\n", "output": "3\n"}] or {"inputs": […], "outputs": […]}; a function's arguments go under `calls`"#;
    hinted(cause, hint)
}

fn calls_a_function(sign: impl AsRef<str>) -> anyhow::Error {
    hinted(
        format!("{}, so it calls a function and does not use standard input", sign.as_ref()),
        "leave out such rows, or import them apart with their arguments under `calls`",
    )
}
