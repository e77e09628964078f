//! Reduces the code under test to what links compare: a digest for "the same", and 5-grams for "nearly the same".

use std::collections::{HashMap, HashSet};

use super::lexer::{Kind, Token, lex};
use super::names::{defined_name, simple_statements};
use super::{Outline, Statement};
use crate::digest::{Digest, mix};

/// Tokens in a shingle. Five is long enough that unrelated functions share few.
const SHINGLE_TOKENS: usize = 5;

#[derive(Clone, Debug)]
pub struct Fingerprint {
    /// Ignores comments, docstrings, annotations, quotes and layout. It determines the other fields.
    pub exact: Digest,
    /// Also ignores consistent renaming.
    pub renamed: Digest,
    /// The hashes of its token 5-grams, with names numbered within each; sorted and distinct.
    pub shingles: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Word<'a> {
    /// A name that the author chose, and so could change.
    Chosen(&'a str),
    Fixed(&'a str),
    Text(&'a str),
    /// The start of a statement, with its depth of blocks.
    Start(usize),
}

impl Fingerprint {
    /// `None` where there is no code to compare, or only a stub.
    pub fn of(outline: &Outline) -> Option<Self> {
        let (imports, code): (Vec<&Statement>, Vec<_>) = outline.compared().partition(|statement| statement.is_import);
        let statements: Vec<_> = code.iter().flat_map(|statement| essentials(outline, statement)).collect();
        if statements.iter().all(|(_, tokens)| is_stub(tokens)) {
            return None;
        }
        // Renaming cannot touch a built-in that the code does not hide, nor what an import's alias stands for.
        let built_ins = code.iter().flat_map(|statement| statement.reads()).filter(|name| is_built_in(name));
        let mut outside: HashMap<_, _> = built_ins.map(|name| (name, name)).collect();
        code.iter().flat_map(|statement| statement.binds()).for_each(|name| _ = outside.remove(name));
        for statement in imports {
            outside.extend(statement.binds().map(|name| (name, name)));
            let aliases = outline.tokens(statement).windows(3).filter(|tokens| tokens[1].text == "as");
            outside.extend(aliases.map(|tokens| (tokens[2].text, tokens[0].text)));
        }
        let defined: HashSet<_> = statements.iter().filter_map(|(_, tokens)| defined_name(tokens)).collect();
        let mut words = Vec::new();
        for (depth, tokens) in &statements {
            words.push(Word::Start(*depth));
            words.extend((0..tokens.len()).map(|index| word(&tokens[..=index], &outside, &defined)));
        }
        Some(Self { exact: digest(&words, false), renamed: digest(&words, true), shingles: shingles(&words) })
    }
}

/// The simple statements of `statement` with their block depths, less all that does not change what it computes.
fn essentials<'a>(outline: &Outline<'a>, statement: &Statement) -> Vec<(usize, Vec<Token<'a>>)> {
    let mut indents: Vec<usize> = Vec::new();
    let mut kept = Vec::new();
    for line in outline.lines(statement) {
        indents.retain(|&indent| indent < line.indent);
        let mut depth = indents.len();
        indents.push(line.indent);
        let folded = outline.lexed.of(line);
        let is_folded =
            folded.iter().any(|token| token.kind == Kind::Number && token.text.starts_with(['(', '[', '{']));
        let unfolded = is_folded.then(|| lex(&outline.source[folded[0].start..folded[folded.len() - 1].end()]).tokens);
        for simple in simple_statements(unfolded.as_deref().unwrap_or(folded)) {
            let is_docstring = simple.iter().all(|token| token.kind == Kind::String);
            if !is_docstring && !matches!(simple[0].text, "import" | "from") {
                kept.push((depth, without_decoration(simple)));
            }
            depth += usize::from(simple[simple.len() - 1].text == ":");
        }
    }
    kept
}

/// Drops annotations, trailing commas, and brackets around a whole condition or result.
fn without_decoration<'a>(simple: &[Token<'a>]) -> Vec<Token<'a>> {
    let is_function = defined_name(simple).is_some() && simple[0].text != "class";
    let mut annotation_depth = None;
    let mut kept = Vec::with_capacity(simple.len());
    for (index, token) in simple.iter().enumerate() {
        let ends = |depth| token.depth < depth || token.depth == depth && matches!(token.text, "," | "=" | ":");
        if annotation_depth.is_some_and(ends) {
            annotation_depth = None;
        }
        let annotates_parameter = is_function && (token.text == "->" || token.text == ":" && token.depth == 1);
        let annotates_variable = index == 1 && token.text == ":" && simple[0].is_identifier();
        if annotation_depth.is_none() && (annotates_parameter || annotates_variable) {
            annotation_depth = Some(token.depth);
        }
        let is_trailing = token.text == "," && simple.get(index + 1).is_some_and(|next| next.kind == Kind::Close);
        if annotation_depth.is_none() && !is_trailing {
            kept.push(*token);
        }
    }
    let end = kept.len() - usize::from(kept.last().is_some_and(|last| last.text == ":"));
    if let [keyword, open, inner @ .., close] = &kept[..end]
        && matches!(keyword.text, "return" | "if" | "elif" | "while")
        && (open.text, close.text) == ("(", ")")
        && !inner.is_empty()
        && inner.iter().all(|token| token.depth > open.depth)
    {
        kept.remove(end - 1);
        kept.remove(1);
    }
    kept
}

/// A header, or a statement that only passes, raises or returns a constant.
fn is_stub(tokens: &[Token]) -> bool {
    let is_constant = |token: &Token| match token.kind {
        Kind::Name => matches!(token.text, "None" | "True" | "False" | "NotImplemented"),
        Kind::String => !token.string_parts().0.contains(['f', 'F']),
        _ => true,
    };
    match tokens {
        [first, name, open, close] if first.text == "return" && (open.text, close.text) == ("(", ")") => {
            matches!(name.text, "list" | "dict" | "set" | "tuple" | "str")
        }
        [first, rest @ ..] if first.text == "return" => rest.iter().all(is_constant),
        [first, ..] => defined_name(tokens).is_some() || matches!(first.text, "pass" | "..." | "raise" | "@"),
        [] => true,
    }
}

#[rustfmt::skip]
fn is_built_in(name: &str) -> bool {
    name.ends_with("Error") || matches!(
        name,
        "Exception" | "StopIteration" | "abs" | "all" | "any" | "ascii" | "bin" | "bool" | "bytearray" | "bytes"
        | "callable" | "chr" | "complex" | "dict" | "divmod" | "enumerate" | "eval" | "filter" | "float" | "format"
        | "frozenset" | "getattr" | "hasattr" | "hash" | "hex" | "id" | "int" | "isinstance" | "issubclass" | "iter"
        | "len" | "list" | "map" | "max" | "min" | "next" | "object" | "oct" | "open" | "ord" | "pow" | "print"
        | "range" | "repr" | "reversed" | "round" | "set" | "setattr" | "slice" | "sorted" | "str" | "sum" | "super"
        | "tuple" | "type" | "zip"
    )
}

/// Classifies the last of `tokens`.
fn word<'a>(tokens: &[Token<'a>], outside: &HashMap<&str, &'a str>, defined: &HashSet<&str>) -> Word<'a> {
    let token = tokens[tokens.len() - 1];
    let is_chosen = match tokens {
        _ if token.kind == Kind::String => return Word::Text(token.string_parts().1),
        _ if !token.is_identifier() => false,
        [.., owner, dot, _] if dot.text == "." => owner.text == "self" || defined.contains(token.text),
        _ => return outside.get(token.text).map_or(Word::Chosen(token.text), |name| Word::Fixed(name)),
    };
    if is_chosen { Word::Chosen(token.text) } else { Word::Fixed(token.text) }
}

fn digest(words: &[Word], number_names: bool) -> Digest {
    let mut numbers = HashMap::new();
    let mut bytes = Vec::new();
    for word in words {
        let (tag, number, text) = match *word {
            Word::Chosen(name) if number_names => {
                let next = numbers.len();
                (b'#', *numbers.entry(name).or_insert(next), "")
            }
            Word::Chosen(text) => (b'n', text.len(), text),
            Word::Fixed(text) => (b'w', text.len(), text),
            Word::Text(text) => (b'"', text.len(), text),
            Word::Start(depth) => (b'\n', depth, ""),
        };
        bytes.push(tag);
        bytes.extend((number as u32).to_le_bytes());
        bytes.extend(text.as_bytes());
    }
    Digest::of(bytes)
}

fn shingles(words: &[Word]) -> Vec<u32> {
    let hashed = words.iter().filter_map(|word| match word {
        Word::Chosen(name) => Some((true, fnv(1, name))),
        Word::Fixed(text) => Some((false, fnv(2, text))),
        Word::Text(text) => Some((false, fnv(3, text))),
        Word::Start(_) => None,
    });
    let hashed: Vec<(bool, u64)> = hashed.collect();
    let shingle = |window: &[(bool, u64)]| {
        let hash = window.iter().fold(0, |hash, word| {
            let first_use = || window.iter().position(|other| other == word).unwrap_or(0) as u64 + 1;
            mix(hash ^ if word.0 { first_use() } else { word.1 })
        });
        (hash >> 32) as u32
    };
    let mut shingles: Vec<u32> = hashed.windows(SHINGLE_TOKENS.min(hashed.len()).max(1)).map(shingle).collect();
    shingles.sort_unstable();
    shingles.dedup();
    shingles.shrink_to_fit();
    shingles
}

/// FNV-1a. Spelt out, like `mix`, because links must not change with a crate's version.
fn fnv(tag: u8, text: &str) -> u64 {
    let bytes = std::iter::once(tag).chain(text.bytes());
    bytes.fold(0xCBF2_9CE4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01B3))
}
