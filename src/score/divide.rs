//! Divides a case's source into what the harness's process holds and what the candidate's process is given.

use std::collections::HashSet;

use crate::code::lexer::{Kind, lex};
use crate::code::{Outline, Role, Statement};

/// Names that `judge.py` and `candidate.py` bind.
const FUNCTION: &str = "__caseforge_function__";
const SET: &str = "__caseforge_set__";

/// The line `N = 1`, and where its number stands.
fn selector<'o, 'a>(outline: &'o Outline<'a>) -> Option<(&'o Statement<'a>, usize)> {
    let sets = outline.fixture_sets.as_ref()?;
    let (one, other) = (sets.select(outline.source, 1), sets.select(outline.source, 2));
    let at = one.bytes().zip(other.bytes()).position(|(one, other)| one != other)?;
    Some((outline.statements.iter().find(|statement| statement.span.contains(&at))?, at))
}

pub fn text<'a>(outline: &Outline<'a>, statement: &Statement) -> &'a str {
    &outline.source[statement.span.clone()]
}

/// The statements, one after another, with the number of the fixture set left open.
fn joined(outline: &Outline, mut rewrite: impl FnMut(usize, &str) -> Option<String>) -> String {
    let selector = selector(outline);
    let statements = outline.statements.iter().enumerate().filter_map(|(index, statement)| match selector {
        Some((line, at)) if line.span == statement.span => {
            rewrite(index, &format!("{}{SET}", &outline.source[line.span.start..at]))
        }
        _ => rewrite(index, text(outline, statement)),
    });
    statements.map(|statement| statement + "\n").collect()
}

/// The indices of the statements that `names` need, directly or not, apart from the entry point.
fn needed_by<'a>(outline: &Outline<'a>, names: impl Iterator<Item = &'a str>) -> HashSet<usize> {
    let (mut pending, mut seen, mut found): (Vec<_>, _, _) = (names.collect(), HashSet::new(), HashSet::new());
    while let Some(name) = pending.pop() {
        if !seen.insert(name) {
            continue;
        }
        for (index, statement) in outline.statements.iter().enumerate() {
            if statement.role != Role::EntryPoint && statement.binds().any(|bound| bound == name) && found.insert(index)
            {
                pending.extend(statement.reads());
            }
        }
    }
    found
}

/// The statements whose names the harness itself uses.
fn used_by_harness(outline: &Outline) -> HashSet<usize> {
    let runs = outline.statements.iter().filter(|it| it.role == Role::Other && it.defines.is_none());
    needed_by(outline, runs.flat_map(Statement::reads))
}

fn is_class(source: &str) -> bool {
    let lexed = lex(source);
    lexed.lines.iter().map(|line| lexed.of(line)[0].text).find(|word| *word != "@") == Some("class")
}

/// The harness's side.
#[derive(Clone)]
pub struct Harness {
    /// The whole program, with a stand-in for the entry point.
    pub source: String,
    /// Classes whose instances come back as their fields, to be judged by the harness's own methods.
    pub copied_classes: String,
    /// The harness's own matchers. An answer could otherwise return one that equals anything.
    pub refused_classes: String,
    /// The functions, classes and values of the code under test that the harness uses as well.
    pub shared: Vec<String>,
}

impl Harness {
    pub fn of(outline: &Outline, entry_point: &str) -> Self {
        let source = joined(outline, |index, text| {
            let statement = &outline.statements[index];
            // A later line that wraps the entry point is part of the answer, too.
            let is_entry_point = statement.role != Role::Other && statement.binds().any(|name| name == entry_point);
            Some(if is_entry_point { format!("{entry_point} = {FUNCTION}") } else { text.to_owned() })
        });
        let used = used_by_harness(outline);
        let (mut copied, mut refused, mut shared) = (Vec::new(), Vec::new(), Vec::new());
        for (index, statement) in outline.statements.iter().enumerate() {
            let source = text(outline, statement);
            let is_selector = selector(outline).is_some_and(|(line, _)| line.span == statement.span);
            if statement.role == Role::Needed && used.contains(&index) && !statement.is_import && !is_selector {
                shared.push(source.to_owned());
            }
            let Some(name) = statement.defines.filter(|name| *name != entry_point && is_class(source)) else {
                continue;
            };
            let tokens = lex(source).tokens;
            let has_methods = tokens.windows(2).any(|pair| pair[0].text == "def" && !pair[1].text.starts_with('_'));
            let compares = ["__eq__", "__ne__", "__contains__", "__lt__", "__le__", "__gt__", "__ge__"];
            let inherits = statement.reads().any(|base| refused.contains(&base));
            if statement.role == Role::Other && (inherits || tokens.iter().any(|it| compares.contains(&it.text))) {
                refused.push(name);
            } else if used.contains(&index) || !has_methods {
                copied.push(name);
            }
        }
        Self { source, copied_classes: copied.join(" "), refused_classes: refused.join(" "), shared }
    }
}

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
    /// The broken code under test, the source's imports and exception classes, and helpers that nothing uses yet.
    pub fn for_repair(broken: &Outline, entry_point: &str) -> Self {
        let used = used_by_harness(broken);
        let is_given = |index: usize| {
            let statement = &broken.statements[index];
            let is_spare = statement.defines.is_some_and(|name| name != entry_point) && !used.contains(&index);
            let stands_alone = || {
                let needs = needed_by(broken, statement.reads());
                let mut needs = needs.iter().filter(|need| **need != index).map(|need| &broken.statements[*need]);
                needs.all(|need| need.role != Role::Other || need.is_import)
            };
            statement.role != Role::Other
                || statement.is_import
                || (is_spare || is_exception(text(broken, statement))) && stands_alone()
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
        let mut source = joined(fixed, |index, text| {
            let statement = &fixed.statements[index];
            (statement.is_import || statement.role == Role::Needed && needs.contains(&index)).then(|| text.to_owned())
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
        let reads_set = selector(shown).is_some_and(|(line, _)| line.role == Role::Needed) && source.contains(SET);
        Self { source, classes, openings, reads_set }
    }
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
