//! Finds what a case's harness needs of its source, and makes the program for the harness's process.

use std::collections::HashSet;

use crate::code::lexer::lex;
use crate::code::{Outline, Role, Statement};

/// Names that `judge.py` and `candidate.py` bind.
const FUNCTION: &str = "__caseforge_function__";
pub const SET: &str = "__caseforge_set__";

pub fn text<'a>(outline: &Outline<'a>, statement: &Statement) -> &'a str {
    &outline.source[statement.span.clone()]
}

/// The statements, one after another, with the number of the fixture set left open.
pub fn joined(outline: &Outline, mut rewrite: impl FnMut(usize, &str) -> Option<String>) -> String {
    let statements =
        outline.statements.iter().enumerate().filter_map(|(index, statement)| match &outline.fixture_sets {
            Some(sets) if outline.picks_fixtures(statement) => {
                rewrite(index, &format!("{}{SET}", &outline.source[statement.span.start..sets.number.start]))
            }
            _ => rewrite(index, text(outline, statement)),
        });
    statements.map(|statement| statement + "\n").collect()
}

/// The indices of the statements that `names` need, directly or not, apart from the entry point.
pub fn needed_by<'a>(outline: &Outline<'a>, names: impl Iterator<Item = &'a str>) -> HashSet<usize> {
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
pub fn used_by_harness(outline: &Outline) -> HashSet<usize> {
    // A test runner finds its tests without naming them, so whatever calls the entry point counts too.
    let entry = outline.statements.iter().filter(|it| it.role == Role::EntryPoint).flat_map(Statement::binds);
    let entry: HashSet<_> = entry.collect();
    let is_run = |it: &&Statement| it.defines.is_none() || it.reads().any(|name| entry.contains(name));
    let runs = outline.statements.iter().filter(|it| it.role == Role::Other).filter(is_run);
    needed_by(outline, runs.flat_map(|it| it.reads().chain(it.defines)))
}

pub fn is_class(source: &str) -> bool {
    let lexed = lex(source);
    lexed.lines.iter().map(|line| lexed.of(line)[0].text).find(|word| *word != "@") == Some("class")
}

pub fn has_public_methods(class: &str) -> bool {
    lex(class).tokens.windows(2).any(|pair| pair[0].text == "def" && !pair[1].text.starts_with('_'))
}

/// Whether the harness sets up, in its own process, something that the code under test would see.
pub fn prepares_shared_state(outline: &Outline) -> bool {
    let (code, harness): (Vec<_>, Vec<_>) = outline.statements.iter().partition(|it| it.role != Role::Other);
    let variables = code.iter().filter(|it| !it.is_import && it.defines.is_none()).flat_map(|it| it.binds());
    let variables: HashSet<_> = variables.collect();
    let is_random = code.iter().any(|it| it.is_import && text(outline, it).contains("random"));
    // Each process would make its own `MISSING = object()`.
    let sentinels = code.iter().filter(|it| text(outline, it).ends_with("= object()")).flat_map(|it| it.binds());
    let sentinels: HashSet<_> = sentinels.collect();
    harness.iter().filter(|it| !it.is_import).any(|statement| {
        let tokens = lex(text(outline, statement)).tokens;
        let is_setting = |word: &str| match word {
            "patch" => outline.source.contains("mock"),
            "seed" => is_random,
            _ => matches!(word, "catch_warnings" | "localcontext"),
        };
        statement.changes().any(|name| variables.contains(name))
            || statement.reads().any(|name| sentinels.contains(name))
            || tokens.windows(2).any(|pair| is_setting(pair[0].text) && matches!(pair[1].text, "(" | "."))
    })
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
    /// With `copies_classes`, it also keeps its own copy of the classes that only the code under test names.
    pub fn of(outline: &Outline, entry_point: &str, copies_classes: bool) -> Self {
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
            let is_selector = outline.picks_fixtures(statement);
            let is_used = used.contains(&index) || copies_classes && is_class(source);
            if statement.role == Role::Needed && is_used && !statement.is_import && !is_selector {
                shared.push(source.to_owned());
            }
            let Some(name) = statement.defines.filter(|name| *name != entry_point && is_class(source)) else {
                continue;
            };
            let tokens = lex(source).tokens;
            let compares = ["__eq__", "__ne__", "__contains__", "__lt__", "__le__", "__gt__", "__ge__"];
            let inherits = statement.reads().any(|base| refused.contains(&base));
            if statement.role == Role::Other && (inherits || tokens.iter().any(|it| compares.contains(&it.text))) {
                refused.push(name);
            } else if is_used || !has_public_methods(source) {
                copied.push(name);
            }
        }
        Self { source, copied_classes: copied.join(" "), refused_classes: refused.join(" "), shared }
    }
}
