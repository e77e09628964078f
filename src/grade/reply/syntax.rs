//! Tells Python from prose and from code that breaks off. It is no parser: what it calls sound may still not compile.

use crate::code::{Lexed, Line, Syntax, Token, TokenKind, assigns, is_built_in, is_compound, is_prose, lex, quote_at};

/// Tokens as Python reads them: an unclosed docstring takes all that follows it.
pub fn lex_strictly(code: &str) -> Lexed<'_> {
    Syntax { recovers: false, ..Syntax::CURRENT }.lex(code)
}

pub fn first_word<'a>(lexed: &Lexed<'a>, line: &Line) -> &'a str {
    lexed.of(line)[0].text
}

pub fn opens_block(line: &[Token]) -> bool {
    line.last().is_some_and(|last| last.text == ":")
}

/// The lines of each statement that starts in the first column, with its decorators and clauses.
pub fn statements<'l>(lexed: &'l Lexed) -> Vec<&'l [Line]> {
    let continues = |above: &Line, line: &Line| {
        line.indent > 0
            || above.indent == 0 && first_word(lexed, above) == "@"
            || matches!(first_word(lexed, line), "else" | "elif" | "except" | "finally")
    };
    lexed.lines.chunk_by(continues).collect()
}

pub fn is_sound(lexed: &Lexed, statement: &[Line]) -> bool {
    statement.iter().all(|line| is_sound_line(lexed.of(line))) && has_sound_blocks(lexed, statement)
}

/// Whether each block is indented under its header, each `try` has a handler, and each decorator a definition.
fn has_sound_blocks(lexed: &Lexed, lines: &[Line]) -> bool {
    struct Level {
        indent: usize,
        awaits_handler: bool,
    }
    let mut levels = vec![Level { indent: lines[0].indent, awaits_handler: false }];
    let mut is_opened = false;
    for line in lines {
        if is_opened != levels.last().is_some_and(|level| line.indent > level.indent) {
            return false;
        }
        if is_opened {
            levels.push(Level { indent: line.indent, awaits_handler: false });
        }
        while let Some(closed) = levels.pop_if(|level| level.indent > line.indent) {
            if closed.awaits_handler {
                return false;
            }
        }
        let Some(level) = levels.last_mut().filter(|level| level.indent == line.indent) else { return false };
        let word = first_word(lexed, line);
        if level.awaits_handler && !matches!(word, "except" | "finally") {
            return false;
        }
        level.awaits_handler = word == "try";
        is_opened = opens_block(lexed.of(line));
    }
    let ends_in_decorator = lines.last().is_some_and(|last| first_word(lexed, last) == "@");
    !is_opened && !ends_in_decorator && levels.iter().all(|level| !level.awaits_handler)
}

pub fn is_sound_line(line: &[Token]) -> bool {
    let (Some(first), Some(last)) = (line.first(), line.last()) else { return true };
    let outermost = |word: &str| line.iter().filter(|token| token.depth == 0 && token.text == word).count();
    let of_kind = |kind| line.iter().filter(|token| token.kind == kind).count();
    let is_soft_keyword = match first.text {
        "match" | "case" => outermost(":") > 0,
        "type" => outermost("=") > 0,
        _ => false,
    };
    let is_header = is_compound(first.text) || is_soft_keyword && first.text != "type";
    let starts_well = first.kind != TokenKind::Operator || matches!(first.text, "@" | "..." | "*" | "-" | "+" | "~");
    let ends_well = match last.text {
        ":" => is_header,
        "*" => first.text == "from",
        "," => !matches!(first.text, "import" | "from" | "assert"),
        ";" | "..." | "pass" | "break" | "continue" | "return" | "raise" | "yield" | "None" | "True" | "False" => true,
        _ => is_operand_end(last),
    };
    let has_all_parts = match first.text {
        _ if is_header => outermost(":") > 0,
        "from" => outermost("import") > 0,
        _ => outermost("if") <= outermost("else") && outermost("lambda") <= outermost(":"),
    };
    starts_well
        && ends_well
        && has_all_parts
        && of_kind(TokenKind::Open) == of_kind(TokenKind::Close)
        && line.iter().all(is_sound_token)
        && !line[usize::from(is_soft_keyword)..].windows(2).any(|pair| lacks_operator(&pair[0], &pair[1]))
}

fn is_operand_end(token: &Token) -> bool {
    token.is_identifier() || matches!(token.kind, TokenKind::Number | TokenKind::String | TokenKind::Close)
}

fn lacks_operator(left: &Token, right: &Token) -> bool {
    let is_operand = right.is_identifier() || matches!(right.kind, TokenKind::Number | TokenKind::String);
    is_operand_end(left) && is_operand && !(left.kind == TokenKind::String && right.kind == TokenKind::String)
}

fn is_sound_token(token: &Token) -> bool {
    match token.kind {
        TokenKind::String => {
            let quoted = token.text.trim_start_matches(|it| it != '"' && it != '\'').as_bytes();
            let quote = quote_at(quoted, 0);
            let Some(content) = quoted[quote.len()..].strip_suffix(quote) else { return false };
            content.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0
        }
        // The lexer takes any character beyond ASCII for a letter, also the punctuation of other scripts.
        TokenKind::Name => !token.text.contains(['。', '，', '：', '！', '’', '“', '—', '…', '•']),
        _ => !matches!(token.text, "`" | "$" | "?" | "!" | "\\"),
    }
}

/// Whether the line is words or a heading, rather than a statement with a mistake in it.
pub fn is_sentence(line: &[Token]) -> bool {
    let Some(first) = line.first() else { return false };
    let is_capitalised = first.is_identifier() && first.text.starts_with(|it: char| !it.is_ascii_lowercase());
    let is_markup = matches!(first.text, "**" | "*" | "-" | "`" | ">") || first.kind == TokenKind::Number;
    let opening = &line[..line.iter().position(|it| assigns(it) || it.kind == TokenKind::Open).unwrap_or(line.len())];
    let is_word = first.is_identifier() && !is_built_in(first.text);
    let has_words = is_word && opening.len() > 2 && opening[1].kind == TokenKind::Name && is_prose(opening);
    (is_markup || has_words || is_capitalised && (opening.len() == line.len() || is_prose(opening)))
        && !is_sound_line(line)
}

/// Whether the first line that is not a comment is indented or starts as a file of Python does.
pub fn starts_as_code(text: &str) -> bool {
    let line = text.lines().find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    let lexed = lex(line.unwrap_or_default());
    lexed.lines.first().is_some_and(|line| {
        line.indent > 1
            || matches!(lexed.tokens[0].text, "def" | "class" | "import" | "from" | "@" | "return" | "async")
    })
}

pub fn opens_with_sentence(text: &str) -> bool {
    let line = lex(text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default()).tokens;
    let [first, second, ..] = &line[..] else { return false };
    let has_apostrophe = second.start == first.end() && second.text.starts_with('\'');
    let is_closed = line.last().is_some_and(|last| matches!(last.text, ":" | "!" | "."));
    first.is_identifier() && first.text != "match" && (has_apostrophe || is_closed || is_prose(&line))
}
