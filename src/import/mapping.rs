//! Says which columns make which fields: from a known layout, from equal names, and from the user.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;

use super::fields::{
    CALLS, LABELS, PARTS_FIELDS, PROVENANCE_FIELDS, SPLIT, STAGES, STDIO, TESTS, fields, is_code, takes_list,
};
use super::layouts::{HUMANEVAL_PLUS, Layout, LayoutSuite, translation_in_humanevalpack};
use super::row::{Cell, columns_of, has_column};
use crate::case::{ATTEMPT, BROKEN, FIXED};
use crate::error::hinted;
use crate::language::Language;
use crate::pyjson::Object;

/// Where a column ends up in a record.
pub enum Place {
    Stage(&'static str),
    Suite(&'static str),
    /// At this dotted path.
    Field(String),
    EveryProgram,
}

/// What a row has for one suite.
pub struct SuiteSource<'a> {
    pub name: &'static str,
    /// `tests`, `stdio` or `calls`.
    pub field: &'static str,
    pub cells: Vec<Cell<'a>>,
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
    layout_suites: Vec<&'static LayoutSuite>,
    /// The benchmark that was recognised.
    pub benchmark: Option<&'static str>,
    /// Whether calls are judged as EvalPlus does.
    pub is_evalplus: bool,
    /// Whether no row becomes whole programs.
    pub is_in_parts: bool,
    /// Whether the table has a column for any stage.
    pub has_code: bool,
}

impl Mapping {
    /// From the `field=column` items of `--map` and the `field=text` items of `--set`.
    pub fn parse(columns: &[String], constants: &[String], is_in_parts: bool) -> Result<Self> {
        let mut mapping = Self { is_in_parts, ..Self::default() };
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

    /// Whether the user, the layout or [`Self::take_by_name`] has said where the field comes from.
    pub fn is_given(&self, field: &str) -> bool {
        self.sources.contains_key(field)
    }

    pub fn take_by_name(&mut self, field: &'static str) {
        self.sources.insert(field, Source::Columns(field.to_owned()));
    }

    /// Adds what the first row's layout implies. The user's choices stand.
    pub fn complete(&mut self, first: &Object) -> Result<()> {
        let is_named = |option: &&'static str| self.sources.contains_key(option) && self.has(option, first);
        let named_options: Vec<_> = ["compare", "tolerance"].into_iter().filter(is_named).collect();
        if let Some(layout) = Layout::of(first) {
            self.adopt(layout, first);
        }
        self.has_code = STAGES.iter().any(|stage| self.has(stage, first));
        // A whole program needs code and test code, and cannot read standard input since its main block is off.
        self.is_in_parts |= !self.has_code || !self.has(TESTS, first) || self.has(STDIO, first);
        self.is_in_parts |= self.is_in_another_language(first)?;

        let has_stdio = self.has(STDIO, first);
        let has_calls = self.has(CALLS, first) || self.layout_suites.iter().any(|suite| suite.field == CALLS);
        let has_tests = has_stdio || has_calls || self.has(TESTS, first) || !self.layout_suites.is_empty();
        if !self.has("id", first) || !has_tests {
            return Err(self.missing_fields(has_tests, first));
        }
        for option in named_options {
            let kinds = match option {
                "compare" if !has_stdio => "`stdio`",
                "tolerance" if !has_stdio && !has_calls => "`stdio` or `calls`",
                _ => continue,
            };
            let message = format!("`{option}` applies only to {kinds}, for which no column is known");
            return Err(hinted(message, format!("name that column with --map, or leave out `{option}`")));
        }
        Ok(())
    }

    /// A column `language` beside Python code may mean something else.
    fn is_in_another_language(&self, first: &Object) -> Result<bool> {
        let own_column = first.get("language").and_then(|it| it.as_str()).map(str::to_owned);
        let stated = if self.sources.contains_key("language") { self.text("language", first)? } else { own_column };
        let is_python =
            |stage: &&'static str| self.text(stage, first).ok().flatten().is_some_and(|it| it.contains("def "));
        let is_other = stated.and_then(|it| Language::spelt(&it)).is_some_and(|it| !it.is_python());
        let is_meant = self.sources.contains_key("language") || !STAGES.iter().chain(&["prompt"]).any(is_python);
        Ok(is_other && is_meant || translation_in_humanevalpack(first).is_some())
    }

    fn adopt(&mut self, layout: &'static Layout, first: &Object) {
        for suite in layout.suites {
            let is_replaced = suite.field != TESTS && self.sources.contains_key(suite.field);
            if !is_replaced && !self.uses(suite.column, first) {
                self.layout_suites.push(suite);
            }
        }
        for &(field, column) in layout.columns.iter().chain(layout.optional) {
            if first.has_key(column) {
                self.sources.entry(field).or_insert_with(|| Source::Columns(column.into()));
            }
        }
        self.is_evalplus = layout.name == HUMANEVAL_PLUS;
        if (layout.is_original)(first) {
            self.benchmark = Some(layout.name);
            for (field, text) in PROVENANCE_FIELDS.into_iter().zip(layout.provenance) {
                if !first.has_key(field) {
                    self.sources.entry(field).or_insert_with(|| Source::Constant(text.into()));
                }
            }
        }
    }

    fn missing_fields(&self, has_tests: bool, first: &Object) -> anyhow::Error {
        let needs = [("id", self.has("id", first)), (FIXED, self.has_code), (TESTS, has_tests)];
        let missing: Vec<_> = needs.into_iter().filter(|(_, is_there)| !is_there).map(|(field, _)| field).collect();
        let example: Vec<_> = missing.iter().map(|field| format!("{field}=COLUMN")).collect();
        let other_kinds = if has_tests { "" } else { "; tests that are data go under `stdio` or `calls`" };
        hinted(
            format!("no column is known for {}; {}", missing.join(", "), columns_of(first)),
            format!("name them with --map {}{other_kinds}", example.join(",")),
        )
    }

    /// An exercise's row holds only text, because its code and tests come from its files.
    pub fn refuse_code_fields(&self) -> Result<()> {
        if let Some(field) =
            self.sources.keys().find(|field| is_code(field) || PARTS_FIELDS.contains(field) && **field != SPLIT)
        {
            let message = format!("`{field}` cannot be given for folders, whose files hold the code and the tests");
            return Err(hinted(message, "leave it out of --map and --set"));
        }
        Ok(())
    }

    /// Whether the table has the field, going by its first row.
    fn has(&self, field: &'static str, first: &Object) -> bool {
        match self.sources.get(field) {
            Some(Source::Constant(_)) => true,
            Some(Source::Columns(_)) => !self.columns(field, first).is_empty(),
            None => self.columns(field, first).iter().any(|column| first.has_key(column)),
        }
    }

    /// The columns that the user or the layout names.
    pub fn named_columns<'m>(&'m self, row: &Object) -> Vec<(&'static str, &'m str)> {
        let named = fields().filter(|field| self.sources.contains_key(field));
        named.flat_map(|field| self.columns(field, row).into_iter().map(move |column| (field, column))).collect()
    }

    /// Whether the object has a column that could give a record its id.
    pub fn finds_id(&self, object: &Object) -> bool {
        object.has_key("task_id") || self.columns("id", object).iter().any(|column| has_column(object, column))
    }

    /// The columns of the fields that take no list.
    pub fn text_columns<'m>(&'m self, row: &Object) -> impl Iterator<Item = &'m str> {
        fields().filter(|field| !takes_list(field)).flat_map(|field| self.columns(field, row))
    }

    pub fn label_columns<'m>(&'m self, row: &Object) -> impl Iterator<Item = &'m str> {
        LABELS.into_iter().flat_map(|field| self.columns(field, row))
    }

    pub fn uses(&self, column: &str, row: &Object) -> bool {
        !self.places_of(column, row).is_empty()
    }

    pub fn takes(&self, field: &'static str, column: &str, row: &Object) -> bool {
        self.columns(field, row).contains(&column)
    }

    pub fn places_of(&self, column: &str, row: &Object) -> Vec<Place> {
        let place_of = |field| match field {
            BROKEN | ATTEMPT | FIXED => Place::Stage(field),
            STDIO | CALLS => Place::Suite(field),
            TESTS if self.is_in_parts => Place::Suite(field),
            "prompt" | TESTS | "setup" | "compare" | "tolerance" | "compile_flags" => Place::EveryProgram,
            _ if PROVENANCE_FIELDS.contains(&field) => Place::Field(format!("provenance.{field}")),
            _ => Place::Field(field.to_owned()),
        };
        let mut places: Vec<_> = fields().filter(|field| self.takes(field, column, row)).map(place_of).collect();
        places.extend(self.layout_suites.iter().filter(|it| it.column == column).map(|it| Place::Suite(it.name)));
        places
    }

    /// The field's values in this row, as they are. Null is left out.
    pub fn cells<'a>(&'a self, field: &'static str, row: &'a Object) -> Vec<Cell<'a>> {
        if let Some(Source::Constant(text)) = self.sources.get(field) {
            return vec![Cell { column: field, value: Cow::Owned(text.as_str().into()) }];
        }
        self.columns(field, row).into_iter().filter_map(|column| Cell::of(row, column)).collect()
    }

    /// The suites other than the field `tests`.
    pub fn suite_sources<'a>(&'a self, row: &'a Object) -> Vec<SuiteSource<'a>> {
        let mut sources = Vec::new();
        for field in [STDIO, CALLS] {
            sources.push(SuiteSource { name: field, field, cells: self.cells(field, row) });
        }
        for &&LayoutSuite { name, field, column } in &self.layout_suites {
            sources.push(SuiteSource { name, field, cells: Cell::of(row, column).into_iter().collect() });
        }
        sources
    }

    /// A field that nobody mapped takes the column of its own name.
    fn columns<'m>(&'m self, field: &'static str, row: &Object) -> Vec<&'m str> {
        match self.sources.get(field) {
            Some(Source::Columns(whole)) if row.has_key(whole) => vec![whole],
            Some(Source::Columns(names)) => names.split('+').map(str::trim).filter(|name| !name.is_empty()).collect(),
            Some(Source::Constant(_)) => Vec::new(),
            None if PARTS_FIELDS.contains(&field) && !self.is_in_parts => Vec::new(),
            None => vec![field],
        }
    }

    /// The field's pieces of text in this row.
    pub fn pieces(&self, field: &'static str, row: &Object) -> Result<Vec<String>> {
        let mut pieces = Vec::new();
        for cell in self.cells(field, row) {
            pieces.extend(cell.pieces(field)?);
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
