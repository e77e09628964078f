//! Leaves out the code with which an answer tries itself: examples, its own tests, or a copy of the harness.

use std::collections::HashSet;
use std::ops::Range;

use super::shown::Shown;
use crate::case::providers_in_plain_code;
use crate::code::{Module, SELECTOR, Selection, Statement, edited, text_at};
use crate::grade::lent::Lent;

/// Following calls from statement to statement takes quadratic time, so a longer answer gets a coarser rule.
const MOST_STATEMENTS_TO_FOLLOW: usize = 500;

/// Leaves out top-level code from the first statement that tries the answer, and a line that would fix the number of
/// the fixture set. What the answer needs stays, and is taken out from under `if __name__ == "__main__":`, which does
/// not run. `None` if there is nothing to leave out.
pub fn without_examples(code: &str, lent: &Lent, shown: &Shown) -> Option<String> {
    let module = Module::parse(code);
    let runners = test_runners(&module);
    if runners.is_empty() && !module.statements.iter().any(|it| it.is_action() || it.is_under_main) {
        return None;
    }
    let needed = needed(&module, lent, shown);
    let mut callers: HashSet<_> = lent.subjects.iter().map(String::as_str).collect();
    let mut has_begun = false;
    let mut edits = Vec::new();
    let mut from_guard = String::new();
    for (index, statement) in module.statements.iter().enumerate() {
        let tokens = module.tokens(index);
        let is_selector = lent.reads_set && tokens[0].text == SELECTOR && text_at(tokens, 1) == "=";
        let is_needed = needed.contains(&index) && !is_selector;
        if statement.is_under_main {
            if is_needed {
                from_guard += &format!("\n{}", module.text(index));
            }
            if !from_guard.is_empty() && module.statements.get(index + 1).is_none_or(|next| !next.is_under_main) {
                edits.push((statement.span.end..statement.span.end, std::mem::take(&mut from_guard)));
            }
            continue;
        }
        let is_test = !is_needed && uses_runner(&module, index, &runners);
        let calls = is_test || statement.reads().any(|name| callers.contains(name));
        if let Some(name) = statement.defines.filter(|_| calls) {
            callers.insert(name);
        }
        // What the task itself shows is no example, and may be the bug.
        let is_spare = statement.is_action() && !is_needed && !shown.actions.contains(&module.shape(index));
        has_begun |= is_spare && (calls || statement.names.reads.contains("input"));
        // The interpreter may lack pytest, so its import goes too, and with it the definitions that use it.
        let needs_pytest = !is_needed && !statement.is_action() && is_only_for_pytest(statement);
        if is_selector || has_begun && is_spare || needs_pytest && runners.contains("pytest") {
            edits.push(removal(statement));
        }
    }
    if edits.is_empty() { None } else { Some(edited(code, edits)) }
}

/// For one of several files, whose other statements another file may need: leaves out only calls of a test runner.
pub fn without_test_runs(code: &str, shown: &Shown) -> Option<String> {
    if !RUNNERS.iter().any(|runner| code.contains(runner)) {
        return None;
    }
    let module = Module::parse(code);
    let runners = test_runners(&module);
    let is_run = |&index: &usize| {
        let statement = &module.statements[index];
        let only_acts = statement.is_action() && !statement.is_under_main && statement.binds().next().is_none();
        only_acts && uses_runner(&module, index, &runners) && !shown.actions.contains(&module.shape(index))
    };
    let edits: Vec<_> = module.indices().filter(is_run).map(|index| removal(&module.statements[index])).collect();
    if edits.is_empty() { None } else { Some(edited(code, edits)) }
}

fn removal(statement: &Statement) -> (Range<usize>, String) {
    (statement.span.clone(), String::new())
}

/// The statements that give the task's names their values.
fn needed(module: &Module, lent: &Lent, shown: &Shown) -> Selection {
    let subjects: Vec<_> = lent.subjects.iter().map(String::as_str).collect();
    let wanted = subjects.iter().copied().chain(shown.bound.iter().map(String::as_str));
    if module.statements.len() <= MOST_STATEMENTS_TO_FOLLOW {
        return providers_in_plain_code(module, module.indices(), &subjects).needed_for(module, wanted);
    }
    let supplies = |statement: &&Statement| statement.binds().chain(statement.changes()).next().is_some();
    let used: HashSet<_> = module.statements.iter().filter(supplies).flat_map(Statement::reads).chain(wanted).collect();
    let is_needed = |&index: &usize| {
        let statement = &module.statements[index];
        let supplies_used = statement.binds().chain(statement.changes()).any(|name| used.contains(name));
        supplies_used && !statement.is_under_main || statement.defines.is_some()
    };
    module.indices().filter(is_needed).collect()
}

const RUNNERS: [&str; 3] = ["unittest", "pytest", "doctest"];

/// The names under which the module imports a test runner or a part of one.
fn test_runners<'a>(module: &Module<'a>) -> HashSet<&'a str> {
    let mut names = HashSet::new();
    for (index, statement) in module.statements.iter().enumerate().filter(|(_, it)| it.is_import) {
        let tokens = module.tokens(index);
        let is_only_of_runner = tokens[0].text == "from" || statement.names.binds.len() == 1;
        if RUNNERS.contains(&text_at(tokens, 1)) && is_only_of_runner && !mocks(module, index) {
            names.extend(statement.binds());
        }
        names.extend(statement.binds().filter(|name| RUNNERS.contains(name)));
    }
    names
}

fn uses_runner(module: &Module, index: usize, runners: &HashSet<&str>) -> bool {
    module.statements[index].reads().any(|name| runners.contains(name)) && !mocks(module, index)
}

/// A mock changes what the code does, so it is part of the answer.
fn mocks(module: &Module, index: usize) -> bool {
    module.tokens(index).iter().any(|token| token.text == "mock")
}

fn is_only_for_pytest(statement: &Statement) -> bool {
    if statement.is_import { statement.binds().eq(["pytest"]) } else { statement.names.reads.contains("pytest") }
}
