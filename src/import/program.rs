//! Joins code, setup and tests into one program that prints a report.

use std::collections::HashSet;

use anyhow::Result;

use super::assertions::{edited, indented, rewrite};
use crate::code::lexer::{Kind, lex};
use crate::code::{Outline, Role, Statement};
use crate::error::hinted;

const HARNESS: &str = include_str!("harness.py");
const UNIT_TESTS: &str = include_str!("unit.py");

/// HumanEval's convention: the tests are the body of `check(candidate)`.
const CHECK: &str = "check";
const CANDIDATE: &str = "candidate";

pub struct Tests<'a> {
    pub setup: &'a str,
    pub tests: &'a str,
}

impl Tests<'_> {
    /// The functions and classes of `code` that the tests could be about, the likeliest first.
    pub fn subjects<'c>(&self, code: &'c str) -> Vec<&'c str> {
        let outline = Outline::new(code, "");
        let named: Vec<_> = [self.tests, self.setup].into_iter().flat_map(words).collect();
        let own: HashSet<_> = Outline::new(self.tests, "").statements.iter().filter_map(|it| it.defines).collect();
        let is_class = |statement: &Statement| code[statement.span.clone()].starts_with("class");
        let defined = |classes| {
            let statements = outline.statements.iter().filter(move |statement| is_class(statement) == classes);
            statements.filter_map(|statement| statement.defines).collect::<Vec<_>>()
        };
        let assigned = outline.statements.iter().filter(|it| !it.is_import).flat_map(Statement::binds).collect();
        let position = |name: &str| named.iter().position(|word| *word == name).filter(|_| !own.contains(name));
        let tested = [defined(false), defined(true), assigned].into_iter().find_map(|mut names: Vec<&str>| {
            names.retain(|name| position(name).is_some());
            names.sort_by_key(|name| position(name));
            (!names.is_empty()).then_some(names)
        });
        let mut names = tested.unwrap_or_else(|| match named.contains(&CANDIDATE) || own.contains(CHECK) {
            true => defined(false).into_iter().rev().collect(),
            false => Vec::new(),
        });
        let mut seen = HashSet::new();
        names.retain(|name| seen.insert(*name));
        let needs = |user: &str, name| {
            Outline::new(code, user).statements.iter().any(|it| it.role == Role::Needed && it.defines == Some(name))
        };
        let is_helper = |name| names.iter().any(|&user| user != name && needs(user, name) && !needs(name, user));
        names.iter().copied().filter(|name| !is_helper(name)).collect()
    }

    pub fn program(&self, code: &str, entry_point: &str) -> Result<String> {
        let everything = [code, self.setup, self.tests].concat();
        let mut report = "_tests".to_owned();
        while everything.contains(&report) {
            report.push('_');
        }
        let outline = Outline::new(code, entry_point);
        let (early, setup) = self.imports_for(&outline);
        let (imports, tests) = leading_imports(self.tests);
        let (tests, runs_unit_tests) = runnable(tests, &outline, entry_point, &report)?;

        let harness = HARNESS.replace("_harness", &format!("{report}_harness"));
        let mut parts = vec![early, code.to_owned(), compact(&harness)];
        if runs_unit_tests {
            parts.push(UNIT_TESTS.replace("_unit_tests", &format!("{report}_unit")));
        }
        if everything.contains("random") {
            parts.push(format!("import random as {report}_random\n{report}_random.seed(0)"));
        }
        parts.extend([setup, imports.to_owned()]);
        parts.push(format!("with {report}_harness() as {report}:\n{}", indented(&tests, "    ")));
        let parts = parts.iter().map(|part| part.trim_start_matches('\n').trim_end()).filter(|part| !part.is_empty());
        Ok(parts.collect::<Vec<_>>().join("\n\n\n") + "\n")
    }

    /// Setup runs after the code, whose classes it may use, except for imports that the code relies on.
    fn imports_for(&self, code: &Outline) -> (String, String) {
        let bound: HashSet<_> = code.statements.iter().flat_map(Statement::binds).collect();
        let is_missing = |name| !bound.contains(name) && (name == "*" || words(code.source).contains(&name));
        let mut setup = Outline::new(self.setup, "").statements;
        setup.retain(|it| it.is_import && it.binds().any(is_missing) && !code.source.contains("__future__"));
        let early: Vec<_> = setup.iter().map(|statement| &self.setup[statement.span.clone()]).collect();
        (early.join("\n"), edited(self.setup, setup.iter().map(|it| (it.span.clone(), String::new())).collect()))
    }
}

/// The names in `source`, less attributes.
fn words(source: &str) -> Vec<&str> {
    let tokens = lex(source).tokens;
    let is_name = |at: usize| tokens[at].kind == Kind::Name && (at == 0 || tokens[at - 1].text != ".");
    (0..tokens.len()).filter(|&at| is_name(at)).map(|at| tokens[at].text).collect()
}

/// These stay at the top level, where the code under test can be seen to need them.
fn leading_imports(tests: &str) -> (&str, &str) {
    let statements = Outline::new(tests, "").statements;
    let imports = statements.iter().take_while(|it| it.is_import && !tests[it.span.clone()].contains(';'));
    tests.split_at(imports.last().map_or(0, |last| last.span.end))
}

/// Puts the import of built-in names on one line, since every program repeats it.
fn compact(harness: &str) -> String {
    let Some((before, (names, after))) = harness
        .split_once("(  # noqa: UP029\n")
        .and_then(|(before, rest)| Some((before, rest.split_once(",\n    )")?)))
    else {
        return harness.to_owned();
    };
    format!("{before}{}{after}", names.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The tests as checks, with the calls that a test runner would make. Also says whether they use `unittest`.
fn runnable(tests: &str, code: &Outline, entry_point: &str, report: &str) -> Result<(String, bool)> {
    let outline = Outline::new(tests, "");
    let text = |statement: &Statement| &tests[statement.span.clone()];
    let is_called =
        |name| outline.statements.iter().any(|it| it.defines != Some(name) && it.reads().any(|it| it == name));
    let is_taken = code.statements.iter().any(|statement| statement.binds().any(|name| name == CHECK));
    let has_check = outline.statements.iter().any(|statement| statement.defines == Some(CHECK));
    let check = if is_taken && has_check { format!("{report}_of") } else { CHECK.to_owned() };
    let has_unit_tests = lex(tests).tokens.iter().any(|token| token.text.ends_with("TestCase"));

    let (mut edits, mut calls, mut classes) = (Vec::new(), String::new(), Vec::new());
    for statement in &outline.statements {
        let source = text(statement);
        let tokens = lex(source).tokens;
        let name_at = tokens.iter().position(|token| token.text == "def").map_or(0, |at| at + 1);
        if has_check && tokens.get(name_at).is_some_and(|token| token.text == CHECK) {
            let start = statement.span.start + tokens[name_at].start;
            edits.push((start..start + CHECK.len(), check.clone()));
        }
        let takes_nothing = tokens.get(name_at + 2).is_some_and(|token| token.text == ")");
        match statement.defines {
            Some(name) if tokens[0].text == "class" => classes.push(name),
            Some(CHECK) if !is_called(CHECK) => {
                calls += &format!("{check}({})\n", if takes_nothing { "" } else { entry_point });
            }
            Some(name) if name.starts_with("test") && !is_called(name) => {
                let takes_candidate = tokens.get(name_at + 2).is_some_and(|token| token.text == CANDIDATE);
                if tokens[0].text != "def" || !(takes_nothing || takes_candidate) {
                    let message = format!("the test `{name}` needs a test runner, which imported programs do not have");
                    return Err(hinted(message, "call it at the end of the tests, or write it as plain assertions"));
                }
                calls += &format!("{name}({})\n", if takes_nothing { "" } else { entry_point });
            }
            None if source.contains("unittest.main(") || source.contains("pytest.main(") => {
                edits.push((statement.span.clone(), "pass".into()));
            }
            _ => {}
        }
    }
    if let Some(class) = classes.iter().find(|name| !has_unit_tests && name.starts_with("Test") && !is_called(name)) {
        let message = format!("the class `{class}` needs a test runner, which imported programs do not have");
        return Err(hinted(message, "derive it from `unittest.TestCase`, or write it as plain assertions"));
    }
    let reads_candidate = outline.statements.iter().any(|statement| statement.reads().any(|name| name == CANDIDATE));
    let alias = if reads_candidate && entry_point != CANDIDATE {
        format!("{CANDIDATE} = {entry_point}\n")
    } else {
        String::new()
    };
    let tests = format!("{alias}{}\n{calls}", edited(tests, edits).trim_matches('\n'));
    if has_unit_tests {
        let (name, error) = (format!("{report}_name"), format!("{report}_error"));
        let run = format!(
            "for {name}, {error} in {report}_unit({}):\n    with {report}.check({name}) as {report}_check:\n        \
             if {error} is not None:\n            raise {error}\n        \
             {report}_check.holds({report}_check.actual(True))\n",
            classes.join(", ")
        );
        return Ok((tests + &run, true));
    }
    let tokens = lex(&tests).tokens;
    if tokens.iter().any(|token| token.text == "assert") {
        return Ok((rewrite(&tests, report), false));
    }
    let can_fail = |text: &str| matches!(text, "raise" | "raises") || text.starts_with("assert");
    if !tokens.iter().any(|token| token.kind == Kind::Name && can_fail(token.text)) {
        return Err(hinted("the tests assert nothing", "write them as `assert f(1) == 2`, or as a `unittest` class"));
    }
    Ok((format!("{tests}{report}.holds({report}.actual(True))\n"), false))
}
