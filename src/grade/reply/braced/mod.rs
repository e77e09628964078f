//! Takes the code out of a reply in any language but Python.

mod blocks;
mod completing;
mod lending;
mod members;

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::chat::{Block, Reply};
use super::notes::{Flaw, Step, Steps};
use super::task_files::TaskFiles;
use crate::case::{BROKEN, Case, FIXED, Files, Outcome, entry_of, shown_for_writing, stage_to_repair};
use crate::code::braced::{ItemKind, Source};
use crate::language::{Language, Support};

pub struct BracedReader {
    language: &'static Language,
    support: &'static dyn Support,
    /// What the task shows of each file that an answer may supply.
    shown: Files,
    /// What the tests use, the entry point first. For a program, `main`.
    asked: Vec<String>,
    /// Those, and every other name in the tests.
    used: Vec<String>,
    /// What `fixed` no longer defines. A repair may consist of leaving it out, so it is never lent.
    removed: HashSet<String>,
    is_program: bool,
    /// Not if the bug keeps the code from compiling, since it may then be a missing declaration.
    may_add_declarations: bool,
}

impl BracedReader {
    /// `files` are those of the code to repair, and empty ones for what is to be written. `None` for Python.
    pub fn of(case: &Case, files: &Files) -> Option<Self> {
        let (language, is_program) = (case.parts.language, case.parts.is_program());
        let support = language.support?;
        let read = |text| Source::read(text, support.dialect());
        let mut shown = files.clone();
        let fixed = case.parts.stages.get(FIXED);
        if stage_to_repair(case).is_none() && !is_program {
            let outlines = fixed.into_iter().flatten().filter(|(path, _)| language.is_source(path));
            shown.extend(outlines.map(|(path, text)| (path.clone(), shown_for_writing(case, &read(text)))));
        }
        let names_of = |stage: &str| -> HashSet<String> {
            let source = read(case.stage(stage).map_or("", |stage| stage.module.source));
            source.all_items().into_iter().map(|item| item.name.to_owned()).collect()
        };
        let mut asked: Vec<_> = case.subjects.iter().map(|subject| subject.name.to_owned()).collect();
        if asked.is_empty() && !case.entry_point.is_empty() {
            asked.push(entry_of(&case.entry_point).to_owned());
        }
        if is_program {
            asked.insert(usize::from(case.parts.test_sources().next().is_some()).min(asked.len()), "main".to_owned());
        }
        let mut used = asked.clone();
        for tests in case.parts.test_sources().map(read) {
            let own: HashSet<_> = tests.items.iter().filter(|it| it.body.is_some()).map(|item| item.name).collect();
            used.extend(tests.names_in(0..tests.tokens.len()).difference(&own).map(|name| (*name).to_owned()));
        }
        used.retain(|name| is_program || name != "main");
        let stored = case.stage(BROKEN).and_then(|broken| broken.stored);
        Some(BracedReader {
            language,
            support,
            shown,
            asked,
            used,
            removed: if fixed.is_some() { &names_of(BROKEN) - &names_of(FIXED) } else { HashSet::default() },
            is_program,
            may_add_declarations: stored.is_none_or(|run| run.outcome != Outcome::CompileError),
        })
    }

    fn read<'a>(&self, text: &'a str) -> Source<'a> {
        Source::read(text, self.support.dialect())
    }

    pub fn written_files(&self, reply: &Reply, task: &TaskFiles, steps: &mut Steps) -> Result<Files, Flaw> {
        let blocks = blocks::of(reply, steps);
        let mut by_path: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for block in blocks.iter().flat_map(|block| blocks::cut_at_file_comments(block, task)) {
            let stated = if task.files.len() == 1 { Some(task.main_file.as_str()) } else { task.stated_path(&block) };
            let Some(path) = stated.or_else(|| self.path_by_contents(&block)) else { continue };
            if !self.language.is_source(path) || self.is_code(&block) {
                by_path.entry(path).or_default().push(block.text);
            }
        }
        if by_path.is_empty() {
            return Err(match reply.unfenced() {
                _ if blocks.iter().any(|block| !self.read(&block.text).tokens.is_empty()) => Flaw::ForeignBlocks,
                Some(text) if !self.read(text).tokens.is_empty() => Flaw::ProseOnly,
                _ => Flaw::Empty,
            });
        }
        let mut files = Files::new();
        for (path, mut texts) in by_path {
            let text = match self.language.is_source(path) {
                true => self.file_of(&texts, &self.read(&self.shown[path]), steps),
                false => texts.pop().unwrap_or_default(),
            };
            files.insert(path.to_owned(), text);
        }
        Ok(files)
    }

    fn is_code(&self, block: &Block) -> bool {
        let label = block.language.as_str();
        // C and C++ share their headers, and replies mix their labels.
        let is_alike =
            |other: &Language| other == self.language || other.is_source(".h") && self.language.is_source(".h");
        let is_labelled = label.is_empty()
            || self.language.is_source(&format!(".{}", label.replace("jsx", "js")))
            || Language::spelt(label.split(',').next().unwrap_or(label)).is_some_and(is_alike);
        is_labelled && !block.is_diff() && !self.read(&block.text).tokens.is_empty()
    }

    /// Whether a block defines something of the task's, and is no quote of it.
    pub fn is_new_code(&self, block: &Block) -> bool {
        let source = self.read(&block.text);
        let is_new = |shown: &Source| self.known_names(&source, shown) > 0 && !is_quote(&source, shown);
        self.is_code(block) && self.shown.values().any(|shown| is_new(&self.read(shown)))
    }

    /// The file that has most of the block's definitions.
    fn path_by_contents(&self, block: &Block) -> Option<&str> {
        let source = self.read(&block.text);
        let in_common = |shown: &str| {
            let shown = self.read(shown);
            source
                .all_items()
                .iter()
                .filter(|item| item.body.is_some() && shown.definition(item.name).is_some())
                .count()
        };
        let counts = self.shown.iter().map(|(path, shown)| (in_common(shown), path.as_str()));
        counts.filter(|(count, _)| *count > 0).max_by_key(|(count, _)| *count).map(|(_, path)| path)
    }

    /// How many of the names that the task asks for or shows `source` defines. A `main` beside a function only tries it.
    fn known_names(&self, source: &Source, shown: &Source) -> usize {
        let is_known =
            |name: &str| self.asked.iter().any(|it| it == name) || name != "main" && shown.definition(name).is_some();
        let items =
            source.all_items().into_iter().filter(|item| item.body.is_some() || item.kind == ItemKind::Function);
        items.filter(|item| !item.name.is_empty() && is_known(item.name)).count()
    }

    /// One file of the blocks that are meant for it. The last that has new code for what is asked counts.
    fn file_of(&self, texts: &[String], shown: &Source, steps: &mut Steps) -> String {
        let sources: Vec<_> = texts.iter().map(|text| self.read(text)).collect();
        let longest = sources.iter().map(|source| source.tokens.len()).max().unwrap_or_default();
        let entry = self.asked.first().map_or("", String::as_str);
        let rank = |source: &&Source| {
            let is_known = self.known_names(source, shown) > 0 || completing::class_of(source, shown).is_some();
            let writes_entry = source.definition(entry).is_some_and(|item| !entry.is_empty() && !source.is_stub(item));
            (
                is_known && !is_quote(source, shown),
                writes_entry,
                is_known,
                !is_quote(source, shown),
                source.tokens.len() * 2 > longest,
            )
        };
        let Some(chosen) = sources.iter().max_by_key(rank) else { return String::new() };
        let code = completing::definitions(chosen, shown, entry, steps);
        if self.is_program && !steps.contains(&Step::BodyCompleted) {
            let is_whole = self.read(&code).definition("main").is_some() || shown.definition("main").is_none();
            if is_whole && !steps.contains(&Step::ClassCompleted) {
                return code;
            }
        }
        // An earlier block may hold a helper, which then comes before the task's own.
        let others = sources.iter().rev().filter(|other| other.text != chosen.text && !is_quote(other, shown));
        let mut code = completing::without_examples(&self.read(&code), shown, steps);
        for other in others.take(lending::MOST_LENDERS) {
            code = lending::with_helpers(&self.read(&code), other, &self.asked);
        }
        let is_file = chosen.imports().next().is_some();
        let code = members::completed(&self.read(&code), shown, &self.used, &self.removed, steps);
        let code = lending::completed(&self.read(&code), shown, &self.used, &self.removed);
        let is_bare = !is_file || chosen.word(0) != "package";
        if is_bare && self.may_add_declarations { self.support.as_file(&code) } else { code }
    }

    /// For an answer that failed. `code` is what it gives the file at `path`.
    pub fn flaw_in(&self, code: &str, path: &str) -> Option<Flaw> {
        let (source, shown) = (self.read(code), self.read(self.shown.get(path)?));
        let lacks_entry = |name: &String| shown.definition(name).is_some() && source.definition(name).is_none();
        if source.open_brackets() > 0 {
            Some(Flaw::UnfinishedCode)
        } else {
            (!code.is_empty() && self.asked.first().is_some_and(lacks_entry)).then_some(Flaw::WrongName)
        }
    }
}

/// Whether all the tokens of `source` stand in a row in `shown`.
fn is_quote(source: &Source, shown: &Source) -> bool {
    let words = |source: &Source| source.tokens.iter().flat_map(|token| [token.text, "\0"]).collect::<String>();
    words(shown).contains(&words(source))
}
