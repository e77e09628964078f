//! The marks that a model's tokenizer and chat template leave in a reply: turns, thoughts and end tokens.

use super::syntax::starts_as_code;
use crate::code::{Prefix, Syntax};

/// What opens and closes a model's thoughts.
pub const THOUGHTS: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("[THINK]", "[/THINK]"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];

/// How a conversation starts that was saved with its template.
const TRANSCRIPT_STARTS: [&str; 6] = ["<|", "<｜", "<s>", "<bos>", "<start_of_turn>", "[INST]"];

const MODEL_TURNS: [&str; 6] = [
    "<|im_start|>assistant",
    "<|start_header_id|>assistant<|end_header_id|>",
    "<|assistant|>",
    "<｜Assistant｜>",
    "<start_of_turn>model",
    "[/INST]",
];

/// None of these can be Python.
const END_TOKENS: [&str; 16] = [
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end|>",
    "<|return|>",
    "<|EOT|>",
    "<|endofmask|>",
    "<|file_sep|>",
    "<|file_separator|>",
    "<|fim_pad|>",
    "<|fim_prefix|>",
    "<|repo_name|>",
    "<｜end▁of▁sentence｜>",
    "</s>",
];

/// These could be two comparisons, so they count only where no operand follows.
const PLAIN_END_TOKENS: [&str; 5] = ["<eos>", "<end_of_turn>", "<EOT>", "<file_sep>", "<pad>"];

/// These could be lists, so they count only as a whole line.
const END_LINES: [&str; 2] = ["[DONE]", "[END]"];

pub enum Thoughts<'r> {
    Absent,
    /// With what follows them.
    Finished(&'r str),
    Unfinished,
}

/// The model's last turn, if the reply is a whole conversation.
pub fn last_turn(reply: &str) -> Option<&str> {
    if !TRANSCRIPT_STARTS.iter().any(|start| reply.trim_start().starts_with(start)) {
        return None;
    }
    // A model that was not stopped may end by opening one more turn.
    let reply = reply.trim_end();
    let reply = MODEL_TURNS.iter().find_map(|turn| reply.strip_suffix(turn)).unwrap_or(reply);
    let start = MODEL_TURNS.iter().filter_map(|turn| Some(reply.rfind(turn)? + turn.len())).max()?;
    Some(&reply[start..])
}

pub fn thoughts<'r>(reply: &'r str, marks: &[(&str, &str)]) -> Thoughts<'r> {
    let start = reply.trim_start().trim_start_matches("<|start|>assistant");
    if let Some((_, close)) = marks.iter().find(|(open, _)| start.starts_with(open)) {
        return reply.split_once(close).map_or(Thoughts::Unfinished, |(_, after)| Thoughts::Finished(after));
    }
    // The chat template may have opened the thoughts.
    let (_, close) = THOUGHTS[0];
    let Some((before, after)) = reply.split_once(close) else { return Thoughts::Absent };
    let is_in_string = if starts_as_code(reply) {
        find_in_code(reply, |at| at == before.len()).is_none()
    } else {
        before.rsplit('\n').next().is_some_and(|line| line.contains(['"', '\''])) && !after.starts_with('\n')
    };
    if is_in_string { Thoughts::Absent } else { Thoughts::Finished(after) }
}

/// The reply without the end tokens, and the padding, that close it. No string can be open there in code that runs.
pub fn without_last_tokens(mut reply: &str) -> &str {
    let tokens = || END_TOKENS.iter().chain(&PLAIN_END_TOKENS);
    while let Some(rest) = tokens().find_map(|token| reply.trim_end().strip_suffix(token)) {
        reply = rest;
    }
    reply
}

/// Whether an end token starts at this offset, which is not in a string or a comment.
pub fn is_end_token(text: &str, at: usize) -> bool {
    let (before, rest) = text.split_at(at);
    let ends_line = |after: &str| after.trim_start_matches(' ').chars().next().is_none_or(|it| "\n<".contains(it));
    let is_last_in_line = |token: &&str| rest.strip_prefix(token).is_some_and(ends_line);
    END_TOKENS.iter().any(|token| rest.starts_with(token))
        || PLAIN_END_TOKENS.iter().any(is_last_in_line)
        || before.ends_with('\n') && END_LINES.iter().any(is_last_in_line)
}

/// Whether a sentence only names the token that follows `before`.
pub fn is_mention(before: &str) -> bool {
    before.ends_with([' ', '`', '"', '\'', '(']) && !before.ends_with("```")
}

pub fn end_token_in_prose(prose: &str) -> Option<usize> {
    // `</s>` also closes HTML's strikethrough.
    let searched = &prose[..prose.find("<s>").unwrap_or(prose.len())];
    let mut starts = searched.match_indices(['<', '[']).map(|(at, _)| at);
    starts.find(|&at| is_end_token(prose, at) && !is_mention(&prose[..at]))
}

/// The first backtick, `<` or outermost `[` that is in no string or comment and at whose offset `is_wanted` holds.
/// Unlike the lexer, it reads no further than that.
pub fn find_in_code(code: &str, is_wanted: impl Fn(usize) -> bool) -> Option<usize> {
    let bytes = code.as_bytes();
    let (mut at, mut word_start, mut depth) = (0, 0, 0usize);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'`' | b'<' if is_wanted(at) => return Some(at),
            b'[' if depth == 0 && is_wanted(at) => return Some(at),
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at = match byte {
            b'#' => at + memchr::memchr(b'\n', &bytes[at..])?,
            b'"' | b'\'' => {
                let prefix = Prefix::of(&bytes[word_start..at]).unwrap_or_default();
                (Syntax::CURRENT.string_end)(bytes, at, prefix)
            }
            _ => at + 1,
        };
        if !byte.is_ascii_alphanumeric() && byte != b'_' {
            word_start = at;
        }
    }
    None
}
