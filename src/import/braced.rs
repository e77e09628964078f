//! Makes the stages and suites of a row in any language but Python.

use anyhow::Result;

use super::code::RowCode;
use super::fields::{STAGES, TESTS};
use super::layouts::translation_in_humanevalpack;
use super::mapping::Mapping;
use super::row::lacking;
use super::suites;
use crate::case::{BROKEN, entry_of};
use crate::code::braced::{Item, ItemKind, Source};
use crate::error::hinted;
use crate::language::Language;
use crate::pyjson::{Object, Value};

/// The fields that running the row takes. `None` for a row in Python.
pub fn runnable(row: &Object, mapping: &Mapping) -> Result<Option<Object>> {
    let translation = translation_in_humanevalpack(row);
    let stated = mapping.text("language", row)?.and_then(|spelling| Language::spelt(&spelling));
    let language = stated.or(translation.as_ref().map(|(language, _)| *language)).unwrap_or_default();
    let Some(support) = language.support else { return Ok(None) };
    let mut runnable = Object::from([("language", language.id.into())]);
    let mut prompt = mapping.text("prompt", row)?.unwrap_or_default();
    if let Some((_, originals)) = translation {
        // In the C++ part, only `declaration` has all the headers that the solutions need.
        if let Some(declaration) = row.get("declaration").and_then(Value::as_str).filter(|_| language.id == "cpp") {
            prompt = support.with_imports_of(&Source::read(declaration, support.dialect()), &prompt);
        }
        runnable.set("translation_of", Value::Array(originals.map(Value::from).into()));
    }
    let flags = flags_in(&mapping.pieces("compile_flags", row)?);
    if !flags.is_empty() {
        runnable.set("compile_flags", Value::Array(flags.into_iter().map(Value::from).collect()));
    }

    let prompt = Source::read(&prompt, support.dialect());
    let mut stages = Object::default();
    let mut reference = prompt.text.to_owned();
    for stage in STAGES {
        let Some(code) = mapping.text(stage, row)? else { continue };
        // Code that the row gives whole stays as it is: what it lacks may be its bug.
        reference = after_prompt(&prompt, &code).map_or(code, |joined| support.as_file(&joined));
        stages.set(stage, Object::from([("code", reference.as_str().into())]));
    }
    if stages.is_empty() && mapping.has_code {
        return Err(lacking("code", row));
    }
    if let Some(name) = entry_point(mapping.text("entry_point", row)?, &prompt, &reference)? {
        runnable.set("entry_point", name);
    }
    if stages.is_empty() {
        stages.set(BROKEN, Object::from([("code", "".into())]));
    }
    runnable.set("implementations", stages);

    let mut suites = suites::of_row(row, mapping, &RowCode::default())?;
    let tests = mapping.pieces(TESTS, row)?.join("\n");
    if !tests.trim().is_empty() {
        let tests = [mapping.pieces("setup", row)?.join("\n"), tests].join("\n");
        let tests = support.with_imports_of(&prompt, tests.trim_start_matches('\n'));
        suites.set(TESTS, Object::from([("code", tests.into())]));
    }
    if suites.is_empty() {
        return Err(lacking("tests", row));
    }
    runnable.set("suites", suites);
    Ok(Some(runnable))
}

/// Each piece is a list as JSON, or words with spaces between them.
fn flags_in(pieces: &[String]) -> Vec<String> {
    let words = |piece: &String| piece.split_whitespace().map(str::to_owned).collect();
    pieces
        .iter()
        .flat_map(|piece| serde_json::from_str::<Vec<String>>(piece).unwrap_or_else(|_| words(piece)))
        .collect()
}

/// The function inside which the prompt ends.
fn opened<'a>(prompt: &Source<'a>) -> Option<&'a str> {
    let is_open = |item: &&Item| item.kind == ItemKind::Function && item.tokens.end == prompt.tokens.len();
    prompt.all_items().into_iter().rfind(is_open).filter(|_| prompt.open_brackets() > 0).map(|item| item.name)
}

/// `None` unless `code` continues the prompt.
fn after_prompt(prompt: &Source, code: &str) -> Option<String> {
    let alone = Source::read(code, prompt.dialect);
    let is_whole =
        opened(prompt).and_then(|name| alone.definition(name)).is_some_and(|it| it.kind == ItemKind::Function);
    if prompt.open_brackets() == 0 || is_whole {
        return None;
    }
    let line_end = if prompt.text.ends_with('\n') { "" } else { "\n" };
    let joined = format!("{}{line_end}{}\n", prompt.text.trim_start_matches('\n'), code.trim_end());
    // Some benchmarks leave the closing braces to the harness.
    let closers = "}\n".repeat(Source::read(&joined, prompt.dialect).open_brackets());
    let has_own_closer = code.trim_end().ends_with('}');
    Some(if has_own_closer && code.matches('}').count() > code.matches('{').count() {
        joined
    } else {
        joined + &closers
    })
}

/// What the prompt opens counts for more than a column, which HumanEvalPack has wrong in places.
fn entry_point(stated: Option<String>, prompt: &Source, reference: &str) -> Result<Option<String>> {
    let reference = Source::read(reference, prompt.dialect);
    match (stated.map(|name| name.trim().to_owned()), opened(prompt)) {
        (Some(name), _) if reference.tokens.is_empty() || reference.definition(entry_of(&name)).is_some() => {
            Ok(Some(name))
        }
        (_, Some(name)) => Ok(Some(name.to_owned())),
        (None, None) => Ok(None),
        (Some(name), None) => Err(hinted(
            format!("the code does not define the entry point `{name}`"),
            "name the column that the code continues with --map prompt=COLUMN, or leave it out with --map entry_point=",
        )),
    }
}
