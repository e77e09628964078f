//! Gives a suite of test code the isolation of a whole program's harness. It joins each stage's code with the tests as
//! `import` does, and grades by that.

use anyhow::Result;

use super::harness_grader::HarnessGrader;
use super::rules::{Conditions, Isolation};
use crate::case::{Case, CaseText, Files, Stage, StageCode, StageText, Suite, TestCode, Tests, whole_programs};
use crate::code::{Module, edited};
use crate::exec::Executor;
use crate::suite::uses_pytest;

/// `failing` are the stages that do not pass the suite. The inner error says why the answer cannot be kept apart.
pub fn prepare(
    case: &Case,
    suite: &Suite,
    failing: &[&str],
    conditions: Conditions,
    executor: &Executor,
) -> Result<Result<HarnessGrader, String>> {
    let (programs, entry_point) = match programs(case, suite) {
        Ok(joined) => joined,
        Err(reason) => return Ok(Err(reason)),
    };
    let stages = programs.iter().map(|(name, source)| StageText { name, source, stored: None }).collect();
    let joined = whole_programs(CaseText { entry_point, contract: case.contract, stages, ..CaseText::default() });
    HarnessGrader::prepare(
        &joined,
        Conditions { older_prompt: None, ..conditions },
        Isolation::Separate,
        failing,
        executor,
    )
}

/// Each labelled stage's name and program.
type Programs<'a> = Vec<(&'a str, String)>;

/// Also returns their entry point.
fn programs<'a>(case: &Case<'a>, suite: &Suite) -> Result<(Programs<'a>, String), String> {
    if !case.parts.language.is_python() {
        return Err(format!("tests in {} run in the process of their code", case.parts.language.name));
    }
    let written: Vec<&Stage> = case.labelled_stages().filter(|stage| !stage.module.source.trim().is_empty()).collect();
    let files: Vec<_> = written.iter().map(|stage| case.files_of(stage)).collect();
    let Some((path, best_code)) = files.last().and_then(|files| files.first_key_value()) else {
        return Err("it has no code to try the tests with".into());
    };
    if files.iter().any(|files| files.len() > 1) || !case.parts.shared.is_empty() {
        return Err("its code has other files beside it".into());
    }
    let tests = match &suite.tests {
        Tests::Code(tests) => tests,
        Tests::Files(own) if uses_pytest(own, &Files::new()) => return Err("its tests run under pytest".into()),
        Tests::Files(own) if own.len() == 1 => own.values().next().map_or("", String::as_str),
        _ => return Err("its tests are several files".into()),
    };
    if tests.contains("load_tests") {
        return Err("its tests load further ones".into());
    }
    let tests = without_imports_of(path.trim_end_matches(".py"), tests);
    let tests = TestCode { setup: "", tests: &tests };
    let entry_point = match Module::parse(best_code).definition_of(&case.entry_point) {
        Some(_) if tests.words().iter().any(|word| [&*case.entry_point, "candidate"].contains(word)) => {
            &case.entry_point
        }
        _ => *tests.entry_points(best_code).first().ok_or("its tests name no definition of the code")?,
    };
    let mut programs = Vec::new();
    for (stage, files) in written.iter().zip(&files) {
        let code = StageCode { text: files.values().cloned().collect(), prompt_lines: 0 };
        programs.push((stage.name, tests.program(&code, entry_point).map_err(|error| error.to_string())?));
    }
    Ok((programs, entry_point.to_owned()))
}

/// In one program, the code stands above the tests.
fn without_imports_of(module: &str, tests: &str) -> String {
    let parsed = Module::parse(tests);
    let is_plain_import = |&index: &usize| {
        let words: Vec<_> = parsed.tokens(index).iter().map(|token| token.text).collect();
        words.starts_with(&["from", module, "import"]) && !words.iter().any(|word| matches!(*word, "as" | ";"))
    };
    let imports = parsed.indices().filter(|&index| !parsed.statements[index].is_under_main).filter(is_plain_import);
    edited(tests, imports.map(|index| (parsed.statements[index].span.clone(), String::new())).collect())
}
