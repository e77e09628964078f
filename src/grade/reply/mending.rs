//! Makes a file that runs of the code that a reply holds, and says why one is of no use.

use super::body::{completed, without_leading_space};
use super::examples::{without_examples, without_test_runs};
use super::methods::in_their_class;
use super::notes::{Flaw, Step, Steps};
use super::shown::Shown;
use super::syntax::{is_sentence, is_sound_line, lex_strictly, opens_block};
use super::tail;
use crate::code::{Module, Statement, defined_name};
use crate::grade::lent::Lent;

/// For a task of one file whose tests call its definitions.
pub fn function(code: String, lent: &Lent, shown: &Shown, steps: &mut Steps) -> String {
    let code = noted(in_their_class(&code, &lent.shown), Step::ClassCompleted, steps).unwrap_or(code);
    let mut code = completed(code, lent, shown, steps);
    cut(&mut code, tail::of_module, shown, steps);
    noted(without_examples(&code, lent, shown), Step::ExamplesDropped, steps).unwrap_or(code)
}

/// For one of several files.
pub fn module(code: String, lent: &Lent, shown: &Shown, steps: &mut Steps) -> String {
    let code = noted(in_their_class(&code, &lent.shown), Step::ClassCompleted, steps).unwrap_or(code);
    let mut code = at_first_column(code, shown, steps);
    cut(&mut code, tail::of_module, shown, steps);
    noted(without_test_runs(&code, shown), Step::ExamplesDropped, steps).unwrap_or(code)
}

pub fn program(code: String, shown: &Shown, steps: &mut Steps) -> String {
    let mut code = at_first_column(code, shown, steps);
    cut(&mut code, tail::of_program, shown, steps);
    code
}

/// Why the mended code of an answer that failed never had a chance. `shown` is given if its names matter.
pub fn flaw_in(code: &str, shown: Option<&Shown>) -> Option<Flaw> {
    let lexed = lex_strictly(code);
    let lines: Vec<_> = lexed.lines.iter().map(|line| lexed.of(line)).collect();
    let (last, others) = lines.split_last()?;
    if is_sentence(lines[0]) && !lines.iter().any(|line| defined_name(line).is_some()) {
        return Some(Flaw::ProseOnly);
    }
    let breaks_off = !is_sound_line(last) && !is_sentence(last) || opens_block(last);
    if breaks_off && others.iter().all(|line| is_sound_line(line)) {
        return Some(Flaw::UnfinishedCode);
    }
    let (names, module) = (&shown?.own_names, Module::parse(code));
    let has_definition = module.statements.iter().any(|statement| statement.defines.is_some());
    let has_known_name = module.statements.iter().flat_map(Statement::binds).any(|name| names.contains(name));
    if has_definition && !has_known_name && !names.is_empty() { Some(Flaw::WrongName) } else { None }
}

fn at_first_column(code: String, shown: &Shown, steps: &mut Steps) -> String {
    if shown.starts_indented {
        return code;
    }
    noted(without_leading_space(&code), Step::Reindented, steps).unwrap_or(code)
}

fn cut(code: &mut String, find_tail: fn(&str, &Shown) -> Option<usize>, shown: &Shown, steps: &mut Steps) {
    if let Some(start) = find_tail(code, shown) {
        code.truncate(start);
        steps.insert(Step::TailCut);
    }
}

fn noted(changed: Option<String>, step: Step, steps: &mut Steps) -> Option<String> {
    if changed.is_some() {
        steps.insert(step);
    }
    changed
}
