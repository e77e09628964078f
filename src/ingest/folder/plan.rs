//! Lays a record out as the files of a folder. Does no I/O.
//!
//! Each stage and suite becomes files if reading them would give it back. What is left goes into `case.toml` on the
//! same condition, and else into `fields.json`.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::assemble::STAGE_KINDS;
use super::keys::{self, EXACT_FILES, WHOLE_PROGRAMS};
use super::layout::{self, CASE_FILE, FIELDS_FILE, Role, SHARED_FOLDER, USUAL_STAGES, VERIFICATION_FILE};
use super::read::{Files, RESULT_KEYS};
use super::suite::{self, Texts};
use super::tree::MAX_PATHS;
use super::{text, toml_values};
use crate::pyjson::{Object, Style, Value, dumps};
use crate::record::{Record, has_suites};

/// Within what file systems allow for one name and for a whole path, wherever the case lies.
const LONGEST_NAME: usize = 200;
const LONGEST_PATH: usize = 800;

/// The record with a name for each `stdio` check, and without the timings and the stages' hashes, which would only
/// get in the way of editing. None of this changes its row.
pub fn as_a_folder_holds_it(record: &Record) -> Object {
    let mut json = without_timings(record.json());
    for_each_in(&mut json, "implementations", |_, stage| _ = stage.remove("sha256"));
    if has_only_suites(&json) {
        for_each_in(&mut json, "suites", |_, suite| name_checks(suite));
    }
    json
}

fn name_checks(suite: &mut Object) {
    let Some(Value::Array(checks)) = suite.get_mut("stdio") else { return };
    for (index, check) in checks.iter_mut().enumerate() {
        if let Some(check) = check.as_object_mut().filter(|check| check.get("name").is_none()) {
            check.set("name", (index + 1).to_string());
        }
    }
}

fn without_timings(record: &Object) -> Object {
    let mut json = record.clone();
    for_each_in(&mut json, "verification", |_, block| _ = block.remove("elapsed_ms"));
    json
}

/// The text of `verification.json`, unless the record has nothing for it.
pub fn verification_file(record: &Object) -> Option<String> {
    let mut results = Object::default();
    for key in RESULT_KEYS {
        if let Some(value) = record.get(key) {
            results.set(key, value.clone());
        }
    }
    if results.is_empty() { None } else { Some(without_timings(&results).dumps(Style::Indented) + "\n") }
}

/// `record` is as [`as_a_folder_holds_it`] gives it.
pub fn plan(record: &Object) -> Result<Files> {
    let mut fields = record.without(&RESULT_KEYS);
    let stages = record.get("implementations").and_then(Value::as_object);
    let is_whole = stages.into_iter().flatten().any(|(_, stage)| stage.get("source").is_some());
    let stated_language = record.get("language").and_then(Value::as_str).filter(|_| !is_whole);
    let extension = layout::language_spelt(stated_language.unwrap_or_default()).extension();

    let mut plan = Plan { extension, is_whole, texts: Texts::new(), taken: Taken::default() };
    for_each_in(&mut fields, "implementations", |name, stage| plan.move_stage(name, stage));
    drop_emptied(&mut fields, "implementations", |name| USUAL_STAGES.contains(&name));
    if has_only_suites(record) {
        for_each_in(&mut fields, "suites", |name, suite| plan.move_suite(name, suite));
        drop_emptied(&mut fields, "suites", |_| true);
    }
    if !is_whole && fields.get("files").and_then(suite::texts_of).is_some_and(|it| plan.add_folder(SHARED_FOLDER, it)) {
        fields.remove("files");
    }

    let (mut in_toml, in_json) = divide(fields, has_only_suites(record));
    if is_whole && record.get("suites").is_some() {
        in_toml.set(WHOLE_PROGRAMS, Value::Bool(true));
    }
    let exact = plan.exact_files();
    if !exact.is_empty() {
        in_toml.set(EXACT_FILES, Value::Array(exact));
    }
    let mut texts = plan.texts;
    texts.insert(CASE_FILE.into(), toml_values::dumps(&in_toml).context("its fields cannot be written as TOML")?);
    if !in_json.is_empty() {
        texts.insert(FIELDS_FILE.into(), in_json.dumps(Style::Indented) + "\n");
    }
    if let Some(text) = verification_file(record) {
        texts.insert(VERIFICATION_FILE.into(), text);
    }
    Ok(texts.into_iter().map(|(path, text)| (path, text.into_bytes())).collect())
}

/// False where a stored record uses `suites` for its own ends.
fn has_only_suites(record: &Object) -> bool {
    let suites = record.get("suites").and_then(Value::as_object);
    has_suites(record)
        && suites.is_some_and(|suites| !suites.is_empty() && suites.iter().all(|(_, suite)| suite::has_tests(suite)))
}

/// Visits each object in the object `key`.
fn for_each_in(record: &mut Object, key: &str, mut visit: impl FnMut(&str, &mut Object)) {
    let Some(group) = record.get_mut(key).and_then(Value::as_object_mut) else { return };
    group.retain(|name, member| {
        if let (Some(name), Some(member)) = (name.as_str(), member.as_object_mut()) {
            visit(name, member);
        }
        true
    });
}

/// Drops the stages or suites of which nothing is left and whose files need no declaration.
fn drop_emptied(fields: &mut Object, key: &str, is_found_by_name: impl Fn(&str) -> bool) {
    let Some(group) = fields.get_mut(key).and_then(Value::as_object_mut) else { return };
    group.retain(|name, member| {
        !(member.as_object().is_some_and(Object::is_empty) && is_found_by_name(&name.escaped()))
    });
    if group.is_empty() {
        fields.remove(key);
    }
}

/// The fields for `case.toml`, and those for `fields.json`.
fn divide(fields: Object, has_only_suites: bool) -> (Object, Object) {
    let all_survive = survives_toml(&fields);
    let (mut in_toml, mut in_json) = (Object::default(), Object::default());
    for (key, value) in fields {
        let fits_toml = match key.as_str() {
            None | Some(WHOLE_PROGRAMS | EXACT_FILES) => false,
            Some("suites") if !has_only_suites => false,
            Some(key) => all_survive || survives_toml(&Object::from([(key, value.clone())])),
        };
        if fits_toml {
            in_toml.push(key, value);
        } else {
            in_json.push(key, value);
        }
    }
    (in_toml, in_json)
}

fn survives_toml(fields: &Object) -> bool {
    let Some(written) = toml_values::dumps(fields) else { return false };
    let Ok(text) = text::normalized(CASE_FILE, written.as_bytes()) else { return false };
    keys::read_case_file(&text).is_ok_and(|read| read.dumps(Style::Sorted) == fields.dumps(Style::Sorted))
}

struct Plan {
    extension: &'static str,
    is_whole: bool,
    texts: Texts,
    taken: Taken,
}

/// Paths in lower case, since a folder may be checked out where case is ignored.
#[derive(Clone, Default)]
struct Taken {
    files: HashSet<String>,
    folders: HashSet<String>,
}

impl Plan {
    fn move_stage(&mut self, name: &str, stage: &mut Object) {
        let kinds: Vec<_> = STAGE_KINDS.into_iter().filter(|kind| stage.has_key(kind)).collect();
        let [kind] = kinds[..] else { return };
        let Some(content) = stage.get(kind) else { return };
        let is_moved = match (kind, self.is_whole) {
            ("source", true) | ("code", false) => self.add_file(name, Role::StageFile(name), content),
            ("files", false) if is_name_of(name, true, Role::StageFolder(name)) => {
                suite::texts_of(content).is_some_and(|texts| self.add_folder(name, texts))
            }
            _ => false,
        };
        if is_moved {
            stage.remove(kind);
        }
    }

    fn move_suite(&mut self, name: &str, suite: &mut Object) {
        let stem = layout::stem_of_suite(name);
        if suite::KINDS.iter().filter(|kind| suite.has_key(kind)).count() != 1 {
            return;
        }
        if let Some(code) = suite.get("code") {
            if self.add_file(&stem, Role::SuiteFile(name), code) {
                suite.remove("code");
            }
            return;
        }
        let Some(texts) = suite::to_files(suite) else { return };
        let Ok(read) = suite::from_files(&stem, name, &texts) else { return };
        let sorted = |value: &Value| dumps(value, Style::Sorted);
        let is_same = read.iter().all(|(key, value)| suite.get(&key.escaped()).map(sorted) == Some(sorted(value)));
        if is_same && is_name_of(&stem, true, Role::SuiteFolder(name)) && self.add_folder(&stem, texts) {
            suite.retain(|key, _| !read.has_key(&key.escaped()));
        }
    }

    fn add_file(&mut self, stem: &str, role: Role, content: &Value) -> bool {
        let name = format!("{stem}.{}", self.extension);
        let Some(text) = content.as_str() else { return false };
        is_name_of(&name, false, role) && self.add(Texts::from([(name, text.to_owned())]))
    }

    fn add_folder(&mut self, name: &str, texts: Texts) -> bool {
        !texts.is_empty() && self.add(texts.into_iter().map(|(path, text)| (format!("{name}/{path}"), text)).collect())
    }

    /// Adds all of the files, or none.
    fn add(&mut self, texts: Texts) -> bool {
        let mut taken = self.taken.clone();
        for path in texts.keys() {
            if path.len() > LONGEST_PATH || !path.split('/').all(is_safe_name) {
                return false;
            }
            let path = path.to_lowercase();
            taken.folders.extend(path.match_indices('/').map(|(end, _)| path[..end].to_owned()));
            if !taken.files.insert(path) {
                return false;
            }
        }
        // Half of the reader's limit leaves room for the files that an author adds.
        if !taken.files.is_disjoint(&taken.folders) || taken.files.len() + taken.folders.len() > MAX_PATHS / 2 {
            return false;
        }
        self.taken = taken;
        self.texts.extend(texts);
        true
    }

    /// The files that reading would otherwise change or refuse.
    fn exact_files(&self) -> Vec<Value> {
        let is_changed = |(path, text): &(&String, &String)| {
            !text::normalized(path, text.as_bytes()).is_ok_and(|normalized| normalized == **text)
        };
        self.texts.iter().filter(is_changed).map(|(path, _)| path.as_str().into()).collect()
    }
}

fn is_name_of(name: &str, is_folder: bool, role: Role) -> bool {
    !name.contains('/') && !layout::is_beside_the_case(name) && layout::role(name, is_folder, |_| true) == Some(role)
}

/// Whether the reader would see it, and Windows could store it.
fn is_safe_name(name: &str) -> bool {
    let has_unsafe_character =
        name.contains(|character: char| character.is_control() || r#"\:*?"<>|"#.contains(character));
    let is_unseen = name.starts_with('.') || layout::is_litter(name);
    (1..=LONGEST_NAME).contains(&name.len()) && !has_unsafe_character && !is_unseen && !name.ends_with(['.', ' '])
}
