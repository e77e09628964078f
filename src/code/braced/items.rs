//! Tells what each statement of a file declares.

use std::ops::Range;

use super::dialect::WordList;
use super::item::{Item, ItemKind};
use super::lexer::is_directive;
use super::source::Source;
use crate::code::token::{TokenKind, after_brackets, text_at};

/// Types within types are followed this far, so that no input can overflow the stack.
const DEEPEST_MEMBERS: u16 = 8;

impl<'a> Source<'a> {
    pub(super) fn items_in(&self, range: Range<usize>, are_members: bool) -> Vec<Item<'a>> {
        self.statements(range).into_iter().map(|statement| self.item(statement, are_members)).collect()
    }

    fn item(&self, statement: Range<usize>, is_member: bool) -> Item<'a> {
        let outer = self.outer_tokens(statement.clone());
        let (kind, name) = self.declared(self.without_qualifiers(&outer), is_member);
        let has_block = matches!(kind, ItemKind::Function | ItemKind::Type | ItemKind::Extension);
        let open = outer.iter().rfind(|&&index| has_block && self.tokens[index].text == "{");
        let body = open.map(|&open| self.inside(open));
        let holds_members = kind != ItemKind::Function && self.tokens[statement.start].depth < DEEPEST_MEMBERS;
        let is_method = kind == ItemKind::Extension && outer.iter().all(|&index| self.tokens[index].text != "impl");
        let members = body.clone().filter(|_| holds_members && !is_method).map(|body| self.items_in(body, true));
        Item { kind, name, tokens: statement, body, members: members.unwrap_or_default() }
    }

    /// The indices of the tokens in `range` that no bracket within it encloses. A pair of brackets counts as its first.
    pub fn outer_tokens(&self, range: Range<usize>) -> Vec<usize> {
        let after = |&at: &usize| match self.tokens.get(at)?.kind {
            TokenKind::Open => Some(after_brackets(&self.tokens, at)),
            _ => Some(at + 1),
        };
        std::iter::successors(Some(range.start), after).take_while(|&at| at < range.end).collect()
    }

    /// Skips attributes, annotations, template parameters and modifiers.
    fn without_qualifiers<'o>(&self, mut outer: &'o [usize]) -> &'o [usize] {
        loop {
            let word = |at: usize| outer.get(at).map_or("", |&index| self.tokens[index].text);
            let length = match (word(0), word(1), word(2)) {
                ("#", "!", "[") | ("@", _, "(") => 3,
                ("@", "interface", _) => 1,
                ("#", "[", _) | ("@", _, _) | ("pub", "(", _) => 2,
                ("extern", text, _) if text.starts_with('"') => 2,
                ("template", "<", _) => {
                    let mut open = 0;
                    let closes = |&at: &usize| {
                        open += i32::from(word(at) == "<") - i32::from(word(at) == ">");
                        open == 0
                    };
                    (1..outer.len()).find(closes).map_or(outer.len(), |last| last + 1)
                }
                // Rust's `const` starts a variable, but qualifies a function.
                (first, second, _) if self.dialect.variable_words.has(first) && second != "fn" => return outer,
                (first, ..) if self.dialect.modifiers.has(first) || first == "const" => 1,
                _ => return outer,
            };
            outer = &outer[length.min(outer.len())..];
        }
    }

    fn declared(&self, outer: &[usize], is_member: bool) -> (ItemKind, &'a str) {
        let words: Vec<&'a str> = outer.iter().map(|&index| self.tokens[index].text).collect();
        let Some(&first) = words.first() else { return (ItemKind::Other, "") };
        let dialect = self.dialect;
        let name_from = |start: usize| {
            let name = outer.iter().skip(start).find(|&&index| self.is_identifier(index));
            name.map_or("", |&index| self.tokens[index].text)
        };
        let second = words.get(1).copied().unwrap_or_default();
        let has = |word: &str| words.contains(&word);
        if is_directive(&self.tokens[outer[0]]) {
            return declared_by_directive(first);
        }
        if dialect.import_words.has(first) && second != "." {
            return if has("=") { (ItemKind::Type, name_from(1)) } else { (ItemKind::Import, "") };
        }
        if first == "impl" {
            let header = &outer[..words.iter().position(|word| matches!(*word, "{" | "where")).unwrap_or(words.len())];
            return (ItemKind::Extension, self.implemented_type(header));
        }
        if dialect.function_words.has(first) {
            // Go puts a method's receiver before its name.
            if second == "(" && words.get(3) == Some(&"(") {
                let receiver = self.outer_tokens(self.inside(outer[1]));
                let name = receiver.into_iter().rfind(|&index| self.is_identifier(index));
                return (ItemKind::Extension, name.map_or("", |index| self.tokens[index].text));
            }
            let name = if second == "(" { "" } else { name_from(1) };
            return (if has("{") { ItemKind::Function } else { ItemKind::Prototype }, name);
        }
        if dialect.variable_words.has(first) {
            let value = words.iter().position(|word| *word == "=").map_or(&[][..], |at| &words[at + 1..]);
            return match value {
                ["require", "(", ..] => (ItemKind::Import, ""),
                _ if is_function_value(value) => (ItemKind::Function, name_from(1)),
                _ => (ItemKind::Variable, name_from(1)),
            };
        }
        let is_declared_by_shape = dialect.function_words.0.is_empty() || is_member;
        if is_declared_by_shape && let Some(function) = self.function_by_shape(outer, &words, is_member) {
            return function;
        }
        if first == "typedef" {
            let name = outer.iter().rfind(|&&index| self.is_identifier(index));
            return (ItemKind::Type, name.map_or("", |&index| self.tokens[index].text));
        }
        if dialect.type_words.has(first) && (!dialect.has_directives || !has("=") && (has("{") || words.len() <= 3)) {
            return (ItemKind::Type, name_from(1));
        }
        if first == "macro_rules" {
            return (ItemKind::Variable, name_from(1));
        }
        let end = words.iter().position(|word| matches!(*word, "=" | ";")).unwrap_or(words.len());
        let mut declarator = outer[..end].iter().rev().skip_while(|&&index| self.tokens[index].kind == TokenKind::Open);
        match (declarator.next(), declarator.next()) {
            (Some(&name), Some(&before))
                if is_declared_by_shape && self.is_identifier(name) && self.can_end_type(before) =>
            {
                (ItemKind::Variable, self.tokens[name].text)
            }
            _ => (ItemKind::Other, ""),
        }
    }

    fn can_end_type(&self, index: usize) -> bool {
        let token = &self.tokens[index];
        let is_statement_word = WordList("return assert throw new else delete").has(token.text);
        token.kind == TokenKind::Name && !is_statement_word || WordList("> * & [ ,").has(token.text)
    }

    /// Of `impl<T> Trait for Stack<T>`, `Stack`.
    fn implemented_type(&self, header: &[usize]) -> &'a str {
        let mut open = 0;
        let mut name = "";
        for &index in header {
            match self.tokens[index].text {
                "<" => open += 1,
                ">" => open -= 1,
                text if open == 0 && self.is_identifier(index) => name = text,
                _ => {}
            }
        }
        name
    }

    /// A name, then parameters, then a block or nothing.
    fn function_by_shape(&self, outer: &[usize], words: &[&'a str], is_member: bool) -> Option<(ItemKind, &'a str)> {
        let open = words.iter().position(|word| *word == "(")?;
        let before = &words[..open];
        let is_operator = before.contains(&"operator");
        if is_operator {
            return words.contains(&"{").then_some((ItemKind::Function, "operator"));
        }
        let name = outer[open.checked_sub(1)?];
        let is_expression = before.iter().any(|word| WordList("= { new assert return <<").has(word));
        if !self.is_identifier(name) || is_expression || before.first() == Some(&"record") {
            return None;
        }
        let name = self.tokens[name].text;
        match before {
            [.., owner, "::", _] | [.., owner, "::", "~", _] if words.contains(&"{") => {
                Some((ItemKind::Extension, *owner))
            }
            _ if words.contains(&"{") => Some((ItemKind::Function, name)),
            [_, _, ..] if self.can_end_type(outer[open - 2]) => {
                // `vector<int> seen(100);` has the shape of a prototype, but gives a value.
                let first_argument = self.tokens.get(outer[open] + 1).map(|token| token.kind);
                let gives_value = matches!(first_argument, Some(TokenKind::Number | TokenKind::String));
                Some((if gives_value { ItemKind::Variable } else { ItemKind::Prototype }, name))
            }
            [_] if is_member && text_at(&self.tokens, outer[open] + 1) == ")" => Some((ItemKind::Prototype, name)),
            _ => None,
        }
    }
}

fn is_function_value(value: &[&str]) -> bool {
    matches!(value, ["function" | "func", ..] | [_, "=>", ..] | ["async", "function", ..] | ["async", _, "=>", ..])
}

fn declared_by_directive(line: &str) -> (ItemKind, &str) {
    let mut words =
        line.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty());
    match words.next() {
        Some("include" | "pragma") => (ItemKind::Import, ""),
        Some("define") => (ItemKind::Variable, words.next().unwrap_or_default()),
        _ => (ItemKind::Other, ""),
    }
}
