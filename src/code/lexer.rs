//! Splits Python source into tokens. Never fails: an unclosed string or bracket ends where it plausibly should.

use std::ops::Range;

use super::data::data_end;
use super::strings::{self, Prefix, is_name_byte, plain_end, quote_at, starts_statement};
use super::token::{Lexed, Line, Token, TokenKind, is_prose, is_variable, text_at};

/// How source is read. There is one other than [`Syntax::CURRENT`], by which released datasets are audited.
#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    /// Where the string whose quote is at an offset ends.
    pub string_end: fn(&[u8], usize, Prefix) -> usize,
    /// The variables that the fields of a string read.
    pub names_in_string: for<'a> fn(&Token<'a>) -> Vec<&'a str>,
    /// Whether to look back for the place where an unclosed bracket or docstring was meant to end.
    pub recovers: bool,
}

impl Syntax {
    pub const CURRENT: Self = Self { string_end: strings::string_end, names_in_string, recovers: true };

    pub fn lex(self, source: &str) -> Lexed<'_> {
        let mut lexed = Lexed::default();
        self.lex_section(source, 0..source.len(), false, &mut lexed);
        lexed
    }

    /// Adds the tokens of one section of `source`. Nothing that is unclosed in it reaches beyond it.
    ///
    /// With `folds_data`, an item of a top-level literal that is plain data in brackets is one token, of the kind
    /// `Number`. Fixtures are most of a source, and mostly need only to be counted.
    pub(super) fn lex_section<'a>(
        self,
        source: &'a str,
        section: Range<usize>,
        folds_data: bool,
        lexed: &mut Lexed<'a>,
    ) {
        let (token_count, line_count) = (lexed.tokens.len(), lexed.lines.len());
        let source = &source[..section.end];
        lexed.tokens.reserve(if folds_data { section.len() / 8 } else { section.len() / 3 });
        Lexer::new(self, source, section.start, folds_data, None, lexed).run();
        if self.recovers
            && let Some(unclosed) = unclosed_docstring(source, &lexed.tokens[token_count..])
        {
            lexed.tokens.truncate(token_count);
            lexed.lines.truncate(line_count);
            Lexer::new(self, source, section.start, folds_data, Some(unclosed), lexed).run();
        }
    }
}

pub fn lex(source: &str) -> Lexed<'_> {
    Syntax::CURRENT.lex(source)
}

fn names_in_string<'a>(string: &Token<'a>) -> Vec<&'a str> {
    let mut names = Vec::new();
    for field in string.fields() {
        let tokens = lex(&string.text[field]).tokens;
        let mut own_names = Vec::new();
        let mut is_binding = false;
        for (index, token) in tokens.iter().enumerate() {
            let is_keyword_argument = token.depth > 0 && text_at(&tokens, index + 1) == "=";
            match token.text {
                "for" | "lambda" => is_binding = true,
                "in" | ":" => is_binding = false,
                _ if token.kind == TokenKind::String => names.extend(names_in_string(token)),
                _ if !is_variable(&tokens, index) => {}
                name if is_binding => own_names.push(name),
                name if !is_keyword_argument => names.push(name),
                _ => {}
            }
        }
        names.retain(|name| !own_names.contains(name));
    }
    names
}

struct Lexer<'l, 'a> {
    syntax: Syntax,
    source: &'a str,
    lexed: &'l mut Lexed<'a>,
    folds_data: bool,
    /// A string that lacks its closing quotes, with the end that we give it.
    unclosed_string: Option<Range<usize>>,
    at: usize,
    depth: u16,
    /// Where the physical line starts.
    line_start: usize,
    /// The index of the logical line's first token, and that token's column.
    first_token: usize,
    indent: usize,
    /// Before this offset a bracket is known to be unclosed, and indentation says where lines end.
    unclosed_bracket_until: usize,
}

impl<'l, 'a> Lexer<'l, 'a> {
    fn new(
        syntax: Syntax,
        source: &'a str,
        start: usize,
        folds_data: bool,
        unclosed_string: Option<Range<usize>>,
        lexed: &'l mut Lexed<'a>,
    ) -> Self {
        let at = if source[start..].starts_with('\u{feff}') { start + 3 } else { start };
        Self {
            syntax,
            source,
            folds_data,
            unclosed_string,
            at,
            depth: 0,
            line_start: at,
            first_token: lexed.tokens.len(),
            indent: 0,
            unclosed_bracket_until: 0,
            lexed,
        }
    }

    fn run(mut self) {
        let bytes = self.source.as_bytes();
        loop {
            let at = self.at;
            match bytes[at..] {
                [] if self.depth > 0 && self.can_go_back() => self.go_back(),
                [] => return self.end_line(),
                [b' ' | b'\t' | 0x0C, ..] => self.at += 1,
                [b'#', ..] => self.at += memchr::memchr2(b'\n', b'\r', &bytes[at..]).unwrap_or(bytes.len() - at),
                [b'\\', b'\r', b'\n', ..] => self.at += 3,
                [b'\\', b'\n' | b'\r', ..] => self.at += 2,
                [b'\n' | b'\r', ..] => self.line_break(),
                _ => self.token(),
            }
        }
    }

    fn line_break(&mut self) {
        self.at += 1;
        self.line_start = self.at;
        let next = &self.source.as_bytes()[self.at..];
        if self.depth == 0 || self.at <= self.unclosed_bracket_until && self.is_end_by_layout(next) {
            self.end_line();
        } else if starts_statement(next) {
            if self.can_go_back() { self.go_back() } else { self.end_line() }
        }
    }

    fn can_go_back(&self) -> bool {
        self.syntax.recovers && self.at > self.unclosed_bracket_until
    }

    /// Reads the logical line again, now that it is known to leave a bracket open.
    fn go_back(&mut self) {
        self.unclosed_bracket_until = self.at;
        self.at = self.lexed.tokens[self.first_token].start;
        self.line_start = self.source[..self.at].trim_end_matches([' ', '\t', '\x0C']).len();
        self.lexed.tokens.truncate(self.first_token);
        self.depth = 0;
    }

    /// Whether the layout alone says that the logical line ends before the physical line `next`.
    fn is_end_by_layout(&self, next: &[u8]) -> bool {
        let line = &self.lexed.tokens[self.first_token..];
        let is_header = matches!(line[0].text, "def" | "class" | "if" | "elif" | "for" | "while" | "with" | "async");
        if is_header && line[line.len() - 1].text == ":" {
            return true;
        }
        let margin = next.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let can_start_line = next.get(margin).is_some_and(|byte| !b")]}#\r\n".contains(byte));
        can_start_line && column(&next[..margin]) <= self.indent
    }

    fn end_line(&mut self) {
        self.depth = 0;
        if self.first_token < self.lexed.tokens.len() {
            self.lexed.lines.push(Line { indent: self.indent, tokens: self.first_token..self.lexed.tokens.len() });
            self.first_token = self.lexed.tokens.len();
        }
    }

    fn token(&mut self) {
        let (kind, end) = self.scan();
        if self.first_token == self.lexed.tokens.len() {
            self.indent = column(&self.source.as_bytes()[self.line_start..self.at]);
        }
        if kind == TokenKind::Close {
            self.depth = self.depth.saturating_sub(1);
        }
        self.lexed.tokens.push(Token { kind, depth: self.depth, start: self.at, text: &self.source[self.at..end] });
        if kind == TokenKind::Open {
            self.depth = self.depth.saturating_add(1);
        }
        self.at = end;
    }

    /// The kind and the end of the next token.
    fn scan(&self) -> (TokenKind, usize) {
        let (bytes, at) = (self.source.as_bytes(), self.at);
        if let Some(unclosed) = &self.unclosed_string
            && unclosed.start == at
        {
            return (TokenKind::String, unclosed.end);
        }
        match bytes[at..] {
            [b'(' | b'[' | b'{', ..] => {
                let line = &self.lexed.tokens[self.first_token..];
                let is_item = self.folds_data && self.depth == 1 && self.indent == 0 && starts_item(line);
                if is_item && let Some(end) = data_end(bytes, at) {
                    return (TokenKind::Number, end);
                }
                (TokenKind::Open, at + 1)
            }
            [b')' | b']' | b'}', ..] => (TokenKind::Close, at + 1),
            [b'"' | b'\'', ..] => (TokenKind::String, (self.syntax.string_end)(bytes, at, Prefix::default())),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_end(bytes, at)),
            [first, ..] if is_name_byte(first) => {
                let end = at + bytes[at..].iter().take_while(|&&byte| is_name_byte(byte)).count();
                if matches!(bytes.get(end), Some(b'"' | b'\''))
                    && let Some(prefix) = Prefix::of(&bytes[at..end])
                {
                    return (TokenKind::String, (self.syntax.string_end)(bytes, end, prefix));
                }
                (TokenKind::Name, end)
            }
            _ => (TokenKind::Operator, at + operator_length(&bytes[at..])),
        }
    }
}

/// If triple quotes are left open at the end: the string that lost its closing quotes, up to where it should end.
fn unclosed_docstring(source: &str, tokens: &[Token]) -> Option<Range<usize>> {
    let quote_offset = |token: &Token| token.start + token.string_parts().0.len();
    let is_triple =
        |token: &&Token| token.kind == TokenKind::String && quote_at(source.as_bytes(), quote_offset(token)).len() == 3;
    let last = tokens.last().filter(is_triple)?;
    if last.end() < source.len() || plain_end(source.as_bytes(), quote_offset(last)).is_ok() {
        return None;
    }
    // An earlier string may have been closed by the quotes that were meant to open the next docstring.
    let ends_at_docstring = |token: &&Token| {
        token.string_parts().1.trim_end().ends_with(':') || source[token.end()..].starts_with(char::is_alphabetic)
    };
    let unclosed = tokens.iter().filter(is_triple).find(ends_at_docstring).unwrap_or(last);
    let mut end = quote_offset(unclosed) + 3;
    let mut next_line = end;
    for (number, line) in source[end..].split_inclusive('\n').enumerate() {
        if number > 0 && looks_like_code(line) {
            break;
        }
        if !line.trim().is_empty() {
            end = next_line + line.trim_end().len();
        }
        next_line += line.len();
        if line.trim_end().ends_with(['"', '\'']) && !line.contains(">>>") {
            break;
        }
    }
    Some(unclosed.start..end)
}

/// Tells a statement from a line of a docstring.
fn looks_like_code(line: &str) -> bool {
    let tokens = Syntax { recovers: false, ..Syntax::CURRENT }.lex(line).tokens;
    let Some(first) = tokens.first().filter(|_| !is_prose(&tokens)) else { return false };
    match first.text {
        "def" | "class" | "import" | "from" | "return" | "raise" => true,
        "if" | "for" | "while" | "try" | "with" => tokens.iter().any(|token| token.text == ":"),
        _ => first.is_identifier() && tokens.iter().any(|token| token.depth == 0 && matches!(token.text, "=" | "+=")),
    }
}

/// Whether `line` so far is `name = [` with any items, each followed by its comma or colon.
fn starts_item(line: &[Token]) -> bool {
    matches!(line, [_, equals, open, ..] if equals.text == "=" && open.kind == TokenKind::Open)
        && line.last().is_some_and(|last| line.len() == 3 || matches!(last.text, "," | ":"))
}

fn column(leading: &[u8]) -> usize {
    leading.iter().fold(0, |column, byte| match byte {
        b'\t' => column / 8 * 8 + 8,
        0x0C => 0,
        _ => column + 1,
    })
}

fn number_end(bytes: &[u8], start: usize) -> usize {
    let run = |from: usize, accept: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| accept(byte) || **byte == b'_').count()
    };
    if bytes[start] == b'0' && matches!(bytes.get(start + 1), Some(b'x' | b'X' | b'o' | b'O' | b'b' | b'B')) {
        return run(start + 2, u8::is_ascii_hexdigit);
    }
    let mut end = run(start, u8::is_ascii_digit);
    if bytes.get(end) == Some(&b'.') {
        end = run(end + 1, u8::is_ascii_digit);
    }
    match bytes[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] => end = run(end + 1, u8::is_ascii_digit),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => end = run(end + 2, u8::is_ascii_digit),
        _ => {}
    }
    end + usize::from(matches!(bytes.get(end), Some(b'j' | b'J')))
}

fn operator_length(rest: &[u8]) -> usize {
    match rest {
        [b'*', b'*', b'=', ..] | [b'/', b'/', b'=', ..] | [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => 3,
        [b'.', b'.', b'.', ..] => 3,
        [b'*', b'*', ..] | [b'/', b'/', ..] | [b'<', b'<', ..] | [b'>', b'>', ..] | [b'-', b'>', ..] => 2,
        [first, b'=', ..] if b"+-*/%&|^@<>=!:".contains(first) => 2,
        _ => 1,
    }
}
