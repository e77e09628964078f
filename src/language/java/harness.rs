//! Rewrites a suite's source so that it reports each assertion, and its own end.

use std::ops::Range;

use super::tokens::DIALECT;
use crate::code::braced::{ItemKind, Source};
use crate::code::edited;
use crate::language::loose::Loose;
use crate::language::report::{Assertions, Marks};

const HARNESS: &str = include_str!("Harness.java");

type Edits = Vec<(Range<usize>, String)>;

/// The class that starts `main_class`.
pub fn class(marks: &Marks, main_class: &str, assertion_count: usize) -> String {
    marks
        .filled_into(HARNESS)
        .replace("ASSERTION_COUNT", &assertion_count.to_string())
        .replace("MAIN_CLASS", main_class)
}

/// Tests that are bare statements or methods, put into a class.
pub fn in_class(tests: &Source, marks: &Marks) -> String {
    if tests.items.iter().any(|item| item.kind == ItemKind::Type) {
        return tests.text.to_owned();
    }
    let imports: String = tests.imports().map(|item| tests.on_one_line(item.tokens.clone())).collect();
    let rest = edited(tests.text, tests.imports().map(|item| tests.blanked(item.tokens.clone())).collect());
    let Loose { declarations, statements } = Loose::of(&Source::read(&rest, &DIALECT));
    let main = statements
        .map(|it| format!("public static void main(String[] {}_arguments) throws Throwable {{{it}\n}}", marks.name));
    format!("{imports}class {} {{{}{declarations}\n}}\n", marks.tests_name(), main.unwrap_or_default())
}

pub fn reporting(tests: &Source, marks: &Marks) -> (String, Vec<String>) {
    // Tests that catch a failed assertion count on its being thrown.
    let catches = (0..tests.tokens.len()).filter(|&index| tests.has_at(index, &["catch", "("])).any(|index| {
        tests.inside(index + 1).any(|inner| matches!(tests.word(inner), "AssertionError" | "Error" | "Throwable"))
    });
    let mut rewriter = Rewriter { tests, name: &marks.name, assertions: Assertions::default(), edits: Vec::new() };
    let mut lists = Vec::new();
    for index in 0..tests.tokens.len() {
        if tests.has_at(index, &["System", ".", "exit", "("]) {
            rewriter.wrap(tests.inside(index + 3), format!("{}.end(", marks.name), ")");
        } else if catches {
            continue;
        } else if tests.word(index) == "assert" {
            rewriter.assert_statement(index);
        } else if is_tested_list(tests, index) {
            lists.push(tests.word(index));
            for element in tests.arguments(index + 5) {
                let number = rewriter.assertions.number(&tests.on_one_line(element.clone()));
                rewriter.wrap(element, format!("{}.site({number}, ", marks.name), ")");
            }
        } else if throws_if(tests, index) && !lists.contains(&tests.word(index + 2)) {
            let condition = tests.inside(index + 1);
            let number = rewriter.assertions.number(&format!("not ({})", tests.on_one_line(condition.clone())));
            rewriter.wrap(condition, format!("!{}.site({number}, !(", marks.name), "))");
        }
    }
    rewriter.edits.sort_by_key(|(range, _)| (range.start, range.end));
    (edited(tests.text, rewriter.edits), rewriter.assertions.0)
}

struct Rewriter<'a> {
    tests: &'a Source<'a>,
    name: &'a str,
    assertions: Assertions,
    edits: Edits,
}

impl Rewriter<'_> {
    fn wrap(&mut self, tokens: Range<usize>, before: String, after: &str) {
        let span = self.tests.span(tokens);
        self.edits.extend([(span.start..span.start, before), (span.end..span.end, after.to_owned())]);
    }

    /// `assert C : message;` keeps its shape, with a condition that reports `C` and is true.
    fn assert_statement(&mut self, index: usize) {
        let tests = self.tests;
        let mut open_choices = 0;
        let mut at = index + 1;
        while at < tests.tokens.len() && tests.word(at) != ";" && (tests.word(at) != ":" || open_choices > 0) {
            match tests.word(at) {
                "?" if !matches!(tests.word(at - 1), "<" | ",") => open_choices += 1,
                ":" => open_choices -= 1,
                "(" | "[" | "{" => at = tests.inside(at).end,
                _ => {}
            }
            at += 1;
        }
        if at > index + 1 && at < tests.tokens.len() {
            let number = self.assertions.number(&tests.on_one_line(index..at));
            self.wrap(index + 1..at, format!(" {}.site({number}, (boolean) (", self.name), "))");
        }
    }
}

/// Whether `if (C) throw new AssertionError` starts at `index`, and `C` sets no variable for what follows.
fn throws_if(tests: &Source, index: usize) -> bool {
    if !tests.has_at(index, &["if", "("]) {
        return false;
    }
    let mut condition = tests.inside(index + 1);
    let next = condition.end + 1 + usize::from(tests.word(condition.end + 1) == "{");
    tests.has_at(next, &["throw", "new", "AssertionError"])
        && condition.all(|at| !matches!(tests.word(at), "instanceof" | "="))
}

/// Whether `name = Arrays.asList(…);` starts at `index`, and is followed by `if (name.contains(false)) throw …`.
fn is_tested_list(tests: &Source, index: usize) -> bool {
    let makes_list = |words: [&str; 3]| tests.has_at(index + 2, &words) && tests.word(index + 5) == "(";
    if tests.word(index + 1) != "=" || !(makes_list(["Arrays", ".", "asList"]) || makes_list(["List", ".", "of"])) {
        return false;
    }
    let next = tests.inside(index + 5).end + 2;
    let is_plain = tests.inside(index + 5).all(|at| !tests.has_at(at, &["new", "Boolean", "["]));
    // A comma between type arguments would be taken for one between elements.
    let has_whole_elements = tests.arguments(index + 5).into_iter().all(|element| {
        let outer = tests.outer_tokens(element);
        let count = |word: &str| outer.iter().filter(|&&at| tests.word(at) == word).count();
        count("new") == 0 || count("<") == count(">")
    });
    let test = [tests.word(index), ".", "contains", "(", "false", ")", ")"];
    is_plain && has_whole_elements && throws_if(tests, next) && tests.has_at(next + 2, &test)
}
