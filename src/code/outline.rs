//! Divides a program's top-level statements into the code under test and the rest.
//! Prompts, similarity and scoring all use this one division.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::fixtures::FixtureSets;
use super::lexer::{Kind, Lexed, Line, Token, lex_folding_data};
use super::names::{Names, defined_name};

pub const DEFAULT_ENTRY_POINT: &str = "solve";

/// The harness's function, by the convention of records and of HumanEval.
const HARNESS_FUNCTION: &str = "check";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Defines the entry point.
    EntryPoint,
    /// An import, constant, function or class that the entry point needs.
    Needed,
    /// Fixtures, harness, or code that the entry point does not use.
    Other,
}

/// A top-level statement, with its decorators and its `else` or `except` clauses.
#[derive(Debug)]
pub struct Statement<'a> {
    pub role: Role,
    /// Its bytes in the source, up to the end of its last line.
    pub span: Range<usize>,
    /// The function or class that it defines.
    pub defines: Option<&'a str>,
    pub is_import: bool,
    pub(super) lines: Range<usize>,
    pub(super) names: Names<'a>,
}

impl<'a> Statement<'a> {
    /// The top-level names that it binds, in no order.
    pub fn binds(&self) -> impl Iterator<Item = &'a str> {
        self.names.binds.iter().copied()
    }

    /// The top-level and built-in names that it reads, in no order.
    pub fn reads(&self) -> impl Iterator<Item = &'a str> {
        self.names.reads.iter().copied()
    }

    /// The top-level names whose values it may alter in place, in no order.
    pub fn changes(&self) -> impl Iterator<Item = &'a str> {
        self.names.changes.iter().copied()
    }
}

#[derive(Debug)]
pub struct Outline<'a> {
    pub source: &'a str,
    pub statements: Vec<Statement<'a>>,
    pub fixture_sets: Option<FixtureSets>,
    pub(super) lexed: Lexed<'a>,
}

impl<'a> Outline<'a> {
    pub fn new(source: &'a str, entry_point: &str) -> Self {
        let lexed = lex_folding_data(source);
        let statements = statements(source, &lexed);
        let mut outline = Self { source, statements, fixture_sets: None, lexed };
        let fixtures = FixtureSets::find(&outline, entry_point);
        outline.assign_roles(entry_point, fixtures.as_ref().map(|(_, statement)| *statement));
        outline.fixture_sets = fixtures.map(|(sets, _)| sets);
        outline
    }

    /// A harness may use `N` in ways that the text does not reveal. Where `N` is the record's variant, it is still
    /// taken to pick the fixtures, from sets whose numbers are not known.
    pub fn of_variant(source: &'a str, entry_point: &str, variant: i64) -> Self {
        let mut outline = Self::new(source, entry_point);
        if outline.fixture_sets.is_none() {
            outline.fixture_sets =
                FixtureSets::unnumbered(&outline).filter(|it| i64::from(it.selected) == variant.max(1));
        }
        outline
    }

    pub fn has_entry_point(&self) -> bool {
        self.statements.iter().any(|statement| statement.role == Role::EntryPoint)
    }

    /// The entry point and the top-level code that it needs, in source order and ending in a newline.
    pub fn code_under_test(&self) -> Option<String> {
        let mut text = String::new();
        let mut previous: Option<&Statement> = None;
        for statement in self.statements.iter().filter(|statement| statement.role != Role::Other) {
            if previous.is_some_and(|previous| previous.defines.is_some() || statement.defines.is_some()) {
                text.push('\n');
            }
            text.push_str(&self.source[statement.span.clone()].replace("\r\n", "\n"));
            text.push('\n');
            previous = Some(statement);
        }
        self.has_entry_point().then_some(text)
    }

    /// The entry point's `def` or `class` line, up to its colon.
    pub fn signature(&self) -> Option<&'a str> {
        let statement = self.statements.iter().rfind(|statement| statement.role == Role::EntryPoint)?;
        let header = self.lines(statement).iter().map(|line| self.lexed.of(line)).find(|line| line[0].text != "@")?;
        defined_name(header)?;
        let colon = header.iter().find(|token| token.depth == 0 && token.text == ":")?;
        Some(&self.source[header[0].start..colon.end()])
    }

    /// The statements outside the code under test, less the line that picks a fixture set.
    pub fn harness(&self) -> impl Iterator<Item = &'a str> {
        let harness = self.statements.iter().filter(|it| it.role == Role::Other && !self.picks_fixtures(it));
        harness.map(|statement| &self.source[statement.span.clone()])
    }

    /// What similarity compares: the code under test or, without an entry point, every function and class but `check`.
    pub(super) fn compared(&self) -> impl Iterator<Item = &Statement<'a>> {
        let has_entry_point = self.has_entry_point();
        self.statements.iter().filter(move |statement| {
            if has_entry_point {
                statement.role != Role::Other && !self.picks_fixtures(statement)
            } else {
                statement.defines.is_some_and(|name| name != HARNESS_FUNCTION)
            }
        })
    }

    pub(super) fn lines(&self, statement: &Statement) -> &[Line] {
        &self.lexed.lines[statement.lines.clone()]
    }

    pub(super) fn tokens(&self, statement: &Statement) -> &[Token<'a>] {
        let lines = self.lines(statement);
        &self.lexed.tokens[lines[0].tokens.start..lines[lines.len() - 1].tokens.end]
    }

    fn assign_roles(&mut self, entry_point: &str, fixtures: Option<usize>) {
        // A later definition replaces an earlier one, as it does when the program runs.
        let defined = self.statements.iter().rposition(|statement| statement.defines == Some(entry_point));
        let bound = || self.statements.iter().position(|statement| statement.names.binds.contains(entry_point));
        let Some(entry) = defined.or_else(bound) else { return };
        let harness_start = self.harness_start(entry, entry_point);
        let mut providers: HashMap<&str, Vec<usize>> = HashMap::new();
        let mut pending = vec![entry];
        let modules: HashSet<_> = self.statements.iter().filter(|it| it.is_import).flat_map(Statement::binds).collect();
        let holders = self.statements.iter().filter(|it| !it.is_import && !self.is_scalar(it));
        let data: HashSet<_> = holders.flat_map(Statement::binds).collect();
        for (index, statement) in self.statements.iter().enumerate() {
            let is_definition = statement.defines.is_some() || statement.is_import;
            let is_replaced = index < entry && statement.defines == Some(entry_point);
            if Some(index) == fixtures || is_replaced || index >= harness_start && !is_definition {
                continue;
            }
            // `random.seed(1)` sets a module up, while `random.shuffle(cases)` only uses it.
            let handles_data = statement.reads().any(|name| data.contains(name));
            let changed = statement.changes().filter(|name| !(handles_data && modules.contains(name)));
            for name in statement.binds().chain(changed).collect::<HashSet<_>>() {
                providers.entry(name).or_default().push(index);
            }
            let is_future = self.tokens(statement).get(1).is_some_and(|token| token.text == "__future__");
            if index < harness_start && (is_future || statement.names.binds.contains("*")) {
                pending.push(index);
            }
        }
        // Where a name is bound before the harness starts, the harness's own later binding is not needed.
        for indices in providers.values_mut().filter(|indices| indices[0] < harness_start) {
            indices.retain(|&index| index < harness_start);
        }
        pending.extend(providers.remove(entry_point).unwrap_or_default());
        while let Some(index) = pending.pop() {
            self.statements[index].role = if index == entry { Role::EntryPoint } else { Role::Needed };
            let statement = &self.statements[index];
            for name in statement.reads() {
                let Some(indices) = providers.get_mut(name) else { continue };
                // Top-level code that runs at once cannot see what is bound after it.
                let runs_now = statement.defines.is_none() && index != entry;
                let is_early = runs_now && indices.first().is_some_and(|first| *first < index);
                let is_seen = |other: &mut usize| !is_early || *other < index;
                pending.extend(indices.extract_if(.., is_seen));
            }
        }
    }

    /// Whether the statement is as plain as `SEED = 7`.
    pub fn is_scalar(&self, statement: &Statement) -> bool {
        let tokens = self.tokens(statement);
        statement.lines.len() == 1 && statement.names.reads.is_empty() && !tokens.iter().any(|it| it.kind == Kind::Open)
    }

    /// The first statement that runs the entry point, directly or through functions defined anywhere.
    fn harness_start(&self, entry: usize, entry_point: &str) -> usize {
        let mut readers: HashMap<&str, Vec<&str>> = HashMap::new();
        for (statement, function) in self.statements.iter().filter_map(|it| Some((it, it.defines?))) {
            statement.reads().for_each(|name| readers.entry(name).or_default().push(function));
        }
        let (mut callers, mut pending) = (HashSet::new(), vec![entry_point]);
        while let Some(function) = pending.pop() {
            callers.insert(function);
            pending.extend(readers.remove(function).unwrap_or_default());
        }
        // A wrapper that comes after the harness's function is the harness's.
        let mut later = entry + 1..self.statements.len();
        let check = later.find(|&index| self.statements[index].defines == Some(HARNESS_FUNCTION));
        let runs_it = |index: usize| {
            let Statement { names, defines, .. } = &self.statements[index];
            let wraps_it = (names.binds.contains(entry_point) || names.changes.contains(entry_point))
                && check.is_none_or(|check| index < check);
            defines.is_none() && !wraps_it && names.reads.iter().any(|name| callers.contains(name))
        };
        (entry + 1..self.statements.len()).find(|&index| runs_it(index)).unwrap_or(self.statements.len())
    }

    /// Whether the statement is the line `N = 1`, in which alone the variants of a family differ.
    pub fn picks_fixtures(&self, statement: &Statement) -> bool {
        self.fixture_sets.as_ref().is_some_and(|sets| statement.span.contains(&sets.number.start))
    }
}

fn statements<'a>(source: &'a str, lexed: &Lexed<'a>) -> Vec<Statement<'a>> {
    let first_word = |index: usize| lexed.of(&lexed.lines[index])[0].text;
    let starts_statement = |index: usize| {
        let after_decorator = lexed.lines[index - 1].indent == 0 && first_word(index - 1) == "@";
        lexed.lines[index].indent == 0
            && !after_decorator
            && !matches!(first_word(index), "else" | "elif" | "except" | "finally")
    };
    let mut statements = Vec::new();
    let mut first = 0;
    for end in (1..=lexed.lines.len()).filter(|&end| end == lexed.lines.len() || starts_statement(end)) {
        let lines = &lexed.lines[first..end];
        let last_token = lexed.tokens[lines[lines.len() - 1].tokens.end - 1].end();
        let line_end = last_token + source[last_token..].find(['\n', '\r']).unwrap_or(source.len() - last_token);
        statements.push(Statement {
            role: Role::Other,
            span: lexed.of(&lines[0])[0].start..line_end,
            defines: lines.iter().map(|line| lexed.of(line)).find(|line| line[0].text != "@").and_then(defined_name),
            is_import: matches!(first_word(first), "import" | "from"),
            lines: first..end,
            names: Names::of(lexed, lines),
        });
        first = end;
    }
    statements
}
