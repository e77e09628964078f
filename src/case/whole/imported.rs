//! Divides a program that `import` wrote. Its sections are known, so only names decide what is under test.

use std::ops::Range;

use foldhash::HashSet;

use super::division::Division;
use super::plain::providers_in_plain_code;
use super::sections::ImportedSections;
use crate::case::model::{CaseText, StageText};
use crate::code::{Module, Providers, Selection, defined_name, text_at};

pub fn divide<'a>(case: &CaseText, text: StageText<'a>, sections: &ImportedSections) -> Division<'a> {
    let module = Module::parse_sections(text.source, &[sections.code.end, sections.tests_start]);
    let starts_before = |offset: usize| module.statements.partition_point(|statement| statement.span.start < offset);
    let code = 0..starts_before(sections.code.end);
    let setup = code.end..starts_before(sections.tests_start);
    let tests = setup.start..module.statements.len();

    let entry_point = case.entry_point.as_str();
    let entry = module.definition_among(code.clone(), entry_point);
    let prompt = sections.prompt.clone().or_else(|| unmarked_prompt(&module, entry?, case.contract)).unwrap_or(0..0);
    let switch = ImportedSections::main_block_switch(sections.tag);
    let live: Vec<_> = code.filter(|&index| !module.text(index).contains(&switch)).collect();
    let mut supplied: Selection = setup.clone().collect();
    supplied.extend(live.iter().filter(|&&index| {
        let span = &module.statements[index].span;
        prompt.start <= span.start
            && span.end <= prompt.end
            && Some(index) != entry
            && !module.statements[index].is_import
    }));

    let own: Vec<_> = live.iter().copied().filter(|index| !supplied.contains(index)).collect();
    let mut names = vec![entry_point];
    names.extend(used_definitions(&module, &own, tests.clone()));
    let mut providers = providers_in_plain_code(&module, live.iter().copied(), &names);
    add_setup(&module, &mut providers, setup);

    let mut division = Division::new(text, module, None);
    let module = &division.stage.module;
    if let Some(entry) = entry {
        division.roots = names.iter().flat_map(|name| providers.get(name).to_vec()).collect();
        division.roots.retain(|&index| index >= entry || module.statements[index].defines != Some(entry_point));
        division.roots.extend(live.iter().filter(|&&index| module.is_blanket_import(index)));
        division.roots.push(entry);
        providers.remove(entry_point);
    }
    division.stage.prompt = &text.source[prompt];
    division.entry = entry;
    division.providers = providers;
    division.test_roots = tests.collect();
    division.may_differ = live.into_iter().collect();
    division.supplied = supplied;
    division.settle();
    division
}

/// The first release marked no prompt. One is there if the contract opens the code, or is the entry point's docstring.
fn unmarked_prompt(module: &Module, entry: usize, contract: &str) -> Option<Range<usize>> {
    let words = |text: &str| text.split_whitespace().collect::<String>();
    let end = module.statements[entry].span.start + module.through_docstring(entry)?.len();
    if !contract.trim().is_empty() && words(&module.source[..end]).contains(&words(contract)) {
        Some(0..end)
    } else {
        None
    }
}

/// The code may rely on a class or a constant that only the setup defines.
fn add_setup<'a>(module: &Module<'a>, providers: &mut Providers<'a>, setup: Range<usize>) {
    let in_setup = Providers::of(module, setup.clone());
    for name in setup.flat_map(|index| module.statements[index].binds()) {
        if providers.get(name).is_empty() {
            for &index in in_setup.get(name) {
                providers.add(index, [name]);
            }
        }
    }
}

/// The functions, classes and checked values among `code` that the tests use, in source order.
/// Data that they only feed to the code is theirs, and they use whatever it is made from.
fn used_definitions<'a>(module: &Module<'a>, code: &[usize], tests: Range<usize>) -> Vec<&'a str> {
    let redefined = defined_or_imported(module, tests.clone());
    let mut read: HashSet<_> = tests.clone().flat_map(|index| module.statements[index].reads()).collect();
    read.retain(|name| !redefined.contains(name));
    let functions: HashSet<_> = code.iter().filter_map(|&index| module.statements[index].defines).collect();
    let mut used = Vec::new();
    for &index in code.iter().rev().filter(|&&index| !module.statements[index].is_import) {
        let statement = &module.statements[index];
        let mut names: Vec<_> = statement.binds().filter(|name| read.contains(name)).collect();
        names.sort_unstable();
        for name in names {
            if statement.defines.is_some() || is_called_or_checked(module, tests.clone(), name, &functions) {
                used.push(name);
            } else {
                read.extend(statement.reads());
            }
        }
    }
    used.reverse();
    used
}

/// The top-level names that the statements define or import, also inside a `with` or an `if`.
pub fn defined_or_imported<'a>(module: &Module<'a>, statements: impl Iterator<Item = usize>) -> HashSet<&'a str> {
    let mut names = HashSet::default();
    for index in statements {
        let binds = &module.statements[index].names.binds;
        for (_, line) in module.lines(index) {
            if matches!(line[0].text, "import" | "from") {
                names.extend(line.iter().map(|token| token.text).filter(|name| binds.contains(name)));
            }
            names.extend(defined_name(line).filter(|name| binds.contains(name)));
        }
    }
    names
}

/// Whether the tests call the value, or assert something about it alone.
fn is_called_or_checked(module: &Module, tests: Range<usize>, name: &str, functions: &HashSet<&str>) -> bool {
    tests.flat_map(|index| module.lines(index)).any(|(_, line)| {
        let Some(at) = line.iter().position(|token| token.text == name) else { return false };
        let is_assertion = line.iter().any(|token| token.text == "holds" || token.text.starts_with("assert"));
        let calls_method = text_at(line, at + 1) == "." && text_at(line, at + 3) == "(";
        let is_alone = !calls_method && !line.iter().any(|token| functions.contains(token.text));
        text_at(line, at + 1) == "(" || is_assertion && is_alone
    })
}
