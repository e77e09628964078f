//! Reads exercises in Exercism's layout, where `.meta/config.json` names the stub, the example and the tests.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::fields::TESTS;
use crate::case::{BROKEN, FIXED};
use crate::error::hinted;
use crate::files;
use crate::pyjson::{self, Object, Rules, Value};
use crate::text::with_lf;

pub const NAME: &str = "Exercism";

const CONFIG: &str = ".meta/config.json";

/// What a student reads, in order. `hints.md` is left out, since it gives part of the solution away.
const DOCUMENTS: [&str; 3] = [".docs/introduction.md", ".docs/instructions.md", ".docs/instructions.append.md"];

/// Far more than any source file, and little enough for a row of a dataset.
const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Exercise {
    /// Its id, text and credit, as the columns of a table would give them.
    pub row: Object,
    /// The record's stages, suites and shared files.
    pub runnable: Object,
}

/// The exercises at or below `root`, in the order of their paths.
pub fn folders(root: &Path) -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    let mut walk = WalkDir::new(root).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry.with_context(|| format!("cannot read all of {}", root.display()))?;
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_exercise = !is_hidden && entry.path().join(CONFIG).exists();
        if is_exercise {
            folders.push(entry.path().to_owned());
        }
        if entry.file_type().is_dir() && (is_hidden || is_exercise) {
            walk.skip_current_dir();
        }
    }
    Ok(folders)
}

pub fn read(folder: &Path) -> Result<Exercise> {
    let folder = &fs_err::canonicalize(folder)?;
    let config = pyjson::parse(&read_file(folder, CONFIG)?, Rules::Python);
    let Value::Object(config) = config.with_context(|| format!("{CONFIG} is not JSON"))? else {
        return Err(bad_config("is not an object"));
    };
    Ok(Exercise { runnable: runnable(folder, &config)?, row: row(folder, &config)? })
}

fn row(folder: &Path, config: &Object) -> Result<Object> {
    let mut row = config.without(&["files", "blurb", "authors"]);
    row.set("id", folder.file_name().unwrap_or_default().to_string_lossy().into_owned());
    if let Some(blurb) = config.get("blurb") {
        row.set("title", blurb.clone());
    }
    let mut documents = Vec::new();
    for path in DOCUMENTS.into_iter().filter(|path| folder.join(path).exists()) {
        documents.push(read_file(folder, path)?.trim().to_owned());
    }
    row.set("contract", documents.join("\n\n"));
    row.set("created_by", texts(config.get("authors"), "authors")?.join(", "));
    Ok(row)
}

fn runnable(folder: &Path, config: &Object) -> Result<Object> {
    let listed = |key: &str| texts(config.get("files").and_then(|files| files.get(key)), &format!("files.{key}"));
    let (stubs, tests, helpers) = (listed("solution")?, listed("test")?, listed("editor")?);
    // A practice exercise has an example, and a concept exercise an exemplar.
    let examples = [listed("example")?, listed("exemplar")?].concat();
    for (key, paths) in [("solution", &stubs), ("test", &tests), ("example", &examples)] {
        if paths.is_empty() {
            return Err(bad_config(format!("names no file under `files.{key}`")));
        }
    }
    if !stubs.iter().any(|path| path.ends_with(".py")) {
        let message = format!("this exercise is not in Python: its solution is `{}`", stubs[0]);
        return Err(hinted(message, "import the folder of the Python track"));
    }
    if examples.len() != stubs.len() {
        return Err(bad_config("does not name one example for each file of the solution"));
    }
    let with_files = |names: &[&str], paths: &[&str]| -> Result<Value> {
        Ok(Object::from([("files", read_files(folder, names, paths)?.into())]).into())
    };
    let stages = Object::from([(BROKEN, with_files(&stubs, &stubs)?), (FIXED, with_files(&stubs, &examples)?)]);
    let suites = Object::from([(TESTS, with_files(&tests, &tests)?)]);
    let mut runnable = Object::from([("implementations", stages.into()), ("suites", suites.into())]);
    if !helpers.is_empty() {
        runnable.set("files", read_files(folder, &helpers, &helpers)?);
    }
    Ok(runnable)
}

/// A list of text in the configuration, which is empty if absent.
fn texts<'c>(list: Option<&'c Value>, key: &str) -> Result<Vec<&'c str>> {
    let Some(list) = list else { return Ok(Vec::new()) };
    let texts = list.as_array().and_then(|items| items.iter().map(Value::as_str).collect());
    texts.ok_or_else(|| bad_config(format!("has a `{key}` that is no list of text")))
}

/// The text of each of `paths`, under the name at the same position.
fn read_files(folder: &Path, names: &[&str], paths: &[&str]) -> Result<Object> {
    let mut files = Object::default();
    for (name, path) in names.iter().zip(paths) {
        files.set(name, read_file(folder, path)?);
    }
    Ok(files)
}

/// `folder` has no links in its path.
fn read_file(folder: &Path, relative: &str) -> Result<String> {
    let refusal = |cause: &str| hinted(format!("`{relative}` {cause}"), format!("correct that file, or {CONFIG}"));
    let is_plain = Path::new(relative).components().all(|part| matches!(part, Component::Normal(_)));
    let path = folder.join(relative);
    if !is_plain || !files::real_path(&path)?.starts_with(folder) {
        return Err(refusal("leads outside the exercise's folder"));
    }
    if !path.is_file() {
        return Err(refusal("is missing, or is no file"));
    }
    if fs_err::metadata(&path)?.len() > MAX_FILE_BYTES {
        return Err(refusal(&format!("is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    match String::from_utf8(fs_err::read(&path)?) {
        Ok(text) if !text.contains('\0') => Ok(with_lf(text.trim_start_matches('\u{feff}'))),
        _ => Err(refusal("is not UTF-8 text")),
    }
}

fn bad_config(cause: impl AsRef<str>) -> anyhow::Error {
    let hint = r#"it needs {"files": {"solution": ["a.py"], "test": ["a_test.py"], "example": [".meta/example.py"]}}"#;
    hinted(format!("{CONFIG} {}", cause.as_ref()), hint)
}
