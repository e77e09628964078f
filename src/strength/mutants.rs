//! A case's mutants as edits of its code, and the files that each gives.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::scripts::MUTANTS;
use super::study::{Skipped, Study};
use super::tokens;
use crate::case::{Case, DEFAULT_MAIN_FILE, Files, Role, Stage, is_python_file};
use crate::code::edited;

/// Replaces the bytes from the first offset up to the second.
#[derive(Clone, Deserialize)]
pub struct Edit(pub usize, pub usize, pub String);

#[derive(Deserialize)]
pub struct Mutant {
    pub path: String,
    pub edit: Edit,
    pub kind: String,
    /// An index into the statements of its file.
    pub statement: usize,
}

#[derive(Deserialize)]
pub struct Statement {
    pub line: usize,
    /// Ends the process when the statement is reached. `None` for one that only defines or imports.
    pub trap: Option<Edit>,
}

/// What goes before and after the bytes from the first offset up to the second, so that they take a step.
#[derive(Deserialize)]
struct StepCounter(usize, usize, String, String);

#[derive(Deserialize)]
pub struct MutatedFile {
    /// Where the counter of steps is defined. `None` where steps are not counted.
    header: Option<usize>,
    counters: Vec<StepCounter>,
    pub statements: Vec<Statement>,
}

#[derive(Deserialize)]
pub struct Mutants {
    /// That of `fixed`.
    #[serde(skip)]
    pub code: Files,
    pub files: BTreeMap<String, MutatedFile>,
    pub mutants: Vec<Mutant>,
}

impl Mutants {
    pub fn of(study: &Study, fixed: &Stage) -> Result<Result<Self, Skipped>> {
        let case = study.case();
        let (code, spared_lines) = code_of(case, fixed);
        let has_main = case.parts.is_program();
        if !case.parts.language.is_python() {
            let mutants = tokens::mutants(&code, case.parts.language, has_main, study.sampling);
            let uncounted = || MutatedFile { header: None, counters: Vec::new(), statements: Vec::new() };
            let files = code.keys().map(|path| (path.clone(), uncounted())).collect();
            return Ok(Ok(Self { code, files, mutants }));
        }
        let files = code.iter().filter(|(path, _)| is_python_file(path));
        let files: Vec<_> = files
            .map(|(path, text)| json!({"path": path, "text": text, "spared_lines": spared_lines, "has_main": has_main}))
            .collect();
        let job = json!({"files": files, "seed": study.sampling.seed, "most": study.sampling.most_mutants});
        let made: Result<Self, _> = study.ask("making its mutants", &MUTANTS, job, &Files::new())?;
        Ok(made.map(|made| Self { code, ..made }))
    }

    /// The code with one edit of one file. With `steps`, the process ends once a file's loops and calls take more.
    pub fn files_with(&self, change: Option<(&str, &Edit)>, steps: Option<u64>) -> Files {
        let mut files = self.code.clone();
        for (path, file) in &self.files {
            let edit = change.filter(|(changed, _)| changed == path).map(|(_, edit)| edit);
            let mut edits = steps.map(|steps| file.counting(steps, edit)).unwrap_or_default();
            edits.extend(edit.cloned());
            // Of edits at one place, insertions come first and keep their order.
            edits.sort_by_key(|Edit(start, end, _)| (*start, *end));
            let edits = edits.into_iter().map(|Edit(start, end, text)| (start..end, text)).collect();
            files.insert(path.clone(), edited(&self.code[path], edits));
        }
        files
    }
}

impl MutatedFile {
    fn counting(&self, steps: u64, fault: Option<&Edit>) -> Vec<Edit> {
        let Some(at) = self.header else { return Vec::new() };
        // All of it is C, so it costs little time and no depth, and no `except` can catch the end.
        let header = format!(
            "from itertools import chain as __caseforge_chain__, compress as __caseforge_compress__; \
             __caseforge_steps__ = __caseforge_chain__(__import__('itertools').repeat(True, {steps}), \
             map(__import__('os')._exit, [70]))\n"
        );
        let mut edits = vec![Edit(at, at, header)];
        for StepCounter(start, end, before, after) in &self.counters {
            let is_replaced = fault.is_some_and(|Edit(from, until, _)| {
                let is_inside = from <= start && end <= until && (from, until) != (start, end);
                is_inside && (start < end || from < start && end < until)
            });
            if !is_replaced {
                edits.extend([Edit(*start, *start, before.clone()), Edit(*end, *end, after.clone())]);
            }
        }
        edits
    }
}

/// The files of the code under test, and the first lines of statements that are not to be changed. The code of a whole
/// program keeps the lines that it has there.
fn code_of(case: &Case, fixed: &Stage) -> (Files, Vec<usize>) {
    if case.parts.is_in_parts() {
        return (case.files_of(fixed).into_owned(), Vec::new());
    }
    let module = &fixed.module;
    let (mut text, mut spared_lines) = (String::new(), Vec::new());
    let (mut counted_until, mut lines_before, mut lines_written) = (0, 0, 0);
    for index in fixed.code() {
        let start = module.statements[index].span.start;
        lines_before += module.source[counted_until..start].matches('\n').count();
        counted_until = start;
        while lines_written < lines_before {
            text.push('\n');
            lines_written += 1;
        }
        let statement = module.text(index).replace("\r\n", "\n") + "\n";
        let first_line = lines_written + 1;
        lines_written += statement.matches('\n').count();
        if fixed.roles[index] == Role::Supplied || fixed.picks_fixtures(index) {
            spared_lines.extend(first_line..=lines_written);
        }
        text += &statement;
    }
    (Files::from([(DEFAULT_MAIN_FILE.to_owned(), text)]), spared_lines)
}
