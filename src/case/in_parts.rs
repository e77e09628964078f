//! Makes a case of a record in parts. Its code and its tests are apart already, so nothing is guessed.

use std::ops::Range;

use foldhash::HashSet;

use super::model::{BROKEN, Case, CaseText, DEFAULT_ENTRY_POINT, FIXED, NoTask, Role, Stage, StageText, stage_rank};
use super::model::{Subject, SubjectKind};
use super::parts::{Files, Parts, joined_sections};
use super::whole::providers_in_plain_code;
use crate::code::{Module, Selection};
use crate::language::PYTHON;

/// A shorter function beside others, such as a getter, is found in too much unrelated code to link by.
const FEWEST_TOKENS_OF_A_PIECE: usize = 40;

pub fn in_parts(mut text: CaseText<'_>) -> Case<'_> {
    text.stages.sort_by_key(|stage| stage_rank(stage.name));
    let no_files = Files::new();
    let files_of = |stage: &StageText| text.parts.stages.get(stage.name).unwrap_or(&no_files);
    let stages: Vec<_> = text.stages.iter().map(|it| stage(*it, files_of(it), &text.entry_point)).collect();
    if text.entry_point.is_empty() {
        text.entry_point = common_entry_point(&stages).unwrap_or_default().to_owned();
    }
    let needs_withheld_stage = text.needs_withheld_stage;
    let mut case = Case::of_parts(text, stages);
    match case.stage(FIXED).or(case.stage(BROKEN)) {
        _ if needs_withheld_stage => case.no_task = Some(NoTask::NeedsWithheldStage),
        Some(reference) => case.subjects = subjects(&case, reference),
        None => case.no_task = Some(NoTask::NoStage),
    }
    case
}

fn stage<'a>(text: StageText<'a>, files: &Files, entry_point: &str) -> Stage<'a> {
    let mut ends = Vec::new();
    let sections = joined_sections(files, &PYTHON);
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
    Stage { linked_pieces: linked_pieces(&module, by_file, entry_point), ..Stage::new(text, module, Role::Code) }
}

/// All of the code, each file, and the definitions that a whole program of the same code could be linked by.
fn linked_pieces(module: &Module, by_file: Vec<Range<usize>>, entry_point: &str) -> Vec<Selection> {
    let mut pieces = vec![module.indices().collect()];
    pieces.extend(by_file.into_iter().map(Selection::from_iter));
    let providers = providers_in_plain_code(module, module.indices(), &[entry_point]);
    let needed_for = |names: &[&str]| providers.clone().needed_for(module, names.iter().copied());
    let size = |piece: &Selection| piece.iter().map(|&index| module.tokens(index).len()).sum::<usize>();
    let reads_input = |index: usize| module.tokens(index).iter().any(|token| matches!(token.text, "input" | "stdin"));
    let is_program = module.indices().any(reads_input);
    let computing: Vec<_> =
        module.indices().filter(|&it| module.statements[it].defines.is_some() && !reads_input(it)).collect();
    // Programs for different problems share their helpers, so there only what makes up much of the code counts.
    let least = if is_program { size(&pieces[0]) / 2 } else { 0 }.max(FEWEST_TOKENS_OF_A_PIECE);
    if module.definition_of(entry_point).is_some() {
        pieces.push(needed_for(&[entry_point]));
    }
    let outermost = outermost(module, &computing);
    pieces.extend(outermost.iter().map(|name| needed_for(&[name])).filter(|piece| size(piece) >= least));
    if !is_program {
        pieces.extend(default_entry_point(module).map(|name| needed_for(&[name])));
        pieces.push(needed_for(&outermost));
    }
    let without_imports =
        |piece: &Selection| piece.iter().copied().filter(|&it| !module.statements[it].is_import).collect::<Vec<_>>();
    let mut seen = HashSet::default();
    pieces.retain(|piece| seen.insert(without_imports(piece)));
    pieces
}

/// The names of those of the `definitions` that no other of them uses.
fn outermost<'a>(module: &Module<'a>, definitions: &[usize]) -> Vec<&'a str> {
    let statements = || definitions.iter().map(|&index| &module.statements[index]);
    let used: HashSet<_> = statements().flat_map(|it| it.reads().filter(|name| Some(*name) != it.defines)).collect();
    let mut names: Vec<_> = statements().filter_map(|it| it.defines).filter(|name| !used.contains(name)).collect();
    names.dedup();
    names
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
    let definitions: Vec<_> = module.indices().filter(|&index| module.statements[index].defines.is_some()).collect();
    let mut outermost = outermost(module, &definitions);
    outermost
        .retain(|name| !name.starts_with('_') && module.definition_of(name).is_some_and(|it| !module.is_class(it)));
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
    let mut used = HashSet::default();
    for source in parts.test_sources() {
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
