//! Runs an answer in the process of a whole program's harness, as tests with mocks or shared files need.

use std::sync::LazyLock;

use anyhow::Result;
use serde_json::json;

use super::harness::{Harness, NAMES, statement_text};
use super::lent::{Lent, Piece};
use super::rules::Isolation;
use crate::case::{Case, Files, Parts, Role, Stage};
use crate::code::indented;
use crate::exec::{Execution, Executor, HashSeed, Interpreter};
use crate::suite::{Author, CHANNEL, RECORDING, SuiteRunner, definitions};

static TOGETHER: LazyLock<String> =
    LazyLock::new(|| definitions(&[CHANNEL, RECORDING], include_str!("python/together.py")));

/// The program that runs after the answer, in its scope: what the tests need of the stage, and then the tests.
pub fn shared_harness(case: &Case, stage: &Stage, has_fallbacks: bool) -> Harness {
    let module = &stage.module;
    let required = &case.subjects[..if has_fallbacks { 1 } else { case.subjects.len() }];
    let is_subject = |name: &str| case.subjects.iter().any(|subject| subject.name == name);
    let in_tests = stage.names_in_tests();
    let (mut given, mut tests) = (String::new(), String::new());
    for index in module.indices() {
        let (statement, text) = (&module.statements[index], statement_text(stage, index) + "\n");
        let is_read = statement.binds().any(|name| in_tests.contains(name));
        match stage.roles[index] {
            _ if module.is_blanket_import(index) || stage.picks_fixtures(index) => given += &text,
            Role::Tests => tests += &text,
            // A guess may have missed how the tests reach it.
            Role::Unused if !case.is_exact && !statement.binds().any(is_subject) => tests += &text,
            _ if statement.is_import && is_read => given += &text,
            // The tests may judge by such a function, so the answer's own version of it does not count.
            Role::Supplied if statement.defines.is_some() && !module.is_class(index) => given += &text,
            Role::Supplied => {
                if let Some(name) = statement.binds().min() {
                    given += &format!("if {name:?} not in {NAMES}:\n{}", indented(&text, "    "));
                }
            }
            _ => {}
        }
    }
    for subject in required {
        given += &format!("{0} = {NAMES}[{0:?}]\n", subject.name);
    }
    let required: Vec<_> = required.iter().map(|subject| subject.name.to_owned()).collect();
    Harness {
        isolation: Isolation::Shared,
        source: given + &tests,
        remote: required.clone(),
        required,
        ..Harness::default()
    }
}

pub fn run_together(
    harness: &Harness,
    (lent, code): (&Lent, &[Piece]),
    set: u32,
    author: Author,
    python: &Interpreter,
    executor: &Executor,
) -> Result<Execution> {
    let job = json!({
        "harness": harness.source,
        "required": harness.required,
        "unshown": lent.unshown,
        "unshown_names": lent.unshown_names,
        "pieces": code.iter().map(|piece| (&piece.source, piece.may_fail)).collect::<Vec<_>>(),
        "set": set,
    });
    // Tests that read the source of the code find the answer, which is the longest piece as a rule.
    let text = code.iter().map(|piece| &piece.source).max_by_key(|source| source.len());
    let files = Files::from([("answer.py".to_owned(), text.cloned().unwrap_or_default())]);
    let (parts, hash_seed) = (&Parts::default(), HashSeed::First);
    let runner = SuiteRunner { executor, python, parts, entry_point: "", hash_seed, author };
    runner.run_script(&TOGETHER, job, [&files; 2], None)
}
