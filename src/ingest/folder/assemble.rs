//! Puts the stages, suites and shared files of a folder into the record that its fields began. Does no I/O.

use std::collections::HashMap;

use super::fault::malformed;
use super::keys::WHOLE_PROGRAMS;
use super::layout::{self, CASE_FILE, Role, SHARED_FOLDER};
use super::suite::{self, Texts};
use crate::pyjson::{Object, Value};
use crate::record::Defect;

/// A stage has one of these keys.
pub(super) const STAGE_KINDS: [&str; 3] = ["source", "code", "files"];

/// A file or folder at the top of the case.
pub(super) struct Part<'a> {
    pub name: &'a str,
    pub role: Role<'a>,
    /// By path within the folder. A file has one text, under its name.
    pub texts: Texts,
}

impl Part<'_> {
    fn text(&self) -> Value {
        self.texts[self.name].as_str().into()
    }

    fn files(&self) -> Object {
        Object::from([("files", suite::files_object(&self.texts).into())])
    }

    fn label(&self) -> String {
        match self.role {
            Role::StageFile(_) | Role::SuiteFile(_) | Role::Fields => format!("`{}`", self.name),
            Role::StageFolder(_) | Role::SuiteFolder(_) | Role::Shared => format!("`{}/`", self.name),
        }
    }
}

pub(super) fn assemble(record: &mut Object, parts: &[Part], says_whole_programs: bool) -> Result<(), Defect> {
    check_each_is_given_once(parts)?;
    let has_inline_suite = record.get("suites").and_then(Value::as_object).is_some_and(|suites| !suites.is_empty());
    let has_suite_part = parts.iter().any(|part| matches!(part.role, Role::SuiteFile(_) | Role::SuiteFolder(_)));
    let is_whole = says_whole_programs || !(has_inline_suite || has_suite_part);
    set_language(record, parts, is_whole)?;
    for part in parts {
        match part.role {
            Role::Fields => {}
            Role::Shared if part.texts.is_empty() => {}
            Role::Shared | Role::StageFolder(_) if is_whole => return Err(needs_parts(part, says_whole_programs)),
            Role::Shared => merge(record, part.files(), &part.label())?,
            Role::StageFolder(_) if part.texts.is_empty() => {
                return Err(malformed(
                    format!("{} holds no files", part.label()),
                    "add the stage's code, or delete it",
                ));
            }
            Role::StageFolder(stage) => add(record, ["implementations", stage], part.files(), part)?,
            Role::StageFile(stage) => {
                let kind = if is_whole { "source" } else { "code" };
                add(record, ["implementations", stage], Object::from([(kind, part.text())]), part)?;
            }
            Role::SuiteFile(name) => add(record, ["suites", name], Object::from([("code", part.text())]), part)?,
            Role::SuiteFolder(name) => {
                add(record, ["suites", name], suite::from_files(part.name, name, &part.texts)?, part)?;
            }
        }
    }
    check_stages(record)
}

fn check_each_is_given_once(parts: &[Part]) -> Result<(), Defect> {
    let mut given = HashMap::new();
    for part in parts {
        let (noun, name) = match part.role {
            Role::StageFile(stage) | Role::StageFolder(stage) => ("stage", stage),
            Role::SuiteFile(suite) | Role::SuiteFolder(suite) => ("suite", suite),
            Role::Fields | Role::Shared => continue,
        };
        if let Some(first) = given.insert((noun, name), part) {
            let message = format!("{} and {} are both the {noun} `{name}`", first.label(), part.label());
            return Err(malformed(message, "keep one of them"));
        }
    }
    Ok(())
}

fn set_language(record: &mut Object, parts: &[Part], is_whole: bool) -> Result<(), Defect> {
    let files = parts.iter().filter(|part| matches!(part.role, Role::StageFile(_) | Role::SuiteFile(_)));
    let files: Vec<_> = files.filter_map(|part| Some((part.name, layout::language_of(part.name)?))).collect();
    let Some(&(first, language)) = files.first() else {
        set_language_of_folders(record, parts);
        return Ok(());
    };
    if let Some((other, _)) = files.iter().find(|(_, other)| *other != language) {
        return Err(malformed(
            format!("`{first}` and `{other}` are in different languages"),
            "a case has one language",
        ));
    }
    let Some(stated) = record.get("language") else {
        if !language.is_python() {
            record.set("language", language.id);
        }
        return Ok(());
    };
    // A whole Python program may use `language` for its own ends.
    let is_own_field = is_whole && language.is_python();
    if !is_own_field && layout::language_spelt(stated.as_str().unwrap_or_default()) != language {
        let message = format!("`language` is not that of `{first}`");
        return Err(malformed(message, "delete `language`, or give the file its language's extension"));
    }
    Ok(())
}

/// Where every stage is a folder, the files in them say the language, unless the record does or any is Python.
fn set_language_of_folders(record: &mut Object, parts: &[Part]) {
    let stages = parts.iter().filter(|part| matches!(part.role, Role::StageFolder(_)));
    let languages: Vec<_> =
        stages.flat_map(|part| part.texts.keys()).filter_map(|path| layout::language_of(path)).collect();
    if let Some(first) = languages.first().filter(|first| languages.iter().all(|other| other == *first))
        && !first.is_python()
        && !record.has_key("language")
    {
        record.set("language", first.id);
    }
}

fn needs_parts(part: &Part, says_whole_programs: bool) -> Defect {
    let cause = if says_whole_programs { format!("`{WHOLE_PROGRAMS}` is set") } else { "the case has no tests".into() };
    let message = format!("{cause}, so each stage is a whole program in one file, and {} cannot be used", part.label());
    let hint = if says_whole_programs {
        format!("delete `{WHOLE_PROGRAMS}`, or put all the code into the stage's file")
    } else {
        "put the tests into `tests/`".into()
    };
    malformed(message, hint)
}

/// Adds what a file or folder gives to a stage or suite, which may have options already but no other kind of content.
fn add(record: &mut Object, [group, name]: [&str; 2], content: Object, part: &Part) -> Result<(), Defect> {
    let kinds: &[&str] = if group == "suites" { &suite::KINDS } else { &STAGE_KINDS };
    let stated = record.get(group).and_then(|group| group.get(name));
    let stated_kind = kinds.iter().find(|kind| stated.is_some_and(|stated| stated.get(kind).is_some()));
    let given_kind = kinds.iter().find(|kind| content.has_key(kind));
    if let (Some(stated), Some(given)) = (stated_kind, given_kind)
        && stated != given
    {
        return Err(given_twice(&format!("{group}.{name}"), &part.label()));
    }
    let named = Object::from([(name, content.into())]);
    merge(record, Object::from([(group, named.into())]), &part.label())
}

/// Joins objects at every depth, and refuses to replace any other value. `giver` names where `more` comes from.
pub(super) fn merge(record: &mut Object, more: Object, giver: &str) -> Result<(), Defect> {
    merge_below(record, more, "").map_err(|path| given_twice(&path, giver))
}

/// Fails with the path of a value that both have.
fn merge_below(target: &mut Object, more: Object, prefix: &str) -> Result<(), String> {
    let mut added = Vec::new();
    for (key, value) in more {
        let path = format!("{prefix}{}", key.escaped());
        match (key.as_str().and_then(|key| target.get_mut(key)), value) {
            (None, value) => added.push((key, value)),
            (Some(Value::Object(target)), Value::Object(more)) => merge_below(target, more, &format!("{path}."))?,
            (Some(_), _) => return Err(path),
        }
    }
    // Added last, so that each look-up above scans only the keys that were there before.
    for (key, value) in added {
        target.push(key, value);
    }
    Ok(())
}

fn given_twice(path: &str, giver: &str) -> Defect {
    malformed(format!("`{path}` is given both as a field and by {giver}"), "keep one of them")
}

fn check_stages(record: &Object) -> Result<(), Defect> {
    let Some(stages) = record.get("implementations") else {
        let hint = format!(
            "add broken.py or fixed.py beside {CASE_FILE}; code that every stage shares goes in `{SHARED_FOLDER}/`"
        );
        return Err(malformed("the case has no stage", hint));
    };
    for (name, stage) in stages.as_object().into_iter().flatten() {
        if stage.as_object().is_some_and(|stage| !STAGE_KINDS.iter().any(|kind| stage.has_key(kind))) {
            let name = name.escaped();
            let hint = format!("add `{name}.py` or `{name}/`, or delete the table [implementations.{name}]");
            return Err(malformed(format!("the stage `{name}` has no code"), hint));
        }
    }
    Ok(())
}
