//! Makes a record of one row.

use anyhow::Result;

use super::assertions::indented;
use super::mapping::{Mapping, PROVENANCE_FIELDS, TEXT_FIELDS, columns_of};
use super::program::Tests;
use crate::code::Outline;
use crate::code::lexer::lex;
use crate::digest::Digest;
use crate::error::hinted;
use crate::pyjson::{Object, Value};
use crate::record::{ATTEMPT, BROKEN, FIXED, Record};

/// Holds the columns that no field takes. They may give the repair away, so a public dataset leaves them out.
pub const UNMAPPED: &str = "upstream";

pub struct Converted {
    pub id: String,
    pub record: Object,
    /// Whether the tests could as well be about another function.
    pub is_guessed: bool,
}

pub fn convert(row: &Object, mapping: &Mapping, file_name: &str) -> Result<Converted> {
    let lacking = |what: &str| {
        hinted(format!("this row has no {what}; {}", columns_of(row)), "fill it in, drop the row, or correct --map")
    };
    let id = mapping.text("id", row)?.ok_or_else(|| lacking("id"))?;
    let block = |field| {
        Ok::<_, anyhow::Error>(
            mapping.pieces(field, row)?.iter().map(|it| indented(it, "")).collect::<Vec<_>>().join("\n"),
        )
    };
    let (setup, tests) = (without_own_imports(&block("setup")?), without_own_imports(&block("tests")?));
    if tests.starts_with("['") && tests.trim_end().ends_with(']') {
        let hint = "save the column as a list, or as the list's JSON text";
        return Err(hinted("the tests are one text that holds a Python list", hint));
    }
    if tests.is_empty() {
        return Err(lacking("tests"));
    }
    let tests = Tests { setup: &setup, tests: &tests };
    let prompt = mapping.text("prompt", row)?;
    let mut codes = Vec::new();
    for stage in [BROKEN, ATTEMPT, FIXED] {
        if let Some(code) = mapping.text(stage, row)? {
            codes.push((stage, whole(stage, code, prompt.as_deref())?));
        }
    }
    let (_, best) = codes.last().ok_or_else(|| lacking("code"))?;
    let named = mapping.text("entry_point", row)?;
    let subjects = named.as_ref().map_or_else(|| tests.subjects(best), |name| vec![name.trim()]);
    let Some(&entry_point) = subjects.first() else {
        return Err(hinted(
            "the tests use no function or class that the code defines",
            "name it with --map entry_point=COLUMN",
        ));
    };
    if !Outline::new(best, entry_point).has_entry_point() {
        let hint =
            "the entry point is a top-level function or class; with --map entry_point= it is found from the tests";
        return Err(hinted(format!("the code does not define the entry point `{entry_point}`"), hint));
    }

    let mut record = Object::from([("id", id.as_str().into())]);
    for field in TEXT_FIELDS {
        let text = mapping.text(field, row)?.or_else(|| prompt.clone().filter(|_| field == "contract"));
        text.into_iter().for_each(|text| record.set(field, text));
    }
    record.set("entry_point", entry_point);
    let mut stages = Object::default();
    for (stage, code) in &codes {
        let source = tests.program(code, entry_point)?;
        let sha256 = Digest::of(&source).to_string();
        stages.set(stage, Object::from([("source", source.into()), ("sha256", sha256.into())]));
    }
    record.set("implementations", stages);
    let mut provenance = Object::default();
    for field in PROVENANCE_FIELDS {
        let text = mapping.text(field, row)?.or_else(|| (field == "origin").then(|| file_name.to_owned()));
        text.into_iter().for_each(|text| provenance.set(field, text));
    }
    record.set("provenance", provenance);
    keep_unmapped(row, mapping, &mut record);
    let checked = Record::new(record).map_err(|defect| {
        hinted(defect.full_message(), defect.hint.unwrap_or_else(|| "correct the row or --map".into()))
    })?;
    Ok(Converted { id, record: checked.json().clone(), is_guessed: subjects.len() > 1 })
}

/// Tests often import the code from a file of its own. In a program it stands above them.
fn without_own_imports(tests: &str) -> String {
    let lexed = lex(tests);
    let (mut kept, mut done) = (String::new(), 0);
    for tokens in lexed.lines.iter().filter(|line| line.indent == 0).map(|line| lexed.of(line)) {
        if let [from, module, import, .., last] = tokens
            && (from.text, import.text) == ("from", "import")
            && matches!(module.text, "solution" | "submission" | "main")
            && !tokens.iter().any(|token| matches!(token.text, "as" | ";"))
        {
            kept += &tests[done..from.start];
            done = last.end();
        }
    }
    kept + &tests[done..]
}

/// Puts the prompt before a body that continues it.
fn whole(stage: &str, code: String, prompt: Option<&str>) -> Result<String> {
    let lexed = lex(&code);
    let is_body = lexed.lines.first().is_some_and(|line| line.indent > 0);
    match prompt.filter(|prompt| lex(prompt).tokens.iter().any(|token| token.text == "def")) {
        _ if !is_body => Ok(code),
        Some(prompt) if prompt.ends_with('\n') => Ok(format!("{prompt}{code}")),
        Some(prompt) => Ok(format!("{prompt}\n{code}")),
        None if matches!(lexed.tokens[0].text, "def" | "class" | "import" | "from") => Ok(indented(&code, "")),
        None => Err(hinted(
            format!("`{stage}` is the body of a function, without its `def` line"),
            "name the column that it continues with --map prompt=COLUMN",
        )),
    }
}

fn keep_unmapped(row: &Object, mapping: &Mapping, record: &mut Object) {
    let mut unmapped = row.without(&["member_only"]);
    unmapped.retain(|column, _| !mapping.uses(&column.escaped(), row));
    let mut withheld = row.get("member_only").cloned();
    if !unmapped.is_empty() {
        record.set(UNMAPPED, unmapped);
        // Anything of another shape stays as it is, and is refused as a malformed record.
        if let Value::Object(withheld) = withheld.get_or_insert_with(|| Object::default().into())
            && let Some(fields) = withheld.get("fields").map_or(Some(&[][..]), Value::as_array)
        {
            withheld.set("fields", Value::Array([fields, &[UNMAPPED.into()]].concat()));
        }
    }
    withheld.into_iter().for_each(|withheld| record.set("member_only", withheld));
}
