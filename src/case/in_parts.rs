//! Makes a case of a record in parts. Its code and its tests are apart already, so nothing is guessed.

use std::collections::HashSet;
use std::ops::Range;

use super::model::{BROKEN, Case, CaseText, DEFAULT_ENTRY_POINT, FIXED, NoTask, Role, Stage, StageText, stage_rank};
use super::model::{Subject, SubjectKind};
use super::parts::{Files, Parts, joined_sections, python_sources};
use super::whole::providers_in_plain_code;
use crate::code::{Module, Selection};

pub fn in_parts(mut text: CaseText<'_>) -> Case<'_> {
    text.stages.sort_by_key(|stage| stage_rank(stage.name));
    let no_files = Files::new();
    let files_of = |stage: &StageText| text.parts.stages.get(stage.name).unwrap_or(&no_files);
    let stages: Vec<_> = text.stages.iter().map(|it| stage(*it, files_of(it), &text.entry_point)).collect();
    let mut entry_point = text.entry_point;
    if entry_point.is_empty() {
        entry_point = common_entry_point(&stages).unwrap_or_default().to_owned();
    }
    let CaseText { contract, symptom, parts, needs_withheld_stage, .. } = text;
    let mut case =
        Case { entry_point, contract, symptom, stages, subjects: Vec::new(), is_exact: true, no_task: None, parts };
    match case.stage(FIXED).or(case.stage(BROKEN)) {
        _ if needs_withheld_stage => case.no_task = Some(NoTask::NeedsWithheldStage),
        Some(reference) => case.subjects = subjects(&case, reference),
        None => case.no_task = Some(NoTask::NoStage),
    }
    case
}

fn stage<'a>(text: StageText<'a>, files: &Files, entry_point: &str) -> Stage<'a> {
    let mut ends = Vec::new();
    let sections = joined_sections(files);
    // A damaged row's source need not be that of its files.
    if sections.len() > 1 && sections.concat() == text.source {
        for section in sections {
            ends.push(ends.last().unwrap_or(&0) + section.len());
        }
        ends.pop();
    }
    let module = Module::parse_sections(text.source, &ends);
    let mut by_file = Vec::new();
    for end in ends.into_iter().chain([text.source.len()]) {
        let start = by_file.last().map_or(0, |file: &Range<usize>| file.end);
        by_file.push(start..module.statements.partition_point(|statement| statement.span.start < end));
    }
    Stage {
        name: text.name,
        roles: vec![Role::Code; module.statements.len()],
        linked_pieces: linked_pieces(&module, by_file, entry_point),
        module,
        fixture_sets: None,
        fixture_holders: HashSet::new(),
        prompt: "",
        stored: text.stored,
    }
}

/// All of the code, each file, and the definitions without the author's trials of them. The last is what a whole
/// program of the same code is linked by.
fn linked_pieces(module: &Module, by_file: Vec<Range<usize>>, entry_point: &str) -> Vec<Selection> {
    let mut pieces = vec![module.indices().collect()];
    pieces.extend(by_file.into_iter().map(Selection::from_iter));
    let needed_for = |names: &[&str]| {
        providers_in_plain_code(module, module.indices(), names).needed_for(module, names.iter().copied())
    };
    // A program's functions may only read its input, as those of any other do.
    let reads_input = module.indices().flat_map(|it| module.tokens(it)).any(|it| matches!(it.text, "input" | "stdin"));
    if module.definition_of(entry_point).is_some() {
        pieces.push(needed_for(&[entry_point]));
    } else if !reads_input {
        pieces.extend(default_entry_point(module).map(|name| needed_for(&[name])));
    }
    if !reads_input {
        pieces.push(needed_for(&module.statements.iter().filter_map(|it| it.defines).collect::<Vec<_>>()));
    }
    let without_imports =
        |piece: &Selection| piece.iter().copied().filter(|&it| !module.statements[it].is_import).collect::<Vec<_>>();
    let mut seen = HashSet::new();
    pieces.retain(|piece| seen.insert(without_imports(piece)));
    pieces
}

/// Every stage must give the same, so that a dataset which withholds one calls the same function.
fn common_entry_point<'a>(stages: &[Stage<'a>]) -> Option<&'a str> {
    let first = default_entry_point(&stages.first()?.module)?;
    stages.iter().all(|stage| default_entry_point(&stage.module) == Some(first)).then_some(first)
}

/// `solve`, or else the one public function that no other definition uses.
fn default_entry_point<'a>(module: &Module<'a>) -> Option<&'a str> {
    if module.definition_of(DEFAULT_ENTRY_POINT).is_some() {
        return Some(DEFAULT_ENTRY_POINT);
    }
    let is_used = |name: &str| {
        let mut definitions = module.statements.iter().filter(|it| it.defines.is_some_and(|own| own != name));
        definitions.any(|statement| statement.names.reads.contains(name))
    };
    let functions = module.indices().filter(|&it| !module.is_class(it)).filter_map(|it| module.statements[it].defines);
    let mut outermost: Vec<_> = functions.filter(|name| !name.starts_with('_') && !is_used(name)).collect();
    outermost.dedup();
    if let [only] = outermost[..] { Some(only) } else { None }
}

/// The entry point, and the other top-level names of the code that a suite or a shared file uses.
fn subjects<'a>(case: &Case, reference: &Stage<'a>) -> Vec<Subject<'a>> {
    let module = &reference.module;
    let used = names_used_by_tests(&case.parts);
    // The entry point may be a method, as in `Solution().solve`.
    let entry = case.entry_point.split(['.', '(']).next().unwrap_or_default();
    let is_given = |index: usize| case.stage(BROKEN).is_none() && module.is_spelt_out_in(case.contract, index);
    let mut subjects = Vec::new();
    for index in module.indices().filter(|&it| !module.statements[it].is_import && !module.statements[it].is_under_main)
    {
        let mut names: Vec<_> = module.statements[index].binds().collect();
        names.sort_unstable();
        for name in names.into_iter().filter(|name| module.definition_of(name) == Some(index)) {
            if name == entry || used.contains(name) && !is_given(index) {
                subjects.push(Subject { name, kind: SubjectKind::of(module, index) });
            }
        }
    }
    subjects.sort_by_key(|subject| subject.name != entry);
    subjects
}

/// What the tests import, read without setting it themselves, or take from an imported module.
fn names_used_by_tests(parts: &Parts) -> HashSet<&str> {
    let mut used = HashSet::new();
    for source in parts.suites.iter().flat_map(|suite| suite.test_sources()).chain(python_sources(&parts.shared)) {
        let tests = Module::parse(source);
        let own = tests.statements.iter().filter(|statement| !statement.is_import);
        let own: HashSet<_> = own.flat_map(|statement| statement.binds()).collect();
        let imported = tests.imported_names();
        for index in tests.indices() {
            used.extend(tests.statements[index].reads().filter(|name| !own.contains(name)));
            for (_, line) in tests.lines(index).filter(|(_, line)| line[0].text == "from") {
                used.extend(line.iter().map(|token| token.text).skip_while(|word| *word != "import"));
            }
            let attributes = tests.tokens(index).windows(3).filter(|it| it[1].text == ".");
            used.extend(attributes.filter(|it| imported.contains(it[0].text)).map(|it| it[2].text));
        }
    }
    used
}
