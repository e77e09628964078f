//! Finds the blocks of code among the prose and thoughts of a chat reply. Knows no task.

use std::borrow::Cow;

use super::marks::{self, THOUGHTS, Thoughts, find_in_code, is_end_token};
use super::notes::{Step, Steps};
use super::patch::is_diff;
use super::syntax::{is_sound_line, opens_with_sentence, starts_as_code};
use crate::code::{Token, is_prose, lex};
use crate::text::last_line;

const FENCE: &str = "```";

/// Other marks that models put around code.
const TAGS: [(&str, &str); 3] = [("[PYTHON]", "[/PYTHON]"), ("<code>", "</code>"), ("<answer>", "</answer>")];

/// MBPP's prompt opens code with this, and ends it with `[DONE]`, which is an end token.
const BEGIN: &str = "[BEGIN]";

/// A search for a block's end that fails has read all the rest of the reply. After this many, the next fence ends a
/// block, which keeps the work linear.
const MOST_FAILED_SEARCHES: usize = 4;

/// A reply without the model's thoughts, up to its end token.
pub struct Reply {
    text: String,
    first_fence: Option<usize>,
    /// Without fences, the stretches of code between sentences. None if the reply is all code.
    pub blocks: Vec<Block>,
}

#[derive(Clone, Default)]
pub struct Block {
    /// The last line of prose above it.
    pub heading: String,
    /// What follows its opening fence, such as `python title="a.py"`.
    pub label: String,
    /// The first word of the label, in lower case.
    pub language: String,
    pub text: String,
    /// Whether the reply ends inside it.
    pub is_open: bool,
}

impl Block {
    pub fn of(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    pub fn is_python(&self) -> bool {
        let language = &self.language;
        language.is_empty() || language.starts_with("py") && language != "pycon" || language.ends_with(".py")
    }

    pub fn is_diff(&self) -> bool {
        matches!(self.language.as_str(), "diff" | "patch" | "udiff") || is_diff(&self.text)
    }
}

impl Reply {
    /// `None` if it ends inside its thoughts, where any code is a draft.
    pub fn of(reply: &str, steps: &mut Steps) -> Option<Self> {
        let reply = with_plain_line_ends(reply);
        let mut text = &reply[..];
        if let Some(turn) = marks::last_turn(text) {
            steps.insert(Step::CodeExtracted);
            text = turn;
        }
        match marks::thoughts(text, &THOUGHTS) {
            Thoughts::Absent => {}
            Thoughts::Finished(after) => {
                steps.insert(Step::ThinkingDropped);
                text = after;
            }
            Thoughts::Unfinished => {
                steps.insert(Step::ThinkingDropped);
                return None;
            }
        }
        let ended = before_leading_end_token(marks::without_last_tokens(text));
        let mut has_end_token = ended.len() < text.len();
        let text = with_backticks(ended).into_owned();
        let first_fence = first_fence(&text);
        let blocks = match first_fence {
            Some(first) => {
                let mut fences = Fences::new(&text, first, true);
                let blocks = fences.by_ref().collect();
                has_end_token |= fences.has_met_end_token;
                blocks
            }
            None => {
                let code = after_opening_prose(&text);
                let end = find_in_code(code, |at| is_end_token(code, at));
                has_end_token |= end.is_some();
                between_sentences(&code[..end.unwrap_or(code.len())])
            }
        };
        if has_end_token {
            steps.insert(Step::EndTokenCut);
        }
        Some(Self { text, first_fence, blocks })
    }

    /// The whole reply, if nothing in it marks a part as code.
    pub fn unmarked(&self) -> Option<&str> {
        if self.first_fence.is_none() && self.blocks.is_empty() { Some(&self.text) } else { None }
    }

    /// If it has no fence: all of it up to its end token, for a language whose prose `blocks` cannot tell from code.
    pub fn unfenced(&self) -> Option<&str> {
        let end = || find_in_code(&self.text, |at| is_end_token(&self.text, at)).unwrap_or(self.text.len());
        self.first_fence.is_none().then(|| &self.text[..end()])
    }

    pub fn before_first_fence(&self) -> Option<&str> {
        Some(&self.text[..self.first_fence?])
    }

    /// A diff that opens the reply, or follows only sentences.
    pub fn unfenced_diff(&self) -> Option<&str> {
        let mut rest = &self.text[..];
        loop {
            rest = rest.trim_start_matches('\n');
            if is_diff(rest) {
                return Some(rest);
            }
            let (line, after) = rest.split_once('\n')?;
            if !line.trim().is_empty() && !opens_with_sentence(line) || line.contains(FENCE) {
                return None;
            }
            rest = after;
        }
    }
}

/// The fenced blocks of a reply, with nothing cut from them.
pub fn blocks_as_written(reply: &str) -> Vec<Block> {
    let reply = with_plain_line_ends(reply);
    let text = match marks::thoughts(&reply, &THOUGHTS[..1]) {
        Thoughts::Finished(after) => with_backticks(after),
        Thoughts::Absent | Thoughts::Unfinished => with_backticks(&reply),
    };
    first_fence(&text).map(|first| Fences::new(&text, first, false).collect()).unwrap_or_default()
}

/// Yields the fenced blocks of a text. The last need not be closed.
struct Fences<'r> {
    /// The text before the first block, until that is read.
    above: Option<&'r str>,
    rest: &'r str,
    stops_at_end_token: bool,
    has_met_end_token: bool,
    failed_searches: usize,
}

impl<'r> Fences<'r> {
    fn new(text: &'r str, first_fence: usize, stops_at_end_token: bool) -> Self {
        let (above, rest) = text.split_at(first_fence);
        Self { above: Some(above), rest, stops_at_end_token, has_met_end_token: false, failed_searches: 0 }
    }

    fn search(&mut self, find: impl FnOnce() -> Option<usize>) -> Option<usize> {
        if self.failed_searches >= MOST_FAILED_SEARCHES {
            return None;
        }
        let found = find();
        self.failed_searches += usize::from(found.is_none());
        found
    }

    /// Where the block closes that starts `inside`.
    fn closing_fence(&mut self, fence: &str, inside: &str, is_code: bool) -> Option<usize> {
        if fence.len() > FENCE.len()
            && let Some(end) = self.search(|| inside.find(fence))
        {
            return Some(end);
        }
        if is_code && let Some(end) = self.search(|| fence_in_code(inside)) {
            return Some(end);
        }
        inside.find(FENCE)
    }
}

impl Iterator for Fences<'_> {
    type Item = Block;

    fn next(&mut self) -> Option<Block> {
        let (prose, fenced) = self.rest.split_at(self.rest.find(FENCE)?);
        if self.stops_at_end_token && marks::end_token_in_prose(prose).is_some() {
            self.has_met_end_token = true;
            return None;
        }
        let prose = self.above.take().unwrap_or(prose);
        let heading = last_line(prose).unwrap_or_default().to_owned();
        let margin = prose.rsplit('\n').next().filter(|it| it.trim().is_empty()).unwrap_or_default();
        let (opening, inside) = fenced.split_once('\n').unwrap_or((fenced, ""));
        let label = opening.trim_start_matches('`');
        if let Some((inline, _)) = label.split_once(FENCE) {
            self.rest = inside;
            return Some(Block::of(inline.strip_prefix("python ").unwrap_or(inline).trim()));
        }
        let language = label.split_whitespace().next().unwrap_or_default().to_lowercase();
        let mut block = Block { heading, label: label.to_owned(), language, ..Block::default() };
        let is_code = block.is_python() && !is_diff(inside);
        let closing = self.closing_fence(&opening[..opening.len() - label.len()], inside, is_code);
        let (mut text, rest) = inside.split_at(closing.unwrap_or(inside.len()));
        self.rest = rest.trim_start_matches('`');
        block.is_open = closing.is_none();
        // A closed block without a language may show a model's output, tokens and all.
        let may_end = is_code && (block.is_open || !block.language.is_empty() || starts_as_code(text));
        if self.stops_at_end_token
            && may_end
            && let Some(end) = find_in_code(text, |at| is_end_token(text, at))
        {
            text = &text[..end];
            self.rest = "";
            self.has_met_end_token = true;
        }
        block.text = text.lines().flat_map(|line| [line.strip_prefix(margin).unwrap_or(line), "\n"]).collect();
        Some(block)
    }
}

fn with_plain_line_ends(reply: &str) -> String {
    reply.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// Cuts a reply that opens with code at an end token that comes before any fence.
fn before_leading_end_token(text: &str) -> &str {
    if !text.contains(['<', '[']) || opens_with_sentence(text) {
        return text;
    }
    let (is_code, start) = (starts_as_code(text), text.len() - text.trim_start().len());
    let is_end = |at: usize| at > start && is_end_token(text, at) && (is_code || !marks::is_mention(&text[..at]));
    match find_in_code(text, |at| text[at..].starts_with(FENCE) || is_end(at)) {
        Some(end) if is_end(end) => &text[..end],
        _ => text,
    }
}

/// Turns tildes and tags into fences, in a reply that has none.
fn with_backticks(reply: &str) -> Cow<'_, str> {
    let has_mark = TAGS.iter().any(|(open, _)| reply.contains(open)) || reply.contains("~~~") || reply.contains(BEGIN);
    if !has_mark || reply.contains(FENCE) || starts_as_code(reply) {
        return reply.into();
    }
    let tokens = lex(reply).tokens;
    let line_starts = tokens.iter().map(|token| token.start).filter(|&at| at == 0 || reply[..at].ends_with('\n'));
    let line_with = |mark: &str| line_starts.clone().find(|&at| reply[at..].starts_with(mark));
    if line_with("~~~").is_some() {
        return reply.replace("~~~", FENCE).into();
    }
    if let Some((open, close)) = TAGS.iter().find(|(open, close)| line_with(open).is_some() && reply.contains(close)) {
        return reply.replace(open, "\n```\n").replace(close, "\n```\n").into();
    }
    match line_with(BEGIN) {
        Some(at) => format!("{}```\n{}", &reply[..at], &reply[at + BEGIN.len()..]).into(),
        None => reply.into(),
    }
}

fn first_fence(text: &str) -> Option<usize> {
    let anywhere = text.find(FENCE)?;
    let in_code = fence_in_code(text);
    // A quote in prose would hide a fence.
    let is_prose_first = opens_with_sentence(text) || in_code.is_some() && !starts_as_code(text);
    if is_prose_first { Some(anywhere) } else { in_code }
}

fn fence_in_code(code: &str) -> Option<usize> {
    find_in_code(code, |at| code[at..].starts_with(FENCE))
}

/// The text from its first line of code, if it opens with a sentence. Otherwise nothing.
fn after_opening_prose(text: &str) -> &str {
    if !opens_with_sentence(text) {
        return "";
    }
    let is_prose_line = |line: &&str| line.starts_with([' ', '\t']) || !opens_code(&lex(line).tokens);
    &text[text.split_inclusive('\n').take_while(is_prose_line).map(str::len).sum()..]
}

fn opens_code(line: &[Token]) -> bool {
    match line.first().map(|token| token.text) {
        Some("def" | "class" | "import" | "from" | "@" | "return" | "async") => !is_prose(line),
        _ => line.windows(2).any(|pair| pair[0].text == "input" && pair[1].text == "(") && is_sound_line(line),
    }
}

/// The stretches of code in a text that starts with one.
fn between_sentences(text: &str) -> Vec<Block> {
    let lexed = lex(text);
    let mut blocks = Vec::new();
    let mut start = None;
    for line in lexed.lines.iter().filter(|line| line.indent == 0).map(|line| lexed.of(line)) {
        match start {
            None if opens_code(line) => start = Some(line[0].start),
            Some(from) if is_prose(line) => {
                blocks.push(Block::of(&text[from..line[0].start]));
                start = None;
            }
            _ => {}
        }
    }
    blocks.extend(start.map(|from| Block::of(&text[from..])));
    blocks
}
