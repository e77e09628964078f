//! Python's tokens, and the logical lines that they form.

use std::ops::Range;

use super::strings::{self, Prefix};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Name,
    Number,
    /// With its prefix and quotes. An f-string is one token.
    String,
    Operator,
    Open,
    Close,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    /// How many brackets enclose it. A bracket does not enclose itself.
    pub depth: u16,
    /// Its byte offset in the source.
    pub start: usize,
    pub text: &'a str,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// A name that is not a keyword.
    pub fn is_identifier(&self) -> bool {
        self.kind == TokenKind::Name && !is_keyword(self.text)
    }

    /// For a string: its prefix, and what stands between its quotes.
    pub fn string_parts(&self) -> (&'a str, &'a str) {
        let content = self.content();
        (self.text[..content.start].trim_end_matches(['"', '\'']), &self.text[content])
    }

    /// For a string: the bytes of [`Self::text`] between its quotes.
    pub fn content(&self) -> Range<usize> {
        let Some(first_quote) = self.text.find(['"', '\'']) else { return 0..self.text.len() };
        let quote = strings::quote_at(self.text.as_bytes(), first_quote);
        let start = first_quote + quote.len();
        let is_closed = self.text.as_bytes()[start..].ends_with(quote);
        start..self.text.len() - if is_closed { quote.len() } else { 0 }
    }

    /// A string's content, or any other token's text. It is the same for the key `"rows"` and the attribute `rows`.
    pub fn word(&self) -> &'a str {
        if self.kind == TokenKind::String { self.string_parts().1 } else { self.text }
    }

    /// For an f-string or t-string: where the expression of each replacement field stands in [`Self::text`].
    pub fn fields(&self) -> Vec<Range<usize>> {
        if self.kind != TokenKind::String {
            return Vec::new();
        }
        let prefix = self.string_parts().0.as_bytes();
        strings::fields(self.text.as_bytes(), prefix.len(), Prefix::of(prefix).unwrap_or_default())
    }

    /// Whether it is plain data in brackets that the lexer folded into one token.
    pub fn is_folded_data(&self) -> bool {
        self.kind == TokenKind::Number && self.text.starts_with(['(', '[', '{'])
    }
}

/// A logical line: what Python reads as one line, across brackets and backslashes.
#[derive(Clone, Debug)]
pub struct Line {
    /// The column of its first token, with tab stops of eight.
    pub indent: usize,
    /// Indices into [`Lexed::tokens`]; never empty.
    pub tokens: Range<usize>,
}

/// Comments and blank lines leave no trace.
#[derive(Debug, Default)]
pub struct Lexed<'a> {
    pub tokens: Vec<Token<'a>>,
    pub lines: Vec<Line>,
}

impl<'a> Lexed<'a> {
    pub fn of(&self, line: &Line) -> &[Token<'a>] {
        &self.tokens[line.tokens.clone()]
    }

    /// The tokens of consecutive lines, of which there must be some.
    pub fn of_all(&self, lines: &[Line]) -> &[Token<'a>] {
        &self.tokens[lines[0].tokens.start..lines[lines.len() - 1].tokens.end]
    }
}

#[rustfmt::skip]
pub fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "False" | "None" | "True" | "and" | "as" | "assert" | "async" | "await" | "break" | "class" | "continue"
        | "def" | "del" | "elif" | "else" | "except" | "finally" | "for" | "from" | "global" | "if" | "import" | "in"
        | "is" | "lambda" | "nonlocal" | "not" | "or" | "pass" | "raise" | "return" | "try" | "while" | "with" | "yield"
    )
}

/// Whether a line that starts with this word opens a block.
pub fn is_compound(word: &str) -> bool {
    matches!(
        word,
        "if" | "elif" | "else" | "for" | "while" | "try" | "except" | "finally" | "with" | "def" | "class" | "async"
    )
}

/// The built-in names that programs commonly use. Links depend on this list, so it is fixed.
#[rustfmt::skip]
pub fn is_built_in(name: &str) -> bool {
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

/// Two names in a row are never Python, bar after a soft keyword.
pub fn is_prose(line: &[Token]) -> bool {
    !line.first().is_some_and(|first| matches!(first.text, "match" | "case" | "type"))
        && line.windows(2).any(|pair| pair.iter().all(Token::is_identifier))
}

/// The text of the token at `index`, or `""` beyond the end.
pub fn text_at<'a>(tokens: &[Token<'a>], index: usize) -> &'a str {
    tokens.get(index).map_or("", |token| token.text)
}

/// Whether the token at `index` is a variable, and not a keyword or an attribute.
pub fn is_variable(tokens: &[Token], index: usize) -> bool {
    tokens[index].is_identifier() && (index == 0 || tokens[index - 1].text != ".")
}

/// The index after the bracket that closes the one at `open`.
pub fn after_brackets(tokens: &[Token], open: usize) -> usize {
    let inside = tokens[open + 1..].iter().take_while(|token| token.depth > tokens[open].depth).count();
    tokens.len().min(open + inside + 2)
}

/// The tokens of each argument, for tokens that start with a name and an opening bracket.
pub fn arguments_of<'t, 'a>(call: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let inside = &call[2..after_brackets(call, 1).max(2)];
    inside.split(|token| token.text == "," && token.depth == call[1].depth + 1).collect()
}
