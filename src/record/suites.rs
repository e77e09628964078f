//! Reads and checks a record's suites.

use schemars::JsonSchema;
use serde::Deserialize;

use super::defect::{Defect, malformed, unusable};
use super::spelling::resembles;
use crate::case::{Call, Compare, Exchange, Files, HARNESS, Matching, Suite, Tests};
use crate::pyjson::{Object, Value};

const KINDS: [&str; 4] = ["code", "files", "stdio", "calls"];
const OPTIONS: [&str; 3] = ["compare", "tolerance", "checker"];

/// One suite of tests. It has exactly one of `code`, `files`, `stdio` and `calls`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `code`, `files`, `stdio` or `calls`")]
#[schemars(rename = "Suite")]
pub struct SuiteFields {
    /// Test code that shares a scope with the stage's code.
    code: Option<String>,
    /// Test files that import the code, by path.
    files: Option<Files>,
    /// Each is one run of the program.
    stdio: Option<Vec<ExchangeFields>>,
    /// Each is one call of the entry point.
    calls: Option<Vec<CallFields>>,
    /// For `stdio`; `tokens` by default.
    compare: Option<Compare>,
    /// The absolute or relative error that a number may have.
    tolerance: Option<f64>,
    /// A Python program that takes the paths of the input, the expected and the actual result, and exits 0 to accept.
    checker: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `input` and `output`")]
struct ExchangeFields {
    name: Option<CheckName>,
    input: String,
    output: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `args`")]
struct CallFields {
    name: Option<CheckName>,
    /// The Python literal of a tuple or list of the arguments.
    args: String,
    /// A Python literal; by default, what `fixed` returns.
    expected: Option<String>,
}

/// By default, the check's position from 1.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "text or a whole number")]
enum CheckName {
    Text(String),
    Number(i64),
}

/// Whether a whole program's `suites` are suites. Older records may use the key for their own ends.
pub(super) fn has_suites_beside_harness(json: &Object) -> bool {
    let is_text = |value: &Value| matches!(value, Value::Text(_));
    let is_suite = |suite: &Value| {
        let files = suite.get("files").and_then(Value::as_object);
        let has_checks = |kind, key| {
            let checks = suite.get(kind).and_then(Value::as_array);
            checks.is_some_and(|checks| checks.iter().any(|check| check.get(key).is_some()))
        };
        suite.get("code").is_some_and(is_text)
            || files.is_some_and(|files| !files.is_empty() && files.iter().all(|(_, text)| is_text(text)))
            || has_checks("stdio", "input")
            || has_checks("calls", "args")
    };
    let suites = json.get("suites").and_then(Value::as_object);
    names_withheld_suites(json) || suites.is_some_and(|suites| suites.iter().any(|(_, suite)| is_suite(suite)))
}

pub(super) fn names_withheld_suites(json: &Object) -> bool {
    json.get("member_only").and_then(|declared| declared.get("suites")?.as_array()).is_some()
}

/// Sorted by name, so that a folder and its JSON give the same.
pub(super) fn read(json: &Object) -> Result<Vec<Suite>, Defect> {
    let Some(value) = json.get("suites") else { return Ok(Vec::new()) };
    let Some(all) = value.as_object() else {
        return Err(malformed(format!("`suites` is {}, not an object", value.kind()))
            .hint(r#"write it as {"examples": {"code": "assert f(1) == 2"}}"#));
    };
    let mut suites = Vec::new();
    for (name, value) in all.iter().filter(|(_, value)| !matches!(value, Value::Null)) {
        let name = name.escaped().into_owned();
        check_name(&name)?;
        check_keys(&name, value)?;
        let fields = serde_path_to_error::deserialize(value).map_err(|error| {
            let hint =
                "`input` and `output` are text, and `args` and `expected` are Python literals in text, as \"(1, 2)\"";
            unusable(&format!("suites.{name}"), error).hint(hint)
        })?;
        suites.push(Suite { tests: tests(&name, fields)?, name });
    }
    suites.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(suites)
}

fn check_name(name: &str) -> Result<(), Defect> {
    if name == HARNESS {
        return Err(malformed("a suite cannot be named `harness`, which stands for a whole program's own tests")
            .hint("give it another name"));
    }
    if name.is_empty() || name != name.trim() || name.contains(|it: char| it == ',' || it.is_control()) {
        return Err(malformed(format!("{name:?} cannot name a suite")).hint("use a word, such as `examples`"));
    }
    Ok(())
}

/// A row has no place for other keys, and a misspelt option would change verdicts.
fn check_keys(name: &str, suite: &Value) -> Result<(), Defect> {
    let known = || KINDS.into_iter().chain(OPTIONS);
    for (key, _) in suite.as_object().into_iter().flatten() {
        let key = key.escaped();
        if known().any(|known| known == key) {
            continue;
        }
        let hint = match known().find(|known| resembles(&key, known, 2)) {
            Some(meant) => format!("rename it to `{meant}`"),
            None => format!("a suite has one of {}, and perhaps {}", KINDS.join(", "), OPTIONS.join(", ")),
        };
        return Err(malformed(format!("the suite `{name}` has the unknown key `{key}`")).hint(hint));
    }
    Ok(())
}

fn tests(name: &str, fields: SuiteFields) -> Result<Tests, Defect> {
    let fault = |cause: &str, hint: &str| Err(malformed(format!("the suite `{name}` {cause}")).hint(hint));
    let SuiteFields { code, files, stdio, calls, compare, tolerance, checker } = fields;
    if tolerance.is_some_and(|tolerance| !(0.0..f64::INFINITY).contains(&tolerance)) {
        return fault("has a `tolerance` that is negative or not finite", "give a small number, such as 1e-6");
    }
    if checker.as_ref().is_some_and(|checker| checker.trim().is_empty()) {
        return fault("has an empty `checker`, which would accept anything", "write it, or leave it out");
    }
    if compare.is_some() && stdio.is_none() {
        return fault("has `compare`, which is only for `stdio`", "leave it out");
    }
    if compare == Some(Compare::Exact) && tolerance.is_some() {
        return fault("is compared exactly, and so can have no `tolerance`", "leave one of them out");
    }
    if (tolerance.is_some() || checker.is_some()) && stdio.is_none() && calls.is_none() {
        return fault("has a `tolerance` or a `checker`, which are only for `stdio` and `calls`", "leave it out");
    }
    let matching = Matching { compare: compare.unwrap_or_default(), tolerance, checker };
    let name_of = |name: Option<CheckName>, position: usize| match name {
        Some(CheckName::Text(name)) => name,
        Some(CheckName::Number(number)) => number.to_string(),
        None => position.to_string(),
    };
    let exchange =
        |(it, at): (ExchangeFields, _)| Exchange { name: name_of(it.name, at), input: it.input, output: it.output };
    let call = |(it, at): (CallFields, _)| Call { name: name_of(it.name, at), args: it.args, expected: it.expected };
    let (is_empty, tests) = match (code, files, stdio, calls) {
        (Some(code), None, None, None) => (code.trim().is_empty(), Tests::Code(code)),
        (None, Some(files), None, None) => (files.is_empty(), Tests::Files(files)),
        (None, None, Some(checks), None) => {
            (checks.is_empty(), Tests::Stdio(checks.into_iter().zip(1..).map(exchange).collect(), matching))
        }
        (None, None, None, Some(checks)) => {
            (checks.is_empty(), Tests::Calls(checks.into_iter().zip(1..).map(call).collect(), matching))
        }
        _ => return fault("must have exactly one of `code`, `files`, `stdio` and `calls`", "make a suite of each"),
    };
    if is_empty {
        return fault("is empty", "add a test, or leave the suite out");
    }
    Ok(tests)
}
