//! What test code says about itself: which function it is about, and what it takes to run it.

use anyhow::Result;
use foldhash::HashSet;

use crate::code::{Module, Providers, Statement, TokenKind, is_variable, lex};
use crate::error::hinted;

/// HumanEval's convention: the tests are the body of `check(candidate)`.
pub(super) const CHECK: &str = "check";
pub(super) const CANDIDATE: &str = "candidate";

pub struct TestCode<'a> {
    pub setup: &'a str,
    pub tests: &'a str,
}

impl TestCode<'_> {
    /// Stands for tests that call one function without naming it.
    pub const OF_ANY_FUNCTION: TestCode<'static> = TestCode { setup: "", tests: CANDIDATE };

    /// The functions and classes of `code` that could be the entry point, the likeliest first.
    pub fn entry_points<'c>(&self, code: &'c str) -> Vec<&'c str> {
        let module = Module::parse(code);
        let named = self.words();
        let own: HashSet<_> = Module::parse(self.tests).statements.iter().filter_map(|it| it.defines).collect();
        let defined = |classes: bool| {
            let statements = module.indices().filter(|&index| module.is_class(index) == classes);
            statements.filter_map(|index| module.statements[index].defines).collect::<Vec<_>>()
        };
        let assigned = module.statements.iter().filter(|it| !it.is_import).flat_map(Statement::binds).collect();
        let position = |name: &str| named.iter().position(|word| *word == name).filter(|_| !own.contains(name));
        let mut names = Vec::new();
        for kind in [defined(false), defined(true), assigned] {
            names = kind.into_iter().filter(|name| position(name).is_some()).collect();
            names.sort_by_key(|name| position(name));
            if !names.is_empty() {
                break;
            }
        }
        if names.is_empty() && (named.contains(&CANDIDATE) || own.contains(CHECK)) {
            names = defined(false).into_iter().rev().collect();
        }
        let mut seen = HashSet::default();
        names.retain(|name| seen.insert(*name));
        let needs = |user: &str, name: &str| {
            let needed = Providers::of(&module, module.indices()).needed_for(&module, [user]);
            needed.into_iter().any(|index| module.statements[index].defines == Some(name))
        };
        let is_helper = |name| names.iter().any(|&user| user != name && needs(user, name) && !needs(name, user));
        names.iter().copied().filter(|name| !is_helper(name)).collect()
    }

    /// The names that the tests and the setup use, in order.
    pub fn words(&self) -> Vec<&str> {
        [self.tests, self.setup].into_iter().flat_map(words).collect()
    }

    /// Whether the tests have to be told which function to call.
    pub fn takes_candidate(&self) -> bool {
        let module = Module::parse(self.tests);
        reads(&module, CANDIDATE) || module.definition_of(CHECK).is_some() && !is_called(&module, CHECK)
    }

    /// The line that gives the entry point the name `candidate`, if the tests use that name freely.
    pub fn candidate_alias(&self, entry_point: &str) -> String {
        if entry_point != CANDIDATE && reads(&Module::parse(self.tests), CANDIDATE) {
            format!("{CANDIDATE} = {entry_point}\n")
        } else {
            String::new()
        }
    }

    /// Whether a test is left to pytest: one with a fixture or a decorator, or a class that is not `unittest`'s.
    pub fn needs_runner(&self) -> bool {
        let module = Module::parse(self.tests);
        let has_unit_tests = self.has_unit_tests();
        module.statements.iter().any(|statement| {
            let Some(name) = statement.defines.filter(|name| !is_called(&module, name)) else { return false };
            let tokens = lex(&self.tests[statement.span.clone()]).tokens;
            if tokens[0].text == "class" {
                return name.starts_with("Test") && !has_unit_tests;
            }
            let is_plain =
                tokens[0].text == "def" && tokens.get(3).is_some_and(|it| matches!(it.text, ")" | CANDIDATE));
            name.starts_with("test") && !is_plain
        })
    }

    pub(super) fn has_unit_tests(&self) -> bool {
        lex(self.tests).tokens.iter().any(|token| token.text.ends_with("TestCase"))
    }

    pub fn refuse_if_it_cannot_fail(&self) -> Result<()> {
        let can_fail = |text: &str| matches!(text, "raise" | "raises") || text.starts_with("assert");
        let tokens = lex(self.tests).tokens;
        if self.has_unit_tests() || tokens.iter().any(|token| token.kind == TokenKind::Name && can_fail(token.text)) {
            return Ok(());
        }
        Err(hinted("the tests assert nothing", "write them as `assert f(1) == 2`, or as a `unittest` class"))
    }
}

fn reads(tests: &Module, name: &str) -> bool {
    tests.statements.iter().any(|statement| statement.reads().any(|read| read == name))
}

/// Whether anything but the definition of `name` uses it.
pub(super) fn is_called(tests: &Module, name: &str) -> bool {
    tests.statements.iter().any(|it| it.defines != Some(name) && it.reads().any(|read| read == name))
}

/// The names in `source`, less attributes.
pub(super) fn words(source: &str) -> Vec<&str> {
    let tokens = lex(source).tokens;
    (0..tokens.len()).filter(|&at| is_variable(&tokens, at)).map(|at| tokens[at].text).collect()
}
