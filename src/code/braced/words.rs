//! Reduces items to what links compare: their words without comments, imports, modifiers, quotes and layout.

use std::ops::Range;

use foldhash::HashSet;

use super::dialect::WordList;
use super::item::{Item, ItemKind};
use super::lexer::{is_directive, lex};
use super::source::Source;
use crate::code::fingerprint::NormalCode;
use crate::code::token::{Token, TokenKind};
use crate::code::words::Word;

/// A name that stands before one of these anywhere is a variable. A library's function or type hardly ever does.
const AFTER_A_VARIABLE: WordList = WordList("= , ) ; : := => -> [ ] | } in of ++ -- += -=");
/// A body that only starts with one of these has yet to be written.
const PLACEHOLDERS: WordList = WordList("throw todo unimplemented panic ...");

impl<'a> Source<'a> {
    /// `items` are in the order of the text, and none is a member of another.
    pub fn normal_code(&self, items: &[&Item<'a>]) -> NormalCode<'a> {
        let is_linked = |item: &&Item| !matches!(item.kind, ItemKind::Import | ItemKind::Prototype);
        let items: Vec<&Item> = items.iter().copied().filter(is_linked).collect();
        let chosen = self.chosen_names(&items);
        let words_of = |tokens: Range<usize>| {
            let mut words = Vec::new();
            self.add_words(&self.tokens[tokens], &chosen, &mut words);
            words
        };
        let words = items.iter().flat_map(|item| words_of(item.tokens.clone())).collect();
        let is_leaf = |item: &&Item| item.members.is_empty() && is_linked(item) && item.kind != ItemKind::Type;
        let leaves = items.iter().flat_map(|item| item.with_members()).filter(is_leaf);
        let written: Vec<_> = leaves.filter(|item| !self.is_stub(item)).collect();
        let only_statement = match written[..] {
            [item] => {
                item.body.clone().filter(|body| self.statements(body.clone()).len() == 1).map(|body| (item, body))
            }
            _ => None,
        };
        let only_statement = only_statement.map(|(item, body)| (item.name, words_of(body)));
        let has_fields =
            items.iter().any(|item| item.kind == ItemKind::Type && item.members.is_empty() && !self.is_stub(item));
        NormalCode::of_words(words, written.is_empty() && !has_fields, only_statement)
    }

    /// Whether the item's block is empty, or holds only what stands in for code: an error, or a constant result.
    pub fn is_stub(&self, item: &Item) -> bool {
        let Some(body) = item.body.clone() else {
            return WordList("; } :").has(self.word(item.tokens.end - 1)) && item.tokens.len() <= 2;
        };
        let words: Vec<_> = self.tokens[body.clone()].iter().filter(|token| token.text != ";").collect();
        let is_constant = |token: &&Token| token.kind != TokenKind::Name || self.dialect.keywords.has(token.text);
        match words[..] {
            [] => true,
            _ if self.statements(body).len() > 1 => false,
            [first, ..] if PLACEHOLDERS.has(first.text) => true,
            _ => words.len() <= 3 && words.iter().all(is_constant),
        }
    }

    /// The names that the author made up, and so could change.
    fn chosen_names(&self, items: &[&Item<'a>]) -> HashSet<&'a str> {
        let defined =
            self.all_items().into_iter().filter(|item| item.kind != ItemKind::Extension).map(|item| item.name);
        let mut names: HashSet<_> = defined.filter(|name| *name != "main").collect();
        for index in items.iter().flat_map(|item| item.tokens.clone()) {
            let (before, after) = (self.word(index.wrapping_sub(1)), self.word(index + 1));
            let is_declared = self.dialect.variable_words.has(before) || self.dialect.function_words.has(before);
            let is_own = self.is_identifier(index) && !self.is_member(index) && before != "::";
            // Go declares a parameter as `n int`, and may do nothing with it but compare it.
            let has_type_after = !self.dialect.function_words.0.is_empty()
                && matches!(before, "(" | ",")
                && self
                    .tokens
                    .get(index + 1)
                    .is_some_and(|next| next.kind == TokenKind::Name || matches!(next.text, "*" | "..."));
            if is_own && (is_declared || has_type_after || AFTER_A_VARIABLE.has(after)) {
                names.insert(self.word(index));
            }
        }
        names.extend(self.field_names(items));
        names.remove("main");
        names
    }

    /// The fields that only `this.name = …` declares, or a line of a Go struct.
    fn field_names(&self, items: &[&Item<'a>]) -> Vec<&'a str> {
        let is_set_on_this = |at: usize| at >= 2 && self.has_at(at - 2, &["this", "."]) && self.word(at + 1) == "=";
        let mut fields: Vec<_> =
            items.iter().flat_map(|item| item.tokens.clone()).filter(|&at| is_set_on_this(at)).collect();
        for item in items.iter().filter(|item| item.kind == ItemKind::Type && self.dialect.has_optional_semicolons) {
            fields.extend(item.members.iter().map(|member| member.tokens.start));
            fields.extend(item.body.clone().into_iter().flatten().filter(|&at| self.word(at - 1) == ","));
        }
        fields.into_iter().filter(|&at| self.is_identifier(at)).map(|at| self.word(at)).collect()
    }

    fn add_words(&self, tokens: &[Token<'a>], chosen: &HashSet<&'a str>, words: &mut Vec<Word<'a>>) {
        let text = |index: usize| tokens.get(index).map_or("", |token| token.text);
        for (index, token) in tokens.iter().enumerate() {
            let (before, after) = (text(index.wrapping_sub(1)), text(index + 1));
            let is_layout = match token.text {
                ";" => self.dialect.has_optional_semicolons,
                "," => matches!(after, ")" | "]" | "}"),
                "std" => after == "::",
                "::" => before == "std",
                word => token.kind == TokenKind::Name && self.dialect.modifiers.has(word),
            };
            match token.kind {
                _ if is_layout => {}
                // Braces around one statement are a matter of style, so they count for digests but not for 5-grams.
                TokenKind::Open if token.text == "{" => words.push(Word::Start(1)),
                TokenKind::Close if token.text == "}" => words.push(Word::Start(0)),
                TokenKind::Name
                    if chosen.contains(token.text) && !self.is_library_member(token.text, before, after) =>
                {
                    words.push(Word::Chosen(token.text));
                }
                TokenKind::String => self.add_string(token, chosen, words),
                _ if is_directive(token) => {
                    let inner = lex(token.text.trim_start_matches('#'), self.dialect);
                    self.add_plain_words(&inner, chosen, words);
                }
                _ => words.push(Word::Fixed(token.text)),
            }
        }
    }

    /// The call in `text.size()` stays as it is when a variable called `size` is renamed.
    fn is_library_member(&self, name: &str, before: &str, after: &str) -> bool {
        let is_known_member = after == "(" || matches!(name, "length" | "size" | "first" | "second");
        matches!(before, "." | "?.") && is_known_member && self.definition(name).is_none()
    }

    fn add_string(&self, token: &Token<'a>, chosen: &HashSet<&'a str>, words: &mut Vec<Word<'a>>) {
        let unquoted = |text: &'a str| Word::Text(text.trim_matches(['"', '\'', '`']));
        let mut done = 0;
        for field in self.code_within(token) {
            words.push(unquoted(&token.text[done..field.start]));
            done = field.end;
            self.add_plain_words(&lex(&token.text[field], self.dialect), chosen, words);
        }
        words.push(unquoted(&token.text[done..]));
    }

    /// For code inside a token, where nothing nests any further.
    fn add_plain_words(&self, tokens: &[Token<'a>], chosen: &HashSet<&'a str>, words: &mut Vec<Word<'a>>) {
        let word = |token: &Token<'a>| {
            if chosen.contains(token.text) { Word::Chosen(token.text) } else { Word::Fixed(token.text) }
        };
        words.extend(tokens.iter().map(word));
    }
}
