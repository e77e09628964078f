//! Finds the code among the prose, thoughts and examples of a chat reply.

use std::collections::HashSet;

use super::lent::Lent;
use super::patch::is_diff;
use crate::code::{Module, Statement, Token, TokenKind, indented, is_prose, lex};
use crate::text::last_line;

/// Other marks that models put around code.
const TAGS: [(&str, &str); 3] = [("[PYTHON]", "[/PYTHON]"), ("<code>", "</code>"), ("<answer>", "</answer>")];

/// A reply without the model's thoughts.
pub struct Reply {
    text: String,
    /// Where its first fence starts.
    first_fence: Option<usize>,
}

/// A fenced block.
#[derive(Clone, Default)]
pub struct Block {
    /// The last line of prose above it.
    pub heading: String,
    /// What follows its opening fence, such as `python title="a.py"`.
    pub label: String,
    /// The first word of the label, in lower case.
    pub language: String,
    pub text: String,
}

impl Block {
    pub fn is_python(&self) -> bool {
        let language = &self.language;
        language.is_empty() || language.starts_with("py") && language != "pycon" || language.ends_with(".py")
    }
}

impl Reply {
    pub fn of(reply: &str) -> Self {
        let reply = reply.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let thought = reply.split_once("</think>").filter(|(before, _)| !has_string_open(before));
        let text = with_backticks(thought.map_or(&reply, |(_, after)| after));
        let lexed_fence = first_fence(&text);
        // A quote in prose hides a fence from the lexer.
        let is_prose_first = opens_with_sentence(&text) || lexed_fence.is_some() && !starts_as_code(&text);
        Self { first_fence: if is_prose_first { text.find("```") } else { lexed_fence }, text }
    }

    pub fn before_first_fence(&self) -> Option<&str> {
        Some(&self.text[..self.first_fence?])
    }

    /// The code of a reply that has no fence.
    pub fn unfenced_code(&self) -> &str {
        if self.first_fence.is_some() { "" } else { between_prose(&self.text).unwrap_or(&self.text) }
    }

    /// A diff that opens the reply, or follows only sentences.
    pub fn unfenced_diff(&self) -> Option<&str> {
        let mut rest = &self.text[..];
        while !is_diff(rest) {
            let (line, after) = rest.split_once('\n')?;
            if !line.trim().is_empty() && !opens_with_sentence(line) || line.contains("```") {
                return None;
            }
            rest = after;
        }
        Some(rest)
    }

    /// The last need not be closed.
    pub fn blocks(&self) -> Vec<Block> {
        let Some(first) = self.first_fence else { return Vec::new() };
        let (mut above, mut rest) = self.text.split_at(first);
        let mut blocks = Vec::new();
        while let Some(start) = rest.find("```") {
            let heading =
                last_line(&rest[..start]).or(last_line(std::mem::take(&mut above))).unwrap_or_default().to_owned();
            let margin = rest[..start].rsplit('\n').next().filter(|it| it.trim().is_empty()).unwrap_or_default();
            let (opening, inside) = rest[start..].split_once('\n').unwrap_or((&rest[start..], ""));
            let label = opening.trim_start_matches('`');
            if let Some((inline, _)) = label.split_once("```") {
                let text = inline.strip_prefix("python ").unwrap_or(inline).trim().to_owned();
                blocks.push(Block { text, ..Block::default() });
                rest = inside;
                continue;
            }
            let language = label.split_whitespace().next().unwrap_or_default().to_lowercase();
            let mut block = Block { heading, label: label.to_owned(), language, text: String::new() };
            let fence = &opening[..opening.len() - label.len()];
            let long_fence = if fence.len() > 3 { inside.find(fence) } else { None };
            let outside_strings = || if block.is_python() && !is_diff(inside) { first_fence(inside) } else { None };
            let end = long_fence.or_else(outside_strings).or_else(|| inside.find("```")).unwrap_or(inside.len());
            block.text =
                inside[..end].lines().flat_map(|line| [line.strip_prefix(margin).unwrap_or(line), "\n"]).collect();
            blocks.push(block);
            rest = inside[end..].trim_start_matches('`');
        }
        blocks
    }
}

/// A reply that is all code comes back as it is.
pub fn code_in(reply: &Reply, lent: &Lent) -> String {
    match reply.before_first_fence() {
        Some(before) => unfenced(reply, before, lent),
        None => reply.unfenced_code().to_owned(),
    }
}

pub fn defines(code: &str, name: &str) -> bool {
    let code = indented(code, "");
    let module = Module::parse(&code);
    module.definition_of(name).is_some_and(|index| !module.statements[index].is_import)
}

/// Whether `</think>` after this text would be inside a string of an answer that is all code.
fn has_string_open(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    !before.trim_start().starts_with("<think>") && line.contains(['"', '\''])
}

/// Turns tildes and tags into fences, in a reply that has none.
fn with_backticks(reply: &str) -> String {
    if reply.contains("```") || starts_as_code(reply) {
        return reply.to_owned();
    }
    let tokens = lex(reply).tokens;
    let line_starts = tokens.iter().map(|token| token.start).filter(|&at| at == 0 || reply[..at].ends_with('\n'));
    let opens_line = |mark: &str| line_starts.clone().any(|at| reply[at..].starts_with(mark));
    match TAGS.into_iter().find(|(open, close)| opens_line(open) && reply.contains(close)) {
        _ if opens_line("~~~") => reply.replace("~~~", "```"),
        Some((open, close)) => reply.replace(open, "\n```\n").replace(close, "\n```\n"),
        None => reply.to_owned(),
    }
}

fn opens_with_sentence(reply: &str) -> bool {
    let line = lex(reply.lines().find(|line| !line.trim().is_empty()).unwrap_or_default()).tokens;
    let [first, second, ..] = &line[..] else { return false };
    let has_apostrophe = second.start == first.end() && second.text.starts_with('\'');
    let is_closed = line.last().is_some_and(|last| matches!(last.text, ":" | "!" | "."));
    first.is_identifier() && first.text != "match" && (has_apostrophe || is_closed || is_prose(&line))
}

/// The unmarked code of a reply that opens with a sentence.
fn between_prose(reply: &str) -> Option<&str> {
    let is_start = |line: &&str| !line.starts_with([' ', '\t']) && starts_as_code(line) && !is_prose(&lex(line).tokens);
    let skipped: usize = reply.split_inclusive('\n').take_while(|line| !is_start(line)).map(str::len).sum();
    let code = Some(&reply[skipped..]).filter(|code| !code.is_empty() && opens_with_sentence(reply))?;
    let lexed = lex(code);
    let mut top = lexed.lines.iter().filter(|line| line.indent == 0).map(|line| lexed.of(line));
    Some(top.find(|line| is_prose(line)).map_or(code, |line| &code[..line[0].start]))
}

/// Where the first fence starts that is not inside a Python string.
fn first_fence(text: &str) -> Option<usize> {
    let is_fence = |token: &&Token| token.kind == TokenKind::Operator && text[token.start..].starts_with("```");
    lex(text).tokens.iter().find(is_fence).map(|token| token.start)
}

/// The last block that defines the entry point (or else another subject) anew, after the blocks of imports and helpers that it needs.
fn unfenced(reply: &Reply, before: &str, lent: &Lent) -> String {
    let blocks: Vec<_> = reply.blocks().into_iter().filter(Block::is_python).map(|block| block.text).collect();
    let defining = |name: &String| (0..blocks.len()).rev().filter(|&at| defines(&blocks[at], name)).collect::<Vec<_>>();
    let whole = lent.subjects.iter().map(defining).find(|blocks| !blocks.is_empty()).unwrap_or_default();
    let is_new = |at: &usize| !is_quoted(&blocks[*at], &lent.shown) && !is_elided(&blocks[*at]);
    let Some(chosen) = whole.iter().copied().find(is_new).or(whole.first().copied()) else {
        // The prompt may have opened the block that this fence closes.
        let before = Some(before).filter(|before| starts_as_code(before));
        return before.or(blocks.first().map(String::as_str)).unwrap_or_default().to_owned();
    };
    let blocks: Vec<_> = blocks.iter().map(|block| indented(block, "")).collect();
    let support = if blocks[chosen].contains("__future__") { Vec::new() } else { support(&blocks, chosen, lent) };
    support.into_iter().chain([chosen]).map(|at| format!("{}\n", blocks[at])).collect()
}

/// Whether the block repeats code of the task, whatever comments it adds.
pub fn is_quoted(block: &str, shown: &str) -> bool {
    let words = |code| {
        let lexed = lex(code);
        let line = |line| lexed.of(line).iter().map(|token| token.text).collect::<Vec<_>>();
        lexed.lines.iter().map(|it| (it.indent, line(it))).collect::<Vec<_>>()
    };
    let block = indented(block, "");
    let (block, shown) = (words(&block), words(shown));
    shown.windows(block.len().max(1)).any(|part| part == block)
}

/// Whether a line of the block is only `...`.
fn is_elided(block: &str) -> bool {
    let lexed = lex(block);
    lexed.lines.iter().any(|line| lexed.of(line).iter().map(|token| token.text).collect::<String>() == "...")
}

/// The other blocks that only define things, one of which the chosen block or the task's code uses.
fn support(blocks: &[String], chosen: usize, lent: &Lent) -> Vec<usize> {
    let entry_point = lent.subjects[0].as_str();
    let modules: Vec<_> = blocks.iter().map(|block| Module::parse(block).statements).collect();
    let own: HashSet<_> = modules[chosen].iter().flat_map(Statement::binds).chain([entry_point]).collect();
    let only_defines = |at: &usize| {
        modules[*at].iter().all(|it| {
            let is_constant = *at < chosen && it.binds().next().is_some() && it.reads().next().is_none();
            let is_definition = it.defines.is_some_and(|name| !own.contains(name));
            (it.is_import || is_definition || is_constant) && !it.binds().any(|name| name == entry_point)
        })
    };
    let shown = Module::parse(&lent.shown).statements;
    let mut used: HashSet<_> = modules[chosen].iter().chain(&shown).flat_map(Statement::reads).collect();
    used.extend(lent.subjects.iter().map(String::as_str));
    used.retain(|name| !own.contains(name));
    let mut rest: Vec<_> = (0..blocks.len()).filter(|at| *at != chosen).filter(only_defines).collect();
    // A reply may quote the broken helper after its repair.
    rest.retain(|&at| !is_quoted(&blocks[at], &lent.shown));
    let mut found = Vec::new();
    let is_used = |at: usize, used: &HashSet<&str>| {
        modules[at].iter().flat_map(Statement::binds).any(|name| used.contains(name) || name == "*" && at < chosen)
    };
    while let Some(position) = rest.iter().position(|&at| is_used(at, &used)) {
        let at = rest.remove(position);
        used.extend(modules[at].iter().flat_map(Statement::reads));
        found.push(at);
    }
    found.sort_unstable();
    found
}

fn starts_as_code(text: &str) -> bool {
    let lexed = lex(text);
    lexed.lines.first().is_some_and(|line| {
        line.indent > 1
            || matches!(lexed.tokens[0].text, "def" | "class" | "import" | "from" | "@" | "return" | "async")
    })
}
