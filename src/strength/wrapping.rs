//! Copies of `fixed` whose entry point is wrapped: to learn what the checks pass it, or to alter what it returns.

use std::collections::HashSet;

use anyhow::Result;
use serde::Deserialize;

use super::scripts::WRAPPING;
use super::study::{Skipped, Study};
use crate::case::{Files, Outcome, Stage, Tests};
use crate::code::Module;
use crate::digest::hex;
use crate::exec::HashSeed;
use crate::grade::USUAL_SETS;
use crate::verify::StageRunner;

/// A line that `wrapping.py` writes. Each is `None` for a value that has no literal.
#[derive(Deserialize)]
struct Reported {
    #[serde(deserialize_with = "Option::deserialize")]
    caseforge_call: Option<String>,
    result: Option<String>,
}

impl Study<'_> {
    /// `change` is one of `changes.py`, or `""` to report each call on standard error.
    pub(super) fn wrapped(&self, code: &Files, change: &str) -> Files {
        let defines =
            |text: &str| Module::parse(text).statements.iter().any(|it| it.defines == Some(self.entry_root()));
        let main = self.case().parts.main_file(code).filter(|path| code.contains_key(*path));
        let home = main.into_iter().chain(code.keys().map(String::as_str)).find(|path| defines(&code[*path]));
        let mut files = code.clone();
        if let Some(text) = home.or(main).and_then(|path| files.get_mut(path)) {
            *text += &self.wrapping_statement(change);
        }
        files
    }

    /// `Solution`, for the entry point `Solution().run`.
    fn entry_root(&self) -> &str {
        self.case().entry_point.split(['.', '(']).next().unwrap_or_default()
    }

    fn wrapping_statement(&self, change: &str) -> String {
        // In hex, so that no text can be taken for code.
        let entry_point = hex(&self.case().entry_point);
        let source = hex(format!("{}\nwrap(names, bytes.fromhex('{entry_point}').decode(), {change:?})", *WRAPPING));
        format!(
            "\n\n__import__('builtins').exec(b''.fromhex('{source}'), {{'names': __import__('builtins').globals()}})\n"
        )
    }

    /// The arguments and the result of each distinct call that the checks make, as literals. A result may be `""`.
    pub(super) fn known_calls(&self, fixed: &Stage) -> Result<Result<Vec<[String; 2]>, Skipped>> {
        let case = self.case();
        let mut outputs = if case.parts.is_in_parts() { Vec::new() } else { self.reports_of_harness(fixed)? };
        let wrapped = self.wrapped(&case.files_of(fixed), "");
        for suite in case.parts.suites.iter().filter(|suite| !matches!(suite.tests, Tests::Stdio(..))) {
            outputs.push(self.runner(self.executor).run(suite, &wrapped)?.own_errors);
        }
        let lines = outputs.iter().flat_map(|output| output.lines());
        let reported: Vec<Reported> = lines.filter_map(|line| serde_json::from_str(line).ok()).collect();
        let name = &case.entry_point;
        if reported.is_empty() {
            return Ok(Err(format!("no check gets a result from `{name}`")));
        }
        if reported.iter().all(|call| call.result.is_none()) {
            return Ok(Err(format!("`{name}` returns what has no literal, such as an object or a generator")));
        }
        let mut seen = HashSet::new();
        let calls = reported.into_iter().filter_map(|it| Some([it.caseforge_call?, it.result.unwrap_or_default()]));
        let calls: Vec<_> = calls.filter(|call| seen.insert(call.clone())).collect();
        if calls.is_empty() {
            return Ok(Err(format!("its checks pass `{name}` what has no literal, such as an object or a function")));
        }
        Ok(Ok(calls))
    }

    /// What each fixture set that `fixed` passes writes to standard error.
    fn reports_of_harness(&self, fixed: &Stage) -> Result<Vec<String>> {
        let mut numbers = vec![0];
        if let Some(sets) = &fixed.fixture_sets {
            numbers.clone_from(&sets.numbers);
            if numbers.is_empty() {
                numbers.extend((1..=USUAL_SETS).chain([sets.selected]));
            }
        }
        let Some(definition) = fixed.definition_of(self.entry_root()) else { return Ok(Vec::new()) };
        let end = fixed.module.statements[definition].span.end;
        let mut programs = Vec::new();
        for number in numbers {
            let source = fixed.module.source;
            let (mut program, mut at) = (source.to_owned(), end);
            if let Some(sets) = &fixed.fixture_sets {
                program = sets.select(source, number);
                at = if sets.number.start < end { end + program.len() - source.len() } else { end };
            }
            program.insert_str(at, &self.wrapping_statement(""));
            programs.push(program);
        }
        let runner =
            StageRunner { executor: self.executor, python: self.verified.python(), hash_seed: HashSeed::First };
        let runs = runner.run_programs(&programs.iter().map(|it| (fixed.name, it.as_str())).collect::<Vec<_>>())?;
        Ok(runs.into_iter().filter(|run| run.outcome == Outcome::Passed).map(|run| run.stderr).collect())
    }
}
