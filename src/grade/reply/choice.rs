//! Chooses the answer among the blocks of a reply to a task of one file. Others are drafts, quotes or examples.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::chat::{Block, Reply};
use super::methods::is_only_methods;
use super::shown::{Likeness, Shown, Wording};
use super::syntax::starts_as_code;
use crate::case::is_python_file;
use crate::code::{Module, Statement, indented, lex};
use crate::relative_path::file_name;

/// The last block that defines the entry point (or else another subject) anew, after the blocks of imports and
/// helpers that it needs.
pub fn function(reply: &Reply, subjects: &[String], shown: &Shown) -> String {
    let blocks: Vec<_> = reply.blocks.iter().filter(|it| it.is_python()).map(|it| it.text.as_str()).collect();
    let flush: Vec<_> = blocks.iter().map(|block| indented(block, "")).collect();
    let modules: Vec<_> = flush.iter().map(|block| Module::parse(block)).collect();
    let defining =
        |name: &String| (0..blocks.len()).rev().filter(|&at| defines(&modules[at], name)).collect::<Vec<_>>();
    let whole = subjects.iter().map(defining).find(|blocks| !blocks.is_empty()).unwrap_or_default();
    let chosen = match whole[..] {
        [only] => Some(only),
        _ => whole.into_iter().min_by_key(|&at| likeness(blocks[at], shown)),
    };
    let Some(chosen) = chosen else {
        let is_new_method = |block: &&String| is_only_methods(block) && likeness(block, shown) == Likeness::New;
        let methods: String = flush.iter().filter(is_new_method).map(|block| format!("{block}\n")).collect();
        if !methods.is_empty() {
            return methods;
        }
        // The prompt may have opened the block that the first fence closes.
        let before = reply.before_first_fence().filter(|before| starts_as_code(before));
        let first_new = || blocks.iter().copied().min_by_key(|block| likeness(block, shown));
        return before.or_else(first_new).unwrap_or_default().to_owned();
    };
    let mut kept = Vec::new();
    if blocks.len() > 1 && !blocks[chosen].contains("__future__") {
        kept.extend(support(&modules, chosen, subjects, shown));
    }
    kept.push(chosen);
    kept.into_iter().map(|at| format!("{}\n", flush[at])).collect()
}

/// The last new block that reads and prints. Others quote the task, or show a session or a few lines.
pub fn program(reply: &Reply, shown: &Shown) -> String {
    let is_candidate = |block: &&Block| block.is_python() && !is_about_tests(block);
    let rank = |block: &Block| shown.likeness(&Wording::of(&lex(&block.text)));
    let blocks: Vec<_> = reply.blocks.iter().rev().filter(is_candidate).map(|block| (rank(block), block)).collect();
    let new = || blocks.iter().filter(|(likeness, _)| *likeness != Likeness::Quote);
    // A program that breaks off before it prints still makes a draft of the one before it.
    let is_program = |block: &Block| is_like_program(&block.text) || block.is_open && names(&block.text, &READERS);
    if let Some((_, program)) = new().filter(|(_, block)| is_program(block)).min_by_key(|(likeness, _)| *likeness) {
        return program.text.clone();
    }
    // The prompt may have opened the block that the first fence closes.
    let is_closed = reply.blocks.first().is_some_and(|block| block.label.is_empty());
    if let Some(before) = reply.before_first_fence().filter(|before| is_closed && is_like_program(before)) {
        return before.to_owned();
    }
    let longest = new().max_by_key(|(_, block)| block.text.len());
    longest.or(blocks.first()).map(|(_, block)| block.text.clone()).unwrap_or_default()
}

pub fn defines(module: &Module, name: &str) -> bool {
    module.definition_of(name).is_some_and(|index| !module.statements[index].is_import)
}

/// A block that elides code with `...` is no more an answer than a quote is.
fn likeness(block: &str, shown: &Shown) -> Likeness {
    let lexed = lex(block);
    let is_elided = lexed.lines.iter().any(|line| matches!(lexed.of(line), [only] if only.text == "..."));
    if is_elided { Likeness::Quote } else { shown.likeness(&Wording::of(&lexed)) }
}

/// The other blocks that only define things, one of which the chosen block or the task's code uses.
fn support(modules: &[Module], chosen: usize, subjects: &[String], shown: &Shown) -> BTreeSet<usize> {
    let entry_point = subjects[0].as_str();
    let own: HashSet<_> = modules[chosen].statements.iter().flat_map(Statement::binds).chain([entry_point]).collect();
    let only_defines = |at: usize| {
        modules[at].statements.iter().all(|it| {
            let is_constant = at < chosen && it.binds().next().is_some() && it.reads().next().is_none();
            let is_definition = it.defines.is_some_and(|name| !own.contains(name));
            (it.is_import || is_definition || is_constant) && !it.binds().any(|name| name == entry_point)
        })
    };
    let mut providers: HashMap<&str, Vec<usize>> = HashMap::new();
    for at in (0..modules.len()).filter(|&at| at != chosen && only_defines(at)) {
        let likeness = shown.likeness(&Wording::of(&lex(modules[at].source)));
        // A reply may quote the broken helper after its repair.
        if likeness == Likeness::Quote || likeness == Likeness::Restyled && at > chosen {
            continue;
        }
        for name in modules[at].statements.iter().flat_map(Statement::binds) {
            if name != "*" || at < chosen {
                providers.entry(name).or_default().push(at);
            }
        }
    }
    let mut used: Vec<_> = modules[chosen].statements.iter().flat_map(Statement::reads).collect();
    used.extend(shown.read.iter().chain(subjects).map(String::as_str));
    used.retain(|name| !own.contains(name));
    used.push("*");
    let mut found = BTreeSet::new();
    while let Some(name) = used.pop() {
        for at in providers.remove(name).unwrap_or_default() {
            if found.insert(at) {
                used.extend(modules[at].statements.iter().flat_map(Statement::reads));
            }
        }
    }
    found
}

const READERS: [&str; 3] = ["input", "stdin", "open"];

pub fn is_like_program(code: &str) -> bool {
    names(code, &READERS) && names(code, &["print", "stdout"])
}

fn names(code: &str, words: &[&str]) -> bool {
    words.iter().any(|word| code.contains(word)) && lex(code).tokens.iter().any(|token| words.contains(&token.text))
}

pub fn path_words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|it: char| it.is_whitespace() || "`*\"'=:,()[]#".contains(it)).map(|word| word.trim_end_matches('.'))
}

pub fn is_test_file(path: &str) -> bool {
    let name = file_name(path);
    is_python_file(name) && (name.starts_with("test") || name.ends_with("_test.py") || name == "conftest.py")
}

pub fn is_about_tests(block: &Block) -> bool {
    let is_short_heading = block.heading.split_whitespace().count() <= 4;
    path_words(&block.label).any(is_test_file) || is_short_heading && path_words(&block.heading).any(is_test_file)
}
