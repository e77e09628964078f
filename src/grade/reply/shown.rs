//! What is known of one file that a task showed. It is read once, and serves every reply.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::syntax::{is_sound, lex_strictly, statements};
use crate::code::{Lexed, Module, Statement, Token, TokenKind, lex, simple_statements};
use crate::digest::Digest;

pub struct Shown {
    /// The names that it binds.
    pub bound: HashSet<String>,
    /// Those that it binds other than by an import, and those that an answer must supply.
    pub own_names: HashSet<String>,
    /// Its functions and classes.
    pub defined: HashSet<String>,
    pub read: HashSet<String>,
    /// The shapes of its statements that act when it is imported.
    pub actions: HashSet<Digest>,
    /// The first line of each statement that is not Python. Such a statement is the bug, so it is never mended.
    pub unsound_lines: HashSet<String>,
    pub starts_indented: bool,
    wording: Wording,
}

/// How much a block has in common with the task's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    New,
    /// A quote but for line breaks, the width of indentation, quotation marks and docstrings.
    Restyled,
    /// A quote but for comments and spacing.
    Quote,
}

impl Shown {
    pub fn of(text: &str, subjects: &[String]) -> Self {
        let module = Module::parse(text);
        let all = || module.statements.iter();
        let own = all().filter(|statement| !statement.is_import).flat_map(Statement::binds);
        let is_live_action =
            |&index: &usize| module.statements[index].is_action() && !module.statements[index].is_under_main;
        let lexed = lex_strictly(text);
        let unsound = statements(&lexed).into_iter().filter(|lines| !is_sound(&lexed, lines));
        let first_lines = unsound.filter_map(|lines| text[lexed.of(&lines[0])[0].start..].lines().next());
        Self {
            bound: all().flat_map(Statement::binds).map(str::to_owned).collect(),
            own_names: own.map(str::to_owned).chain(subjects.iter().cloned()).collect(),
            defined: all().filter_map(|statement| statement.defines).map(str::to_owned).collect(),
            read: all().flat_map(Statement::reads).map(str::to_owned).collect(),
            actions: module.indices().filter(is_live_action).map(|index| module.shape(index)).collect(),
            unsound_lines: first_lines.map(|line| line.trim_end().to_owned()).collect(),
            starts_indented: lexed.lines.first().is_some_and(|line| line.indent > 0),
            wording: Wording::of(&lex(text)),
        }
    }

    pub fn likeness(&self, block: &Wording) -> Likeness {
        if holds(&self.wording.lines, &block.lines) {
            Likeness::Quote
        } else if holds(&self.wording.statements, &block.statements) {
            Likeness::Restyled
        } else {
            Likeness::New
        }
    }
}

/// Code in the two forms in which quotes are compared.
pub struct Wording {
    /// Each logical line, at its column.
    lines: Vec<Phrase>,
    /// Each header and simple statement but docstrings, at the number of blocks around it.
    statements: Vec<Phrase>,
}

struct Phrase {
    depth: usize,
    hash: u64,
}

impl Wording {
    pub fn of(lexed: &Lexed) -> Self {
        let mut wording = Self { lines: Vec::new(), statements: Vec::new() };
        let mut margins: Vec<usize> = Vec::new();
        for line in &lexed.lines {
            let tokens = lexed.of(line);
            wording.lines.push(Phrase::of(line.indent, tokens.iter().map(|token| token.text)));
            while margins.pop_if(|margin| *margin >= line.indent).is_some() {}
            margins.push(line.indent);
            let mut depth = margins.len();
            for simple in simple_statements(tokens) {
                if !matches!(simple, [Token { kind: TokenKind::String, .. }]) {
                    wording.statements.push(Phrase::of(depth, simple.iter().map(without_quotes)));
                }
                depth += usize::from(simple.last().is_some_and(|last| last.text == ":"));
            }
        }
        wording
    }
}

impl Phrase {
    fn of(depth: usize, words: impl Iterator<Item = impl Hash>) -> Self {
        let mut hasher = DefaultHasher::new();
        for word in words {
            word.hash(&mut hasher);
        }
        Self { depth, hash: hasher.finish() }
    }
}

/// A string's prefix and content, or any other token's text.
fn without_quotes<'a>(token: &Token<'a>) -> (Option<&'a str>, &'a str) {
    if token.kind == TokenKind::String { (Some(token.string_parts().0), token.word()) } else { (None, token.text) }
}

/// Whether `part` stands in `whole`, at any depth.
fn holds(whole: &[Phrase], part: &[Phrase]) -> bool {
    let Some(first) = part.first() else { return false };
    whole.windows(part.len()).any(|window| {
        let mut pairs = window.iter().zip(part);
        pairs.all(|(own, other)| own.hash == other.hash && own.depth + first.depth == other.depth + window[0].depth)
    })
}
