//! Makes a record of one row.

use anyhow::Result;

use super::mapping::{Mapping, PROVENANCE_FIELDS, columns_of, text_fields};
use super::tiers;
use crate::case::{ATTEMPT, BROKEN, FIXED, StageCode, TestCode};
use crate::code::{Module, indented, lex};
use crate::digest::Digest;
use crate::error::hinted;
use crate::pyjson::Object;
use crate::record::Record;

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
    let tests = TestCode { setup: &setup, tests: &tests };
    let prompt = mapping.text("prompt", row)?;
    let mut codes = Vec::new();
    for stage in [BROKEN, ATTEMPT, FIXED] {
        if let Some(code) = mapping.text(stage, row)? {
            codes.push((stage, whole(stage, code, prompt.as_deref())?));
        }
    }
    let best = &codes.last().ok_or_else(|| lacking("code"))?.1.text;
    let named = mapping.text("entry_point", row)?;
    let subjects = named.as_ref().map_or_else(|| tests.entry_points(best), |name| vec![name.trim()]);
    let Some(&entry_point) = subjects.first() else {
        return Err(hinted(
            "the tests use no function or class that the code defines",
            "name it with --map entry_point=COLUMN",
        ));
    };
    if Module::parse(best).definition_of(entry_point).is_none() {
        let hint =
            "the entry point is a top-level function or class; with --map entry_point= it is found from the tests";
        return Err(hinted(format!("the code does not define the entry point `{entry_point}`"), hint));
    }

    let mut record = Object::from([("id", id.as_str().into())]);
    for field in text_fields() {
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
    tiers::carry_over(row, mapping, &mut record)?;
    let checked = Record::new(record).map_err(|defect| {
        hinted(defect.full_message(), defect.hint.unwrap_or_else(|| "correct the row or --map".into()))
    })?;
    // Every definition that the tests name is graded, so the choice matters only where they name none.
    let is_guessed = subjects.len() > 1 && !tests.words().contains(&entry_point);
    Ok(Converted { id, record: checked.json().clone(), is_guessed })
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

fn whole(stage: &str, code: String, prompt: Option<&str>) -> Result<StageCode> {
    let text = after_prompt(stage, code, prompt)?.trim_start_matches('\n').to_owned();
    let prompt = prompt.unwrap_or_default().trim_matches('\n');
    let prompt_lines = if text.starts_with(prompt) { prompt.lines().count() } else { 0 };
    Ok(StageCode { text, prompt_lines })
}

/// Puts the prompt before a body that continues it.
fn after_prompt(stage: &str, code: String, prompt: Option<&str>) -> Result<String> {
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
