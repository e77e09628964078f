//! What every kind of suite is run with.

use anyhow::Result;
use serde_json::json;

use super::result::SuiteRun;
use crate::case::{DEFAULT_MAIN_FILE, Files, Parts};
use crate::exec::{Execution, Executor, HashSeed, Interpreter, Limits, RUNNER_SCRIPT, Resident, Run, RunFile};

/// Where `channel.py` looks for its job.
const JOB_FILE: &str = ".caseforge/job.json";

#[derive(Clone, Copy)]
pub struct SuiteRunner<'a> {
    pub executor: &'a Executor,
    pub python: &'a Interpreter,
    pub parts: &'a Parts,
    /// `""` if the case has none.
    pub entry_point: &'a str,
    pub hash_seed: HashSeed,
    pub author: Author,
}

/// Whose code is run. No suite goes on after a limit, which its next check would likely meet too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// Every check runs, and the cache keeps the results.
    Case,
    /// A changed copy of the case's own code. The cache keeps the results, and a suite ends at its first failure.
    Mutant,
    /// Nothing is kept. Unless it is for partial credit, a suite ends at its first failure.
    Model { is_partial: bool },
}

impl SuiteRunner<'_> {
    pub(super) fn main_file<'s>(&'s self, code: &'s Files) -> &'s str {
        let first_source = || code.keys().map(String::as_str).find(|path| self.parts.language.is_unit(path));
        let of_other_language = || first_source().filter(|_| !self.parts.language.is_python());
        self.parts.main_file(code).or_else(of_other_language).unwrap_or(DEFAULT_MAIN_FILE)
    }

    /// A run in a folder that holds `root`.
    pub(super) fn in_folder<'r>(&self, root: &'r Files, argv: Vec<&'r str>) -> Run<'r> {
        let files = root.iter().map(|(path, text)| RunFile { path, contents: text.as_bytes() }).collect();
        Run { files, argv, stdin: None, limits: None, sandbox: None, hash_seed: self.hash_seed, build: None }
    }

    /// Runs a script of ours that opens with `channel.py`. `code` is those of the files in `root` that are under test.
    pub fn run_script(
        &self,
        definitions: &str,
        mut job: serde_json::Value,
        [root, code]: [&Files; 2],
        limits: Option<Limits>,
    ) -> Result<Execution> {
        job["main_file"] = json!(self.main_file(code));
        job["code_files"] = json!(code.keys().collect::<Vec<_>>());
        job["entry_point"] = json!(self.entry_point);
        let (script, job) = (Resident { definitions, argument: "" }.source(), job.to_string());
        let mut run = Run { limits, ..self.in_folder(root, vec![RUNNER_SCRIPT]) };
        run.files.push(RunFile { path: RUNNER_SCRIPT, contents: script.as_bytes() });
        run.files.push(RunFile { path: JOB_FILE, contents: job.as_bytes() });
        self.execute(run)
    }

    pub(super) fn execute(&self, run: Run) -> Result<Execution> {
        match self.author {
            Author::Case | Author::Mutant => Ok(self.executor.run(self.python, &[run])?.remove(0)),
            Author::Model { .. } => self.executor.run_uncached(self.python, run),
        }
    }

    /// Whether a suite that has got this far makes its next check.
    pub(super) fn goes_on(&self, run: &SuiteRun) -> bool {
        run.has_passed() || matches!(self.author, Author::Case | Author::Model { is_partial: true })
    }
}
