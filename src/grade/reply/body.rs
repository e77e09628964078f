//! Makes a function of an answer that is only its body, however that is indented.

use std::ops::Range;

use super::choice::defines;
use super::notes::{Step, Steps};
use super::shown::Shown;
use super::syntax::{first_word, is_sentence, is_sound, opens_block, statements};
use crate::code::{Lexed, Line, Module, defined_name, edited, has_loose_return, indented, lex};
use crate::grade::lent::Lent;

const USUAL_MARGIN: &str = "    ";

/// Puts the function's opening before a body. Other code comes back as it is, but for a margin around all of it.
pub fn completed(code: String, lent: &Lent, shown: &Shown, steps: &mut Steps) -> String {
    let entry_point = &lent.subjects[0];
    let lexed = lex(&code);
    let Some(first) = lexed.lines.first() else { return code };
    let restored = if first.indent > 0 {
        if let Some(whole) = unindented_whole(&code, &lexed, entry_point) {
            steps.insert(Step::Reindented);
            return whole;
        }
        with_first_line_restored(&code, &lexed)
    } else {
        let Some(body) = reindented_body(&code, &lexed, shown) else { return code };
        if defines(&Module::parse(&indented(&code, "")), entry_point) {
            return code;
        }
        Some(body)
    };
    if restored.is_some() {
        steps.insert(Step::Reindented);
    }
    let body = restored.unwrap_or(code);
    steps.insert(Step::BodyCompleted);
    opening_for(&body, lent, steps) + &body
}

/// A file without the one space that a tokenizer may put before it.
pub fn without_leading_space(code: &str) -> Option<String> {
    let rest = code.trim_start_matches('\n').strip_prefix(' ').filter(|rest| !rest.starts_with([' ', '\t']))?;
    Some(rest.to_owned())
}

/// The code at the first column, if it is a whole function with a margin.
fn unindented_whole(code: &str, lexed: &Lexed, entry_point: &str) -> Option<String> {
    let first = &lexed.lines[0];
    if code.contains(entry_point) && lexed.lines.iter().all(|line| line.indent >= first.indent) {
        let flush = indented(code, "");
        let lexed = lex(&flush);
        let is_body = statements(&lexed).iter().any(|lines| returns_outside_function(&lexed, lines));
        if !is_body && Module::parse(&flush).definition_of(entry_point).is_some() {
            return Some(flush);
        }
    }
    // A tokenizer may put one space before a whole function.
    if first.indent == 1 && matches!(first_word(lexed, first), "def" | "class" | "@" | "import" | "from") {
        return Some(edited(code, vec![(margin_of(code, lexed, first), String::new())]));
    }
    None
}

/// For code that starts in the first column: the indented body, if it can be nothing but one.
fn reindented_body(code: &str, lexed: &Lexed, shown: &Shown) -> Option<String> {
    let statements = statements(lexed);
    let last_return = statements.iter().rposition(|lines| returns_outside_function(lexed, lines));
    // Trimming an answer takes the indentation of its first line only.
    if last_return.is_none_or(|at| at == 0)
        && may_open_body(lexed, statements[0], shown)
        && let Some(body) = with_first_line_restored(code, lexed)
    {
        return Some(body);
    }
    let last_return = last_return?;
    let last = statements[last_return];
    let is_trimmed = last_return == 0 && last.get(1).is_some_and(|second| second.indent > USUAL_MARGIN.len());
    let is_finished = is_trimmed || first_word(lexed, &last[0]) == "return";
    let is_foreign = |next: &&&[Line]| matches!(first_word(lexed, &next[0]), "def" | "class") || !is_sound(lexed, next);
    let foreign = statements.get(last_return + 1).filter(|next| is_finished && is_foreign(next));
    let (body, rest) = code.split_at(foreign.map_or(code.len(), |next| lexed.of(&next[0])[0].start));
    Some(indented(body, USUAL_MARGIN) + rest)
}

/// A definition opens a body only as a new helper that the lines below it use. Otherwise its indentation is a mistake.
fn may_open_body(lexed: &Lexed, statement: &[Line], shown: &Shown) -> bool {
    let first = lexed.of(&statement[0]);
    match defined_name(first) {
        Some(name) => {
            let mentions = lexed.of_all(statement).iter().filter(|token| token.text == name);
            !shown.own_names.contains(name) && mentions.count() > 1
        }
        None => !is_sentence(first),
    }
}

fn returns_outside_function(lexed: &Lexed, statement: &[Line]) -> bool {
    let first = lexed.of(&statement[0]);
    first[0].text != "class" && has_loose_return(lexed.of_all(statement)) && !is_sentence(first)
}

/// The lines before the next one in the first column.
fn body_lines<'l>(lexed: &'l Lexed) -> &'l [Line] {
    lexed.lines.chunk_by(|_, next| next.indent > 0).next().unwrap_or_default()
}

/// The body with its first line at the margin of the others, if it does not compile as it is.
fn with_first_line_restored(code: &str, lexed: &Lexed) -> Option<String> {
    let (first, others) = body_lines(lexed).split_first()?;
    let outermost = others.iter().min_by_key(|line| line.indent)?;
    let second_is_deeper = others[0].indent > outermost.indent;
    let has_lost_margin =
        first.indent == 0 || first.indent < outermost.indent && outermost.indent <= USUAL_MARGIN.len();
    let is_displaced = has_lost_margin || first.indent.abs_diff(outermost.indent) == 1;
    if !is_displaced || second_is_deeper != opens_block(lexed.of(first)) {
        return None;
    }
    let margin = code[margin_of(code, lexed, outermost)].to_owned();
    Some(edited(code, vec![(margin_of(code, lexed, first), margin)]))
}

fn margin_of(code: &str, lexed: &Lexed, line: &Line) -> Range<usize> {
    let start = lexed.of(line)[0].start;
    code[..start].trim_end_matches([' ', '\t']).len()..start
}

/// The function as far as the prompt wrote it, moved to the body's margin. Or else only its signature.
fn opening_for(body: &str, lent: &Lent, steps: &mut Steps) -> String {
    let [written, signature] = &lent.openings;
    let (opening, lexed) = (lex(written), lex(body));
    let inner: Vec<_> = opening.lines.iter().filter(|line| line.indent > 0).collect();
    let outermost = body_lines(&lexed).iter().min_by_key(|line| line.indent);
    let (Some(first), Some(last), Some(outermost)) = (inner.first(), inner.last(), outermost) else {
        return signature.clone();
    };
    let is_stub = last.indent == first.indent && matches!(first_word(&opening, last), "return" | "raise");
    if is_stub {
        return signature.clone();
    }
    let own = &written[margin_of(written, &opening, first)];
    let wanted = &body[margin_of(body, &lexed, outermost)];
    if own == wanted {
        return written.clone();
    }
    if opens_block(opening.of(last)) {
        let continues_block = wanted.starts_with(own) && outermost.indent > last.indent;
        return if continues_block { written.clone() } else { signature.clone() };
    }
    steps.insert(Step::Reindented);
    let edits = inner.iter().map(|line| {
        let margin = margin_of(written, &opening, line);
        let deeper = written[margin.clone()].strip_prefix(own).unwrap_or_default();
        (margin, format!("{wanted}{deeper}"))
    });
    edited(written, edits.collect())
}
