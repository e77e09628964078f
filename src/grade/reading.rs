//! Makes a stage's files of a reply: one file, blocks named by path, or a unified diff. No other file is ever replaced.

use std::collections::{BTreeMap, HashSet};

use super::answer::code_of;
use super::chat::{Block, Reply, is_quoted};
use super::lent::Lent;
use super::patch::{self, is_diff};
use crate::case::{BROKEN, Case, DEFAULT_MAIN_FILE, FIXED, Files, Task, answer_paths, is_python_file, stage_to_repair};
use crate::code::{Module, lex};

pub struct Answer {
    /// What it supplies of the main file, before anything is lent to it.
    pub code: String,
    /// The stage's files with it in place.
    pub files: Files,
}

pub struct Reader {
    /// Each file that an answer may supply, as the task shows it; empty where it shows none.
    shown: Files,
    main_file: String,
    /// What a Python file may borrow from the task. A program borrows nothing.
    lents: BTreeMap<String, Lent>,
}

impl Reader {
    pub fn of_whole_program(case: &Case, lent: Lent) -> Self {
        let shown = case.stage(BROKEN).map(|broken| broken.code_text()).unwrap_or_default();
        let main_file = DEFAULT_MAIN_FILE.to_owned();
        Self {
            shown: Files::from([(main_file.clone(), shown)]),
            lents: BTreeMap::from([(main_file.clone(), lent)]),
            main_file,
        }
    }

    pub fn of_parts(case: &Case, task: &Task) -> Self {
        let mut shown: Files = answer_paths(case).into_iter().map(|path| (path.to_owned(), String::new())).collect();
        shown.extend(stage_to_repair(case).map(|broken| case.files_of(broken).into_owned()).unwrap_or_default());
        let own_main = case.parts.main_file(&shown).filter(|path| shown.contains_key(*path));
        let main_file = own_main
            .or(shown.keys().map(String::as_str).find(|path| is_python_file(path)))
            .unwrap_or_default()
            .to_owned();
        let mut lents = BTreeMap::new();
        if shown.len() > 1 {
            let modules = shown
                .iter()
                .filter(|(path, _)| is_python_file(path) && !(case.parts.is_program() && **path == main_file));
            lents.extend(modules.map(|(path, text)| (path.clone(), Lent::of_module(text))));
        } else if !case.parts.is_program()
            && let Some(stage) = stage_to_repair(case).or(case.stage(FIXED)).or(case.stage(BROKEN))
        {
            lents.extend(Lent::of_file(case, stage, task).map(|lent| (main_file.clone(), lent)));
        }
        Self { shown, main_file, lents }
    }

    pub fn verbatim(&self, reply: &str) -> Answer {
        let mut supplied = Files::new();
        if self.shown.len() > 1 {
            let blocks = Reply::of(reply).blocks();
            supplied.extend(blocks.iter().filter_map(|it| Some((self.stated_path(it)?.to_owned(), it.text.clone()))));
        }
        if supplied.is_empty() {
            supplied.insert(self.main_file.clone(), reply.to_owned());
        }
        Answer { code: reply.to_owned(), files: self.shown.clone().into_iter().chain(supplied).collect() }
    }

    /// `Err` says why the reply holds no answer.
    pub fn read(&self, text: &str) -> Result<Answer, String> {
        let reply = Reply::of(text);
        let blocks = reply.blocks();
        let supplied = match self.diff_in(&reply, &blocks) {
            Some(diff) => self.patched(&diff)?,
            None if self.shown.len() > 1 => self.named_files(&reply, &blocks),
            None => Files::from([(self.main_file.clone(), self.one_file(text, &reply, &blocks))]),
        };
        if supplied.iter().all(|(path, text)| is_python_file(path) && lex(text).tokens.is_empty()) {
            return Err("the answer holds no code".into());
        }
        let code = supplied.get(&self.main_file).cloned().unwrap_or_default();
        let mut files = self.shown.clone();
        for (path, text) in supplied {
            let text = self.lents.get(&path).map(|lent| lent.completed_module(&text)).unwrap_or(text);
            files.insert(path, text);
        }
        Ok(Answer { code, files })
    }

    /// A diff counts unless the reply also has new code, which it then only illustrates.
    fn diff_in(&self, reply: &Reply, blocks: &[Block]) -> Option<String> {
        if let Some(diff) = reply.unfenced_diff() {
            return Some(diff.to_owned());
        }
        let is_diff_block =
            |block: &&Block| matches!(block.language.as_str(), "diff" | "patch" | "udiff") || is_diff(&block.text);
        let is_new_code = |block: &Block| {
            let is_whole = match self.lents.is_empty() {
                true => is_like_program(&block.text),
                false => Module::parse(&block.text).statements.iter().any(|statement| statement.defines.is_some()),
            };
            block.is_python() && !is_diff_block(&block) && is_whole && !self.is_quote(block) && !is_about_tests(block)
        };
        let diffs: Vec<_> = blocks.iter().filter(is_diff_block).map(|block| block.text.as_str()).collect();
        if diffs.is_empty() || blocks.iter().any(is_new_code) { None } else { Some(diffs.concat()) }
    }

    fn patched(&self, diff: &str) -> Result<Files, String> {
        let mut supplied = Files::new();
        for patch in patch::parse(diff) {
            let text_of = |path: &str| supplied.get(path).unwrap_or(&self.shown[path]);
            let path = match self.path_named(patch.path) {
                Some(path) => path,
                None if is_test_file(patch.path) || self.shown.len() > 1 && !patch.path.is_empty() => continue,
                None => self.shown.keys().find(|path| patch.apply(text_of(path)).is_some()).unwrap_or(&self.main_file),
            };
            let text = patch.apply(text_of(path)).ok_or_else(|| format!("the diff does not apply to {path}"))?;
            supplied.insert(path.to_owned(), text);
        }
        Ok(supplied)
    }

    fn one_file(&self, text: &str, reply: &Reply, blocks: &[Block]) -> String {
        if let Some(lent) = self.lents.get(&self.main_file) {
            return code_of(text, lent);
        }
        // Other blocks quote the task, or show a session or a few lines.
        let python = || blocks.iter().rev().filter(|block| block.is_python() && !is_about_tests(block));
        let new = || python().filter(|block| !self.is_quote(block));
        if let Some(program) = new().find(|block| is_like_program(&block.text)) {
            return program.text.clone();
        }
        // The prompt may have opened the block that the first fence closes.
        let is_closed = |before: &&str| blocks.first().is_some_and(|it| it.label.is_empty()) && is_like_program(before);
        if let Some(before) = reply.before_first_fence().filter(is_closed) {
            return before.to_owned();
        }
        let chosen = new().max_by_key(|block| block.text.len()).or_else(|| python().next());
        chosen.map_or_else(|| reply.unfenced_code().to_owned(), |block| block.text.clone())
    }

    /// Of several blocks for one file, the last that is not a quote of the task counts.
    fn named_files(&self, reply: &Reply, blocks: &[Block]) -> Files {
        let unfenced = [Block { text: reply.unfenced_code().to_owned(), ..Block::default() }];
        let blocks = if blocks.is_empty() { &unfenced } else { blocks };
        let mut supplied = Files::new();
        for block in blocks.iter().flat_map(|block| self.cut_at_file_comments(block)) {
            let Some(path) = self.stated_path(&block).or_else(|| self.path_by_contents(&block)) else { continue };
            let is_code = block.is_python() || !is_python_file(path);
            if is_code && !(supplied.contains_key(path) && self.is_quote(&block)) {
                supplied.insert(path.to_owned(), block.text);
            }
        }
        supplied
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
    fn stated_path(&self, block: &Block) -> Option<&str> {
        [&block.label, &block.heading].into_iter().find_map(|line| {
            let paths: HashSet<_> = path_words(line).filter_map(|word| self.path_named(word)).collect();
            // In a sentence, a file may be named beside a block that is only an example.
            let is_sentence = line.split_whitespace().count() > 4 && self.path_by_contents(block).is_none();
            if paths.len() == 1 && !is_sentence { paths.into_iter().next() } else { None }
        })
    }

    /// The file that has most of the definitions of the block.
    fn path_by_contents(&self, block: &Block) -> Option<&str> {
        if is_about_tests(block) {
            return None;
        }
        let defined = |text| Module::parse(text).statements.iter().filter_map(|it| it.defines).collect::<HashSet<_>>();
        let own = defined(&block.text);
        let shared = self.shown.iter().map(|(path, text)| (defined(text).intersection(&own).count(), path.as_str()));
        let best = shared.filter(|(count, _)| *count > 0).max_by_key(|(count, _)| *count).map(|(_, path)| path);
        let is_main = !self.lents.contains_key(&self.main_file) && is_like_program(&block.text);
        best.or(if is_main { Some(&self.main_file) } else { None })
    }

    /// Takes `pkg/util.py`, `b/pkg/util.py`, and `util.py` where only one file has that name.
    fn path_named(&self, word: &str) -> Option<&str> {
        let paths = || self.shown.keys().map(String::as_str);
        let ends_with =
            |long: &str, short: &str| long.strip_suffix(short).is_some_and(|it| it.is_empty() || it.ends_with('/'));
        let by_name: Vec<_> = paths().filter(|path| ends_with(path, word) && !word.is_empty()).collect();
        let below = paths().filter(|path| ends_with(word, path)).max_by_key(|path| path.len());
        below.or(if let [only] = by_name[..] { Some(only) } else { None })
    }

    fn is_quote(&self, block: &Block) -> bool {
        self.shown.values().any(|text| is_quoted(&block.text, text))
    }
}

fn path_words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|it: char| it.is_whitespace() || "`*\"'=:,()[]#".contains(it)).map(|word| word.trim_end_matches('.'))
}

fn is_test_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    is_python_file(name) && (name.starts_with("test") || name.ends_with("_test.py") || name == "conftest.py")
}

fn is_about_tests(block: &Block) -> bool {
    let is_short_heading = block.heading.split_whitespace().count() <= 4;
    path_words(&block.label).any(is_test_file) || is_short_heading && path_words(&block.heading).any(is_test_file)
}

fn is_like_program(code: &str) -> bool {
    let tokens = lex(code).tokens;
    let has = |words: &[&str]| tokens.iter().any(|token| words.contains(&token.text));
    has(&["input", "stdin", "open"]) && has(&["print", "stdout"])
}
