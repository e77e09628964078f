//! What a case holds beside whole programs: files, and suites of tests.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::code::braced::Source;
use crate::digest::Digest;
use crate::language::{Language, PYTHON};
use crate::relative_path::file_name;

/// Texts by their relative paths.
pub type Files = BTreeMap<String, String>;

/// The suite that a whole program's own tests are.
pub const HARNESS: &str = "harness";

/// The suite that `harden` adds, and how the name of each of its checks starts.
pub const HARDENED: &str = "hardened";
pub const GENERATED_CHECK: &str = "generated ";

/// Where a stage's code is saved if the record names no module.
pub const DEFAULT_MAIN_FILE: &str = "solution.py";

/// All of it is empty for whole programs that have only their harness.
#[derive(Clone, Debug, Default)]
pub struct Parts {
    /// Python for whole programs.
    pub language: &'static Language,
    /// For the compiler or runtime of any other language.
    pub compile_flags: Vec<String>,
    /// The path of the module that the record names.
    pub module: Option<String>,
    /// What every stage and suite sees.
    pub shared: Files,
    /// By stage. Empty for whole programs.
    pub stages: BTreeMap<String, Files>,
    /// By name, without the harness.
    pub suites: Vec<Suite>,
    /// The suites that this copy of the case is known to lack.
    pub withheld_suites: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Suite {
    pub name: String,
    pub tests: Tests,
}

#[derive(Clone, Debug, Serialize)]
pub enum Tests {
    /// Shares a scope with the stage's code.
    Code(String),
    /// Import the stage's code.
    Files(Files),
    Stdio(Vec<Exchange>, Matching),
    Calls(Vec<Call>, Matching),
}

/// A program's standard input, and what it must print.
#[derive(Clone, Debug, Serialize)]
pub struct Exchange {
    pub name: String,
    pub input: String,
    pub output: String,
}

/// A call of the entry point. The values are Python literals.
#[derive(Clone, Debug, Serialize)]
pub struct Call {
    pub name: String,
    pub args: String,
    /// `None` until `fixed` has been run, if the record leaves it to that.
    pub expected: Option<String>,
}

/// How a result is held against the expected one.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Matching {
    pub compare: Compare,
    pub tolerance: Option<f64>,
    /// A Python program, which then decides alone.
    pub checker: Option<String>,
}

/// How a program's output is held against the expected output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Compare {
    /// Word by word, whatever white space parts them.
    #[default]
    Tokens,
    /// Line by line, without white space at the end of a line or blank lines at the end.
    Lines,
    /// Byte by byte.
    Exact,
}

impl Compare {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tokens => "tokens",
            Self::Lines => "lines",
            Self::Exact => "exact",
        }
    }
}

impl Parts {
    /// Whether the stages are code alone, and not whole programs.
    pub fn is_in_parts(&self) -> bool {
        !self.stages.is_empty()
    }

    /// Whether it has any tests but a harness.
    pub fn has_suites(&self) -> bool {
        self.is_in_parts() || !self.suites.is_empty() || !self.withheld_suites.is_empty()
    }

    /// Whether its code is run as a program, whose top-level statements are then code under test too.
    pub fn is_program(&self) -> bool {
        self.is_in_parts() && self.suites.iter().any(|suite| matches!(suite.tests, Tests::Stdio(..)))
    }

    /// The working folder of a run of a stage with these files, before a suite adds its own.
    pub fn root(&self, stage: &Files) -> Files {
        self.shared.clone().into_iter().chain(stage.clone()).collect()
    }

    /// The file that is run, or whose scope the tests share. `None` if several could be.
    pub fn main_file<'s>(&'s self, stage: &'s Files) -> Option<&'s str> {
        if let Some(module) = &self.module {
            return Some(module);
        }
        let language = self.language;
        let sources: Vec<_> = stage.keys().map(String::as_str).filter(|path| language.is_source(path)).collect();
        let units: Vec<_> = sources.iter().copied().filter(|path| language.is_unit(path)).collect();
        if let ([only], _) | (_, [only]) = (&sources[..], &units[..]) {
            return Some(only);
        }
        let is_named = |path: &str, name: &str| path.rsplit_once('.').is_some_and(|(stem, _)| stem == name);
        language.main_modules.iter().find_map(|name| units.iter().copied().find(|path| is_named(path, name)))
    }

    /// The test code and the source files of every suite, and the shared source files.
    pub fn test_sources(&self) -> impl Iterator<Item = &str> {
        let of_suites = self.suites.iter().flat_map(|suite| suite.test_sources(self.language));
        of_suites.chain(sources_in(self.language, &self.shared))
    }

    /// Whether a test or a shared file imports a module that only the stage `new` has.
    pub fn tests_need_new_file(&self, old: &str, new: &str) -> bool {
        let (Some(old), Some(new)) = (self.stages.get(old), self.stages.get(new)) else { return false };
        let sources = || self.test_sources();
        if let Some(dialect) = self.language.dialect() {
            let is_named = |name: &str| !name.is_empty() && sources().any(|source| source.contains(name));
            let is_used = |text: &str| Source::read(text, dialect).items.iter().any(|item| is_named(item.name));
            return new
                .iter()
                .any(|(path, text)| self.language.is_source(path) && !old.contains_key(path) && is_used(text));
        }
        let is_imported = |path: &str| {
            let name = file_name(path).trim_end_matches(".py");
            sources().flat_map(str::lines).any(|line| line.contains("import") && line.contains(name))
        };
        new.keys().any(|path| is_python_file(path) && !old.contains_key(path) && is_imported(path))
    }

    /// Changes when a suite or a shared file does.
    pub fn tests_digest(&self) -> Digest {
        let tests = Digest::of(serde_json::to_vec(&(&self.module, &self.shared, &self.suites)).unwrap_or_default());
        if self.language.is_python() {
            return tests;
        }
        Digest::of(serde_json::to_vec(&(tests.to_string(), self.language.id, &self.compile_flags)).unwrap_or_default())
    }

    /// Gives each call of a suite that has no expected value the next of `values`.
    pub fn expect(&mut self, suite: &str, values: &[String]) {
        for suite in self.suites.iter_mut().filter(|it| it.name == suite) {
            let Tests::Calls(calls, _) = &mut suite.tests else { continue };
            for (call, value) in calls.iter_mut().filter(|call| call.expected.is_none()).zip(values) {
                call.expected = Some(value.clone());
            }
        }
    }
}

impl Suite {
    /// Its test code, or its files that are in the case's language.
    pub fn test_sources(&self, language: &'static Language) -> Vec<&str> {
        match &self.tests {
            Tests::Code(code) => vec![code],
            Tests::Files(files) => sources_in(language, files).collect(),
            Tests::Stdio(..) | Tests::Calls(..) => Vec::new(),
        }
    }

    /// Of what it tests, whatever it, its files and its checks are named.
    pub fn contents_digest(&self) -> Digest {
        let mut texts: Vec<Digest> = match &self.tests {
            Tests::Code(code) => vec![Digest::of(code)],
            Tests::Files(files) => files.values().map(Digest::of).collect(),
            Tests::Stdio(checks, _) => checks.iter().map(|it| Digest::of_parts([&it.input, &it.output])).collect(),
            Tests::Calls(calls, _) => {
                calls.iter().map(|it| Digest::of_parts([&it.args].into_iter().chain(&it.expected))).collect()
            }
        };
        texts.sort_unstable();
        Digest::of_parts(texts)
    }

    /// Whether `harden` made it, and nobody has added a check.
    pub fn is_generated(&self) -> bool {
        let Tests::Calls(calls, _) = &self.tests else { return false };
        self.name == HARDENED && calls.iter().all(|call| call.name.starts_with(GENERATED_CHECK))
    }

    pub fn checker(&self) -> Option<&str> {
        match &self.tests {
            Tests::Stdio(_, matching) | Tests::Calls(_, matching) => matching.checker.as_deref(),
            Tests::Code(_) | Tests::Files(_) => None,
        }
    }

    /// Whether it has a call that expects whatever `fixed` returns.
    pub fn lacks_expected(&self) -> bool {
        matches!(&self.tests, Tests::Calls(calls, _) if calls.iter().any(|call| call.expected.is_none()))
    }
}

pub fn is_python_file(path: &str) -> bool {
    path.ends_with(".py")
}

pub fn python_sources(files: &Files) -> impl Iterator<Item = &str> {
    sources_in(&PYTHON, files)
}

pub fn sources_in<'f>(language: &'static Language, files: &'f Files) -> impl Iterator<Item = &'f str> {
    files.iter().filter(|(path, _)| language.is_source(path)).map(|(_, text)| text.as_str())
}

/// A stage's files as one text that reads as `language`: one file as it is, and several under comments that name them.
pub fn joined_source(files: &Files, language: &Language) -> String {
    joined_sections(files, language).concat()
}

/// What stands before the path, in the line that opens each file of a [`joined_source`].
pub fn heading_start(language: &Language) -> String {
    format!("{} file: ", language.comment_mark())
}

/// The part of [`joined_source`] that each file gives.
pub(super) fn joined_sections(files: &Files, language: &Language) -> Vec<String> {
    if files.len() == 1 {
        return files.values().cloned().collect();
    }
    let mut sections = Vec::new();
    for (path, text) in files {
        let mut section = format!("{}{path}\n", heading_start(language));
        if language.is_source(path) {
            section += text;
        } else {
            section.extend(text.split_inclusive(['\n', '\r']).flat_map(|line| [language.comment_mark(), " ", line]));
        }
        if !section.ends_with('\n') {
            section.push('\n');
        }
        sections.push(section);
    }
    sections
}
