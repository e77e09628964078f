//! Finds where each statement or declaration of a file or a block ends.

use std::ops::Range;

use super::dialect::WordList;
use super::lexer::is_directive;
use super::source::Source;
use crate::code::token::{TokenKind, after_brackets, text_at};

/// After a block or a line break, these go on with the statement before them.
const CONTINUATIONS: WordList = WordList("else catch finally instanceof in of as from extends");
/// The condition of these is followed by the statement that it governs.
const GOVERNING: WordList = WordList("if for while");
/// Keywords that cannot be the last word of a statement.
const NEEDING_MORE: WordList = WordList("else do new async export default extends in of typeof const let var");

impl Source<'_> {
    /// The tokens of each statement in `range`, which is a whole file or the inside of a block.
    pub fn statements(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let mut statements = Vec::new();
        let mut start = range.start;
        while start < range.end {
            let end = self.statement_end(start, range.end);
            statements.push(start..end);
            start = end;
        }
        statements
    }

    fn statement_end(&self, start: usize, limit: usize) -> usize {
        let tokens = &self.tokens[..limit];
        // In C, `struct point {…} origin;` goes on after its block, and `struct point *make() {…}` does not.
        let mut needs_semicolon = false;
        let mut has_parameters = false;
        let mut at = start;
        while at < limit {
            let token = &tokens[at];
            let next = if token.kind == TokenKind::Open { after_brackets(tokens, at) } else { at + 1 };
            let is_alone = at == start && (is_directive(token) || token.kind == TokenKind::Close);
            // C++ has `public:` between the members of a class.
            let is_label = token.text == ":" && at == start + 1 && self.dialect.modifiers.has(tokens[start].text);
            if token.text == ";" || is_alone || is_label || next >= limit {
                return next.min(limit);
            }
            match token.text {
                "=" if !self.is_in_signature(start, at) => needs_semicolon = true,
                "(" => has_parameters = true,
                "{" if !needs_semicolon && !self.goes_on_after_block(start, next) => {
                    let is_c_type = self.dialect.has_directives
                        && !has_parameters
                        && tokens[start..at].iter().any(|word| WordList("struct class union enum").has(word.text));
                    if !is_c_type {
                        return next;
                    }
                }
                _ => {}
            }
            if self.dialect.has_optional_semicolons && self.line_break_ends(at, next) {
                return next;
            }
            at = next;
        }
        limit
    }

    /// Whether the `=` at `at` assigns nothing, as in `operator=`, `fn f() -> impl Iterator<Item = u8>` or `if let`.
    fn is_in_signature(&self, start: usize, at: usize) -> bool {
        let before = &self.tokens[start..at];
        let is_rust_function = before.windows(2).any(|pair| pair[0].text == "fn" && pair[1].kind == TokenKind::Name);
        let starts_header = WordList("if while for impl template").has(self.tokens[start].text);
        is_rust_function || starts_header || before.iter().any(|token| token.text == "operator")
    }

    fn goes_on_after_block(&self, start: usize, next: usize) -> bool {
        let following = text_at(&self.tokens, next);
        let is_do_while = following == "while" && self.tokens[start].text == "do";
        let is_on_same_line = !self.has_line_break_before(next);
        // Go writes `func f() interface{} {` and `func() {…}()`.
        let goes_on_in_line = is_on_same_line && WordList("( ? = == != + &&").has(following);
        is_do_while || goes_on_in_line || WordList("; , . {").has(following) || CONTINUATIONS.has(following)
    }

    /// Whether a line break ends the statement after the token, or the pair of brackets, that starts at `last`.
    fn line_break_ends(&self, last: usize, next: usize) -> bool {
        let (token, following) = (&self.tokens[last], &self.tokens[next]);
        let is_condition = token.text == "(" && last > 0 && GOVERNING.has(self.tokens[last - 1].text);
        let can_end = match token.kind {
            TokenKind::Operator => matches!(token.text, "++" | "--"),
            _ => !is_condition && !NEEDING_MORE.has(token.text),
        };
        let can_start = match following.kind {
            TokenKind::Operator => matches!(following.text, "++" | "--" | "!" | "#"),
            TokenKind::Open => false,
            _ => !CONTINUATIONS.has(following.text),
        };
        can_end && can_start && self.has_line_break_before(next)
    }

    pub fn has_line_break_before(&self, index: usize) -> bool {
        index > 0 && self.text[self.tokens[index - 1].end()..self.tokens[index].start].contains('\n')
    }
}
