//! Turns the files of a suite's folder into the suite, and a suite into files.

use std::collections::BTreeMap;

use super::fault::malformed;
use super::layout::{is_notice, language_of};
use super::{keys, toml_values};
use crate::pyjson::{Object, Value};
use crate::record::Defect;
use crate::text::natural_key;

/// Texts by their path in one folder.
pub(super) type Texts = BTreeMap<String, String>;

/// A suite has one of these keys.
pub(super) const KINDS: [&str; 4] = ["code", "files", "stdio", "calls"];

const CHECKER_FILE: &str = "checker.py";
const CALLS_FILE: &str = "calls.toml";

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Input,
    Output,
}

pub(super) fn has_tests(suite: &Value) -> bool {
    KINDS.iter().any(|kind| suite.get(kind).is_some())
}

/// `folder` is the name of the suite's folder.
pub(super) fn from_files(folder: &str, suite: &str, texts: &Texts) -> Result<Object, Defect> {
    let mut paths: Vec<&str> = texts.keys().map(String::as_str).collect();
    paths.retain(|path| *path != CHECKER_FILE && !is_notice(path));
    let has_code = paths.iter().any(|path| language_of(path).is_some());
    let mut json = Object::default();
    if let Some(text) = texts.get(CALLS_FILE) {
        if let Some(path) = paths.iter().find(|path| **path != CALLS_FILE) {
            return Err(does_not_belong(folder, path, CALLS_FILE));
        }
        json = calls(folder, suite, text)?;
    } else if has_code {
        check_no_pair_is_ignored(folder, texts)?;
        return Ok(Object::from([("files", files_object(texts).into())]));
    } else if paths.iter().any(|path| side_of(path).is_some()) {
        json.set("stdio", stdio(folder, &paths, texts)?);
    } else if !paths.is_empty() || !texts.contains_key(CHECKER_FILE) {
        let hint = "add test files such as test_main.py, or NAME.in with NAME.out, or calls.toml";
        return Err(malformed(format!("`{folder}/` holds no tests"), hint));
    }
    if let Some(checker) = texts.get(CHECKER_FILE) {
        json.set("checker", checker.as_str());
    }
    Ok(json)
}

pub(super) fn files_object(texts: &Texts) -> Object {
    let mut files = Object::default();
    for (path, text) in texts {
        files.push(path.as_str().into(), text.as_str().into());
    }
    files
}

fn calls(folder: &str, suite: &str, text: &str) -> Result<Object, Defect> {
    let json = keys::read_suite_file(text, suite).map_err(|(line, defect)| Defect {
        message: format!("`{folder}/{CALLS_FILE}`, line {line}: {}", defect.message),
        ..defect
    })?;
    if json.get("calls").is_none() {
        let hint = "write each as a table [[calls]] with `args` and `expected`";
        return Err(malformed(format!("`{folder}/{CALLS_FILE}` holds no calls"), hint));
    }
    Ok(json)
}

fn stdio(folder: &str, paths: &[&str], texts: &Texts) -> Result<Value, Defect> {
    let (mut inputs, mut outputs) = (BTreeMap::new(), BTreeMap::new());
    for &path in paths {
        let (name, side) = side_of(path).ok_or_else(|| does_not_belong(folder, path, ".in and .out files"))?;
        let known = if side == Side::Input { &mut inputs } else { &mut outputs };
        if let Some(other) = known.insert(name, path) {
            let message = format!("`{folder}/{other}` and `{folder}/{path}` are the same part of one check");
            return Err(malformed(message, "delete one of them"));
        }
    }
    let mut names: Vec<&str> = inputs.keys().copied().collect();
    names.sort_by_cached_key(|name| natural_key(name));
    let mut checks = Vec::new();
    for name in names {
        let input = inputs[name];
        let Some(output) = outputs.remove(name) else {
            let message = format!("`{folder}/{input}` has no `{name}.out` or `{name}.ans` beside it");
            return Err(malformed(message, "add the expected output, or delete the input"));
        };
        let [input, output] = [input, output].map(|path| texts[path].as_str().into());
        checks.push(Object::from([("name", name.into()), ("input", input), ("output", output)]).into());
    }
    if let Some((name, output)) = outputs.first_key_value() {
        let message = format!("`{folder}/{output}` has no `{name}.in` beside it");
        return Err(malformed(message, "add the input, which may be an empty file, or delete the output"));
    }
    Ok(Value::Array(checks))
}

/// The name of the check that a file belongs to, and which of its two files it is.
fn side_of(path: &str) -> Option<(&str, Side)> {
    let (name, extension) = path.rsplit_once('.')?;
    match extension.to_lowercase().as_str() {
        "in" => Some((name, Side::Input)),
        "out" | "ans" => Some((name, Side::Output)),
        _ => None,
    }
}

/// Beside test files, `.in` and `.out` files are only data. If no test names them, they were meant to be checks.
fn check_no_pair_is_ignored(folder: &str, texts: &Texts) -> Result<(), Defect> {
    let sides: Vec<_> = texts.keys().filter(|path| !path.contains('/')).filter_map(|path| side_of(path)).collect();
    let is_pair = |(name, side): &&(&str, Side)| *side == Side::Input && sides.contains(&(name, Side::Output));
    let Some((name, _)) = sides.iter().find(is_pair) else { return Ok(()) };
    let code: Vec<_> = texts.iter().filter(|(path, _)| language_of(path).is_some() && *path != CHECKER_FILE).collect();
    let reads_inputs = |text: &str| text.contains(".in\"") || text.contains(".in'");
    if code.iter().any(|(path, text)| path.to_lowercase().contains("test") && reads_inputs(text)) {
        return Ok(());
    }
    let program = code.first().map_or("", |(path, _)| path);
    Err(malformed(
        format!("`{folder}/` holds both the program `{program}` and the check `{name}.in`, but a suite is of one kind"),
        "give each kind its own tests-NAME/; a checker is named checker.py, and test data goes in a subfolder",
    ))
}

fn does_not_belong(folder: &str, path: &str, beside: &str) -> Defect {
    let message = format!("`{folder}/{path}` would be ignored beside {beside}");
    malformed(message, "move it into `files/` if the program needs it, or into a tests-NAME/ of its own")
}

/// The files that may stand for the suite's tests and checker. Only [`from_files`] can tell whether they do.
pub(super) fn to_files(suite: &Object) -> Option<Texts> {
    if let Some(files) = suite.get("files") {
        return texts_of(files);
    }
    let mut texts = Texts::new();
    if let Some(calls) = suite.get("calls") {
        texts.insert(CALLS_FILE.into(), toml_values::dumps(&Object::from([("calls", calls.clone())]))?);
    } else {
        for check in suite.get("stdio")?.as_array()? {
            let name = check.get("name")?.as_str()?;
            texts.insert(format!("{name}.in"), check.get("input")?.as_str()?.into());
            texts.insert(format!("{name}.out"), check.get("output")?.as_str()?.into());
        }
    }
    if let Some(checker) = suite.get("checker") {
        texts.insert(CHECKER_FILE.into(), checker.as_str()?.into());
    }
    Some(texts)
}

/// The reverse of [`files_object`].
pub(super) fn texts_of(files: &Value) -> Option<Texts> {
    files.as_object()?.iter().map(|(path, text)| Some((path.as_str()?.to_owned(), text.as_str()?.to_owned()))).collect()
}
