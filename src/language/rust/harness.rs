//! Rewrites tests so that they report.

use std::ops::Range;

use super::tokens::DIALECT;
use crate::code::braced::{Item, ItemKind, Source, WordList};
use crate::code::edited;
use crate::language::loose::Loose;
use crate::language::report::{Assertions, Marks};

/// Those by which tests fail, or build what they compare.
const STANDARD_MACROS: WordList = WordList(
    "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne format matches panic unreachable vec",
);

pub const CRATE_NAME: &str = "caseforge_harness";
pub const CRATE: &str = include_str!("harness.rs.txt");

/// What is added to the root of each crate of tests. They run one at a time in the order of their names, so the test
/// that reports their end is the last.
pub fn ending(Marks { name, nonce }: &Marks) -> String {
    format!(
        "\nextern crate {CRATE_NAME} as {name};\n#[test] fn zzzzzzzz_{name}() {{ {name}::say(\"{nonce}\", \"end\") }}\n"
    )
}

/// A `#[test]` function, found by its tokens so that those inside macros count too.
struct Test {
    body: Range<usize>,
    should_panic: bool,
}

fn tests_in(source: &Source) -> Vec<Test> {
    let end = source.tokens.len();
    let attributes = (0..end).filter(|&index| source.has_at(index, &["#", "[", "test", "]"]));
    let test_at = |index: usize| {
        let depth = source.tokens[index].depth;
        let is_outer = |at: usize, words: &[&str]| source.tokens[at].depth <= depth && words.contains(&source.word(at));
        let open = (index..end).find(|&at| is_outer(at, &["{"]))?;
        let start = (0..index).rfind(|&at| is_outer(at, &["{", "}", ";"])).unwrap_or_default();
        let should_panic = (start..open).any(|at| source.has_at(at, &["[", "should_panic"]));
        Some(Test { body: source.inside(open), should_panic })
    };
    attributes.filter_map(test_at).collect()
}

pub fn has_tests(source: &Source) -> bool {
    !tests_in(source).is_empty()
}

/// Tests that are a `main` or bare statements, as a `#[test]`.
pub fn as_test(tests: &Source, marks: &Marks) -> String {
    if has_tests(tests) {
        return tests.text.to_owned();
    }
    let main = tests.items.iter().find(|item| item.kind == ItemKind::Function && item.name == "main");
    let name = main.and_then(|main| main.header().find(|&index| tests.word(index) == "main").map(|at| (main, at)));
    if let Some((main, name)) = name {
        let start = tests.span(main.tokens.clone()).start;
        let edits = vec![(start..start, "#[test] ".to_owned()), (tests.span(name..name + 1), marks.tests_name())];
        return edited(tests.text, edits);
    }
    match Loose::of(tests) {
        Loose { declarations, statements: Some(statements) } => {
            format!("#[test] fn {}() {{{statements}\n;}}\n{declarations}", marks.tests_name())
        }
        Loose { declarations, .. } => declarations,
    }
}

/// `tests` with each test reporting its start and end. With `assertions`, each of those reports itself too.
pub fn reporting(tests: &Source, marks: &Marks, mut assertions: Option<&mut Assertions>) -> String {
    let (harness, nonce) = (format!("crate::{}", marks.name), &marks.nonce);
    let all = tests_in(tests);
    let mut edits = Vec::new();
    // A suite's code is included in the middle of a file, where an attribute of the whole file cannot stand.
    for at in (0..tests.tokens.len()).filter(|&at| assertions.is_some() && tests.has_at(at, &["#", "!", "["])) {
        let end = tests.inside(at + 2).end + 1;
        edits.extend((tests.tokens[at].depth == 0 && end <= tests.tokens.len()).then(|| tests.blanked(at..end)));
    }
    for test in &all {
        let start = tests.tokens[test.body.start - 1].end();
        edits.push((
            start..start,
            format!("let _{} = {harness}::watch(\"{nonce}\", {});", marks.name, test.should_panic),
        ));
    }
    let expects_panics = tests.mentions("catch_unwind") || tests.mentions("spawn");
    for index in (0..tests.tokens.len()).filter(|&index| is_standard_macro(tests, index)) {
        let inside = tests.inside(index + 2);
        let span = tests.span(index..(inside.end + 1).min(tests.tokens.len()));
        // A macro of the code that has the same name must not take the standard one's place.
        let mut before = "::std::".to_owned();
        let leaves =
            inside.clone().any(|at| matches!(tests.word(at), "?" | "?." | "return" | "await" | "break" | "continue"));
        let is_in_test = all.iter().any(|test| test.body.contains(&index) && !test.should_panic);
        // After `=` it may be a constant, which cannot hold a closure.
        let is_check = tests.word(index).starts_with("assert")
            && tests.word(index + 2) == "("
            && tests.word(index.wrapping_sub(1)) != "=";
        let leaves = leaves || inside.clone().any(|at| tests.word(at) == "=");
        if let Some(assertions) =
            assertions.as_deref_mut().filter(|_| is_check && is_in_test && !leaves && !expects_panics)
        {
            let number = assertions.number(&tests.on_one_line(index..(inside.end + 1).min(tests.tokens.len())));
            before = format!("{harness}::site(\"{nonce}\", {number}, || {before}");
            edits.push((span.end..span.end, ")".to_owned()));
        }
        edits.push((span.start..span.start, before));
    }
    edits.sort_by_key(|(range, _)| range.start);
    edited(tests.text, edits)
}

fn is_standard_macro(tests: &Source, index: usize) -> bool {
    let name = tests.word(index);
    let is_call = |at: usize| tests.word(at + 1) == "!" && matches!(tests.word(at + 2), "(" | "[" | "{");
    // Where the name stands otherwise, the tests define or import a macro of their own.
    STANDARD_MACROS.has(name)
        && is_call(index)
        && tests.word(index.wrapping_sub(1)) != "::"
        && !tests.items.iter().flat_map(Item::with_members).any(|item| {
            let declares = item.kind == ItemKind::Import || tests.word(item.tokens.start) == "macro_rules";
            declares && item.tokens.clone().any(|at| tests.word(at) == name && !is_call(at))
        })
}

/// `code` without its own tests, which its author could have written to pass, or may have got wrong.
/// It keeps declaring the modules that the suite has files for, whose names are `supplied`.
pub fn without_tests(code: &str, supplied: &[&str]) -> String {
    let source = Source::read(code, &DIALECT);
    let is_test = |item: &&Item| {
        let has = |words: &[&str]| item.header().any(|at| source.has_at(at, words));
        has(&["#", "[", "test", "]"])
            || has(&["cfg", "(", "test", ")"])
                && has(&["mod"])
                && !(item.body.is_none() && supplied.contains(&item.name))
    };
    edited(
        code,
        source.all_items().into_iter().filter(is_test).map(|item| source.blanked(item.tokens.clone())).collect(),
    )
}
