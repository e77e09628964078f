//! Says which columns make which fields: from a known layout, from equal names, and from the user.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::case::{ATTEMPT, BROKEN, FIXED};
use crate::error::hinted;
use crate::pyjson::{self, Object, Rules, Style, Value};
use crate::record::field_names;
use crate::text::some_of;

/// The record's own text fields, in the order in which they are written.
pub fn text_fields() -> impl Iterator<Item = &'static str> {
    field_names(|field| field.is_imported)
}

pub const PROVENANCE_FIELDS: [&str; 3] = ["created_by", "license", "origin"];
const PROGRAM_FIELDS: [&str; 8] = ["id", "broken", "attempt", "fixed", "prompt", "tests", "setup", "entry_point"];

fn fields() -> impl Iterator<Item = &'static str> {
    PROGRAM_FIELDS.into_iter().chain(text_fields()).chain(PROVENANCE_FIELDS)
}

/// Where a field of the mapping ends up in a record.
pub enum Place {
    Stage,
    /// At this dotted path.
    Field(String),
    EveryProgram,
}

struct Layout {
    name: &'static str,
    /// All must be there.
    columns: &'static [(&'static str, &'static str)],
    optional: &'static [(&'static str, &'static str)],
    /// Tells the benchmark itself from another one in its layout, which must not get its credit and licence.
    is_original: fn(&Object) -> bool,
    /// As [`PROVENANCE_FIELDS`].
    provenance: [&'static str; 3],
}

const MBPP: [&str; 3] =
    ["Austin et al., 2021", "CC-BY-4.0", "https://github.com/google-research/google-research/tree/master/mbpp"];

#[rustfmt::skip]
const LAYOUTS: [Layout; 4] = [
    Layout {
        name: "HumanEvalPack",
        columns: &[
            ("id", "task_id"), ("prompt", "prompt"), ("fixed", "canonical_solution"), ("broken", "buggy_solution"),
            ("tests", "test"),
        ],
        optional: &[
            ("contract", "docstring"), ("category", "bug_type"), ("abstract", "failure_symptoms"),
            ("setup", "test_setup"),
        ],
        is_original: |row| id_starts(row, "Python/"),
        provenance: ["BigCode (OctoPack)", "MIT", "https://github.com/bigcode-project/octopack"],
    },
    Layout {
        name: "HumanEval",
        columns: &[("id", "task_id"), ("prompt", "prompt"), ("fixed", "canonical_solution"), ("tests", "test")],
        optional: &[],
        is_original: |row| id_starts(row, "HumanEval/") && !row.has_key("plus_input"),
        provenance: ["OpenAI", "MIT", "https://github.com/openai/human-eval"],
    },
    Layout {
        name: "MBPP",
        columns: &[("id", "task_id"), ("contract", "text"), ("fixed", "code"), ("tests", "test_list")],
        optional: &[("setup", "test_setup_code")],
        is_original: |row| row.has_key("challenge_test_list"),
        provenance: MBPP,
    },
    Layout {
        name: "MBPP (sanitized)",
        columns: &[("id", "task_id"), ("contract", "prompt"), ("fixed", "code"), ("tests", "test_list")],
        optional: &[("setup", "test_imports")],
        is_original: |row| row.has_key("source_file") && !row.has_key("test"),
        provenance: MBPP,
    },
];

fn id_starts(row: &Object, prefix: &str) -> bool {
    row.get("task_id").and_then(Value::as_str).is_some_and(|id| id.starts_with(prefix))
}

#[derive(Clone, Debug)]
enum Source {
    /// Joined, if there are several. A row may lack one that the user did not name.
    Columns(String),
    Constant(String),
}

#[derive(Clone, Debug, Default)]
pub struct Mapping {
    sources: BTreeMap<&'static str, Source>,
    pub layout: Option<&'static str>,
}

impl Mapping {
    /// From the `field=column` items of `--map` and the `field=text` items of `--set`.
    pub fn parse(columns: &[String], constants: &[String]) -> Result<Self> {
        let mut mapping = Self::default();
        let items = columns.iter().map(|item| ("--map", item)).chain(constants.iter().map(|item| ("--set", item)));
        for (flag, item) in items {
            let Some((name, value)) = item.split_once('=') else {
                return Err(hinted(
                    format!("{flag}: {item:?} has no `=`"),
                    "write --map id=task_id,fixed=code or --set license=MIT",
                ));
            };
            let Some(field) = fields().find(|field| *field == name.trim()) else {
                let known = fields().collect::<Vec<_>>().join(", ");
                return Err(hinted(
                    format!("{flag}: unknown field `{name}`"),
                    format!("the field comes first, and is one of {known}"),
                ));
            };
            let source =
                if flag == "--map" { Source::Columns(value.trim().into()) } else { Source::Constant(value.into()) };
            if mapping.sources.insert(field, source).is_some() {
                return Err(hinted(
                    format!("{flag}: `{field}` is given twice"),
                    "join columns with `+`, as in tests=a+b",
                ));
            }
        }
        Ok(mapping)
    }

    /// Adds what the first row's layout implies. The user's choices stand.
    pub fn complete(&mut self, first: &Object) -> Result<()> {
        let other_languages = ["CPP/", "Go/", "Java/", "JavaScript/", "Rust/"];
        if first.has_key("buggy_solution") && other_languages.iter().any(|prefix| id_starts(first, prefix)) {
            return Err(hinted("this part of HumanEvalPack is not in Python", "import the file of its `python` part"));
        }
        let fits = |layout: &&Layout| layout.columns.iter().all(|(_, column)| first.has_key(column));
        let layout = LAYOUTS.iter().find(fits);
        let pairs = layout.iter().flat_map(|layout| layout.columns.iter().chain(layout.optional)).copied();
        for (field, column) in pairs.filter(|(_, column)| first.has_key(column)) {
            self.sources.entry(field).or_insert_with(|| Source::Columns(column.into()));
        }
        if let Some(layout) = layout.filter(|layout| (layout.is_original)(first)) {
            self.layout = Some(layout.name);
            for (field, text) in PROVENANCE_FIELDS.into_iter().zip(layout.provenance).filter(|it| !first.has_key(it.0))
            {
                self.sources.entry(field).or_insert_with(|| Source::Constant(text.into()));
            }
        }
        let has = |field: &&str| self.sources.contains_key(field) || first.has_key(field);
        let needs: [&[&str]; 3] = [&["id"], &["fixed", "broken", "attempt"], &["tests"]];
        let missing: Vec<_> = needs.iter().filter(|any| !any.iter().any(has)).map(|any| any[0]).collect();
        if !missing.is_empty() {
            let example: Vec<_> = missing.iter().map(|field| format!("{field}=COLUMN")).collect();
            let message = format!("no column is known for {}; {}", missing.join(", "), columns_of(first));
            return Err(hinted(message, format!("name them with --map {}", example.join(","))));
        }
        Ok(())
    }

    /// The columns that the user or the layout names.
    pub fn named_columns<'m>(&'m self, row: &Object) -> Vec<(&'static str, &'m str)> {
        let named = fields().filter(|field| self.sources.contains_key(field));
        named.flat_map(|field| self.columns(field, row).into_iter().map(move |column| (field, column))).collect()
    }

    pub fn uses(&self, column: &str, row: &Object) -> bool {
        self.fields_from(column, row).next().is_some()
    }

    pub fn takes(&self, field: &'static str, column: &str, row: &Object) -> bool {
        self.columns(field, row).contains(&column)
    }

    pub fn fields_from(&self, column: &str, row: &Object) -> impl Iterator<Item = &'static str> {
        fields().filter(move |field| self.takes(field, column, row))
    }

    /// The field's values in this row, as they are.
    pub fn cells<'r>(&self, field: &'static str, row: &'r Object) -> Vec<&'r Value> {
        self.columns(field, row).into_iter().filter_map(|column| cell(row, column)).collect()
    }

    pub fn place_of(field: &str) -> Place {
        match field {
            BROKEN | ATTEMPT | FIXED => Place::Stage,
            "prompt" | "tests" | "setup" => Place::EveryProgram,
            _ if PROVENANCE_FIELDS.contains(&field) => Place::Field(format!("provenance.{field}")),
            _ => Place::Field(field.to_owned()),
        }
    }

    /// A field that nobody mapped takes the column of its own name.
    fn columns<'m>(&'m self, field: &'static str, row: &Object) -> Vec<&'m str> {
        match self.sources.get(field) {
            Some(Source::Columns(whole)) if row.has_key(whole) => vec![whole],
            Some(Source::Columns(names)) => names.split('+').map(str::trim).filter(|name| !name.is_empty()).collect(),
            Some(Source::Constant(_)) => Vec::new(),
            None => vec![field],
        }
    }

    /// The field's pieces of text in this row, with LF line ends unless it is the id. Blank ones are left out.
    pub fn pieces(&self, field: &'static str, row: &Object) -> Result<Vec<String>> {
        let mut pieces = Vec::new();
        if let Some(Source::Constant(text)) = self.sources.get(field) {
            pieces.push(text.clone());
        }
        let takes_list = matches!(field, "tests" | "setup");
        for column in self.columns(field, row) {
            let Some(value) = cell(row, column) else { continue };
            // Spreadsheets hold a list as its JSON text.
            let listed = value.as_str().filter(|_| takes_list).and_then(|it| pyjson::parse(it, Rules::Python).ok());
            let value = listed.as_ref().filter(|it| it.as_array().is_some()).unwrap_or(value);
            for item in value.as_array().filter(|_| takes_list).unwrap_or(std::slice::from_ref(value)) {
                let is_label = field == "id" || !PROGRAM_FIELDS.contains(&field);
                pieces.push(match item {
                    Value::Text(text) if text.as_str().is_some() => text.escaped().into_owned(),
                    Value::Float(number) if number.is_nan() => continue,
                    Value::Float(number) if is_label && number.fract() == 0.0 => format!("{number:.0}"),
                    Value::Int(_) | Value::BigInt(_) | Value::Float(_) if is_label => pyjson::dumps(item, Style::Plain),
                    _ => {
                        let kind =
                            if matches!(item, Value::Text(_)) { "text that is not valid Unicode" } else { item.kind() };
                        let message = format!("the column `{column}` holds {kind}, but `{field}` must be text");
                        let hint =
                            format!("map another column, a nested one as {field}=outer.inner, or none as {field}=");
                        return Err(hinted(message, hint));
                    }
                });
            }
        }
        pieces.retain(|piece| !piece.trim().is_empty());
        if field != "id" {
            pieces.iter_mut().for_each(|piece| *piece = piece.replace("\r\n", "\n").replace('\r', "\n"));
        }
        Ok(pieces)
    }

    pub fn text(&self, field: &'static str, row: &Object) -> Result<Option<String>> {
        let join = |text: String, next: String| match field {
            "id" => format!("{text}/{next}"),
            _ if text.ends_with('\n') || next.starts_with('\n') => text + &next,
            _ => format!("{text}\n{next}"),
        };
        Ok(self.pieces(field, row)?.into_iter().reduce(join))
    }
}

/// A column, or a dotted path into one.
fn cell<'r>(row: &'r Object, column: &str) -> Option<&'r Value> {
    row.get(column).or_else(|| {
        let (outer, inner) = column.split_once('.')?;
        cell(row.get(outer)?.as_object()?, inner)
    })
}

pub fn has_column(row: &Object, column: &str) -> bool {
    let inner = column.split_once('.').and_then(|(outer, inner)| Some((row.get(outer)?.as_object()?, inner)));
    row.has_key(column) || inner.is_some_and(|(object, inner)| has_column(object, inner))
}

pub fn columns_of(row: &Object) -> String {
    let names: Vec<_> = row.iter().map(|(name, _)| name.escaped()).collect();
    format!("the columns are {}", some_of(&names, 40))
}
