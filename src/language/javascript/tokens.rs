//! The tokens of JavaScript.

use crate::code::braced::{Dialect, WordList, quoted_length};
use crate::code::{Token, TokenKind};

pub static DIALECT: Dialect = Dialect {
    keywords: WordList(
        "async await break case catch class const continue default delete do else export extends false finally for \
         function if import in instanceof let new null of return static super switch this throw true try typeof \
         undefined var void while yield",
    ),
    modifiers: WordList("export default async static"),
    import_words: WordList("import"),
    type_words: WordList("class"),
    function_words: WordList("function"),
    variable_words: WordList("const let var"),
    has_directives: false,
    has_optional_semicolons: true,
    has_nested_comments: false,
    string_fields: Some(('`', "${")),
    special_token: template_or_pattern,
};

/// After these a slash starts a regular expression, as it does after an operator.
const BEFORE_A_VALUE: WordList = WordList("return typeof case in of delete void throw new else do yield await");

fn template_or_pattern(rest: &str, before: &[Token]) -> Option<(TokenKind, usize)> {
    if rest.starts_with('`') {
        return Some((TokenKind::String, template_length(rest)));
    }
    let expects_value = before.last().is_none_or(|last| match last.kind {
        TokenKind::Name => BEFORE_A_VALUE.has(last.text),
        TokenKind::Operator => !matches!(last.text, "++" | "--"),
        kind => kind == TokenKind::Open,
    });
    let is_pattern = expects_value && rest.starts_with('/') && !rest.starts_with("//") && !rest.starts_with("/*");
    is_pattern.then(|| pattern_length(rest))?.map(|length| (TokenKind::String, length))
}

fn template_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    // What is open, innermost last: a template, or a brace of the code inside one.
    let mut open = vec![b'`'];
    let mut at = 1;
    while let (Some(&innermost), Some(&byte)) = (open.last(), bytes.get(at)) {
        match (innermost, byte) {
            (_, b'\\') => at += 1,
            (b'`', b'`') | (b'{', b'}') => drop(open.pop()),
            (b'`', b'$') if bytes.get(at + 1) == Some(&b'{') => {
                open.push(b'{');
                at += 1;
            }
            (b'{', b'{' | b'`') => open.push(byte),
            (b'{', b'"' | b'\'') => at = quoted_length(text, at, false) - 1,
            _ => {}
        }
        at += 1;
    }
    at.min(text.len())
}

/// `None` if the line ends first.
fn pattern_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let (mut at, mut is_in_class) = (1, false);
    loop {
        match *bytes.get(at)? {
            b'\n' => return None,
            b'\\' => at += 1,
            b'[' => is_in_class = true,
            b']' => is_in_class = false,
            b'/' if !is_in_class => break,
            _ => {}
        }
        at += 1;
    }
    Some(at + 1 + bytes[at + 1..].iter().take_while(|byte| byte.is_ascii_lowercase()).count())
}
