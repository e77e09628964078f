//! Divides a program whose author marked nothing. The tests start where the entry point is first run.

use foldhash::HashSet;

use super::division::{Division, callers_of};
use super::fixtures_in_code::{fixture_members, report_variables};
use super::helpers::{HARNESS_FUNCTION, is_checked_itself, is_harness_like};
use super::plain::add_effects;
use crate::case::model::{CaseText, Role, StageText};
use crate::code::{Effects, FixtureSets, Module, Providers, Statement};

pub fn divide<'a>(case: &CaseText, text: StageText<'a>) -> Division<'a> {
    let entry_point = case.entry_point.as_str();
    let module = Module::parse(text.source);
    let (fixture_sets, fixtures) = FixtureSets::find(&module, entry_point).unzip();
    let mut division = Division::new(text, module, fixture_sets);
    let module = &division.stage.module;
    let Some(entry) = module.definition_of(entry_point) else { return division };
    let Some(&entry_point) = module.statements[entry].names.binds.get(entry_point) else { return division };

    let callers = callers_of(module, entry_point);
    let harness_start = harness_start(module, entry, entry_point);
    let reports = report_variables(module);
    let reporting = reporting_statements(module, harness_start, &reports);
    let harness_opening = harness_opening(module, entry, &reports).min(harness_start);
    let preparing = preparing_statements(module, harness_opening);
    let can_be_code = |&index: &usize| {
        let statement = &module.statements[index];
        let is_replaced = index < entry && statement.defines == Some(entry_point);
        let is_tests = statement.is_action()
            && (index >= harness_start || reporting.contains(&index) || preparing.contains(&index));
        Some(index) != fixtures && !is_replaced && !is_tests
    };
    let mut candidates: Vec<_> = module.indices().filter(can_be_code).collect();
    division.entry = Some(entry);
    let is_root = |&index: &usize| preparing.contains(&index) || is_test_root(module, index, entry, &callers);
    division.test_roots = module.indices().filter(is_root).collect();
    choose_providers(&mut division, &candidates, entry_point, harness_start);

    let members = fixture_members(&division.stage);
    if !members.is_empty() {
        candidates.retain(|index| !members.iter().any(|(member, _)| member == index));
        division.stage.fixture_holders = members.into_iter().map(|(_, holder)| holder).collect();
        choose_providers(&mut division, &candidates, entry_point, harness_start);
    }

    let is_also_tested = |&index: &usize| {
        division.stage.roles[index] == Role::Tests
            && !reporting.contains(&index)
            && is_checked_itself(&division, index, &callers)
    };
    let also_tested: Vec<_> = (0..harness_opening).filter(is_also_tested).collect();
    if !also_tested.is_empty() {
        division.roots.extend(also_tested);
        division.settle();
    }

    let stage = &division.stage;
    let imported = stage.module.imported_names();
    candidates.retain(|&index| {
        let statement = &stage.module.statements[index];
        if statement.is_action() {
            let only_sets_modules =
                statement.binds().next().is_none() && statement.reads().all(|it| imported.contains(it));
            only_sets_modules || stage.roles[index] == Role::Unused
        } else {
            stage.roles[index] == Role::Unused
                || !reporting.contains(&index) && !is_harness_like(&division, index, &callers)
        }
    });
    division.may_differ = candidates.into_iter().collect();
    if division.stage.fixture_sets.is_none() {
        // A harness may use `N` in ways that the text does not reveal. Where `N` is the record's variant and the code
        // does not read it, it is still taken to pick the fixtures.
        let sets = FixtureSets::unnumbered(&division.stage.module);
        division.draws_on_texts = sets.is_some();
        division.stage.fixture_sets = sets.filter(|sets| {
            i64::from(sets.selected) == case.variant.max(1) && !division.stage.roles[sets.selector].is_code()
        });
    }
    division
}

/// Sets what the code under test starts from and may draw on, and settles the roles.
fn choose_providers<'a>(division: &mut Division<'a>, candidates: &[usize], entry_point: &'a str, harness_start: usize) {
    let module = &division.stage.module;
    let imported = module.imported_names();
    let holders = module.indices().filter(|&index| !module.statements[index].is_import && !module.is_scalar(index));
    let data: HashSet<_> = holders.flat_map(|index| module.statements[index].binds()).collect();
    let mut providers = Providers::default();
    for &index in candidates {
        let statement = &module.statements[index];
        // `random.seed(1)` sets a module up, while `random.shuffle(cases)` only uses it.
        let handles_data = statement.reads().any(|name| data.contains(name));
        providers.add(index, statement.changes().filter(|name| !(handles_data && imported.contains(name))));
        providers.add(index, statement.binds());
    }
    let before_harness = &candidates[..candidates.partition_point(|&index| index < harness_start)];
    add_effects(module, &mut providers, before_harness, &[entry_point]);
    providers.prefer_those_before(harness_start);

    division.roots = providers.get(entry_point).to_vec();
    division.roots.extend(division.entry);
    division.roots.extend(before_harness.iter().filter(|&&index| module.is_blanket_import(index)));
    providers.remove(entry_point);
    division.providers = providers;
    division.settle();
}

/// The first statement that runs the entry point, directly or through functions defined anywhere.
pub fn harness_start<'a>(module: &Module<'a>, entry: usize, entry_point: &'a str) -> usize {
    let callers = callers_of(module, entry_point);
    let later = entry + 1..module.statements.len();
    let check = later.clone().find(|&index| module.statements[index].defines == Some(HARNESS_FUNCTION));
    let runs_it = |&index: &usize| {
        let Statement { names, defines, .. } = &module.statements[index];
        // A wrapper that comes after the harness's function is the harness's.
        let wraps_it = (names.binds.contains(entry_point) || names.changes.contains(entry_point))
            && check.is_none_or(|check| index < check);
        defines.is_none() && !wraps_it && names.reads.iter().any(|name| callers.contains(name))
    };
    later.clone().find(runs_it).unwrap_or(later.end)
}

/// The first statement after the entry point that defines the harness's function or starts its report.
fn harness_opening(module: &Module, entry: usize, variables: &HashSet<&str>) -> usize {
    let opens = |&index: &usize| {
        let statement = &module.statements[index];
        statement.defines == Some(HARNESS_FUNCTION) || statement.binds().any(|name| variables.contains(name))
    };
    (entry + 1..module.statements.len()).find(opens).unwrap_or(module.statements.len())
}

/// The statements from `opening` on that only set up what was defined before it, as `STOCK["tea"] = 3` does.
fn preparing_statements(module: &Module, opening: usize) -> HashSet<usize> {
    let own = module.statements[..opening].iter().filter(|statement| !statement.is_import);
    let defined: HashSet<_> = own.flat_map(Statement::binds).collect();
    let prepares = |&index: &usize| {
        let statement = &module.statements[index];
        let is_defined = |name: &str| defined.contains(name);
        statement.is_action()
            && statement.binds().chain(statement.changes()).all(is_defined)
            && statement.binds().chain(statement.reads()).any(is_defined)
    };
    (opening..module.statements.len()).filter(prepares).collect()
}

/// The functions that add to the report, and the statements before `harness_start` that do so or call one.
fn reporting_statements(module: &Module, harness_start: usize, variables: &HashSet<&str>) -> HashSet<usize> {
    let names_report = |index: usize| module.statements[index].reads().any(|name| variables.contains(name));
    let mut reporting: HashSet<_> =
        module.indices().filter(|&index| module.statements[index].defines.is_some() && names_report(index)).collect();
    let functions: HashSet<_> = reporting.iter().filter_map(|&index| module.statements[index].defines).collect();
    let may_report = |&index: &usize| {
        let statement = &module.statements[index];
        statement.is_action() && (names_report(index) || statement.reads().any(|name| functions.contains(name)))
    };
    let early: Vec<_> = (0..harness_start).filter(may_report).collect();
    if !early.is_empty() {
        let effects = Effects::new(module);
        let reports = |&index: &usize| effects.of_calls(index, |_| true).iter().any(|name| variables.contains(name));
        reporting.extend(early.into_iter().filter(reports));
    }
    reporting
}

/// A test runner finds its tests without naming them, so a function that runs the entry point counts as well.
fn is_test_root(module: &Module, index: usize, entry: usize, callers: &HashSet<&str>) -> bool {
    let statement = &module.statements[index];
    match statement.defines {
        Some(name) => index != entry && callers.contains(name) && statement.defines != module.statements[entry].defines,
        None if statement.is_import => false,
        // A constant is part of the tests only if they read it.
        None => statement.binds().next().is_none() || statement.reads().next().is_some(),
    }
}
