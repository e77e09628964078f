//! The prompt and the target of a case in parts. They show no file of a suite.

use super::braced::shown_for_writing;
use super::model::{BROKEN, Case, FIXED, Role, Stage};
use super::parts::{Files, is_python_file, joined_source, python_sources};
use super::wording::{fenced, listed, opening};
use crate::code::braced::Source;
use crate::code::{Module, imported_modules};
use crate::language::Language;
use crate::relative_path::file_name;

/// The stage whose files the task shows whole. An empty `broken` only says that nothing is written yet.
pub fn stage_to_repair<'c, 'a>(case: &'c Case<'a>) -> Option<&'c Stage<'a>> {
    case.stage(BROKEN).filter(|broken| !broken.module.source.trim().is_empty())
}

/// `signatures` are what a task to write one file shows of it.
pub fn input(case: &Case, signatures: &str) -> String {
    let (paths, language) = (answer_paths(case), case.parts.language);
    let (verb, heading, shown) = match (stage_to_repair(case), case.stage(FIXED)) {
        (Some(broken), _) => {
            let code = match language.read(broken.module.source) {
                Some(source) => source.normal_code(&source.items.iter().collect::<Vec<_>>()),
                None => broken.normal_code(Role::is_code),
            };
            let is_stub = code.renamed_digest().is_none();
            (if is_stub { "Complete" } else { "Fix the bug in" }, "Code", case.files_of(broken).into_owned())
        }
        (None, Some(fixed)) if paths.len() > 1 => ("Write", "Signatures", outlines(case, &case.files_of(fixed))),
        (None, _) if case.parts.is_program() || signatures.trim().is_empty() => ("Write", "", Files::new()),
        (None, _) => ("Write", "Signature", paths.iter().map(|&path| (path.into(), signatures.into())).collect()),
    };
    let mut input = opening(&format!("{verb} {}", subject(case, verb, paths.len())), [case.contract, case.symptom]);
    if !shown.is_empty() {
        input += &format!("## {heading}\n\n{}\n", blocks(language, &shown, paths.len() > 1));
    }
    let given = imported_shared_files(case);
    if !given.is_empty() {
        input += &format!("## Files that stay as they are\n\n{}\n", blocks(language, &given, true));
    }
    let new: Vec<_> = paths.iter().filter(|path| !shown.contains_key(**path)).map(|path| format!("`{path}`")).collect();
    match paths.len() {
        1 => format!("{input}Reply with all of the code in one {} code block.\n", language.name),
        _ if new.is_empty() => input + "Reply with each file that you change, whole, in a code block under its path.\n",
        _ => format!(
            "{input}Reply with each file that you change, whole, in a code block under its path. You may add {}.\n",
            new.join(", ")
        ),
    }
}

impl Case<'_> {
    /// A stage's code under test in the form of an answer.
    pub fn as_answer(&self, stage: &Stage) -> String {
        let files = self.files_of(stage);
        let language = self.parts.language;
        if answer_paths(self).len() > 1 { blocks(language, &files, true) } else { joined_source(&files, language) }
    }
}

/// The files that an answer may supply, ascending.
pub fn answer_paths<'c>(case: &'c Case) -> Vec<&'c str> {
    let stages = [BROKEN, FIXED].into_iter().filter_map(|name| case.parts.stages.get(name));
    let mut paths: Vec<_> = stages.flat_map(Files::keys).map(String::as_str).collect();
    paths.sort_unstable();
    paths.dedup();
    paths
}

fn subject(case: &Case, verb: &str, files: usize) -> String {
    let language = case.parts.language.name;
    if case.parts.is_program() {
        let article = if verb == "Write" { "a" } else { "the" };
        format!("{article} {language} program that reads standard input and writes standard output")
    } else if files == 1 && !case.subjects.is_empty() {
        listed(case.parts.language, &case.subjects)
    } else if files == 1 && !case.entry_point.is_empty() {
        format!("the {language} function `{}`", case.entry_point)
    } else {
        format!("the {language} code")
    }
}

fn blocks(language: &Language, files: &Files, names_paths: bool) -> String {
    let mut blocks = Vec::new();
    for (path, text) in files {
        let heading = if names_paths { format!("### `{path}`\n\n") } else { String::new() };
        blocks.push(heading + &fenced(text, if language.is_source(path) { language.id } else { "text" }));
    }
    blocks.join("\n")
}

/// Each file with only the headers of its public functions and classes.
fn outlines(case: &Case, files: &Files) -> Files {
    let language = case.parts.language;
    let mut outlined = Files::new();
    for (path, text) in files {
        if let Some(source) = language.read(if language.is_source(path) { text } else { "" }) {
            outlined.insert(path.clone(), shown_for_writing(case, &source));
            continue;
        }
        let module = Module::parse(if is_python_file(path) { text } else { "" });
        let is_public = |&index: &usize| module.statements[index].defines.is_some_and(|name| !name.starts_with('_'));
        let outline = |index: usize| match module.is_class(index) {
            true => module.class_outline(index, |name| !name.starts_with('_')),
            false => Some(format!("{} ...\n", module.signature(index)?)),
        };
        let outlines: Vec<_> = module.indices().filter(is_public).filter_map(outline).collect();
        outlined.insert(path.clone(), outlines.join("\n"));
    }
    outlined
}

/// The shared modules that the code imports. Other shared files may hold the tests' data, and are not shown.
fn imported_shared_files(case: &Case) -> Files {
    let Some(stage) = stage_to_repair(case).or(case.stage(FIXED)) else { return Files::new() };
    let own = case.files_of(stage);
    let language = case.parts.language;
    if let Some(source) = language.read(stage.module.source) {
        let imports: String = source.imports().map(|item| source.text_of(item.tokens.clone())).collect();
        // A file of the same package or folder needs no import in some languages.
        let is_used = |path: &str, text: &str| {
            let stem = file_name(path).split('.').next().unwrap_or_default();
            let items = Source::read(text, source.dialect).items;
            imports.split(|it: char| !it.is_alphanumeric() && !"_-".contains(it)).any(|word| word == stem)
                || items
                    .iter()
                    .any(|it| it.name != "main" && source.mentions(it.name) && source.definition(it.name).is_none())
        };
        let mut given = case.parts.shared.clone();
        given.retain(|path, text| {
            language.is_source(path) && is_used(path, text) && !answer_paths(case).contains(&path.as_str())
        });
        return given;
    }
    let imported: Vec<_> = python_sources(&own).flat_map(imported_modules).collect();
    let mut given = case.parts.shared.clone();
    given.retain(|path, _| {
        let package = path.split(['/', '.']).next().unwrap_or_default();
        is_python_file(path) && imported.contains(&package) && !answer_paths(case).contains(&path.as_str())
    });
    given
}
