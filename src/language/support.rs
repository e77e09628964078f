//! What a language is, and what it has to provide.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use anyhow::Result;

use super::report::{Marks, Report};
use crate::code::braced::{Dialect, Source};
use crate::exec::{Build, Limits, Step, Toolchain, ToolchainChoice};

pub type Files = BTreeMap<String, String>;

pub struct Language {
    /// As a dataset and a Markdown fence spell it.
    pub id: &'static str,
    /// As a sentence spells it.
    pub name: &'static str,
    /// What a record may call it besides `id`, in lower case.
    pub(super) spellings: &'static [&'static str],
    /// Of its source files, the usual one first.
    pub extensions: &'static [&'static str],
    /// Of source files that are only ever included by others.
    pub header_extensions: &'static [&'static str],
    /// The usual names of the file that is run, without the extension. The first is that of a stage's one file, if the
    /// record gives no `module`.
    pub main_modules: &'static [&'static str],
    /// `None` for Python, whose tokens are in `code` and whose interpreters are kept running by `exec`.
    pub support: Option<&'static dyn Support>,
}

impl Language {
    pub fn is_python(&self) -> bool {
        self.support.is_none()
    }

    pub fn extension(&self) -> &'static str {
        self.extensions[0]
    }

    pub fn default_file(&self) -> String {
        format!("{}.{}", self.main_modules[0], self.extension())
    }

    /// Whether `path` is a source file, or a header.
    pub fn is_source(&self, path: &str) -> bool {
        self.is_unit(path) || has_extension(path, self.header_extensions)
    }

    /// Whether `path` is a source file that is compiled or run for itself.
    pub fn is_unit(&self, path: &str) -> bool {
        has_extension(path, self.extensions)
    }

    pub fn dialect(&self) -> Option<&'static Dialect> {
        self.support.map(Support::dialect)
    }

    /// `None` for Python.
    pub fn read<'a>(&self, text: &'a str) -> Option<Source<'a>> {
        Some(Source::read(text, self.dialect()?))
    }

    /// What starts a comment that lasts to the end of its line.
    pub fn comment_mark(&self) -> &'static str {
        if self.is_python() { "#" } else { "//" }
    }
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.id)
    }
}

/// The code that is to be run.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub language: &'static Language,
    pub toolchain: &'a Arc<Toolchain>,
    /// The code together with the files that all stages share.
    pub root: &'a Files,
    /// The file of `root` that is started, or that tests are put beside.
    pub main_file: &'a str,
    pub flags: &'a [String],
    pub marks: &'a Marks,
    pub limits: Limits,
}

impl Sources<'_> {
    pub fn main_text(&self) -> &str {
        self.root.get(self.main_file).map_or("", String::as_str)
    }

    /// A build without a shortcut.
    pub fn build(&self, files: Files, steps: Vec<Step>) -> Build {
        Build { toolchain: self.toolchain.clone(), files, steps, shortcut: None }
    }

    pub fn executable(&self) -> String {
        self.toolchain.executable.display().to_string()
    }
}

/// How to run one suite.
pub struct Plan {
    pub build: Build,
    /// Each is started in a new folder that holds `files`. A program has exactly one.
    pub commands: Vec<Step>,
    pub files: Files,
    /// The text of each assertion that reports itself, by its number.
    pub assertions: Vec<String>,
}

pub enum NoPlan {
    /// The tests cannot be run on any code, for this reason.
    Unfit(String),
    /// The machine is at fault.
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for NoPlan {
    fn from(error: anyhow::Error) -> Self {
        NoPlan::Failed(error)
    }
}

/// A small case for `new`: whether a year is a leap year.
pub struct Starter {
    pub entry_point: &'static str,
    /// With `RULE` where the expression goes, which is about `year`.
    pub code: &'static str,
    pub tests: &'static str,
}

pub trait Support: Sync {
    fn dialect(&self) -> &'static Dialect;

    /// The usual name of its compiler or runtime, under which `doctor` lists it.
    fn tool_name(&self) -> &'static str;

    /// How to get the toolchain, as the start of a hint.
    fn install_hint(&self) -> &'static str;

    /// What `libraries` lists for this language, as the end of a hint.
    fn library_hint(&self) -> &'static str;

    fn find_toolchain(&self, choice: &ToolchainChoice) -> Result<Toolchain>;

    /// A program that does nothing, and so fails only if the toolchain does.
    fn empty_program(&self) -> &'static str;

    fn starter(&self) -> Starter;

    /// For a `stdio` suite.
    fn program(&self, sources: Sources) -> Result<Plan, NoPlan>;

    /// For a `code` suite. The command prints a [`Report`].
    fn test_code(&self, sources: Sources, tests: &str) -> Result<Plan, NoPlan>;

    /// What runs a `files` suite, as in `go test`. `None` if the language has no such suites.
    fn test_framework(&self) -> Option<&'static str> {
        None
    }

    /// For a `files` suite. Each command prints a [`Report`].
    fn test_files(&self, _sources: Sources, _tests: &Files) -> Result<Plan, NoPlan> {
        Err(NoPlan::Unfit("the language has no test framework".to_owned()))
    }

    /// Adds what the test framework itself has printed.
    fn refine(&self, _report: &mut Report, _stdout: &str) {}

    /// The library for want of which `files` did not build or start, going by the toolchain's `errors`.
    fn missing_library(&self, errors: &str, files: &Files) -> Option<String>;

    /// For a language without a build: whether `errors` say that the code does not parse.
    fn is_syntax_error(&self, _errors: &str) -> bool {
        false
    }

    /// Whether `errors` say that a failed assertion or an uncaught error ended the process, and not a signal or an exit.
    fn was_thrown(&self, _errors: &str) -> bool {
        false
    }

    /// `errors` without what tells of the harness or differs from run to run.
    fn tidied(&self, errors: &str) -> String {
        errors.to_owned()
    }

    /// Whether two runs of `source` could differ. If not, one is enough.
    fn may_vary(&self, _source: &str) -> bool {
        true
    }

    /// `tests` with the imports of `code` that they rely on, so that an answer is free to import something else.
    fn with_imports_of(&self, _code: &Source, tests: &str) -> String {
        tests.to_owned()
    }

    /// `code` with the declarations that the language demands of a file and that a benchmark or a reply leaves out.
    fn as_file(&self, code: &str) -> String {
        code.to_owned()
    }
}

/// For a language in which an import may be repeated: those of `code`, and then `tests`.
pub fn after_imports_of(code: &Source, tests: &str) -> String {
    let lines = code.imports().map(|item| code.text_of(item.tokens.clone()));
    let lines = lines.filter(|line| !line.starts_with("package") && !line.contains('"') && !tests.contains(line));
    lines.flat_map(|line| [line, "\n"]).chain([tests]).collect()
}

/// A command from its words.
pub fn step<'a>(words: impl IntoIterator<Item = &'a str>) -> Step {
    words.into_iter().map(str::to_owned).collect()
}

/// `path` as an argument that no tool takes for an option or for a file of options.
pub fn as_argument(path: &str) -> String {
    if path.starts_with(['-', '@', '+']) { format!("./{path}") } else { path.to_owned() }
}
