//! The files of a task that an answer may supply, and which of them a block of a reply is meant for.

use std::collections::{BTreeMap, HashSet};

use super::chat::{Block, Reply};
use super::choice::{is_about_tests, is_like_program, is_test_file, path_words};
use super::shown::{Likeness, Shown, Wording};
use crate::case::{Files, is_python_file};
use crate::code::{Module, Statement, imported_modules, indented, lex};
use crate::grade::lent::Lent;

pub struct TaskFiles {
    /// Each file that an answer may supply, as the task shows it; empty where it shows none.
    pub files: Files,
    /// For the same paths.
    pub shown: BTreeMap<String, Shown>,
    pub main_file: String,
    /// What a Python file may borrow from the task. A program borrows nothing.
    pub lents: BTreeMap<String, Lent>,
}

impl TaskFiles {
    pub fn new(files: Files, main_file: String, lents: BTreeMap<String, Lent>) -> Self {
        let read = |path: &String, text: &String| match lents.get(path) {
            Some(lent) => Shown::of(&lent.shown, &lent.subjects),
            None => Shown::of(text, &[]),
        };
        let shown = files.iter().map(|(path, text)| (path.clone(), read(path, text))).collect();
        Self { files, shown, main_file, lents }
    }

    /// Of several blocks for one file, the last that is not a quote of the task counts.
    pub fn named_files(&self, reply: &Reply) -> BTreeMap<&str, String> {
        let unmarked = reply.unmarked().map(Block::of);
        let mut supplied = BTreeMap::new();
        for block in reply.blocks.iter().chain(&unmarked).flat_map(|block| self.cut_at_file_comments(block)) {
            let Some(path) = self.stated_path(&block).or_else(|| self.path_by_contents(&block)) else { continue };
            if is_python_file(path) && (!block.is_python() || self.only_uses(&block, path)) {
                continue;
            }
            let likeness = self.likeness(&block);
            let is_newer = |(earlier, _): &(Likeness, String)| likeness != Likeness::Quote && likeness <= *earlier;
            if supplied.get(path).is_none_or(is_newer) {
                supplied.insert(path, (likeness, block.text));
            }
        }
        supplied.into_iter().map(|(path, (_, text))| (path, text)).collect()
    }

    /// Whether the block is a session or a few calls, which show how a module's definitions are used.
    fn only_uses(&self, block: &Block, path: &str) -> bool {
        if block.text.trim_start().starts_with(">>>") {
            return true;
        }
        let Some(shown) = self.shown.get(path).filter(|_| self.lents.contains_key(path)) else { return false };
        let flush = indented(&block.text, "");
        let module = Module::parse(&flush);
        let own: Vec<_> = module.statements.iter().filter(|it| !it.is_import).collect();
        let is_use = |it: &&Statement| it.defines.is_none() && !it.binds().any(|name| shown.own_names.contains(name));
        let calls_file = own.iter().flat_map(|it| it.reads()).any(|name| shown.defined.contains(name));
        let imports_file =
            imported_modules(&flush).iter().any(|name| path.ends_with(&(name.replace('.', "/") + ".py")));
        (calls_file || imports_file) && !own.is_empty() && own.iter().all(is_use)
    }

    /// One block may hold several files, each under a comment that is only its path.
    fn cut_at_file_comments(&self, block: &Block) -> Vec<Block> {
        let mut blocks = vec![Block { text: String::new(), ..block.clone() }];
        for line in block.text.split_inclusive('\n') {
            let comment = line
                .strip_prefix('#')
                .map(|it| it.trim().trim_start_matches("file:").trim_start_matches("File:").trim());
            match (comment.filter(|it| self.path_named(it).is_some() || is_test_file(it)), blocks.last_mut()) {
                (None, Some(last)) => last.text += line,
                (path, _) => blocks.push(Block { label: path.unwrap_or_default().to_owned(), ..Block::default() }),
            }
        }
        if blocks.len() > 1 && blocks[0].text.trim().is_empty() {
            blocks.remove(0);
        }
        blocks
    }

    /// The one file that the block's fence, or else the line above it, names.
    pub fn stated_path(&self, block: &Block) -> Option<&str> {
        [&block.label, &block.heading].into_iter().find_map(|line| {
            let paths: HashSet<_> = path_words(line).filter_map(|word| self.path_named(word)).collect();
            // In a sentence, a file may be named beside a block that is only an example.
            let is_example = || line.split_whitespace().count() > 4 && self.path_by_contents(block).is_none();
            if paths.len() == 1 && !is_example() { paths.into_iter().next() } else { None }
        })
    }

    /// The file that has most of the definitions of the block.
    fn path_by_contents(&self, block: &Block) -> Option<&str> {
        if is_about_tests(block) {
            return None;
        }
        let own: HashSet<_> = Module::parse(&block.text).statements.iter().filter_map(|it| it.defines).collect();
        let in_common = |shown: &Shown| own.iter().filter(|name| shown.defined.contains(**name)).count();
        let counts = self.shown.iter().map(|(path, shown)| (in_common(shown), path.as_str()));
        if let Some((_, path)) = counts.filter(|(count, _)| *count > 0).max_by_key(|(count, _)| *count) {
            return Some(path);
        }
        let is_main = !self.lents.contains_key(&self.main_file) && is_like_program(&block.text);
        if is_main { Some(&self.main_file) } else { None }
    }

    /// Takes `pkg/util.py`, `b/pkg/util.py`, and `util.py` where only one file has that name.
    pub fn path_named(&self, word: &str) -> Option<&str> {
        let paths = || self.files.keys().map(String::as_str);
        let ends_with =
            |long: &str, short: &str| long.strip_suffix(short).is_some_and(|it| it.is_empty() || it.ends_with('/'));
        let by_name: Vec<_> = paths().filter(|path| ends_with(path, word) && !word.is_empty()).collect();
        let below = paths().filter(|path| ends_with(word, path)).max_by_key(|path| path.len());
        below.or(if let [only] = by_name[..] { Some(only) } else { None })
    }

    pub fn likeness(&self, block: &Block) -> Likeness {
        let wording = Wording::of(&lex(&block.text));
        self.shown.values().map(|shown| shown.likeness(&wording)).max().unwrap_or(Likeness::New)
    }
}
