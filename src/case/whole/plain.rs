//! Finds where names get their values in code that holds no tests: the code of an imported row, or an answer.

use foldhash::HashSet;

use super::division::callers_of;
use crate::code::{Effects, Module, Providers};

/// Which of `statements` give each name its value. `names` are the definitions under test, the entry point first.
///
/// Leaves out the author's own trials of the code, even where they alter or rebind something that it uses.
pub fn providers_in_plain_code<'a>(
    module: &Module<'a>,
    statements: impl Iterator<Item = usize>,
    names: &[&str],
) -> Providers<'a> {
    let bound = |name: &&str| module.statements[module.definition_of(name)?].names.binds.get(*name).copied();
    let entry_callers = names.first().and_then(bound).map(|entry| callers_of(module, entry)).unwrap_or_default();
    let statements: Vec<_> = statements.filter(|&index| !is_trial(module, index, names)).collect();
    let (guarded, open): (Vec<usize>, Vec<usize>) =
        statements.iter().partition(|&&index| module.statements[index].is_under_main);
    let bound_openly: HashSet<_> = open.iter().flat_map(|&index| module.statements[index].binds()).collect();

    let mut providers = Providers::of(module, open.iter().copied());
    for &index in &guarded {
        let statement = &module.statements[index];
        if !statement.reads().any(|name| name == "input" || entry_callers.contains(name)) {
            providers.add(index, statement.binds().filter(|name| !bound_openly.contains(name)));
            providers.add(index, statement.changes().filter(|name| !bound_openly.contains(name)));
        }
    }
    let mut may_alter = statements;
    may_alter.retain(|&index| {
        let statement = &module.statements[index];
        !statement.is_action() || !statement.reads().any(|name| entry_callers.contains(name))
    });
    add_effects(module, &mut providers, &may_alter, names);
    providers
}

/// Counts each of `statements` as a provider of what it alters by calling, decorating or deriving.
pub fn add_effects<'a>(module: &Module<'a>, providers: &mut Providers<'a>, statements: &[usize], names: &[&str]) {
    let can_alter = |&index: &usize| {
        let statement = &module.statements[index];
        let has_decorator = module.tokens(index)[0].text == "@";
        has_decorator || module.is_class(index) || statement.is_action() && statement.reads().next().is_some()
    };
    let statements: Vec<_> = statements.iter().copied().filter(can_alter).collect();
    if statements.is_empty() {
        return;
    }
    // A helper of the code may fill its own cache, and the tests may call it for a value.
    let needed = providers.clone().needed_for(module, names.iter().take(1).copied());
    let helpers: HashSet<_> = needed.iter().filter_map(|&index| module.statements[index].defines).collect();
    let imported = module.imported_names();
    let effects = Effects::new(module);
    for index in statements {
        let altered = effects.of_calls(index, |function| !helpers.contains(function));
        // A function that calls into a module seldom alters it, and tests make such calls too.
        providers.add(index, altered.into_iter().filter(|name| !imported.contains(name)));
    }
}

/// Whether the statement tries one of the definitions, and prints or asserts the result.
fn is_trial(module: &Module, index: usize, names: &[&str]) -> bool {
    let statement = &module.statements[index];
    let shows_result = |word: &str| matches!(word, "print" | "assert" | "input" | "exit" | "SystemExit" | "check");
    statement.is_action()
        && statement.reads().any(|name| names.contains(&name))
        && module.tokens(index).iter().any(|token| shows_result(token.text) && !names.contains(&token.text))
        && !statement.binds().any(|name| names.contains(&name))
}
