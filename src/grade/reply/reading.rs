//! Makes a stage's files of a reply: one file, blocks named by path, or a unified diff. No other file is ever replaced.

use std::collections::BTreeMap;

use super::braced::BracedReader;
use super::chat::{Block, Reply, blocks_as_written};
use super::choice::{self, is_about_tests, is_like_program, is_test_file};
use super::mending;
use super::notes::{Flaw, Step, Steps};
use super::patch::{self, Effort, FilePatch};
use super::shown::{Likeness, Shown};
use super::task_files::TaskFiles;
use crate::case::{BROKEN, Case, DEFAULT_MAIN_FILE, FIXED, Files, Task, answer_paths, is_python_file, stage_to_repair};
use crate::code::Module;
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
    task: TaskFiles,
    /// Whether [`Answer::files`] are run. A whole program's harness does its own lending, and needs only the code.
    runs_files: bool,
    /// For any language but Python.
    braced: Option<BracedReader>,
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
        Self { task: TaskFiles::new(files, main_file, lents), runs_files: true, braced: None }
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
            .or(files.keys().map(String::as_str).find(|path| case.parts.language.is_source(path)))
            .unwrap_or_default()
            .to_owned();
        let mut lents = BTreeMap::new();
        if let Some(braced) = BracedReader::of(case, &files) {
            return Self { braced: Some(braced), ..Self::new(files, main_file, lents) };
        }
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
        if self.task.files.len() > 1 {
            let blocks = blocks_as_written(reply);
            supplied
                .extend(blocks.iter().filter_map(|it| Some((self.task.stated_path(it)?.to_owned(), it.text.clone()))));
        }
        if supplied.is_empty() {
            supplied.insert(self.task.main_file.clone(), reply.to_owned());
        }
        let files = self.task.files.clone().into_iter().chain(supplied).collect();
        Answer { code: reply.to_owned(), files, steps: Steps::new() }
    }

    pub fn read(&self, text: &str) -> Result<Answer, NoAnswer> {
        self.read_for(text, self.runs_files)
    }

    /// With `runs_files`, the answer's files hold all that it needs of the task's code.
    pub fn read_for(&self, text: &str, runs_files: bool) -> Result<Answer, NoAnswer> {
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
            None if let Some(braced) = &self.braced => match braced.written_files(&reply, &self.task, &mut steps) {
                Ok(files) => files,
                Err(flaw) => return Err(NoAnswer { flaw, reason: NO_CODE.into(), steps }),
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
        let code = supplied.get(&self.task.main_file).cloned().unwrap_or_default();
        let mut answer = Answer { code, files: self.task.files.clone(), steps };
        for (path, text) in supplied {
            let lent = self.task.lents.get(&path).filter(|_| runs_files && !answer.is_whole());
            answer.files.insert(path, lent.map(|lent| lent.completed_module(&text)).unwrap_or(text));
        }
        Ok(answer)
    }

    /// For an answer that failed: whether it was no usable code, and why.
    pub fn flaw_in(&self, answer: &Answer) -> Option<Flaw> {
        if let Some(braced) = &self.braced {
            return braced.flaw_in(&answer.code, &self.task.main_file);
        }
        let has_names = self.task.files.len() == 1 && self.task.lents.contains_key(&self.task.main_file);
        mending::flaw_in(&answer.code, self.task.shown.get(&self.task.main_file).filter(|_| has_names))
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
        if let Some(braced) = &self.braced {
            return braced.is_new_code(block);
        }
        if !block.is_python() || is_about_tests(block) || self.task.likeness(block) != Likeness::New {
            return false;
        }
        if self.task.lents.is_empty() {
            return is_like_program(&block.text);
        }
        // A block that defines only names of its own is a test or an example.
        let is_named = self.task.files.len() > 1 && self.task.stated_path(block).is_some();
        let is_known = |name: &str| self.task.shown.values().any(|shown| shown.own_names.contains(name));
        Module::parse(&block.text).statements.iter().filter_map(|it| it.defines).any(|it| is_named || is_known(it))
    }

    /// `Err` says why the diff does not apply.
    fn patched(&self, patches: &[FilePatch], reply_length: usize) -> Result<Files, String> {
        let mut effort = Effort::for_bytes(reply_length + self.task.files.values().map(String::len).sum::<usize>());
        let mut supplied = Files::new();
        let mut last_path = self.task.main_file.as_str();
        for patch in patches {
            // A hunk without a header goes on with the file before it, or else is for the first that it fits.
            let paths: Vec<_> = match self.task.path_named(patch.path) {
                Some(path) => vec![path],
                None if is_test_file(patch.path) || self.task.files.len() > 1 && !patch.path.is_empty() => continue,
                None => [last_path].into_iter().chain(self.task.files.keys().map(String::as_str)).collect(),
            };
            let applied = paths.iter().find_map(|&path| {
                let text = supplied.get(path).or(self.task.files.get(path))?;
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
        if self.task.files.len() > 1 {
            let named = self.task.named_files(reply).into_iter();
            return named.map(|(path, text)| (path.to_owned(), self.mended(path, text, steps))).collect();
        }
        let Some(shown) = self.task.shown.get(&self.task.main_file) else { return Files::new() };
        let code = match (self.task.lents.get(&self.task.main_file), reply.unmarked()) {
            (Some(lent), _) => function_in(reply, lent, shown, steps),
            (None, Some(code)) => mending::program(code.to_owned(), shown, steps),
            (None, None) => mending::program(choice::program(reply, shown), shown, steps),
        };
        Files::from([(self.task.main_file.clone(), code)])
    }

    /// For one of several files.
    fn mended(&self, path: &str, text: String, steps: &mut Steps) -> String {
        match (self.task.shown.get(path), self.task.lents.get(path)) {
            (Some(shown), Some(lent)) => mending::module(text, lent, shown, steps),
            (Some(shown), None) if is_python_file(path) => mending::program(text, shown, steps),
            _ => text,
        }
    }
}
