//! Reduces code to its words: what is left without comments, docstrings, annotations, imports, quotes and layout.

use foldhash::{HashMap, HashSet};

use super::module::Module;
use super::names::{defined_name, simple_statements};
use super::token::{Token, TokenKind, is_built_in};
use crate::digest::{Digest, mix};

/// Tokens in a shingle. Five is long enough that unrelated functions share few.
const SHINGLE_TOKENS: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Word<'a> {
    /// A name that the author chose, and so could change.
    Chosen(&'a str),
    Fixed(&'a str),
    Text(&'a str),
    /// The start of a statement, with its depth of blocks.
    Start(usize),
}

/// A simple statement, or the header of a compound one.
pub struct Step<'a> {
    /// How many blocks enclose it.
    pub depth: usize,
    pub tokens: Vec<Token<'a>>,
}

/// Some statements of a module, less all that does not change what they compute.
pub struct Essentials<'a> {
    pub steps: Vec<Step<'a>>,
    /// Names that renaming cannot touch: a built-in that the code does not hide, and what an import stands for.
    outside: HashMap<&'a str, &'a str>,
    defined: HashSet<&'a str>,
}

impl<'a> Essentials<'a> {
    pub fn of(module: &Module<'a>, statements: &[usize]) -> Self {
        let (imports, code): (Vec<usize>, Vec<usize>) =
            statements.iter().partition(|&&index| module.statements[index].is_import);
        let reads = code.iter().flat_map(|&index| module.statements[index].reads());
        let mut outside: HashMap<_, _> = reads.filter(|name| is_built_in(name)).map(|name| (name, name)).collect();
        for name in code.iter().flat_map(|&index| module.statements[index].binds()) {
            outside.remove(name);
        }
        for index in imports {
            outside.extend(module.statements[index].binds().map(|name| (name, name)));
            let aliases = module.tokens(index).windows(3).filter(|tokens| tokens[1].text == "as");
            outside.extend(aliases.map(|tokens| (tokens[2].text, tokens[0].text)));
        }
        let steps: Vec<_> = code.iter().flat_map(|&index| steps(module, index)).collect();
        let defined = steps.iter().filter_map(|step| defined_name(&step.tokens)).collect();
        Self { steps, outside, defined }
    }

    /// Whether there is nothing but headers and statements that only pass, raise or return a constant.
    pub fn is_stub(&self) -> bool {
        self.steps.iter().all(|step| is_stub(&step.tokens))
    }

    /// Every string is one word.
    pub fn words(&self) -> Vec<Word<'a>> {
        let mut words = Vec::new();
        for step in &self.steps {
            words.push(Word::Start(step.depth));
            words.extend((0..step.tokens.len()).map(|index| self.word(&step.tokens[..=index])));
        }
        words
    }

    /// Classifies the last of `tokens`.
    pub fn word(&self, tokens: &[Token<'a>]) -> Word<'a> {
        let token = tokens[tokens.len() - 1];
        if token.kind == TokenKind::String {
            return Word::Text(token.string_parts().1);
        }
        if !token.is_identifier() {
            return Word::Fixed(token.text);
        }
        if let [.., owner, dot, _] = tokens
            && dot.text == "."
        {
            let is_own = owner.text == "self" || self.defined.contains(token.text);
            return if is_own { Word::Chosen(token.text) } else { Word::Fixed(token.text) };
        }
        self.outside.get(token.text).map_or(Word::Chosen(token.text), |name| Word::Fixed(name))
    }
}

fn steps<'a>(module: &Module<'a>, index: usize) -> Vec<Step<'a>> {
    let mut margins: Vec<usize> = Vec::new();
    let mut steps = Vec::new();
    for (indent, line) in module.lines(index) {
        margins.retain(|&margin| margin < indent);
        let mut depth = margins.len();
        margins.push(indent);
        for simple in simple_statements(&module.unfolded(line)) {
            let is_docstring = simple.iter().all(|token| token.kind == TokenKind::String);
            if !is_docstring && !matches!(simple[0].text, "import" | "from") {
                steps.push(Step { depth, tokens: without_decoration(simple) });
            }
            if simple[simple.len() - 1].text == ":" {
                depth += 1;
            }
        }
    }
    steps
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
        let is_trailing = token.text == "," && simple.get(index + 1).is_some_and(|next| next.kind == TokenKind::Close);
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
        TokenKind::Name => matches!(token.text, "None" | "True" | "False" | "NotImplemented"),
        TokenKind::String => !token.string_parts().0.contains(['f', 'F']),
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

/// With `number_names`, the digest ignores consistent renaming.
pub fn digest(words: &[Word], number_names: bool) -> Digest {
    let mut numbers = HashMap::default();
    let mut bytes = Vec::with_capacity(8 * words.len());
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

/// The hashes of the 5-grams of words, with names numbered within each; sorted and distinct.
pub fn shingles(words: &[Word]) -> Box<[u32]> {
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
    shingles.into()
}

/// FNV-1a. Spelt out, like `mix`, because links must not change with a crate's version.
fn fnv(tag: u8, text: &str) -> u64 {
    let bytes = std::iter::once(tag).chain(text.bytes());
    bytes.fold(0xCBF2_9CE4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01B3))
}
