//! Reads a row's code: its stages, its test code and its entry point.

use anyhow::Result;

use super::fields::{CALLS, STAGES, TESTS};
use super::mapping::Mapping;
use super::row::lacking;
use crate::case::{StageCode, TestCode};
use crate::code::{Module, indented, lex};
use crate::error::hinted;
use crate::pyjson::Object;

#[derive(Default)]
pub struct RowCode {
    /// `broken`, `attempt` and `fixed`, as far as the row has them. Empty if the table has no code at all.
    pub stages: Vec<(&'static str, StageCode)>,
    pub prompt: String,
    pub setup: String,
    pub tests: String,
    pub entry_point: Option<String>,
    /// Whether the tests could as well be about another function.
    pub is_guessed: bool,
}

impl RowCode {
    pub fn read(row: &Object, mapping: &Mapping) -> Result<Self> {
        let mut code = Self { prompt: mapping.text("prompt", row)?.unwrap_or_default(), ..Self::default() };
        code.setup = test_block(&mapping.pieces("setup", row)?);
        code.tests = test_block(&mapping.pieces(TESTS, row)?);
        for stage in STAGES {
            if let Some(text) = mapping.text(stage, row)? {
                code.stages.push((stage, whole(stage, text, &code.prompt)?));
            }
        }
        if code.stages.is_empty() && mapping.has_code {
            return Err(lacking("code", row));
        }
        code.entry_point = mapping.text("entry_point", row)?.map(|name| name.trim().to_owned());
        let has_calls = mapping.suite_sources(row).iter().any(|it| it.field == CALLS && !it.cells.is_empty());
        code.settle_entry_point(has_calls)?;
        Ok(code)
    }

    pub fn test_code(&self) -> TestCode<'_> {
        TestCode { setup: &self.setup, tests: &self.tests }
    }

    /// The best code that the row has: the last stage's, or else the prompt's opening.
    pub fn reference(&self) -> &str {
        self.stages.last().map_or(&self.prompt, |(_, code)| &code.text)
    }

    /// Checks the entry point that the row names, or else finds it. A program that only reads its input needs none.
    fn settle_entry_point(&mut self, has_calls: bool) -> Result<()> {
        let has_stage = !self.stages.is_empty();
        if let Some(name) = &self.entry_point {
            if has_stage && Module::parse(self.reference()).definition_of(name).is_none() {
                let hint = "the entry point is a top-level function or class; with --map entry_point= it is found from the tests";
                return Err(hinted(format!("the code does not define the entry point `{name}`"), hint));
            }
            return Ok(());
        }
        let tests = if self.tests.is_empty() && has_calls { TestCode::OF_ANY_FUNCTION } else { self.test_code() };
        let subjects = tests.entry_points(self.reference());
        if let Some(name) = subjects.first() {
            // Every definition that the tests name is graded, so the choice matters only where they name none.
            let is_guessed = subjects.len() > 1 && !tests.words().contains(name);
            (self.entry_point, self.is_guessed) = (Some((*name).to_owned()), is_guessed);
            return Ok(());
        }
        let hint = "name it with --map entry_point=COLUMN";
        if has_stage && !self.tests.is_empty() {
            return Err(hinted("the tests use no function or class that the code defines", hint));
        }
        if has_calls || tests.takes_candidate() {
            return Err(hinted("nothing says which function the tests call", hint));
        }
        Ok(())
    }
}

/// The pieces of test code or setup as one block at the margin.
pub fn test_block(pieces: &[String]) -> String {
    without_own_imports(&pieces.iter().map(|piece| indented(piece, "")).collect::<Vec<_>>().join("\n"))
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

fn whole(stage: &str, code: String, prompt: &str) -> Result<StageCode> {
    let text = after_prompt(stage, code, prompt)?.trim_start_matches('\n').to_owned();
    let prompt = prompt.trim_matches('\n');
    let prompt_lines = if text.starts_with(prompt) { prompt.lines().count() } else { 0 };
    Ok(StageCode { text, prompt_lines })
}

/// Puts the prompt before a body that continues it.
fn after_prompt(stage: &str, code: String, prompt: &str) -> Result<String> {
    let lexed = lex(&code);
    let is_body = lexed.lines.first().is_some_and(|line| line.indent > 0);
    if !is_body {
        return Ok(code);
    }
    if lex(prompt).tokens.iter().any(|token| token.text == "def") {
        let line_end = if prompt.ends_with('\n') { "" } else { "\n" };
        return Ok(format!("{prompt}{line_end}{code}"));
    }
    if matches!(lexed.tokens[0].text, "def" | "class" | "import" | "from") {
        return Ok(indented(&code, ""));
    }
    Err(hinted(
        format!("`{stage}` is the body of a function, without its `def` line"),
        "name the column that it continues with --map prompt=COLUMN",
    ))
}
