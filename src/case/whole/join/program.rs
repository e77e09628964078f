//! Joins code, setup and tests into one program that prints a report.

use anyhow::{Result, ensure};
use foldhash::HashSet;

use super::assertions::rewrite;
use super::test_code::{CHECK, TestCode, is_called, words};
use crate::case::whole::sections::ImportedSections;
use crate::code::{Module, Statement, edited, indented, lex, main_guard_length};

const HARNESS: &str = include_str!("harness.py");
const UNIT_TESTS: &str = include_str!("unit.py");

/// A stage's code, whole.
pub struct StageCode {
    pub text: String,
    /// How many of its first lines are the row's prompt.
    pub prompt_lines: usize,
}

impl TestCode<'_> {
    pub fn program(&self, code: &StageCode, entry_point: &str) -> Result<String> {
        ensure!(!self.needs_runner(), "its tests need a test runner, which a whole program does not have");
        self.refuse_if_it_cannot_fail()?;
        let everything = [&code.text, self.setup, self.tests].concat();
        let tag = ImportedSections::new_tag(&everything);
        let module = Module::parse(&code.text);
        let (early, setup) = self.imports_for(&module);
        let (imports, tests) = leading_imports(self.tests);
        let (tests, runs_unit_tests) = runnable(tests, &module, entry_point, &tag);

        let mut harness = vec![compact(&HARNESS.replace("_harness", &format!("{tag}_harness")))];
        if runs_unit_tests {
            harness.push(UNIT_TESTS.replace("_unit_tests", &format!("{tag}_unit")));
        }
        if everything.contains("random") {
            harness.push(format!("import random as {tag}_random\n{tag}_random.seed(0)"));
        }
        let run = format!("with {tag}_harness() as {tag}:\n{}", indented(&tests, "    "));
        let mark = |section: &str| ImportedSections::mark(&tag, section);
        let sections = [
            (mark("setup"), early),
            (ImportedSections::code_mark(&tag, code.prompt_lines), self.without_main_block(&module, &tag)),
            (mark("harness"), joined(harness)),
            (mark("setup"), setup),
            (mark("tests"), joined([imports.to_owned(), run])),
        ];
        let sections = sections.into_iter().filter(|(_, text)| !text.trim().is_empty());
        Ok(joined(sections.map(|(mark, text)| format!("{mark}\n{}", text.trim_start_matches('\n')))) + "\n")
    }

    /// A test runner imports the code, so its main block does not run. One stays on if it sets something that the code
    /// or the tests would otherwise lack.
    fn without_main_block(&self, code: &Module, tag: &str) -> String {
        let (setup, tests) = (Module::parse(self.setup), Module::parse(self.tests));
        let outside =
            || code.statements.iter().filter(|it| !it.is_under_main).chain(&setup.statements).chain(&tests.statements);
        let bound: HashSet<_> = outside().flat_map(Statement::binds).collect();
        let lacking: HashSet<_> = outside().flat_map(Statement::reads).filter(|name| !bound.contains(name)).collect();
        let mut guarded = code.statements.iter().filter(|statement| statement.is_under_main);
        if guarded.any(|statement| statement.binds().any(|name| lacking.contains(name))) {
            return code.source.to_owned();
        }
        let lexed = lex(code.source);
        let guards = lexed.lines.iter().filter(|line| line.indent == 0).map(|line| lexed.of(line));
        let guards = guards.filter(|line| main_guard_length(line).is_some());
        let switch = ImportedSections::main_block_switch(tag);
        let edits = guards.map(|line| (line[0].end()..line[1].start, format!(" {switch}")));
        edited(code.source, edits.collect())
    }

    /// Setup runs after the code, whose classes it may use, except for imports that the code relies on.
    /// Gives those imports, and the rest of the setup.
    pub fn imports_for(&self, code: &Module) -> (String, String) {
        let bound: HashSet<_> = code.statements.iter().flat_map(Statement::binds).collect();
        let is_missing = |name| !bound.contains(name) && (name == "*" || words(code.source).contains(&name));
        let mut setup = Module::parse(self.setup).statements;
        setup.retain(|it| {
            it.is_import && !it.is_under_main && it.binds().any(is_missing) && !code.source.contains("__future__")
        });
        let early: Vec<_> = setup.iter().map(|statement| &self.setup[statement.span.clone()]).collect();
        (early.join("\n"), edited(self.setup, setup.iter().map(|it| (it.span.clone(), String::new())).collect()))
    }
}

/// The parts that are not empty, with two blank lines between.
fn joined(parts: impl IntoIterator<Item = String>) -> String {
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.trim().is_empty()).collect();
    parts.iter().map(|part| part.trim_start_matches('\n').trim_end()).collect::<Vec<_>>().join("\n\n\n")
}

/// These stay at the top level, where the code under test can be seen to need them.
fn leading_imports(tests: &str) -> (&str, &str) {
    let statements = Module::parse(tests).statements;
    let imports =
        statements.iter().take_while(|it| it.is_import && !it.is_under_main && !tests[it.span.clone()].contains(';'));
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
fn runnable(tests: &str, code: &Module, entry_point: &str, tag: &str) -> (String, bool) {
    let test_code = TestCode { setup: "", tests };
    let module = Module::parse(tests);
    let text = |statement: &Statement| &tests[statement.span.clone()];
    let is_taken = code.statements.iter().any(|statement| statement.binds().any(|name| name == CHECK));
    let has_check = module.statements.iter().any(|statement| statement.defines == Some(CHECK));
    let check = if is_taken && has_check { format!("{tag}_of") } else { CHECK.to_owned() };

    let (mut edits, mut calls, mut classes) = (Vec::new(), String::new(), Vec::new());
    for statement in &module.statements {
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
            Some(CHECK) if !is_called(&module, CHECK) => {
                calls += &format!("{check}({})\n", if takes_nothing { "" } else { entry_point });
            }
            Some(name) if name.starts_with("test") && !is_called(&module, name) => {
                calls += &format!("{name}({})\n", if takes_nothing { "" } else { entry_point });
            }
            None if source.contains("unittest.main(") || source.contains("pytest.main(") => {
                edits.push((statement.span.clone(), "pass".into()));
            }
            _ => {}
        }
    }
    let alias = test_code.candidate_alias(entry_point);
    let tests = format!("{alias}{}\n{calls}", edited(tests, edits).trim_matches('\n'));
    if test_code.has_unit_tests() {
        let (name, error) = (format!("{tag}_name"), format!("{tag}_error"));
        let run = format!(
            "for {name}, {error} in {tag}_unit({}):\n    with {tag}.check({name}) as {tag}_check:\n        \
             if {error} is not None:\n            raise {error}\n        \
             {tag}_check.holds({tag}_check.actual(True))\n",
            classes.join(", ")
        );
        return (tests + &run, true);
    }
    if lex(&tests).tokens.iter().any(|token| token.text == "assert") {
        return (rewrite(&tests, tag), false);
    }
    (format!("{tests}{tag}.holds({tag}.actual(True))\n"), false)
}
