//! What the public tier must not show. Every doubt is resolved by showing less or by rejecting.

use std::borrow::Cow;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::defect::{Defect, Reason};
use super::field::{Field, field_names};
use super::parts::{has_suites, is_in_parts};
use super::spelling::{near_misses, resembles};
use crate::case::{HARNESS, Suite};
use crate::pyjson::{Object, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// Leaves out member-only stages and fields, and records that are not public
    Public,
    /// Includes everything
    Member,
}

/// What a public dataset leaves out of this record.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(expecting = "an object with `stages`, `suites` or `fields`")]
pub struct MemberOnly {
    /// Each goes with its hash, block, checks and target.
    #[serde(default)]
    stages: Vec<String>,
    /// A public row says only that each exists, and which stages pass it.
    #[serde(default)]
    suites: Vec<String>,
    /// Dotted paths, such as `provenance.author`.
    #[serde(default)]
    fields: Vec<String>,
}

/// How much a public dataset may say about a record, even a rejected one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    Open,
    /// It is public, with member-only parts.
    Restricted,
    /// It is not public, or we cannot tell.
    Hidden,
}

impl Exposure {
    /// Works on malformed records too.
    pub fn of(json: &Object) -> Self {
        if near_misses(json).any(|(_, meant)| meant.is_tier) {
            return Self::Hidden;
        }
        Withheld::of(json).map_or(Self::Hidden, |withheld| withheld.exposure())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Withheld {
    whole: bool,
    /// Named stages, whether or not the record holds them.
    stages: BTreeSet<String>,
    /// Named suites, likewise.
    suites: BTreeSet<String>,
    paths: Vec<String>,
}

impl Withheld {
    pub fn of(json: &Object) -> Result<Self, Defect> {
        let whole = json.get("visibility").is_some_and(|visibility| visibility.as_str() != Some("public"));
        let mut withheld = Self { whole, ..Self::default() };
        let Some(value) = json.get("member_only") else { return Ok(withheld) };
        let (in_parts, has_suites) = (is_in_parts(json), has_suites(json));
        let declared = declaration(value, has_suites)?;
        let suites = json.get("suites").filter(|_| has_suites).and_then(Value::as_object).into_iter().flatten();
        let suites: Vec<_> = suites.map(|(name, _)| name.escaped()).collect();
        withheld.suites.extend(declared.suites);
        let present = json.get("implementations").and_then(Value::as_object).into_iter().flatten();
        let present: Vec<_> = present.filter(|(_, it)| !matches!(it, Value::Null)).map(|it| it.0.escaped()).collect();
        withheld.stages.extend(declared.stages);
        for path in declared.fields {
            check_path(json, &path)?;
            // A row shows a stage whole or not at all, so any part of one takes all of it.
            match path.split_once('.').unwrap_or((&path, "")) {
                ("implementations" | "verification" | "id", "") => withheld.whole = true,
                ("implementations" | "verification", rest) => {
                    let holds = |name: &&Cow<str>| is_at_or_below(rest, name);
                    let stage = present.iter().find(holds).map_or_else(|| first_segment(rest), AsRef::as_ref);
                    let is_note = path.starts_with("implementations.") && is_stage_note(&rest[stage.len()..], in_parts);
                    if !is_note {
                        withheld.stages.insert(stage.to_owned());
                    }
                }
                ("suites", rest) => {
                    let is_named = |name: &&Cow<str>| rest.is_empty() || is_at_or_below(rest, name);
                    withheld.suites.extend(suites.iter().filter(is_named).map(|name| name.to_string()));
                }
                (field @ ("files" | "module" | "language"), _) if in_parts => {
                    return Err(malformed(format!("`{field}` cannot be withheld, as every stage runs with it")));
                }
                ("member_only", "" | "stages" | "suites" | "fields") => {
                    return Err(malformed("it cannot withhold itself, as an audit needs to see what is withheld"));
                }
                (field @ ("family" | "evaluation_group"), item)
                    if !item.is_empty() && json.get(field).and_then(Value::as_array).is_some() =>
                {
                    return Err(malformed(format!("the labels of `{field}` can be withheld only all together")));
                }
                ("entry_point", _) => {
                    return Err(malformed("`entry_point` cannot be withheld, as the sources show it"));
                }
                _ => {}
            }
            withheld.paths.push(path);
        }
        // `"fields": ["fixed"]` and `"withhold": "fixed"` mean the stage, and would withhold nothing.
        let loose = withheld.paths.iter().filter(|path| !json.has_key(first_segment(path)));
        let loose = loose.map(|path| first_segment(path.strip_prefix("stages.").unwrap_or(path)));
        let remarks = value.as_object().into_iter().flatten().filter_map(|(_, remark)| remark.as_str());
        let loose: Vec<_> = loose.chain(remarks).collect();
        check_names("stage", &withheld.stages, &present, &loose, &withheld.suites)?;
        check_names("suite", &withheld.suites, &suites, &loose, &withheld.stages)?;
        if withheld.suites.contains(HARNESS) {
            return Err(malformed("the suite `harness` cannot be withheld, as the sources show it"));
        }
        withheld.whole |= !present.is_empty() && present.iter().all(|name| withheld.stages.contains(&**name));
        Ok(withheld)
    }

    pub fn exposure(&self) -> Exposure {
        match (self.whole, self.stages.is_empty() && self.suites.is_empty() && self.paths.is_empty()) {
            (true, _) => Exposure::Hidden,
            (false, false) => Exposure::Restricted,
            (false, true) => Exposure::Open,
        }
    }

    /// Whether `member_only` names the stage.
    pub fn names_stage(&self, stage: &str) -> bool {
        self.stages.contains(stage)
    }

    pub fn names_suite(&self, suite: &str) -> bool {
        self.suites.contains(suite)
    }

    pub fn hides_suite(&self, suite: &str) -> bool {
        self.whole || self.names_suite(suite)
    }

    /// Refuses a suite whose name says that it is not for the public, and which would be published.
    pub(super) fn check_suites(&self, suites: &[Suite]) -> Result<(), Defect> {
        let is_secret = |name: &str| {
            let mut words = name.split(|it: char| !it.is_alphabetic());
            words.any(|word| ["hidden", "private"].iter().any(|secret| word.eq_ignore_ascii_case(secret)))
        };
        let Some(Suite { name, .. }) = suites.iter().find(|it| is_secret(&it.name) && !self.hides_suite(&it.name))
        else {
            return Ok(());
        };
        let message = format!("the suite `{name}` would be published, since `member_only.suites` does not list it");
        Err(Defect::new(Reason::MalformedMemberOnly, message)
            .hint(format!("add \"{name}\" to `member_only.suites`, or give a public suite another name")))
    }

    pub fn hides_stage(&self, stage: &str) -> bool {
        self.whole || self.names_stage(stage)
    }

    pub(super) fn remove_fields(&self, json: &mut Object) {
        remove_paths(json, &self.paths.iter().map(String::as_str).collect::<Vec<_>>());
    }

    pub fn hides_field(&self, field: &str) -> bool {
        self.whole || self.paths.iter().any(|path| path == field)
    }
}

/// Refuses an object that holds a list of records or rows, and has a key that acts only on one of those. Ignoring
/// it would expose or ungroup them all.
pub fn misplaced_key(wrapper: &Value, is_guarded: impl Fn(&Field) -> bool) -> Option<Defect> {
    let wrapper = wrapper.as_object()?;
    let acts =
        |key: &&str| wrapper.get(key).is_some_and(|value| (*key, value.as_str()) != ("visibility", Some("public")));
    let misspelt = || near_misses(wrapper).find(|(_, meant)| meant.is_tier).map(|(key, _)| key);
    let key = field_names(is_guarded).find(acts).map(str::to_owned).or_else(misspelt)?;
    let message =
        format!("`{key}` is set on the object that holds this list of records, where it would have no effect");
    Some(Defect::new(Reason::Malformed, message).hint(format!("put `{key}` on each record")))
}

/// Refuses a stage or suite that is not withheld, although `member_only` nearly names it, or names it in the wrong
/// place: among `loose` words or in the list of the other kind.
fn check_names(
    kind: &str,
    named: &BTreeSet<String>,
    present: &[Cow<str>],
    loose: &[&str],
    other_kind: &BTreeSet<String>,
) -> Result<(), Defect> {
    let shown = || present.iter().filter(|name| !named.contains(&***name));
    if let Some(name) = shown().find(|name| loose.contains(&&***name) || other_kind.contains(&***name)) {
        return Err(malformed(format!("it names the {kind} `{name}`, but not under `{kind}s`")));
    }
    for named in named.iter().filter(|named| !present.iter().any(|name| name == *named)) {
        let meant = |name: &&Cow<str>| resembles(named, name, usize::from(name.len() > 4)) || named.contains(&***name);
        if let Some(name) = shown().find(meant) {
            return Err(malformed(format!("it names the {kind} `{named}`, but the record has `{name}`")));
        }
    }
    Ok(())
}

fn is_at_or_below(path: &str, name: &str) -> bool {
    path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn declaration(value: &Value, has_suites: bool) -> Result<MemberOnly, Defect> {
    let Some(object) = value.as_object() else {
        return Err(malformed(format!("it is {}, not an object", value.kind())));
    };
    let mut object = object.clone();
    object.retain(|_, value| !matches!(value, Value::Null));
    for (key, value) in &object {
        let key = key.escaped();
        let lists = if has_suites { &["stages", "fields", "suites"][..] } else { &["stages", "fields"] };
        let is_remark = matches!(value, Value::Text(_)) && !lists.iter().any(|list| resembles(&key, list, 2));
        if !is_remark && !lists.contains(&&*key) {
            return Err(malformed(format!("it has the unknown key `{key}`")));
        }
    }
    if !has_suites {
        object.remove("suites");
    }
    let declared = serde_path_to_error::deserialize(object.deserializer());
    declared
        .map_err(|error| malformed(format!("`{}` must be a list of text", first_segment(&error.path().to_string()))))
}

/// A path may name nothing, as in a public download, but it must not narrowly miss something.
fn check_path(json: &Object, path: &str) -> Result<(), Defect> {
    if path.split('.').any(|part| part.is_empty() || part != part.trim()) || path.contains(['*', '[', '$', ',']) {
        return Err(malformed(format!("{path:?} is not a dotted path")));
    }
    let mut objects = vec![json];
    for part in path.split('.') {
        let values: Vec<_> = objects.iter().filter_map(|object| object.get(part)).collect();
        let is_meant =
            |key: &str| resembles(part, key, usize::from(part.len() > 5 && !part.ends_with(char::is_numeric)));
        let is_meant = |key: &Cow<str>| is_meant(key) || path.starts_with(&format!("{key}/"));
        let lacking = objects.iter().filter(|object| !object.has_key(part));
        if let Some(key) = lacking.flat_map(|object| object.iter()).map(|(key, _)| key.escaped()).find(is_meant) {
            return Err(malformed(format!("it names `{path}`, but the record spells that key `{key}`")));
        }
        let items = values.into_iter().flat_map(|value| value.as_array().unwrap_or(std::slice::from_ref(value)));
        objects = items.filter_map(Value::as_object).collect();
    }
    Ok(())
}

/// Whether what follows a stage's name in a path is a field other than its code and hash.
fn is_stage_note(rest: &str, in_parts: bool) -> bool {
    match rest.strip_prefix('.').map(first_segment) {
        None | Some("source" | "sha256") => false,
        Some("code" | "files") => !in_parts,
        Some(_) => true,
    }
}

fn first_segment(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or(path)
}

fn remove_paths(object: &mut Object, paths: &[&str]) {
    object.retain(|key, value| keep(&key.escaped(), value, paths, &[]));
}

/// Removes what `paths` name below `key`, and returns false if they name `key` itself. A key may hold dots.
/// `inherited` are paths that apply to every item of a list.
fn keep(key: &str, value: &mut Value, paths: &[&str], inherited: &[&str]) -> bool {
    if paths.contains(&key) {
        return false;
    }
    let below = paths.iter().filter_map(|path| path.strip_prefix(key)?.strip_prefix('.'));
    let below: Vec<_> = below.chain(inherited.iter().copied()).collect();
    match value {
        _ if below.is_empty() => {}
        Value::Object(object) => remove_paths(object, &below),
        Value::Array(items) => {
            let mut indices = 0..;
            items.retain_mut(|item| keep(&indices.next().unwrap_or(0).to_string(), item, &below, &below));
        }
        _ => {}
    }
    true
}

fn malformed(cause: impl AsRef<str>) -> Defect {
    Defect::new(Reason::MalformedMemberOnly, format!("`member_only` is malformed: {}", cause.as_ref()))
        .hint(r#"write it as {"stages": ["fixed"], "suites": ["hidden"], "fields": ["repair", "provenance.author"]}"#)
}
