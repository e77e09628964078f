//! Chooses the part of a case's source that the candidate's process may hold.

use std::collections::HashSet;

use super::harness::{SET, has_public_methods, is_class, joined, needed_by, text, used_by_harness};
use crate::code::lexer::{Kind, lex};
use crate::code::{Outline, Role, Statement};

/// The candidate's side: what runs before the answer. It holds no fixture, expected value or repair.
#[derive(Clone)]
pub struct Given {
    pub source: String,
    /// The classes that it defines.
    pub classes: String,
    /// What an answer that is only a body continues: with the docstring, and without.
    pub openings: [String; 2],
    /// Whether the code under test reads the number of the fixture set.
    pub reads_set: bool,
}

impl Given {
    /// The broken code under test, the source's imports, settings and plain classes, and the helpers and constants that
    /// nothing uses yet.
    pub fn for_repair(broken: &Outline, entry_point: &str) -> Self {
        let used = used_by_harness(broken);
        let entry_at = broken.statements.iter().position(|it| it.role == Role::EntryPoint).unwrap_or(0);
        let may_be_given = |index: usize| {
            let (statement, source) = (&broken.statements[index], text(broken, &broken.statements[index]));
            let is_spare = match statement.defines {
                Some(name) => name != entry_point,
                None => index < entry_at && broken.is_scalar(statement),
            };
            statement.role != Role::Other
                || statement.is_import
                || is_spare && !used.contains(&index)
                || index < entry_at && is_class(source) && !has_public_methods(source)
                || is_exception(source)
                || is_setting(statement, source)
        };
        let is_given = |index: usize| {
            let statement = &broken.statements[index];
            statement.role != Role::Other
                || may_be_given(index) && needed_by(broken, statement.reads()).into_iter().all(may_be_given)
        };
        let source = joined(broken, |index, text| is_given(index).then(|| text.to_owned()));
        let entry = broken.statements.iter().find(|statement| statement.role == Role::EntryPoint);
        let opening = entry.and_then(|entry| through_docstring(text(broken, entry)));
        Self::new(source, opening, broken)
    }

    /// The source's imports, the classes that the harness or the signature names, and the contract if that is code.
    /// The other helpers of `fixed` are part of the solution.
    pub fn for_writing(fixed: &Outline, contract: &str, entry_point: &str) -> Self {
        let used = used_by_harness(fixed);
        let shared = fixed.statements.iter().enumerate().filter(|(index, statement)| {
            statement.role == Role::Needed && used.contains(index) && is_class(text(fixed, statement))
        });
        let signature = lex(fixed.signature().unwrap_or_default()).tokens;
        let is_parameter =
            |at: usize| signature[at].depth == 1 && matches!(signature[at - 1].text, "(" | "," | "*" | "**");
        let named = (2..signature.len()).filter(|&at| !is_parameter(at)).map(|at| signature[at].text);
        let needs = needed_by(fixed, shared.filter_map(|(_, statement)| statement.defines).chain(named));
        let imports: HashSet<_> =
            fixed.statements.iter().filter(|it| it.is_import).flat_map(Statement::binds).collect();
        let mut source = joined(fixed, |index, text| {
            let statement = &fixed.statements[index];
            let is_plain_setting = is_setting(statement, text) && statement.reads().all(|name| imports.contains(name));
            (statement.is_import || is_plain_setting || statement.role == Role::Needed && needs.contains(&index))
                .then(|| text.to_owned())
        });
        let prompt = Outline::new(contract, entry_point);
        let is_code =
            |it: &Statement| it.binds().next().is_some() || contract[it.span.clone()].starts_with(['"', '\'']);
        let last = prompt.statements.last().filter(|last| last.defines == Some(entry_point));
        let last = last.filter(|_| prompt.statements.iter().all(is_code));
        if let Some(last) = last {
            // The first of these may be `from __future__`, which the source has too.
            let helpers = prompt.statements.iter().filter(|it| it.span != last.span).map(|it| text(&prompt, it));
            source.extend(helpers.filter(|it| !it.starts_with("from __future__")).flat_map(|it| [it, "\n"]));
        }
        Self::new(source, last.map(|last| text(&prompt, last)), fixed)
    }

    fn new(source: String, opening: Option<&str>, shown: &Outline) -> Self {
        let outline = Outline::new(&source, "");
        let classes = outline.statements.iter().filter(|it| is_class(text(&outline, it))).filter_map(|it| it.defines);
        let classes = classes.collect::<Vec<_>>().join(" ");
        let signature = shown.signature().unwrap_or_default();
        let openings = [opening.unwrap_or(signature), signature].map(|opening| format!("{opening}\n"));
        let reads_set = shown.statements.iter().any(|it| it.role == Role::Needed && shown.picks_fixtures(it))
            && source.contains(SET);
        Self { source, classes, openings, reads_set }
    }
}

/// Whether the statement only sets how the interpreter behaves, which the code under test may count on.
fn is_setting(statement: &Statement, source: &str) -> bool {
    const SETTERS: [&str; 4] = ["setrecursionlimit", "set_int_max_str_digits", "getcontext", "setcontext"];
    let head = source.split('(').next().unwrap_or_default();
    statement.binds().next().is_none() && head.rsplit('.').next().is_some_and(|name| SETTERS.contains(&name.trim()))
}

fn is_exception(source: &str) -> bool {
    let tokens = lex(source).tokens;
    let is_base = |name: &str| name.ends_with("Error") || name.ends_with("Exception");
    matches!(&tokens[..], [class, _, _, base, ..] if class.text == "class" && is_base(base.text))
}

/// A function up to the end of its docstring, which only imports may precede.
fn through_docstring(function: &str) -> Option<&str> {
    let lexed = lex(function);
    let mut body = lexed.lines.iter().filter(|line| line.indent > 0).map(|line| lexed.of(line));
    match body.find(|line| !matches!(line[0].text, "import" | "from"))? {
        [docstring] if docstring.kind == Kind::String => Some(&function[..docstring.end()]),
        _ => None,
    }
}
