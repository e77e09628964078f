//! Makes a stage's files of a reply: one file, blocks named by path, or a unified diff. No other file is ever replaced.

use std::collections::{BTreeMap, HashSet};

use super::chat::{Block, Reply, blocks_as_written};
use super::choice::{self, is_about_tests, is_like_program, is_test_file, path_words};
use super::mending;
use super::notes::{Flaw, Step, Steps};
use super::patch::{self, Effort, FilePatch};
use super::shown::{Likeness, Shown, Wording};
use crate::case::{BROKEN, Case, DEFAULT_MAIN_FILE, FIXED, Files, Task, answer_paths, is_python_file, stage_to_repair};
use crate::code::{Module, Statement, imported_modules, indented, lex};
use crate::grade::lent::Lent;

const NO_CODE: &str = "the answer holds no code";

pub struct Answer {
    /// What it supplies of the main file, before anything is lent to it.
    pub code: String,
    /// The stage's files with it in place.
    pub files: Files,
    pub steps: Steps,
}

impl Answer {
    /// Whether it is all of the task's code, so that what it lacks was deleted and must not be lent.
    pub fn is_whole(&self) -> bool {
        self.steps.contains(&Step::DiffApplied)
    }
}

/// A reply that holds nothing to run.
pub struct NoAnswer {
    pub flaw: Flaw,
    pub reason: String,
    pub steps: Steps,
}

pub struct Reader {
    /// Each file that an answer may supply, as the task shows it; empty where it shows none.
    files: Files,
    /// For the same paths.
    shown: BTreeMap<String, Shown>,
    main_file: String,
    /// What a Python file may borrow from the task. A program borrows nothing.
    lents: BTreeMap<String, Lent>,
    /// Whether [`Answer::files`] are run. A whole program's harness does its own lending, and needs only the code.
    runs_files: bool,
}

/// The code under test of one of the task's own stages, as it would be taken from a reply.
pub fn code_of(text: &str, lent: &Lent) -> String {
    let mut steps = Steps::new();
    let Some(reply) = Reply::of(text, &mut steps) else { return String::new() };
    function_in(&reply, lent, &Shown::of(&lent.shown, &lent.subjects), &mut steps)
}

fn function_in(reply: &Reply, lent: &Lent, shown: &Shown, steps: &mut Steps) -> String {
    let code = reply.unmarked().map_or_else(|| choice::function(reply, &lent.subjects, shown), str::to_owned);
    mending::function(code, lent, shown, steps)
}

impl Reader {
    pub(super) fn new(files: Files, main_file: String, lents: BTreeMap<String, Lent>) -> Self {
        let read = |path: &String, text: &String| match lents.get(path) {
            Some(lent) => Shown::of(&lent.shown, &lent.subjects),
            None => Shown::of(text, &[]),
        };
        let shown = files.iter().map(|(path, text)| (path.clone(), read(path, text))).collect();
        Self { files, shown, main_file, lents, runs_files: true }
    }

    pub fn of_whole_program(case: &Case, lent: Lent) -> Self {
        let text = case.stage(BROKEN).map(|broken| broken.code_text()).unwrap_or_default();
        let path = || DEFAULT_MAIN_FILE.to_owned();
        let reader = Self::new(Files::from([(path(), text)]), path(), BTreeMap::from([(path(), lent)]));
        Self { runs_files: case.parts.has_suites(), ..reader }
    }

    pub fn of_parts(case: &Case, task: &Task) -> Self {
        let mut files: Files = answer_paths(case).into_iter().map(|path| (path.to_owned(), String::new())).collect();
        files.extend(stage_to_repair(case).map(|broken| case.files_of(broken).into_owned()).unwrap_or_default());
        let own_main = case.parts.main_file(&files).filter(|path| files.contains_key(*path));
        let main_file = own_main
            .or(files.keys().map(String::as_str).find(|path| is_python_file(path)))
            .unwrap_or_default()
            .to_owned();
        let mut lents = BTreeMap::new();
        if files.len() > 1 {
            let modules = files
                .iter()
                .filter(|(path, _)| is_python_file(path) && !(case.parts.is_program() && **path == main_file));
            lents.extend(modules.map(|(path, text)| (path.clone(), Lent::of_module(text))));
        } else if !case.parts.is_program()
            && let Some(stage) = stage_to_repair(case).or(case.stage(FIXED)).or(case.stage(BROKEN))
        {
            lents.extend(Lent::of_file(case, stage, task).map(|lent| (main_file.clone(), lent)));
        }
        Self::new(files, main_file, lents)
    }

    pub fn verbatim(&self, reply: &str) -> Answer {
        let mut supplied = Files::new();
        if self.files.len() > 1 {
            let blocks = blocks_as_written(reply);
            supplied.extend(blocks.iter().filter_map(|it| Some((self.stated_path(it)?.to_owned(), it.text.clone()))));
        }
        if supplied.is_empty() {
            supplied.insert(self.main_file.clone(), reply.to_owned());
        }
        let files = self.files.clone().into_iter().chain(supplied).collect();
        Answer { code: reply.to_owned(), files, steps: Steps::new() }
    }

    pub fn read(&self, text: &str) -> Result<Answer, NoAnswer> {
        let mut steps = Steps::new();
        let Some(reply) = Reply::of(text, &mut steps) else {
            let reason = format!("{NO_CODE}: it ends before its thinking does");
            return Err(NoAnswer { flaw: Flaw::UnfinishedThinking, reason, steps });
        };
        let supplied = match self.diff_in(&reply) {
            Some(patches) => match self.patched(&patches, text.len()) {
                Ok(files) => {
                    steps.insert(Step::DiffApplied);
                    files
                }
                Err(reason) => return Err(NoAnswer { flaw: Flaw::DiffDoesNotApply, reason, steps }),
            },
            None => self.written_files(&reply, &mut steps),
        };
        let is_blank = |text: &str| text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'));
        if supplied.iter().all(|(path, text)| is_python_file(path) && is_blank(text)) {
            steps.remove(&Step::CodeExtracted);
            let flaw = match reply.unmarked() {
                Some(text) if !is_blank(text) => mending::flaw_in(text, None).unwrap_or(Flaw::WrongName),
                None if reply.blocks.iter().any(|block| !is_blank(&block.text)) => Flaw::ForeignBlocks,
                _ => Flaw::Empty,
            };
            return Err(NoAnswer { flaw, reason: NO_CODE.into(), steps });
        }
        let code = supplied.get(&self.main_file).cloned().unwrap_or_default();
        let mut answer = Answer { code, files: self.files.clone(), steps };
        for (path, text) in supplied {
            let lent = self.lents.get(&path).filter(|_| self.runs_files && !answer.is_whole());
            answer.files.insert(path, lent.map(|lent| lent.completed_module(&text)).unwrap_or(text));
        }
        Ok(answer)
    }

    /// For an answer that failed: whether it was no usable code, and why.
    pub fn flaw_in(&self, answer: &Answer) -> Option<Flaw> {
        let has_names = self.files.len() == 1 && self.lents.contains_key(&self.main_file);
        mending::flaw_in(&answer.code, self.shown.get(&self.main_file).filter(|_| has_names))
    }

    /// A diff counts unless the reply also has new code, which it then only illustrates.
    fn diff_in<'r>(&self, reply: &'r Reply) -> Option<Vec<FilePatch<'r>>> {
        if let Some(diff) = reply.unfenced_diff() {
            return Some(patch::parse(diff, true));
        }
        let (diffs, others): (Vec<_>, Vec<_>) = reply.blocks.iter().partition(|block| block.is_diff());
        if diffs.is_empty() || others.into_iter().any(|block| self.is_new_code(block)) {
            return None;
        }
        Some(diffs.into_iter().flat_map(|block| patch::parse(&block.text, false)).collect())
    }

    fn is_new_code(&self, block: &Block) -> bool {
        if !block.is_python() || is_about_tests(block) || self.likeness(block) != Likeness::New {
            return false;
        }
        if self.lents.is_empty() {
            return is_like_program(&block.text);
        }
        // A block that defines only names of its own is a test or an example.
        let is_named = self.files.len() > 1 && self.stated_path(block).is_some();
        let is_known = |name: &str| self.shown.values().any(|shown| shown.own_names.contains(name));
        Module::parse(&block.text).statements.iter().filter_map(|it| it.defines).any(|it| is_named || is_known(it))
    }

    /// `Err` says why the diff does not apply.
    fn patched(&self, patches: &[FilePatch], reply_length: usize) -> Result<Files, String> {
        let mut effort = Effort::for_bytes(reply_length + self.files.values().map(String::len).sum::<usize>());
        let mut supplied = Files::new();
        let mut last_path = self.main_file.as_str();
        for patch in patches {
            // A hunk without a header goes on with the file before it, or else is for the first that it fits.
            let paths: Vec<_> = match self.path_named(patch.path) {
                Some(path) => vec![path],
                None if is_test_file(patch.path) || self.files.len() > 1 && !patch.path.is_empty() => continue,
                None => [last_path].into_iter().chain(self.files.keys().map(String::as_str)).collect(),
            };
            let applied = paths.iter().find_map(|&path| {
                let text = supplied.get(path).or(self.files.get(path))?;
                Some((path, patch.apply(text, &mut effort)?))
            });
            let (path, text) = applied.ok_or_else(|| format!("the diff does not apply to {}", paths[0]))?;
            supplied.insert(path.to_owned(), text);
            last_path = path;
        }
        if supplied.is_empty() { Err("the diff changes no file of the task".into()) } else { Ok(supplied) }
    }

    fn written_files(&self, reply: &Reply, steps: &mut Steps) -> Files {
        if reply.unmarked().is_none() {
            steps.insert(Step::CodeExtracted);
        }
        if self.files.len() > 1 {
            let named = self.named_files(reply).into_iter();
            return named.map(|(path, text)| (path.to_owned(), self.mended(path, text, steps))).collect();
        }
        let Some(shown) = self.shown.get(&self.main_file) else { return Files::new() };
        let code = match (self.lents.get(&self.main_file), reply.unmarked()) {
            (Some(lent), _) => function_in(reply, lent, shown, steps),
            (None, Some(code)) => mending::program(code.to_owned(), shown, steps),
            (None, None) => mending::program(choice::program(reply, shown), shown, steps),
        };
        Files::from([(self.main_file.clone(), code)])
    }

    /// For one of several files.
    fn mended(&self, path: &str, text: String, steps: &mut Steps) -> String {
        match (self.shown.get(path), self.lents.get(path)) {
            (Some(shown), Some(lent)) => mending::module(text, lent, shown, steps),
            (Some(shown), None) if is_python_file(path) => mending::program(text, shown, steps),
            _ => text,
        }
    }

    /// Of several blocks for one file, the last that is not a quote of the task counts.
    fn named_files(&self, reply: &Reply) -> BTreeMap<&str, String> {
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
    fn stated_path(&self, block: &Block) -> Option<&str> {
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
    fn path_named(&self, word: &str) -> Option<&str> {
        let paths = || self.files.keys().map(String::as_str);
        let ends_with =
            |long: &str, short: &str| long.strip_suffix(short).is_some_and(|it| it.is_empty() || it.ends_with('/'));
        let by_name: Vec<_> = paths().filter(|path| ends_with(path, word) && !word.is_empty()).collect();
        let below = paths().filter(|path| ends_with(word, path)).max_by_key(|path| path.len());
        below.or(if let [only] = by_name[..] { Some(only) } else { None })
    }

    fn likeness(&self, block: &Block) -> Likeness {
        let wording = Wording::of(&lex(&block.text));
        self.shown.values().map(|shown| shown.likeness(&wording)).max().unwrap_or(Likeness::New)
    }
}
