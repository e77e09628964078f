//! Cuts any text into the tokens that matching compares.
//!
//! A corpus mixes code with prose, chat and diffs, and seldom says its language, so `code`'s lexers will not do. These
//! keep no state beyond a line that a stray quote could upset, and a case's own text goes through them too.

use memchr::memmem;

/// One way of reading a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    /// Code without comments, docstrings, imports, brackets and commas.
    Code(Family),
    /// Only the numbers, strings and constants of that.
    Literals(Family),
    /// Every word in lower case, wherever it stands.
    Words,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Python,
    Braced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// One that its author chose, and so could change.
    Name,
    Keyword,
    /// A built-in function, or an attribute.
    Library,
    Operator,
    /// A number, a string, or a word such as `true`.
    Literal,
    Word,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub hash: u32,
    pub class: Class,
    /// Bytes of the text, which is never longer than a window.
    pub start: u32,
    pub end: u32,
}

/// How far the end of a docstring or of a block comment is looked for. Without one, its opening was only text.
const LONGEST_COMMENT: usize = 16 << 10;
/// A longer string with escaped line breaks is read as the code that it may hold, as in a notebook.
const LONGEST_PLAIN_STRING: usize = 80;

pub fn hash_of(bytes: impl IntoIterator<Item = u8>) -> u32 {
    bytes.into_iter().fold(0x811C_9DC5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

pub fn tokens_of(text: &str, view: View) -> Vec<Token> {
    match view {
        View::Code(family) => CodeReader::read(text, family),
        View::Literals(family) => literals(&CodeReader::read(text, family)),
        View::Words => words(text),
    }
}

pub fn literals(code: &[Token]) -> Vec<Token> {
    code.iter().copied().filter(|token| token.class == Class::Literal).collect()
}

fn words(text: &str) -> Vec<Token> {
    let bytes = text.as_bytes();
    let mut tokens = Vec::with_capacity(bytes.len() / 6);
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        let hash = if byte.is_ascii_alphanumeric() {
            at += bytes[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            hash_of(bytes[start..at].iter().map(u8::to_ascii_lowercase))
        } else if byte.is_ascii() {
            at += if byte == b'\\' && matches!(bytes.get(at + 1), Some(b'n' | b'r' | b't')) { 2 } else { 1 };
            continue;
        } else {
            // Chinese and Japanese put no space between words, so each of their characters counts as one.
            let is_spaced_letter = |it: char| it.is_alphanumeric() && ('\u{80}'..'\u{2e80}').contains(&it);
            let first = text[at..].chars().next().unwrap_or_default();
            at += text[at..].find(|it| !is_spaced_letter(it)).unwrap_or(bytes.len() - at).max(first.len_utf8());
            if !first.is_alphanumeric() {
                continue;
            }
            hash_of(text[start..at].to_lowercase().bytes())
        };
        tokens.push(Token { hash, class: Class::Word, start: start as u32, end: at as u32 });
    }
    tokens
}

/// Where a Python reader is, as far as docstrings care.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    InHeader,
    /// After a colon in a header, which may be its last.
    AfterColon,
    /// Nothing has followed the header yet.
    AtBody,
    Elsewhere,
}

struct CodeReader<'t> {
    text: &'t str,
    bytes: &'t [u8],
    is_python: bool,
    at: usize,
    position: Position,
    /// Whether the next name follows a dot, and is not the object's own.
    is_member: bool,
    tokens: Vec<Token>,
}

impl<'t> CodeReader<'t> {
    fn read(text: &'t str, family: Family) -> Vec<Token> {
        let (bytes, is_python, tokens) =
            (text.as_bytes(), family == Family::Python, Vec::with_capacity(text.len() / 8));
        let mut reader =
            Self { text, bytes, is_python, at: 0, position: Position::Elsewhere, is_member: false, tokens };
        while let Some(&byte) = bytes.get(reader.at) {
            reader.step(byte);
        }
        reader.tokens
    }

    fn step(&mut self, byte: u8) {
        let next = self.bytes.get(self.at + 1).copied().unwrap_or(b'\n');
        match byte {
            b' ' => self.at += self.run(self.at, |byte| byte == b' '),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' => self.name(),
            b'\n' | b'\r' => self.line_break(1),
            b'\\' if next == b'n' => self.line_break(2),
            b'\\' => self.at += if matches!(next, b't' | b'r') { 2 } else { 1 },
            b'#' if self.is_python || self.starts_line() => self.skip_line(),
            b'/' if !self.is_python && next == b'/' => self.skip_line(),
            b'/' if !self.is_python && next == b'*' => self.skip_through(2, b"*/"),
            b'"' | b'\'' => self.string(byte),
            b'`' if !self.is_python && next != b'`' && !self.bytes[..self.at].ends_with(b"`") => self.string(byte),
            b'0'..=b'9' => self.number(),
            b'.' if next.is_ascii_digit() && !self.bytes[..self.at].ends_with(b".") => self.number(),
            b'.' => {
                self.is_member = next != b'.' && !self.bytes[..self.at].ends_with(b".");
                self.at += 1;
            }
            b':' if next != b'=' => {
                if self.position == Position::InHeader {
                    self.position = Position::AfterColon;
                }
                self.at += 1;
            }
            b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'=' | b'!' | b'~' | b'?' | b':'
            | b'[' => {
                let is_pair = byte != b'['
                    && (next == b'=' || next == byte && (self.is_python || byte != b'>') || [byte, next] == *b"->");
                let end = self.at + 1 + usize::from(is_pair);
                // JavaScript's `===` is what a formatter or a linter makes of `==`.
                let surplus = usize::from(is_pair && next == b'=' && self.bytes.get(end) == Some(&b'='));
                self.push(Class::Operator, hash_of(self.bytes[self.at..end].iter().copied()), end + surplus);
            }
            0x80.. if self.text.get(self.at..).is_some_and(|rest| rest.starts_with(char::is_alphabetic)) => self.name(),
            _ => self.at += 1,
        }
    }

    fn run(&self, start: usize, accepts: impl Fn(u8) -> bool) -> usize {
        self.bytes[start..].iter().take_while(|byte| accepts(**byte)).count()
    }

    fn push(&mut self, class: Class, hash: u32, end: usize) {
        self.tokens.push(Token { hash, class, start: self.at as u32, end: end as u32 });
        self.position = match self.position {
            Position::InHeader | Position::AfterColon => Position::InHeader,
            _ => Position::Elsewhere,
        };
        (self.at, self.is_member) = (end, false);
    }

    /// Also passes over the marks of a diff, a quotation or a prompt.
    fn line_break(&mut self, length: usize) {
        self.at += length;
        if !matches!(self.bytes[self.at..], [b'+', b'+', ..] | [b'-', b'-', ..]) {
            self.at += self.run(self.at, is_margin_mark);
        }
        if self.position == Position::AfterColon {
            self.position = Position::AtBody;
        }
        // Only code puts a dot at the start of a line or leaves one at the end, and prose does the latter far more.
        self.is_member &= !self.is_python;
    }

    fn starts_line(&self) -> bool {
        let mut before = self.bytes[..self.at].iter().rev().skip_while(|byte| matches!(byte, b' ' | b'\t'));
        before.find(|byte| !is_margin_mark(**byte)).is_none_or(|byte| *byte == b'\n')
    }

    /// In a long line an escaped break ends it too, since that is code inside a string.
    fn skip_line(&mut self) {
        let rest = &self.bytes[self.at..];
        let near = &rest[..rest.len().min(LONGEST_COMMENT)];
        let line = &near[..memchr::memchr2(b'\n', b'\r', near).unwrap_or(near.len())];
        let escaped = if line.len() > 2 * LONGEST_PLAIN_STRING { memmem::find(line, b"\\n") } else { None };
        self.at += escaped.unwrap_or(line.len());
    }

    fn skip_through(&mut self, opener_length: usize, closer: &[u8]) {
        self.at += opener_length;
        let near = &self.bytes[self.at..self.bytes.len().min(self.at + LONGEST_COMMENT)];
        self.at += memmem::find(near, closer).map_or(0, |at| at + closer.len());
    }

    fn name(&mut self) {
        let end =
            self.at + self.run(self.at, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..));
        let word = &self.text[self.at..end];
        let next = self.bytes.get(end).copied().unwrap_or(b' ');
        if self.is_python
            && word.len() <= 2
            && matches!(next, b'"' | b'\'')
            && word.bytes().all(|it| b"rbfuRBFU".contains(&it))
        {
            self.at = end;
            return self.string(next);
        }
        let class = match word {
            _ if self.is_member => Class::Library,
            "import" | "from" if self.is_python && self.starts_line() => return self.skip_line(),
            "self" | "this" => return self.at = end + self.run(end, |byte| matches!(byte, b'.' | b'-' | b'>')).min(2),
            "True" | "False" | "None" | "true" | "false" | "null" | "nil" | "nullptr" => {
                let spelling = if word.starts_with(['N', 'n']) { "null" } else { word };
                return self.push(Class::Literal, hash_of(spelling.bytes().map(|it| it.to_ascii_lowercase())), end);
            }
            _ if self.is_python && crate::code::is_keyword(word) => Class::Keyword,
            _ if self.is_python && next == b'(' && crate::code::is_built_in(word) => Class::Library,
            _ if self.is_python => Class::Name,
            _ if is_modifier(word) => return self.at = end,
            _ if is_braced_keyword(word) => Class::Keyword,
            _ => Class::Name,
        };
        self.push(class, hash_of(word.bytes()), end);
        if self.is_python && class == Class::Keyword && matches!(word, "def" | "class") {
            self.position = Position::InHeader;
        }
    }

    /// `1.`, `1.0` and `1L` are all `1`.
    fn number(&mut self) {
        let mut end = self.at + self.run(self.at, |byte| byte.is_ascii_digit() || byte == b'_');
        let is_fraction =
            matches!(self.bytes[end..], [b'.'] | [b'.', b'0'..=b'9' | 0..=b'-' | b'/' | b':'..=b'@' | b']' | b'}', ..]);
        if is_fraction {
            end += 1 + self.run(end + 1, |byte| byte.is_ascii_digit());
        }
        let suffix = self.run(end, |byte| byte.is_ascii_alphanumeric());
        let digits = &self.text[self.at..end];
        let digits = match self.bytes.get(end) {
            Some(b'x' | b'b' | b'o' | b'e') => &self.text[self.at..end + suffix],
            _ if is_fraction => digits.trim_end_matches('0').trim_end_matches('.'),
            _ => digits,
        };
        let hash = hash_of(
            digits.trim_start_matches('0').bytes().filter(|byte| *byte != b'_').map(|it| it.to_ascii_lowercase()),
        );
        self.push(Class::Literal, hash, end + suffix);
    }

    fn string(&mut self, quote: u8) {
        if self.bytes[self.at..].starts_with(&[quote; 3]) {
            if matches!(self.position, Position::AfterColon | Position::AtBody) {
                return self.skip_through(3, &[quote; 3]);
            }
            return self.at += 3;
        }
        let start = self.at + 1;
        let (mut end, mut has_breaks) = (start, false);
        loop {
            match self.bytes[end..] {
                [] | [b'\n', ..] | [b'\\'] => return self.at = start,
                _ if end - start > LONGEST_COMMENT || has_breaks && end - start > LONGEST_PLAIN_STRING => {
                    return self.at = start;
                }
                [b'\\', escaped, ..] => {
                    has_breaks |= escaped == b'n';
                    end += 2;
                }
                [byte, ..] if byte == quote => break,
                _ => end += 1,
            }
        }
        // The fields of a format string hold names, which may have changed.
        let mut is_in_field = false;
        let content = self.bytes[start..end].iter().copied().filter(|&byte| {
            is_in_field = byte == b'{' || is_in_field && byte != b'}';
            byte != b'\\' && (!is_in_field || byte == b'{')
        });
        self.push(Class::Literal, hash_of([b'"'].into_iter().chain(content)), end + 1);
    }
}

fn is_margin_mark(byte: u8) -> bool {
    matches!(byte, b'+' | b'-' | b'>' | b'<')
}

/// Those of any language with braces that nobody takes for a variable in another.
#[rustfmt::skip]
fn is_braced_keyword(word: &str) -> bool {
    matches!(
        word,
        "if" | "else" | "for" | "while" | "do" | "return" | "break" | "continue" | "switch" | "case" | "new" | "throw"
        | "try" | "catch" | "function" | "func" | "fn" | "class" | "struct" | "in" | "of" | "as" | "loop" | "int" | "long"
        | "double" | "float" | "char" | "bool" | "boolean" | "void" | "unsigned" | "typeof" | "sizeof" | "i32" | "i64"
        | "u32" | "u64" | "usize" | "f32" | "f64" | "float64" | "int64"
    )
}

fn is_modifier(word: &str) -> bool {
    matches!(
        word,
        "export"
            | "const"
            | "let"
            | "var"
            | "mut"
            | "pub"
            | "public"
            | "private"
            | "protected"
            | "static"
            | "final"
            | "std"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hashes(text: &str, family: Family) -> Vec<u32> {
        tokens_of(text, View::Code(family)).iter().map(|token| token.hash).collect()
    }

    #[test]
    fn layout_comments_and_quotes_leave_no_trace() {
        let plain = hashes("def f(a):\n    return g(a, 'x', 1.0, f'{a}!')", Family::Python);
        let spellings = [
            "def f(\n  a,\n):\n  r\"\"\"It's # no\n  comment\"\"\"\n  import m\n  return (g(a, \"x\", 1., f\"{b:3}!\",))  # c",
            "\n+def f(a):\n+    return g(a, 'x', 1, f'{a}!')",
        ];
        for text in spellings {
            assert_eq!(hashes(text, Family::Python), plain, "{text}");
        }
        let braced = |text| hashes(text, Family::Braced);
        assert_eq!(braced("if (a === 1L) { /* b */ let c = 'd'; } // e"), braced("if(a==1)\n c = \"d\""));
    }

    #[test]
    fn every_cut_of_awkward_text_is_read() {
        let text = "déf 'é\\é' \"\"\"東京 0x 1.é .5 `a` /*é #é\\n self.é ’ r'\\";
        for (cut, _) in text.char_indices() {
            for view in [View::Code(Family::Python), View::Code(Family::Braced), View::Words] {
                for part in [&text[..cut], &text[cut..]] {
                    assert!(
                        tokens_of(part, view).iter().all(|it| part.get(it.start as usize..it.end as usize).is_some())
                    );
                }
            }
        }
    }
}
