//! The adapter that makes a case of whole programs, in which code and tests are one text. It alone may guess.
//!
//! Each stage is divided by itself first: exactly if `import` wrote it, and otherwise by where the tests start. Then
//! the stages are compared, since whatever differs between them can be the bug.

mod division;
mod fixture_text;
mod fixtures_in_code;
mod guess;
mod helpers;
mod imported;
mod join;
mod plain;
mod sections;

use foldhash::HashSet;

use division::Division;
use fixtures_in_code::fixture_holder;
pub use guess::harness_start;
pub use join::{StageCode, TestCode};
pub use plain::providers_in_plain_code;
use sections::ImportedSections;

use crate::case::model::{
    ATTEMPT, BROKEN, Case, CaseText, FIXED, NoTask, Role, Stage, Subject, SubjectKind, stage_rank,
};
use crate::code::Effects;

pub fn whole_programs(mut text: CaseText<'_>) -> Case<'_> {
    text.stages.sort_by_key(|stage| stage_rank(stage.name));
    let mut is_exact = true;
    let mut divisions = Vec::new();
    for &stage in &text.stages {
        let mut division = match ImportedSections::find(stage.source) {
            Some(sections) => {
                Division { draws_on_texts: sections.prompt.is_none(), ..imported::divide(&text, stage, &sections) }
            }
            None => {
                is_exact = false;
                guess::divide(&text, stage)
            }
        };
        if is_to_be_written(&text) {
            supply_from_contract(&mut division, text.contract);
            division.settle();
        }
        divisions.push(division);
    }
    add_what_differs(&mut divisions, is_exact);

    let subjects = subjects(&text, &divisions, is_exact);
    let follows_from_programs = !is_to_be_written(&text) && !divisions.iter().any(|division| division.draws_on_texts);
    let stages = divisions.into_iter().map(|division| division.stage).collect();
    let CaseText { entry_point, contract, symptom, needs_withheld_stage, parts, .. } = text;
    let mut case = Case {
        entry_point,
        contract,
        symptom,
        stages,
        subjects,
        is_exact,
        follows_from_programs,
        no_task: None,
        parts,
    };
    case.no_task = if needs_withheld_stage { Some(NoTask::NeedsWithheldStage) } else { obstacle_to_task(&case) };
    case
}

/// Without a broken stage, the task is to write the code.
fn is_to_be_written(text: &CaseText) -> bool {
    !text.stages.iter().any(|stage| stage.name == BROKEN)
}

/// A helper that the contract spells out is given, and not asked for.
fn supply_from_contract(division: &mut Division, contract: &str) {
    let module = &division.stage.module;
    for index in module.indices().filter(|&index| Some(index) != division.entry && !module.statements[index].is_import)
    {
        let text = module.text(index);
        let is_whole_lines = |(at, _): (usize, &str)| {
            let after = &contract[at + text.len()..];
            (at == 0 || contract[..at].ends_with('\n')) && (after.is_empty() || after.starts_with(['\n', '\r']))
        };
        if module.statements[index].binds().next().is_some() && contract.match_indices(&*text).any(is_whole_lines) {
            division.supplied.insert(index);
            // The tests may use it without making it code under test.
            division.roots.retain(|&root| root != index);
        }
    }
}

/// Makes code under test of what differs between the labelled stages and can be the bug.
fn add_what_differs(divisions: &mut [Division], is_exact: bool) {
    let is_labelled =
        |division: &Division| [BROKEN, ATTEMPT, FIXED].contains(&division.stage.name) && division.entry.is_some();
    let labelled: Vec<_> = (0..divisions.len()).filter(|&position| is_labelled(&divisions[position])).collect();
    if labelled.len() < 2 {
        return;
    }
    let stage = |name: &str| labelled.iter().map(|&at| &divisions[at].stage).find(|stage| stage.name == name);
    let is_code_same =
        stage(BROKEN).zip(stage(FIXED)).is_some_and(|(broken, fixed)| broken.has_same(fixed, |stage| stage.code()));
    let mut additions = Vec::new();
    for &position in &labelled {
        let Division { stage, may_differ, supplied, .. } = &divisions[position];
        let differs =
            |&index: &usize| !labelled.iter().all(|&at| divisions[at].stage.has_statement(&stage.module, index));
        let can_matter = |&index: &usize| {
            let statement = &stage.module.statements[index];
            match stage.roles[index] {
                // A helper of the prompt that differs is no longer simply given.
                Role::Supplied => true,
                Role::Code | Role::DifferingCode => false,
                Role::Tests if statement.is_import => is_code_same && is_exact,
                Role::Tests => true,
                Role::Unused => is_code_same || stage.module.is_setting(index),
            }
        };
        let differing: Vec<_> = may_differ.iter().copied().filter(can_matter).filter(differs).collect();
        let still_supplied = supplied.iter().copied().filter(|index| !differing.contains(index)).collect();
        additions.push((position, differing, still_supplied));
    }
    for (position, differing, still_supplied) in additions {
        if !differing.is_empty() {
            let division = &mut divisions[position];
            (division.differing, division.supplied) = (differing, still_supplied);
            division.settle();
        }
    }
}

/// The definitions of the code under test that the tests use, by the repair if there is one.
fn subjects<'a>(text: &CaseText, divisions: &[Division<'a>], is_exact: bool) -> Vec<Subject<'a>> {
    let with_code = |name: &str| divisions.iter().find(|it| it.stage.name == name && it.entry.is_some());
    let Some(division) = with_code(FIXED).or(with_code(BROKEN)) else { return Vec::new() };
    let (stage, module) = (&division.stage, &division.stage.module);
    let own_code = stage.with_role(|role| matches!(role, Role::Code | Role::DifferingCode));
    let tests = stage.tests();
    let in_tests = stage.names_in_tests();
    let set_by_tests: HashSet<_> = tests.iter().flat_map(|&index| module.statements[index].binds()).collect();
    let defined_by_tests = imported::defined_or_imported(module, tests.iter().copied());
    let is_read_by_code = |name: &str| own_code.iter().any(|&it| module.statements[it].names.reads.contains(name));

    let mut subjects = Vec::new();
    for &index in own_code.iter().filter(|&&index| !stage.picks_fixtures(index)) {
        let mut names: Vec<_> = module.statements[index].binds().collect();
        names.sort_unstable();
        for name in names.into_iter().filter(|name| stage.definition_of(name) == Some(index)) {
            let kind = SubjectKind::of(module, index);
            let is_used = match kind {
                _ if name == text.entry_point => true,
                _ if module.statements[index].is_import || defined_by_tests.contains(name) => false,
                // The tests may put a stub in its place.
                SubjectKind::Function if set_by_tests.contains(name) && is_read_by_code(name) => true,
                SubjectKind::Function | SubjectKind::Class | SubjectKind::Type => in_tests.contains(name),
                SubjectKind::Variable => {
                    let is_shared = match set_by_tests.contains(name) {
                        true => is_read_by_code(name),
                        false => in_tests.contains(name),
                    };
                    // Whoever writes the code from nothing cannot be asked for a constant on a guess.
                    let can_be_asked = || is_exact || !is_to_be_written(text) || is_altered(stage, name);
                    is_shared && !stage.fixture_holders.contains(name) && can_be_asked()
                }
            };
            if is_used {
                subjects.push(Subject { name, kind });
            }
        }
    }
    if let Some(broken) = with_code(BROKEN).map(|division| &division.stage) {
        // A definition that only the repair's code uses is not shown in the task, and so stays the tests' own.
        subjects.retain(|it| broken.definition_of(it.name).is_some() || broken.module.definition_of(it.name).is_none());
    }
    subjects.sort_by_key(|subject| subject.name != text.entry_point);
    subjects
}

/// Whether a function of the code, or the tests, alter or rebind the variable.
fn is_altered(stage: &Stage, name: &str) -> bool {
    let effects = Effects::new(&stage.module);
    stage.module.indices().any(|index| {
        let statement = &stage.module.statements[index];
        let is_tests = stage.roles[index] == Role::Tests;
        (is_tests || statement.defines.is_some()) && effects.own(index).any(|altered| altered == name)
            || is_tests && statement.names.binds.contains(name)
    })
}

fn obstacle_to_task(case: &Case) -> Option<NoTask> {
    let (broken, fixed) = (case.stage(BROKEN), case.stage(FIXED));
    let Some(shown) = broken.or(fixed) else { return Some(NoTask::NoStage) };
    if !shown.has_code() {
        return Some(NoTask::NoEntryPoint { stage: shown.name.into(), name: case.entry_point.clone() });
    }
    for stage in broken.into_iter().chain(fixed) {
        // The code of an imported row holds no fixtures, but what it takes from the setup may.
        if let Some(name) = fixture_holder(stage, |role| !case.is_exact || role == Role::Supplied) {
            return Some(NoTask::FixturesInCode { stage: stage.name.into(), name: name.into() });
        }
    }
    if broken.zip(fixed).is_some_and(|(broken, fixed)| broken.has_same(fixed, |stage| stage.code())) {
        return Some(NoTask::BugOutsideCode);
    }
    if broken.is_none() && shown.definition_of(&case.entry_point).and_then(|it| shown.module.signature(it)).is_none() {
        return Some(NoTask::NoSignature { name: case.entry_point.clone() });
    }
    None
}
