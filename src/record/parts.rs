//! Reads and checks what a record holds beside whole programs: its stages' files, its shared files and its suites.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::defect::{Defect, malformed, unusable};
use super::suites::{self, SuiteFields, has_suites_beside_harness, names_withheld_suites};
use crate::case::{Files, Parts, Tests};
use crate::language::Language;
use crate::pyjson::{Object, Value};
use crate::relative_path::{fault_in_relative_path, folders_of};
use crate::text::excerpt;

/// The fields of a record in parts. On a whole program they are plain extra fields, but for `suites` that are suites.
#[derive(Deserialize, JsonSchema)]
pub struct PartsFields {
    /// `python` by default, or `javascript`, `java`, `go`, `c`, `cpp` or `rust`.
    language: Option<String>,
    /// The module that `code` is saved as, and that is run or called; `solution` by default.
    module: Option<String>,
    /// By path, what every stage and suite sees.
    files: Option<Files>,
    /// By name. A stage passes if it passes them all.
    #[schemars(with = "Option<BTreeMap<String, SuiteFields>>")]
    #[expect(dead_code, reason = "only for the schema")]
    suites: Option<IgnoredAny>,
    /// Python statements over the entry point's parameters that raise on input outside the contract.
    #[expect(dead_code, reason = "only its type is checked")]
    precondition: Option<String>,
    /// For the compiler, or for Node.js.
    compile_flags: Option<Vec<String>>,
}

fn stages(json: &Object) -> impl Iterator<Item = (String, &Value)> {
    let stages = json.get("implementations").and_then(Value::as_object).into_iter().flatten();
    stages.filter(|(_, stage)| !matches!(stage, Value::Null)).map(|(name, stage)| (name.escaped().into_owned(), stage))
}

fn is_stage_in_parts(stage: &Value) -> bool {
    stage.get("source").is_none() && (stage.get("code").is_some() || stage.get("files").is_some())
}

/// Whether its stages are code alone, and not whole programs.
pub fn is_in_parts(json: &Object) -> bool {
    stages(json).any(|(_, stage)| is_stage_in_parts(stage))
}

/// Whether its `suites` are acted on.
pub fn has_suites(json: &Object) -> bool {
    is_in_parts(json) || has_suites_beside_harness(json)
}

pub fn parts_of(json: &Object) -> Result<Parts, Defect> {
    let mut parts = Parts::default();
    if !has_suites(json) {
        return Ok(parts);
    }
    let in_parts = is_in_parts(json);
    let texts = if in_parts { &["suites", "files", "implementations"][..] } else { &["suites"] };
    if let Some(key) = texts.iter().find(|key| json.get(key).is_some_and(has_lone_surrogate)) {
        return Err(malformed(format!("`{key}` is not valid Unicode: it holds a lone surrogate")));
    }
    parts.suites = suites::read(json)?;
    if in_parts {
        let fields: PartsFields =
            serde_path_to_error::deserialize(json.deserializer()).map_err(|error| unusable("", error))?;
        let language = language_spelt(fields.language.as_deref())?;
        parts.language = language;
        parts.compile_flags = fields.compile_flags.filter(|_| !language.is_python()).unwrap_or_default();
        check_suits_language(&parts)?;
        parts.module = fields.module.as_deref().map(|module| module_path(module, language));
        parts.shared = fields.files.unwrap_or_default();
        for (name, stage) in stages(json) {
            let files = stage_files(&name, stage, parts.module.as_deref(), language)?;
            parts.stages.insert(name, files);
        }
        if parts.suites.is_empty() && !names_withheld_suites(json) {
            return Err(malformed("its stages are `code` or `files`, but it has no suite to test them")
                .hint("add `suites`, or for whole programs that test themselves write `source`"));
        }
    }
    check_roots(&parts)?;
    Ok(parts)
}

/// The language of the stages of a record that may be malformed.
pub fn language_of(json: &Object) -> &'static Language {
    let stated = json.get("language").and_then(Value::as_str).filter(|_| is_in_parts(json));
    language_spelt(stated).unwrap_or_default()
}

/// The files of each stage that can be read, of a record that may be malformed.
pub(super) fn readable_stages(json: &Object) -> BTreeMap<String, Files> {
    let language = language_of(json);
    let module = json.get("module").and_then(Value::as_str).map(|module| module_path(module, language));
    let readable = |(name, stage): (String, &Value)| {
        let program = stage.get("source").unwrap_or(stage).as_str();
        let program = program.map(|source| Files::from([(language.default_file(), source.to_owned())]));
        let files = program.or_else(|| stage_files(&name, stage, module.as_deref(), language).ok())?;
        Some((name, files))
    };
    stages(json).filter_map(readable).collect()
}

fn has_lone_surrogate(value: &Value) -> bool {
    match value {
        Value::Text(text) => text.as_str().is_none(),
        Value::Array(items) => items.iter().any(has_lone_surrogate),
        Value::Object(object) => object.iter().any(|(key, value)| key.as_str().is_none() || has_lone_surrogate(value)),
        _ => false,
    }
}

fn language_spelt(spelling: Option<&str>) -> Result<&'static Language, Defect> {
    let Some(spelling) = spelling else { return Ok(Default::default()) };
    Language::spelt(spelling).ok_or_else(|| {
        malformed(format!("its `language` {:?} is not known", excerpt(spelling, 40)))
            .hint(format!("write one of {}, or leave this record out", Language::listed()))
    })
}

fn check_suits_language(parts: &Parts) -> Result<(), Defect> {
    let (Some(support), language) = (parts.language.support, parts.language.name) else { return Ok(()) };
    if let Some(flag) = parts.compile_flags.iter().find(|flag| flag.is_empty() || flag.contains(char::is_control)) {
        return Err(
            malformed(format!("its `compile_flags` hold {:?}", excerpt(flag, 40))).hint("make each flag one word")
        );
    }
    for suite in &parts.suites {
        let kind = match suite.tests {
            Tests::Calls(..) => "calls",
            Tests::Files(_) if support.test_framework().is_none() => "files",
            _ => continue,
        };
        return Err(malformed(format!("the suite `{}` has `{kind}`, which cannot test {language}", suite.name))
            .hint("write it as `code` or as `stdio`"));
    }
    Ok(())
}

/// Takes `leap`, `leap.py`, `dates.leap` and `dates/leap.py`.
fn module_path(module: &str, language: &Language) -> String {
    if language.is_source(module) {
        module.to_owned()
    } else {
        format!("{}.{}", module.replace('.', "/"), language.extension())
    }
}

fn stage_files(name: &str, stage: &Value, module: Option<&str>, language: &Language) -> Result<Files, Defect> {
    let place = format!("implementations.{name}");
    match (stage.get("code"), stage.get("files")) {
        _ if !is_stage_in_parts(stage) => Err(malformed(format!(
            "the stage `{name}` has no `code` or `files` in place of a `source`, as the other stages have"
        ))
        .hint("make all stages whole programs with `source`, or none")),
        (Some(code), None) => {
            let code = serde_path_to_error::deserialize(code).map_err(|it| unusable(&format!("{place}.code"), it))?;
            Ok(Files::from([(module.map_or_else(|| language.default_file(), str::to_owned), code)]))
        }
        (None, Some(files)) => {
            let files: Files =
                serde_path_to_error::deserialize(files).map_err(|it| unusable(&format!("{place}.files"), it))?;
            if !files.keys().any(|path| language.is_source(path)) {
                return Err(malformed(format!("the stage `{name}` has no {} file", language.name))
                    .hint(format!("add its code as a `.{}` file", language.extension())));
            }
            Ok(files)
        }
        _ => Err(malformed(format!("the stage `{name}` has both `code` and `files`")).hint("keep one of them")),
    }
}

/// Each stage with each suite must make a folder that can be written, and in which it is clear what to run.
fn check_roots(parts: &Parts) -> Result<(), Defect> {
    let suite_files =
        parts.suites.iter().filter_map(|it| if let Tests::Files(files) = &it.tests { Some(files) } else { None });
    let all: Vec<_> = parts.stages.values().chain(suite_files).chain([&parts.shared]).collect();
    for path in all.iter().flat_map(|files| files.keys()).chain(&parts.module) {
        let is_file = |folder: &str| all.iter().any(|files| files.contains_key(folder));
        let fault = match fault_in_relative_path(path) {
            Some(fault) => fault,
            None if path.contains('\\') => "its path has a backslash",
            None if path.contains(|it: char| it.is_control() || it == '`') => {
                "its path has a control character or a backtick"
            }
            None if path.starts_with(".caseforge") || path.starts_with('-') => "its name is reserved",
            None if folders_of(path).any(is_file) => "one of its folders is a file too",
            None => continue,
        };
        return Err(malformed(format!("the file {:?} cannot be used: {fault}", excerpt(path, 80)))
            .hint("give each file a relative path inside the case, such as `pkg/util.py`"));
    }
    let Some(suite) = parts.suites.iter().find(|suite| !matches!(suite.tests, Tests::Files(_))) else { return Ok(()) };
    for (name, files) in &parts.stages {
        if !parts.main_file(files).is_some_and(|path| files.contains_key(path) || parts.shared.contains_key(path)) {
            let message = format!("it is not clear which file of `{name}` the suite `{}` is to run", suite.name);
            return Err(malformed(message).hint(format!("name one of its {} files in `module`", parts.language.name)));
        }
    }
    Ok(())
}
