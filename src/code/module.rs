//! A Python file as its top-level statements, each with the names that it binds and reads.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;

use super::edit::indented;
use super::grouping;
use super::lexer::{Syntax, lex};
use super::names::{Names, defined_name};
use super::token::{Lexed, Line, Token, TokenKind};
use crate::digest::Digest;

/// A top-level statement, with its decorators and its `else` or `except` clauses.
#[derive(Debug)]
pub struct Statement<'a> {
    /// Its bytes in the source, up to the end of its last line.
    pub span: Range<usize>,
    /// The function or class that it defines.
    pub defines: Option<&'a str>,
    pub is_import: bool,
    /// Whether it stands under `if __name__ == "__main__":`. In a program, such a statement runs like any other.
    pub is_under_main: bool,
    pub names: Names<'a>,
    lines: Range<usize>,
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

    /// Whether it does its work when it is reached, as an import or a definition does not.
    pub fn is_action(&self) -> bool {
        self.defines.is_none() && !self.is_import
    }
}

#[derive(Debug)]
pub struct Module<'a> {
    pub source: &'a str,
    pub statements: Vec<Statement<'a>>,
    pub syntax: Syntax,
    lexed: Lexed<'a>,
}

impl<'a> Module<'a> {
    pub fn parse(source: &'a str) -> Self {
        Self::parse_sections(source, &[])
    }

    /// No statement reaches across one of `boundaries`, which are ascending offsets, however broken its syntax is.
    pub fn parse_sections(source: &'a str, boundaries: &[usize]) -> Self {
        let mut module = Self::without_statements(source, Syntax::CURRENT, Lexed::default());
        let mut start = 0;
        for end in boundaries.iter().copied().chain([source.len()]) {
            let first_line = module.lexed.lines.len();
            module.syntax.lex_section(source, start..end, true, &mut module.lexed);
            module.open_one_line_main_guards(first_line);
            for lines in grouping::statements(&module.lexed, first_line..module.lexed.lines.len()) {
                module.add_or_open(lines);
            }
            start = end;
        }
        module
    }

    /// Reads by other rules than today's. `group` gives the lines of each statement.
    pub fn parse_by(source: &'a str, syntax: Syntax, group: fn(&Lexed) -> Vec<Range<usize>>) -> Self {
        let mut module = Self::without_statements(source, syntax, Lexed::default());
        syntax.lex_section(source, 0..source.len(), true, &mut module.lexed);
        for lines in group(&module.lexed) {
            module.add(lines, false);
        }
        module
    }

    /// Holds the text of another language, of which it reads nothing.
    pub fn opaque(source: &'a str) -> Self {
        Self::without_statements(source, Syntax::CURRENT, Lexed::default())
    }

    fn without_statements(source: &'a str, syntax: Syntax, lexed: Lexed<'a>) -> Self {
        Self { source, statements: Vec::new(), syntax, lexed }
    }

    /// Makes two lines of `if __name__ == "__main__": main()`.
    fn open_one_line_main_guards(&mut self, first_line: usize) {
        for line in self.lexed.lines.split_off(first_line) {
            match main_guard_length(self.lexed.of(&line)) {
                Some(length) if line.indent == 0 && length < line.tokens.len() => {
                    let body = line.tokens.start + length;
                    self.lexed.lines.push(Line { indent: 0, tokens: line.tokens.start..body });
                    self.lexed.lines.push(Line { indent: 1, tokens: body..line.tokens.end });
                }
                _ => self.lexed.lines.push(line),
            }
        }
    }

    /// Adds a statement or, for a main guard without an `else`, those under it.
    fn add_or_open(&mut self, lines: Range<usize>) {
        let all = &self.lexed.lines[lines.clone()];
        let is_guard = all.len() > 1
            && main_guard_length(self.lexed.of(&all[0])).is_some()
            && all[1..].iter().all(|line| line.indent > all[0].indent);
        if !is_guard {
            return self.add(lines, false);
        }
        for inner in grouping::statements(&self.lexed, lines.start + 1..lines.end) {
            self.add(inner, true);
        }
    }

    fn add(&mut self, range: Range<usize>, is_under_main: bool) {
        let lines = &self.lexed.lines[range.clone()];
        let tokens = self.lexed.of_all(lines);
        let last_token = tokens[tokens.len() - 1].end();
        let rest = &self.source.as_bytes()[last_token..];
        let line_end = last_token + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        self.statements.push(Statement {
            span: tokens[0].start..line_end,
            defines: defined_name(grouping::header(&self.lexed, lines)),
            is_import: matches!(tokens[0].text, "import" | "from"),
            is_under_main,
            names: Names::of(&self.lexed, lines, self.syntax),
            lines: range,
        });
    }

    pub fn indices(&self) -> Range<usize> {
        0..self.statements.len()
    }

    /// A statement's text as it would stand at the top level. Indentation that is a fault stays.
    pub fn text(&self, index: usize) -> Cow<'a, str> {
        let Statement { span, is_under_main, .. } = &self.statements[index];
        let margin_start = self.source[..span.start].trim_end_matches([' ', '\t']).len();
        let with_margin = &self.source[margin_start..span.end];
        if *is_under_main { Cow::Owned(indented(with_margin, "")) } else { Cow::Borrowed(with_margin) }
    }

    /// Whether `text` holds the statement, as whole lines at any indentation.
    pub fn is_spelt_out_in(&self, text: &str, index: usize) -> bool {
        let statement = self.text(index);
        let lines = |text: &'_ str| {
            text.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect::<Vec<_>>()
        };
        let first_line = statement.lines().next().unwrap_or_default().trim();
        if !text.contains(first_line) {
            return false;
        }
        let wanted = lines(&statement);
        lines(text).windows(wanted.len()).any(|window| window == wanted)
    }

    /// The statements one after another, with LF line ends and a blank line around each definition.
    pub fn render(&self, indices: impl IntoIterator<Item = usize>) -> String {
        let mut text = String::new();
        let mut follows_definition = false;
        for index in indices {
            let is_definition = self.statements[index].defines.is_some();
            if !text.is_empty() && (follows_definition || is_definition) {
                text.push('\n');
            }
            text.push_str(&self.text(index).replace("\r\n", "\n"));
            text.push('\n');
            follows_definition = is_definition;
        }
        text
    }

    /// A statement's logical lines, each with its indentation.
    pub fn lines(&self, index: usize) -> impl Iterator<Item = (usize, &[Token<'a>])> {
        self.lexed.lines[self.statements[index].lines.clone()].iter().map(|line| (line.indent, self.lexed.of(line)))
    }

    /// Plain data inside a top-level literal is folded; see [`Token::is_folded_data`].
    pub fn tokens(&self, index: usize) -> &[Token<'a>] {
        self.lexed.of_all(&self.lexed.lines[self.statements[index].lines.clone()])
    }

    /// The same tokens, with those inside folded data.
    pub fn unfolded<'t>(&self, tokens: &'t [Token<'a>]) -> Cow<'t, [Token<'a>]> {
        if !tokens.iter().any(Token::is_folded_data) {
            return Cow::Borrowed(tokens);
        }
        Cow::Owned(self.syntax.lex(&self.source[tokens[0].start..tokens[tokens.len() - 1].end()]).tokens)
    }

    pub fn decorators(&self, index: usize) -> impl Iterator<Item = &[Token<'a>]> {
        self.lines(index).map(|(_, line)| line).take_while(|line| line[0].text == "@")
    }

    /// A statement's first line that is not a decorator.
    pub fn header(&self, index: usize) -> &[Token<'a>] {
        grouping::header(&self.lexed, &self.lexed.lines[self.statements[index].lines.clone()])
    }

    pub fn is_class(&self, index: usize) -> bool {
        self.statements[index].defines.is_some() && self.header(index)[0].text == "class"
    }

    /// Whether the statement is as plain as `SEED = 7`.
    pub fn is_scalar(&self, index: usize) -> bool {
        let statement = &self.statements[index];
        let has_brackets = self.tokens(index).iter().any(|token| token.kind == TokenKind::Open);
        statement.lines.len() == 1 && statement.names.reads.is_empty() && !has_brackets
    }

    /// Whether the statement acts on the whole file without binding a name that shows it.
    pub fn is_blanket_import(&self, index: usize) -> bool {
        let is_future = self.tokens(index).get(1).is_some_and(|token| token.text == "__future__");
        is_future || self.statements[index].names.binds.contains("*")
    }

    pub fn is_future_import(&self, index: usize) -> bool {
        self.text(index).starts_with("from __future__")
    }

    /// Whether the statement only sets how the interpreter behaves, which any code after it may count on.
    pub fn is_setting(&self, index: usize) -> bool {
        const SETTERS: [&str; 4] = ["setrecursionlimit", "set_int_max_str_digits", "getcontext", "setcontext"];
        let called = self.tokens(index).iter().take_while(|token| token.text != "(").last();
        self.statements[index].names.binds.is_empty() && called.is_some_and(|name| SETTERS.contains(&name.text))
    }

    /// The statement that defines `name`: its last `def` or `class`, which replaces any other, or else its first binding.
    pub fn definition_of(&self, name: &str) -> Option<usize> {
        self.definition_among(self.indices(), name)
    }

    /// As [`Self::definition_of`], among some of the statements, which must be ascending.
    pub fn definition_among(
        &self,
        mut indices: impl DoubleEndedIterator<Item = usize> + Clone,
        name: &str,
    ) -> Option<usize> {
        let defined = indices.clone().rfind(|&index| self.statements[index].defines == Some(name));
        defined.or_else(|| indices.find(|&index| self.statements[index].names.binds.contains(name)))
    }

    pub fn imported_names(&self) -> HashSet<&'a str> {
        self.statements.iter().filter(|statement| statement.is_import).flat_map(Statement::binds).collect()
    }

    /// Whether two statements surely have different shapes, which their tokens often show without being read again.
    pub fn plainly_differs(&self, index: usize, other: &Module, other_index: usize) -> bool {
        let is_one_spelling = |token: &Token| token.kind != TokenKind::String && !token.is_folded_data();
        let mut pairs = self.tokens(index).iter().zip(other.tokens(other_index));
        let first_difference = pairs.find(|(own, other)| own.text != other.text);
        first_difference.is_some_and(|(own, other)| is_one_spelling(own) && is_one_spelling(other))
    }

    /// The same for two statements that differ only in comments, quotes and spacing.
    pub fn shape(&self, index: usize) -> Digest {
        let text = self.text(index);
        let lexed = lex(&text);
        let mut bytes = Vec::with_capacity(2 * text.len());
        let mut margins = vec![0];
        for line in &lexed.lines {
            margins.retain(|&margin| margin <= line.indent);
            if margins.last() != Some(&line.indent) {
                margins.push(line.indent);
            }
            bytes.extend(margins.len().to_le_bytes());
            for token in lexed.of(line) {
                if token.kind == TokenKind::String {
                    bytes.extend_from_slice(token.string_parts().0.as_bytes());
                    bytes.push(b'\'');
                }
                bytes.extend_from_slice(token.word().as_bytes());
                bytes.push(0);
            }
        }
        Digest::of(bytes)
    }
}

/// If the line starts with `if __name__ == "__main__":`, in any spelling: the number of those tokens.
pub fn main_guard_length(line: &[Token]) -> Option<usize> {
    if line.first()?.text != "if" {
        return None;
    }
    let colon = line.iter().position(|token| token.depth == 0 && token.text == ":")?;
    let is_significant = |token: &&Token| !matches!(token.text, "(" | ")" | "[" | "]" | "{" | "}" | ",");
    let condition: Vec<_> = line[1..colon].iter().filter(is_significant).map(Token::word).collect();
    let is_guard = matches!(condition[..], ["__name__", "==" | "in", "__main__"] | ["__main__", "==", "__name__"]);
    if is_guard { Some(colon + 1) } else { None }
}
