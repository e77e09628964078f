//! Splits Python source into tokens. Never fails: an unclosed string or bracket ends where it plausibly should.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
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
    pub kind: Kind,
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
        self.kind == Kind::Name && !is_keyword(self.text)
    }

    /// For a string: its prefix, and what stands between its quotes.
    pub fn string_parts(&self) -> (&'a str, &'a str) {
        let (prefix, quoted) = self.text.split_at(self.text.find(['"', '\'']).unwrap_or(0));
        let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| quoted.starts_with(quote)).unwrap_or("");
        let inner = &quoted[quote.len()..];
        (prefix, inner.strip_suffix(quote).unwrap_or(inner))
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

pub fn lex(source: &str) -> Lexed<'_> {
    lex_with(source, false)
}

/// As [`lex`], but an item of a top-level literal that is plain data in brackets is one token, of the kind `Number`.
/// Fixtures are most of a source, and an outline needs only to count them.
pub(super) fn lex_folding_data(source: &str) -> Lexed<'_> {
    lex_with(source, true)
}

fn lex_with(source: &str, folds_data: bool) -> Lexed<'_> {
    let bytes = source.as_bytes();
    let mut lexed = Lexed { tokens: Vec::with_capacity(source.len() / 8), lines: Vec::new() };
    let mut at = if source.starts_with('\u{feff}') { 3 } else { 0 };
    let (mut depth, mut line_start, mut indent, mut open_line) = (0u16, at, 0, 0);
    let end_line = |lexed: &mut Lexed, open_line: &mut usize, indent| {
        if *open_line < lexed.tokens.len() {
            lexed.lines.push(Line { indent, tokens: *open_line..lexed.tokens.len() });
            *open_line = lexed.tokens.len();
        }
    };
    while let Some(&byte) = bytes.get(at) {
        let (kind, end) = match byte {
            b' ' | b'\t' | 0x0C => {
                at += 1;
                continue;
            }
            b'#' => {
                at += memchr::memchr2(b'\n', b'\r', &bytes[at..]).unwrap_or(bytes.len() - at);
                continue;
            }
            b'\\' if matches!(bytes.get(at + 1), Some(b'\n' | b'\r')) => {
                at += if bytes[at + 1..].starts_with(b"\r\n") { 3 } else { 2 };
                continue;
            }
            b'\n' | b'\r' => {
                at += 1;
                line_start = at;
                if depth == 0 || cannot_continue_brackets(&bytes[at..]) {
                    depth = 0;
                    end_line(&mut lexed, &mut open_line, indent);
                }
                continue;
            }
            b'(' | b'[' | b'{' => {
                let is_item = folds_data && depth == 1 && indent == 0 && starts_item(&lexed.tokens[open_line..]);
                let data_end = is_item.then(|| data_end(bytes, at)).flatten();
                data_end.map_or((Kind::Open, at + 1), |end| (Kind::Number, end))
            }
            b')' | b']' | b'}' => (Kind::Close, at + 1),
            b',' => (Kind::Operator, at + 1),
            b'"' | b'\'' => (Kind::String, string_end(bytes, at, false)),
            b'0'..=b'9' => (Kind::Number, number_end(bytes, at)),
            b'.' if bytes.get(at + 1).is_some_and(u8::is_ascii_digit) => (Kind::Number, number_end(bytes, at)),
            _ if is_name_byte(byte) => name_or_string(bytes, at),
            _ => (Kind::Operator, at + operator_length(&bytes[at..])),
        };
        if open_line == lexed.tokens.len() {
            indent = column(&bytes[line_start..at]);
        }
        depth = depth.saturating_sub(u16::from(kind == Kind::Close));
        lexed.tokens.push(Token { kind, depth, start: at, text: &source[at..end] });
        depth = depth.saturating_add(u16::from(kind == Kind::Open));
        at = end;
    }
    end_line(&mut lexed, &mut open_line, indent);
    lexed
}

/// Whether `line` so far is `name = [` with any items, each followed by its comma or colon.
fn starts_item(line: &[Token]) -> bool {
    matches!(line, [_, equals, open, ..] if equals.text == "=" && open.kind == Kind::Open)
        && line.last().is_some_and(|last| line.len() == 3 || matches!(last.text, "," | ":"))
}

/// Where the bracket at `start` closes, if it holds only numbers, plain strings and constants and is itself a whole item.
fn data_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut depth) = (start, 0usize);
    loop {
        match bytes.get(at)? {
            b'0'..=b'9' | b',' | b' ' | b'.' | b'-' | b'+' | b':' | b'\n' | b'\r' | b'\t' => {}
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth > 1 => depth -= 1,
            b')' | b']' | b'}' => {
                let next = bytes[at + 1..].iter().find(|byte| !byte.is_ascii_whitespace())?;
                return b",)]}".contains(next).then_some(at + 1);
            }
            b'"' | b'\'' => at = string_end(bytes, at, false) - 1,
            _ => {
                let length = bytes[at..].iter().take_while(|&&byte| is_name_byte(byte)).count();
                let is_exponent = matches!(bytes[at - 1..], [b'0'..=b'9', b'e', b'-' | b'+', b'0'..=b'9', ..]);
                (is_exponent || matches!(&bytes[at..at + length], b"True" | b"False" | b"None")).then_some(())?;
                at += length - 1;
            }
        }
        at += 1;
    }
}

/// No valid code has these words inside brackets, so a line that starts with one shows an unclosed bracket.
fn cannot_continue_brackets(line: &[u8]) -> bool {
    let line = &line[line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()..];
    let word = &line[..line.iter().take_while(|&&byte| is_name_byte(byte)).count()];
    matches!(word, b"def" | b"class" | b"return" | b"import" | b"while" | b"raise" | b"assert" | b"try" | b"elif")
}

fn column(leading: &[u8]) -> usize {
    leading.iter().fold(0, |column, byte| match byte {
        b'\t' => column / 8 * 8 + 8,
        0x0C => 0,
        _ => column + 1,
    })
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn name_or_string(bytes: &[u8], start: usize) -> (Kind, usize) {
    let end = start + bytes[start..].iter().take_while(|&&byte| is_name_byte(byte)).count();
    let word = &bytes[start..end];
    let is_prefix = word.len() <= 2 && word.iter().all(|byte| b"rbuftRBUFT".contains(byte));
    if is_prefix && matches!(bytes.get(end), Some(b'"' | b'\'')) {
        return (Kind::String, string_end(bytes, end, word.iter().any(|byte| b"ftFT".contains(byte))));
    }
    (Kind::Name, end)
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

/// From Python 3.12, a replacement field may hold the f-string's own quote.
fn string_end(bytes: &[u8], start: usize, formatted: bool) -> usize {
    let quote = &bytes[start..start + if bytes[start..].starts_with(&[bytes[start]; 3]) { 3 } else { 1 }];
    let mut at = start + quote.len();
    let mut first_quote = None;
    let mut fields = 0usize;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' if bytes[at + 1..].starts_with(b"\r\n") => at += 2,
            b'\\' if !matches!(bytes.get(at + 1), Some(b'{' | b'}')) => at += 1,
            b'\n' | b'\r' if quote.len() == 1 => break,
            b'{' if formatted && fields == 0 && bytes.get(at + 1) == Some(&b'{') => at += 1,
            b'{' if formatted => fields += 1,
            b'}' => fields = fields.saturating_sub(1),
            _ if bytes[at..].starts_with(quote) => {
                if fields == 0 {
                    return at + quote.len();
                }
                first_quote.get_or_insert(at + quote.len());
            }
            _ => {}
        }
        at += 1;
    }
    first_quote.unwrap_or(at.min(bytes.len()))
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
