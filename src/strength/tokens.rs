//! Mutants of code in any language but Python, made by changing one token. The compiler sorts out the senseless ones.

use super::mutants::{Edit, Mutant};
use super::study::Sampling;
use crate::case::Files;
use crate::code::TokenKind;
use crate::code::braced::{ItemKind, Source};
use crate::digest::Digest;
use crate::language::Language;

/// A kind of mutant, a token, and what takes its place.
const REPLACEMENTS: [(&str, &str, &[&str]); 31] = [
    ("comparison", "<", &["<=", ">="]),
    ("comparison", "<=", &["<", ">"]),
    ("comparison", ">", &[">=", "<="]),
    ("comparison", ">=", &[">", "<"]),
    ("comparison", "==", &["!="]),
    ("comparison", "!=", &["=="]),
    ("comparison", "===", &["!=="]),
    ("comparison", "!==", &["==="]),
    ("arithmetic", "+", &["-"]),
    ("arithmetic", "-", &["+"]),
    ("arithmetic", "*", &["/"]),
    ("arithmetic", "/", &["*"]),
    ("arithmetic", "%", &["/"]),
    ("arithmetic", "+=", &["-="]),
    ("arithmetic", "-=", &["+="]),
    ("arithmetic", "*=", &["/="]),
    ("arithmetic", "/=", &["*="]),
    ("arithmetic", "++", &["--"]),
    ("arithmetic", "--", &["++"]),
    ("boolean", "&&", &["||"]),
    ("boolean", "||", &["&&"]),
    ("boolean", "!", &[""]),
    ("constant", "true", &["false"]),
    ("constant", "false", &["true"]),
    ("statement", "break", &["continue"]),
    ("statement", "continue", &["break"]),
    ("call", "min", &["max"]),
    ("call", "max", &["min"]),
    ("call", "floor", &["ceil"]),
    ("call", "ceil", &["floor"]),
    ("call", "abs", &[""]),
];

/// In the order of the code. A `main` is left alone unless the code is run as a program.
pub fn mutants(code: &Files, language: &Language, is_program: bool, sampling: Sampling) -> Vec<Mutant> {
    let mut mutants = Vec::new();
    for (path, text) in code.iter().filter(|(path, _)| language.is_source(path)) {
        let Some(source) = language.read(text) else { continue };
        let is_spared = |kind, name: &str| kind == ItemKind::Import || name == "main" && !is_program;
        let spared: Vec<_> = source.all_items().into_iter().filter(|it| is_spared(it.kind, it.name)).collect();
        let angles = brackets_of_type_arguments(&source);
        for (index, token) in source.tokens.iter().enumerate() {
            if angles.contains(&index) || spared.iter().any(|item| item.tokens.contains(&index)) {
                continue;
            }
            for (kind, text) in changes(&source, index) {
                let edit = Edit(token.start, token.end(), text);
                mutants.push(Mutant { path: path.clone(), edit, kind: kind.to_owned(), statement: 0 });
            }
        }
    }
    let mut drawn: Vec<_> = (0..mutants.len() as u64).collect();
    drawn.sort_by_cached_key(|index| Digest::of_parts([sampling.seed.to_le_bytes(), index.to_le_bytes()]));
    drawn.truncate(sampling.most_mutants as usize);
    mutants.into_iter().zip(0..).filter(|(_, index)| drawn.contains(index)).map(|(mutant, _)| mutant).collect()
}

fn changes(source: &Source, index: usize) -> Vec<(&'static str, String)> {
    let (word, before) = (source.word(index), index.checked_sub(1).map(|at| &source.tokens[at]));
    if source.tokens[index].kind == TokenKind::Number {
        // A leading zero makes a number octal.
        let number = word.parse::<u32>().ok().filter(|_| word == "0" || !word.starts_with('0'));
        let near = number.into_iter().flat_map(|it| [it.checked_add(1), it.checked_sub(1)]).flatten();
        return near.map(|number| ("constant", number.to_string())).collect();
    }
    let follows_value = before
        .is_some_and(|it| matches!(it.kind, TokenKind::Number | TokenKind::String | TokenKind::Close))
        || source.is_identifier(index.wrapping_sub(1));
    let is_shift = word == ">" && (source.word(index + 1).starts_with('>') || before.is_some_and(|it| it.text == ">"));
    let Some((kind, _, others)) = REPLACEMENTS.iter().find(|(_, token, _)| *token == word) else { return Vec::new() };
    match word {
        "-" if !follows_value => vec![("arithmetic", String::new())],
        "+" | "*" | "&&" | "||" if !follows_value => Vec::new(),
        "!" if follows_value => Vec::new(),
        _ if is_shift || *kind == "call" && source.word(index + 1) != "(" => Vec::new(),
        _ => others.iter().map(|other| (*kind, (*other).to_owned())).collect(),
    }
}

/// The `<` and `>` of `vector<int>`, which would only give mutants that do not compile.
fn brackets_of_type_arguments(source: &Source) -> Vec<usize> {
    let (mut found, mut open) = (Vec::new(), Vec::new());
    for (index, token) in source.tokens.iter().enumerate() {
        match token.text {
            "<" => open.push(index),
            ">" => found.extend(open.pop().into_iter().flat_map(|opener| [opener, index])),
            "," | "::" | "&" | "?" | "[" | "]" => {}
            _ if token.kind == TokenKind::Name => {}
            _ => open.clear(),
        }
    }
    found
}
