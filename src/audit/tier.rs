//! Holds a row against its own `member_only`. What a build withheld is gone from the row, so the rules that
//! validate a whole record do not apply here.

use crate::dataset::{CaseRow, SuiteKind};
use crate::pyjson::{Object, Value};

pub(super) struct Declaration<'a> {
    stages: Vec<&'a str>,
    suites: Vec<&'a str>,
    paths: Vec<&'a str>,
    is_in_parts: bool,
}

impl<'a> Declaration<'a> {
    pub fn of(record: &'a Object, is_in_parts: bool) -> Self {
        let texts = |key| {
            let list = record.get("member_only").and_then(|declared| declared.get(key)?.as_array());
            list.into_iter().flatten().filter_map(Value::as_str).collect()
        };
        Self { stages: texts("stages"), suites: texts("suites"), paths: texts("fields"), is_in_parts }
    }

    pub fn is_empty(&self) -> bool {
        self.stages.is_empty() && self.suites.is_empty() && self.paths.is_empty()
    }

    /// A path names a stage if it names its source, its hash or any of its block.
    pub fn names_stage(&self, stage: &str) -> bool {
        let below = |path: &'a str, parent| below(below(path, parent)?, stage);
        let is_program = |rest: &str| match rest.split('.').next() {
            Some("code" | "files") => self.is_in_parts,
            first => matches!(first, Some("" | "source" | "sha256")),
        };
        let names = |path: &&'a str| {
            below(path, "verification").is_some() || below(path, "implementations").is_some_and(is_program)
        };
        self.stages.contains(&stage) || self.paths.iter().any(names)
    }

    pub fn names_suite(&self, suite: &str) -> bool {
        let names =
            |path: &&str| below(path, "suites").is_some_and(|rest| rest.is_empty() || below(rest, suite).is_some());
        self.suites.contains(&suite) || self.paths.iter().any(names)
    }

    /// What the row shows that a public dataset must not.
    pub fn breaches(&self, row: &CaseRow, record: &Object) -> Vec<String> {
        let is_private = record.get("visibility").is_some_and(|visibility| visibility.as_str() != Some("public"));
        let stages = row.stages.iter().map(|stage| stage.stage.as_str()).filter(|stage| self.stages.contains(stage));
        let suites = row.suites.iter().filter(|it| !matches!(it.kind, SuiteKind::Withheld | SuiteKind::Harness));
        let suites = suites.map(|it| it.suite.as_str()).filter(|suite| self.names_suite(suite));
        let paths = self.paths.iter().filter(|path| holds(record, path));
        (is_private.then(|| "its `visibility` is not `public`".to_owned()).into_iter())
            .chain(stages.map(|stage| format!("it shows the member-only stage `{stage}`")))
            .chain(suites.map(|suite| format!("it shows the member-only suite `{suite}`")))
            .chain(paths.map(|path| format!("it shows the member-only field `{path}`")))
            .collect()
    }
}

/// What follows `key` in `path`; `""` if nothing does.
fn below<'p>(path: &'p str, key: &str) -> Option<&'p str> {
    path.strip_prefix(key).and_then(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') })
}

/// A position in a list is not followed, since another item takes the place of one that is withheld.
fn holds(object: &Object, path: &str) -> bool {
    fn within(value: &Value, path: &str) -> bool {
        match value {
            Value::Object(object) => holds(object, path),
            Value::Array(items) => items.iter().any(|item| within(item, path)),
            _ => false,
        }
    }
    object.iter().any(|(key, value)| below(path, &key.escaped()).is_some_and(|it| it.is_empty() || within(value, it)))
}
