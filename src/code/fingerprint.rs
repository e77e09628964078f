//! Reduces code to what links compare: a digest for "the same", and 5-grams for "nearly the same".

use std::sync::Arc;

use super::lexer::lex;
use super::module::Module;
use super::names::defined_name;
use super::token::{Token, TokenKind, is_compound, is_prose};
use super::words::{Essentials, Word, digest, shingles};
use crate::digest::{Digest, mix};

/// A function of one statement with fewer words shares most of its 5-grams with many that do something else.
const SHORT_WORDS: usize = 20;
/// With fewer words, as in `return a * b`, it is what anybody would write for many different tasks.
const COMMONPLACE_WORDS: usize = 9;

/// Names that say nothing about what a function does.
const USUAL_NAMES: [&str; 8] = ["solve", "solution", "func", "function", "main", "answer", "candidate", "__init__"];

#[derive(Clone, Debug)]
pub struct Fingerprint {
    /// Ignores comments, docstrings, annotations, quotes and layout. It determines the other fields.
    pub exact: Digest,
    /// For code with an f-string: the start of `exact` if each f-string were plain text. Older locks pin it by that.
    pub exact_as_text: Option<u64>,
    /// What similarity compares; sorted and distinct.
    pub shingles: Box<[u32]>,
}

/// Code whose comments and layout no longer matter.
pub struct NormalCode<'a> {
    words: Vec<Word<'a>>,
    /// Only if it has an f-string.
    words_with_plain_strings: Option<Vec<Word<'a>>>,
    is_stub: bool,
    one_liner: Option<OneLiner<'a>>,
}

/// A function of one short statement.
struct OneLiner<'a> {
    name: &'a str,
    words: usize,
    /// `return x` is a placeholder, as a stub is.
    returns_a_name: bool,
}

impl<'a> NormalCode<'a> {
    pub fn of(module: &Module<'a>, statements: &[usize]) -> Self {
        let mut essentials = Essentials::of(module, statements);
        for step in &mut essentials.steps {
            step.tokens.truncate(length_without_prose(&step.tokens));
            complete(&mut step.tokens);
        }
        essentials.steps.retain(|step| !step.tokens.is_empty());
        let mut words = Vec::with_capacity(essentials.steps.iter().map(|step| 1 + step.tokens.len()).sum());
        let mut bodies = Vec::new();
        let mut name = "";
        for step in &essentials.steps {
            words.push(Word::Start(step.depth));
            let start = words.len();
            add_words(&essentials, &step.tokens, &mut words);
            match defined_name(&step.tokens) {
                Some(defined) => name = defined,
                None if step.tokens[0].text == "@" => {}
                None => bodies.push(start..words.len()),
            }
        }
        let one_liner = match &bodies[..] {
            [body] if body.len() < SHORT_WORDS => Some(OneLiner {
                name,
                words: body.len(),
                returns_a_name: matches!(words[body.clone()], [Word::Fixed("return"), Word::Chosen(_)]),
            }),
            _ => None,
        };
        let has_fields = essentials.steps.iter().flat_map(|step| &step.tokens).any(|token| !token.fields().is_empty());
        let words_with_plain_strings = if has_fields { Some(essentials.words()) } else { None };
        Self { words, words_with_plain_strings, is_stub: essentials.is_stub(), one_liner }
    }

    /// `only_statement` is there if all the code is one function of one statement: its name, and that statement.
    pub(super) fn of_words(words: Vec<Word<'a>>, is_stub: bool, only_statement: Option<(&'a str, Vec<Word>)>) -> Self {
        let one_liner = only_statement.filter(|(_, body)| body.len() < SHORT_WORDS).map(|(name, mut body)| {
            body.retain(|word| !matches!(word, Word::Fixed(";")));
            let returns_a_name = matches!(body[..], [Word::Fixed("return"), Word::Chosen(_)] | [Word::Chosen(_)]);
            OneLiner { name, words: body.len(), returns_a_name }
        });
        Self { words, words_with_plain_strings: None, is_stub, one_liner }
    }

    /// Also ignores consistent renaming. `None` where there is no code, or only a stub.
    pub fn renamed_digest(&self) -> Option<Digest> {
        if self.is_stub { None } else { Some(digest(&self.words, true)) }
    }

    /// Whether it is so short that finding it twice shows no copying.
    pub fn is_commonplace(&self) -> bool {
        self.one_liner.as_ref().is_some_and(|one_liner| one_liner.words < COMMONPLACE_WORDS)
    }

    /// Each way in which the code can link. A stub has none, and only a one-liner has two.
    ///
    /// `known` may give a fingerprint by its `exact`, which saves making it again.
    pub fn fingerprints(&self, known: impl FnOnce(&Digest) -> Option<Arc<Fingerprint>>) -> Vec<Arc<Fingerprint>> {
        if self.is_stub || self.one_liner.as_ref().is_some_and(|one_liner| one_liner.returns_a_name) {
            return Vec::new();
        }
        let exact = digest(&self.words, false);
        if self.one_liner.is_none()
            && let Some(fingerprint) = known(&exact)
        {
            return vec![fingerprint];
        }
        let mut own = Fingerprint { exact, exact_as_text: None, shingles: shingles(&self.words) };
        if let Some(plain) = self.words_with_plain_strings.as_ref().filter(|plain| **plain != self.words) {
            own.exact_as_text = Some(digest(plain, false).prefix());
        }
        let Some(OneLiner { name, .. }) = self.one_liner else { return vec![own.into()] };

        // One-liners are alike only if they have the same telling name, or are equal but for their names.
        let is_telling = name.len() > 3 && !USUAL_NAMES.contains(&name);
        let salt = if is_telling { Digest::of(name) } else { exact };
        own.shingles = sorted(own.shingles.iter().map(|&shingle| mix(salt.prefix() ^ u64::from(shingle)) as u32));
        if self.is_commonplace() {
            return vec![own.into()];
        }
        // Two shingles hold 64 bits, so that no two functions meet by chance.
        let renamed = digest(&self.words, true).prefix();
        let whole = sorted([renamed as u32, (renamed >> 32) as u32]);
        vec![own.into(), Fingerprint { exact: Digest::of(exact), exact_as_text: None, shingles: whole }.into()]
    }
}

fn sorted(shingles: impl IntoIterator<Item = u32>) -> Box<[u32]> {
    let mut shingles: Vec<_> = shingles.into_iter().collect();
    shingles.sort_unstable();
    shingles.dedup();
    shingles.into()
}

/// The fields of an f-string count as the code that they are, so that renaming reaches into them.
fn add_words<'a>(essentials: &Essentials<'a>, tokens: &[Token<'a>], words: &mut Vec<Word<'a>>) {
    for (index, token) in tokens.iter().enumerate() {
        let fields = token.fields();
        if fields.is_empty() {
            words.push(essentials.word(&tokens[..=index]));
            continue;
        }
        let mut rest = token.content();
        for field in fields {
            words.push(Word::Text(token.text.get(rest.start..field.start).unwrap_or_default()));
            rest.start = field.end;
            add_words(essentials, &lex(&token.text[field]).tokens, words);
        }
        words.push(Word::Text(token.text.get(rest).unwrap_or_default()));
    }
}

/// Adds the closing brackets and the colon that a statement lacks. In a short function one token is a large share.
fn complete(tokens: &mut Vec<Token>) {
    let Some(&first) = tokens.first() else { return };
    let colon = tokens.pop_if(|last| last.text == ":");
    let mut closers = Vec::new();
    for token in tokens.iter() {
        match token.text {
            "(" => closers.push(")"),
            "[" => closers.push("]"),
            "{" => closers.push("}"),
            _ if token.kind == TokenKind::Close => _ = closers.pop(),
            _ => {}
        }
    }
    tokens.extend(closers.into_iter().rev().map(|text| Token { kind: TokenKind::Close, text, ..first }));
    if colon.is_some() || is_compound(first.text) {
        tokens.push(Token { kind: TokenKind::Operator, text: ":", ..first });
    }
}

/// Code that does not parse may hold a comment of another language, or the rest of a docstring.
fn length_without_prose(tokens: &[Token]) -> usize {
    if !is_prose(tokens) {
        return tokens.len();
    }
    if let Some(mark) = tokens.iter().rposition(|token| token.text == "//")
        && !is_prose(&tokens[..mark])
    {
        return mark;
    }
    let is_sentence = tokens.windows(3).any(|words| words.iter().all(Token::is_identifier));
    if is_sentence { 0 } else { tokens.len() }
}
