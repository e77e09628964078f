//! Writes a row's code and test code as the stages and suites of a record in parts.

use std::collections::BTreeSet;

use anyhow::Result;

use super::code::RowCode;
use crate::case::{BROKEN, DEFAULT_MAIN_FILE, TestCode};
use crate::code::{Module, Providers, Statement};
use crate::pyjson::Object;

/// A row without code gets an empty program: it must fail, and its task asks to write the program.
pub fn stages(code: &RowCode) -> Object {
    let stage = |text: String| Object::from([("code", text.into())]);
    let mut stages = Object::default();
    for (name, stage_code) in &code.stages {
        let (imports, _) = code.test_code().imports_for(&Module::parse(&stage_code.text));
        stages.set(name, stage(joined(&[&imports, &stage_code.text])));
    }
    if stages.is_empty() {
        stages.set(BROKEN, stage(String::new()));
    }
    stages
}

/// A `code` suite of `tests` and the row's setup, or a `files` suite if only pytest can run them.
pub fn test_suite(code: &RowCode, tests: &str) -> Result<Object> {
    let test_code = TestCode { setup: &code.setup, tests };
    test_code.refuse_if_it_cannot_fail()?;
    let helpers = helpers_of_prompt(code, &test_code);
    if test_code.needs_runner() {
        let alias = code.entry_point.as_deref().map(|name| test_code.candidate_alias(name)).unwrap_or_default();
        let text = joined(&[&import_of_code(code, &test_code), &helpers, &code.setup, &alias, tests]);
        let path = format!("test_{DEFAULT_MAIN_FILE}");
        return Ok(Object::from([("files", Object::from([(path.as_str(), text.into())]).into())]));
    }
    Ok(Object::from([("code", joined(&[&helpers, &code.setup, tests]).into())]))
}

/// The tests keep their own copy of what they use of the prompt, so that an answer need not repeat it and cannot
/// change it.
fn helpers_of_prompt(code: &RowCode, tests: &TestCode) -> String {
    let prompt = Module::parse(&code.prompt);
    let Some(entry) = code.entry_point.as_deref().and_then(|name| prompt.definition_of(name)) else {
        return String::new();
    };
    let is_function = |name: &&str| {
        let definition = prompt.definition_among(0..entry, name);
        definition.is_some_and(|index| prompt.statements[index].defines.is_some() && !prompt.is_class(index))
    };
    let used = tests.words().into_iter().filter(is_function);
    prompt.render(Providers::of(&prompt, 0..entry).needed_for(&prompt, used))
}

/// Names what the tests use, because with `*` pytest would collect any `test_…` function of an answer.
fn import_of_code(code: &RowCode, tests: &TestCode) -> String {
    let (reference, words) = (Module::parse(code.reference()), tests.words());
    let bound = reference.statements.iter().filter(|it| !it.is_under_main).flat_map(Statement::binds);
    let mut names: BTreeSet<_> = bound.filter(|name| words.contains(name)).collect();
    let own = Module::parse(tests.tests);
    for name in own.statements.iter().flat_map(Statement::binds) {
        names.remove(name);
    }
    names.extend(code.entry_point.as_deref());
    let names = if names.is_empty() { "*".to_owned() } else { Vec::from_iter(names).join(", ") };
    format!("from {} import {names}", DEFAULT_MAIN_FILE.trim_end_matches(".py"))
}

/// The blocks that are not blank, with an empty line between.
fn joined(blocks: &[&str]) -> String {
    let blocks: Vec<_> = blocks.iter().filter(|it| !it.trim().is_empty()).map(|it| it.trim_matches('\n')).collect();
    blocks.join("\n\n") + "\n"
}
