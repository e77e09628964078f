//! The pieces of a document that could be run as an answer.

use std::ops::{Range, RangeInclusive};

use super::kinds::Kinds;
use crate::code::braced::{Dialect, Item, ItemKind, Source, pieces};
use crate::code::{Module, Providers, Token, TokenKind, edited, indented, is_variable, lex, parameters, text_at};
use crate::language::{self, Language, PYTHON};

/// An answer to one case is shorter, with all that it needs.
const MOST_BYTES: usize = 16 << 10;
/// A longer block is a library, whose reading would cost more than the rest of the scan.
const MOST_BLOCK_BYTES: usize = 256 << 10;

/// Only code with one of these can be a program that reads standard input.
const INPUT_WORDS: [&str; 9] =
    ["input(", "stdin", "Stdin", "open(0", "scanf", "cin", "System.in", "Scan", "readFileSync"];

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// With how many arguments it can be called.
    Function(RangeInclusive<usize>),
    Class,
    Program,
}

pub struct Candidate {
    pub language: &'static Language,
    pub shape: Shape,
    pub kinds: Kinds,
    /// With the imports and helpers that it needs.
    pub code: String,
    pub name: String,
    /// For a method in Python: its class.
    owner: Option<String>,
    /// The bytes of its own text in the document.
    pub span: Range<usize>,
}

impl Candidate {
    /// Its code, with `entry_point` as its name.
    pub fn named(&self, entry_point: &str) -> String {
        if self.shape == Shape::Program || self.owner.is_none() && self.name == entry_point {
            return self.code.clone();
        }
        let tokens = self.language.read(&self.code).map_or_else(|| lex(&self.code).tokens, |source| source.tokens);
        if let Some(owner) = &self.owner {
            return format!(
                "{}\ndef {entry_point}(*arguments):\n    return {owner}().{}(*arguments)\n",
                self.code, self.name
            );
        }
        let mut edits = Vec::new();
        for (_, token) in
            tokens.iter().enumerate().filter(|(index, it)| it.kind == TokenKind::Name && is_variable(&tokens, *index))
        {
            if token.text == self.name {
                edits.push((token.start..token.end(), entry_point.to_owned()));
            } else if token.text == entry_point {
                edits.push((token.start..token.end(), format!("{entry_point}_")));
            }
        }
        edited(&self.code, edits)
    }
}

/// `extension` is that of the document's file, if it is a file of its own.
pub fn candidates(text: &str, extension: &str, languages: &[&'static Language]) -> Vec<Candidate> {
    let mut found = Vec::new();
    for (block, stated) in blocks(text, extension).into_iter().filter(|(block, _)| block.len() <= MOST_BLOCK_BYTES) {
        let code = &text[block.clone()];
        let is_possible = |language: &Language| stated.map_or_else(|| could_be(language, code), |it| it == language);
        for &language in languages.iter().filter(|language| is_possible(language)) {
            let mut own = language.read(code).map_or_else(|| in_python(code), |source| in_braces(&source, language));
            if INPUT_WORDS.iter().any(|word| code.contains(word)) {
                let (name, owner, span) = (String::new(), None, 0..code.len());
                own.push(Candidate {
                    language,
                    shape: Shape::Program,
                    kinds: Kinds::default(),
                    code: code.to_owned(),
                    name,
                    owner,
                    span,
                });
            }
            for candidate in own.into_iter().filter(|candidate| candidate.code.len() <= MOST_BYTES) {
                found.push(Candidate {
                    span: block.start + candidate.span.start..block.start + candidate.span.end,
                    ..candidate
                });
            }
        }
    }
    found
}

/// A source file whole, and of any other text its fenced blocks or else all of it. Each has its language, if stated.
fn blocks(text: &str, extension: &str) -> Vec<(Range<usize>, Option<&'static Language>)> {
    let of_file = language::ALL.iter().copied().find(|language| language.is_source(&format!("x.{extension}")));
    let (mut blocks, mut open, mut at) = (Vec::new(), None, 0);
    for line in text.split_inclusive('\n').filter(|_| of_file.is_none()) {
        let tag = line.trim().strip_prefix("```").or_else(|| line.trim().strip_prefix("~~~"));
        match (tag, open) {
            (Some(_), Some((start, language))) => {
                blocks.push((start..at, language));
                open = None;
            }
            (Some(tag), None) => open = Some((at + line.len(), Language::spelt(tag.trim_start_matches('`')))),
            (None, _) => {}
        }
        at += line.len();
    }
    blocks.extend(open.map(|(start, language)| (start..text.len(), language)));
    if blocks.is_empty() {
        blocks.push((0..text.len(), of_file));
    }
    blocks
}

/// For code that does not say its language: whether no other language has more of its words as keywords.
fn could_be(language: &Language, code: &str) -> bool {
    let has_braces = code.contains(") {") || code.contains("){") || code.contains("\n{") || code.contains(";\n}");
    let Some(own) = language.dialect() else { return code.contains("def ") || !has_braces };
    let mut words: Vec<_> = code.split(|it: char| !it.is_alphanumeric()).take(2000).collect();
    words.sort_unstable();
    words.dedup();
    let count = |dialect: &Dialect| words.iter().filter(|word| dialect.keywords.has(word)).count();
    code.contains('{')
        && language::ALL.iter().filter_map(|other| other.dialect()).all(|other| count(other) <= count(own) + 1)
}

fn in_python(code: &str) -> Vec<Candidate> {
    let module = Module::parse(code);
    // What only prints or tests is no part of an answer.
    let offered = module.indices().filter(|&index| !module.statements[index].is_under_main);
    let providers = Providers::of(&module, offered.filter(|&index| module.statements[index].binds().next().is_some()));
    let mut found = Vec::new();
    for (index, statement) in module.statements.iter().enumerate().filter(|(_, it)| it.span.len() <= MOST_BYTES) {
        let Some(name) = statement.defines else { continue };
        let blanket =
            module.indices().filter(|&other| module.statements[other].is_import && module.is_blanket_import(other));
        let needed = providers.clone().needed_by(&module, blanket.chain([index]).collect(), Some(index));
        // It would fail on a module that only its own project has.
        let is_relative =
            |&other: &usize| module.statements[other].is_import && text_at(module.tokens(other), 1).starts_with('.');
        if needed.iter().any(is_relative)
            || needed.iter().map(|&it| module.statements[it].span.len()).sum::<usize>() > MOST_BYTES
        {
            continue;
        }
        let own_code = dedented(&module, needed);
        let candidate = |shape, name: &str, owner| Candidate {
            language: &PYTHON,
            shape,
            kinds: kinds_of(&module, index),
            code: own_code.clone(),
            name: name.to_owned(),
            owner,
            span: statement.span.clone(),
        };
        if !module.is_class(index) {
            found.push(candidate(Shape::Function(arity(module.header(index), 0)), name, None));
            continue;
        }
        found.push(candidate(Shape::Class, name, None));
        // Contest sites wrap each answer in a class that has no state.
        if name == "Solution" {
            for (_, line) in module.lines(index).filter(|(_, line)| line[0].text == "def" && text_at(line, 3) == "self")
            {
                found.push(candidate(Shape::Function(arity(line, 1)), line[1].text, Some(name.to_owned())));
            }
        }
    }
    found
}

pub fn kinds_of(module: &Module, definition: usize) -> Kinds {
    let lines: Vec<_> = module.lines(definition).map(|(_, line)| line).skip_while(|line| line[0].text == "@").collect();
    if module.is_class(definition) { Kinds::default() } else { Kinds::of(&lines) }
}

/// Markdown indents a block of code.
fn dedented(module: &Module, statements: impl IntoIterator<Item = usize>) -> String {
    statements.into_iter().map(|index| indented(&module.text(index), "") + "\n\n").collect()
}

/// `bound` parameters are filled by the call itself, as `self` is.
pub fn arity(header: &[Token], bound: usize) -> RangeInclusive<usize> {
    let all = parameters(header).len().saturating_sub(bound);
    let defaults = header.iter().filter(|token| token.depth == 1 && token.text == "=").count();
    let stars = header
        .windows(2)
        .filter(|it| it[1].depth == 1 && matches!(it[0].text, "(" | ",") && it[1].text.starts_with('*'))
        .count();
    all.saturating_sub(defaults + stars)..=if stars > 0 { usize::MAX } else { all }
}

fn in_braces(source: &Source, language: &'static Language) -> Vec<Candidate> {
    let offered = pieces::definitions(source);
    // The grader puts an answer into the case's own package, and exports what its tests need.
    let imports = source.imports().filter(|item| source.word(item.tokens.start) != "package");
    let imports: String = imports.map(|item| format!("{}\n", source.text_of(item.tokens.clone()))).collect();
    let unexported = |item: &Item| {
        let marks = item.tokens.clone().take_while(|&at| matches!(source.word(at), "export" | "default")).count();
        source.text_of(item.tokens.start + marks.min(item.tokens.len() - 1)..item.tokens.end)
    };
    let mut found = Vec::new();
    for item in offered.iter().filter(|item| item.name != "main" && item.kind != ItemKind::Type) {
        let Some(count) = parameter_count(source, item) else { continue };
        let needed = source.with_needs(item, &offered).into_iter().filter(|it| it.name != "main");
        let code = needed.fold(imports.clone(), |code, it| code + "\n" + unexported(it) + "\n");
        let (name, span) = (item.name.to_owned(), source.span(item.tokens.clone()));
        found.push(Candidate {
            language,
            shape: Shape::Function(count..=count),
            kinds: Kinds::default(),
            code,
            name,
            owner: None,
            span,
        });
    }
    found
}

/// `None` for what is no function. Commas between type arguments count too, which they do in any copy.
pub fn parameter_count(source: &Source, item: &Item) -> Option<usize> {
    item.body.as_ref()?;
    let mut header = item.header().skip_while(|&at| source.word(at) != item.name);
    Some(source.arguments(header.find(|&at| source.word(at) == "(")?).len())
}
