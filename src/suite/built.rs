//! Code in a language other than Python, made ready for one suite.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Result;

use super::result::{SuiteRun, outcome_at_limit};
use super::runner::{Author, SuiteRunner};
use super::toolchain::toolchain_of;
use crate::case::{FIXED, Files, Outcome, Tests};
use crate::error::hinted;
use crate::exec::{Execution, Run, Step, Toolchain};
use crate::language::{Marks, NoPlan, Plan, Sources, Support};
use crate::pyjson::backslashreplace;
use crate::text::{excerpt, last_line};

/// Characters of a compiler's or a runtime's errors that are kept. One error in a C++ template can fill pages.
const LONGEST_ERRORS: usize = 8000;

pub(super) struct Built<'a> {
    runner: &'a SuiteRunner<'a>,
    pub support: &'static dyn Support,
    pub marks: Marks,
    pub plan: Plan,
}

impl<'a> Built<'a> {
    /// Without `tests`, the code is a program. `None` for Python, and if `run` has been given up.
    pub fn of(
        runner: &'a SuiteRunner<'a>,
        code: &Files,
        tests: Option<&Tests>,
        run: &mut SuiteRun,
    ) -> Result<Option<Self>> {
        let parts = runner.parts;
        let (Some(support), Some(toolchain)) = (parts.language.support, toolchain_of(parts.language, runner.executor)?)
        else {
            return Ok(None);
        };
        let root = parts.root(code);
        let described = serde_json::to_string(&tests)?;
        let marks = Marks::of(root.values().map(String::as_str).chain([described.as_str()]));
        let (main_file, flags, limits) = (runner.main_file(code), &parts.compile_flags, runner.executor.limits());
        let sources = Sources {
            language: parts.language,
            toolchain: &toolchain,
            root: &root,
            main_file,
            flags,
            marks: &marks,
            limits,
        };
        let planned = match tests {
            // Something is put in front of the tests, and a byte order mark may only start a file.
            Some(Tests::Code(tests)) => support.test_code(sources, tests.trim_start_matches('\u{feff}')),
            Some(Tests::Files(tests)) => support.test_files(sources, tests),
            _ => support.program(sources),
        };
        match planned {
            Ok(plan) => Ok(Some(Built { runner, support, marks, plan })),
            Err(NoPlan::Failed(error)) => Err(error),
            Err(NoPlan::Unfit(cause)) => {
                run.give_up(&cause);
                Ok(None)
            }
        }
    }

    pub fn execute(&self, command: &Step, stdin: Option<&[u8]>) -> Result<Execution> {
        self.runner.execute(Run { stdin, ..self.run_of(&self.plan, command) })
    }

    fn run_of<'r>(&self, plan: &'r Plan, command: &'r Step) -> Run<'r> {
        let argv = command.iter().map(String::as_str).collect();
        Run { build: Some(&plan.build), ..self.runner.in_folder(&plan.files, argv) }
    }

    /// Whether the code was built and started. If not, `run` says why. `Err` if the machine is at fault.
    pub fn has_started(&self, execution: &Execution, run: &mut SuiteRun) -> Result<bool> {
        let toolchain = &self.plan.build.toolchain;
        if execution.exit_code == 0 && !execution.is_of_build {
            toolchain.found_later.has_worked.store(true, Ordering::Relaxed);
            return Ok(true);
        }
        let errors = errors_of(execution);
        self.check_libraries(&errors)?;
        self.check_toolchain(toolchain)?;
        if !self.runner.parts.compile_flags.is_empty()
            && let Some(cause) = self.trial(&self.runner.parts.compile_flags)?
        {
            run.give_up(&format!("with its `compile_flags`, even an empty program fails: {cause}"));
            return Ok(false);
        }
        match outcome_at_limit(execution) {
            Some(outcome) if execution.is_of_build => run.end_with(outcome, "the compiler reached its limit\n"),
            None if execution.is_of_build || self.support.is_syntax_error(&errors) => {
                self.end_with(Outcome::CompileError, execution, run);
            }
            _ => return Ok(true),
        }
        Ok(false)
    }

    /// Ends `run` with the errors of `execution`, and returns the line of them that says most.
    pub fn end_with(&self, outcome: Outcome, execution: &Execution, run: &mut SuiteRun) -> Option<String> {
        let errors = self.support.tidied(&self.marks.taken_from(&errors_of(execution)).replace("<scratch>/", ""));
        let headline = headline(&errors).map(str::to_owned);
        if run.has_passed() {
            let ending = format!("the process ended with exit code {}\n", execution.exit_code);
            run.end_with(outcome, &excerpt(if headline.is_some() { &errors } else { &ending }, LONGEST_ERRORS));
            run.headline.clone_from(&headline);
        }
        headline
    }

    /// An answer that asks for a library which is not here has simply failed. For the case's own code we cannot say.
    pub fn check_libraries(&self, errors: &str) -> Result<()> {
        let parts = self.runner.parts;
        let files = if self.plan.build.files.is_empty() { &self.plan.files } else { &self.plan.build.files };
        let missing = self.support.missing_library(errors, files).filter(|_| self.runner.author == Author::Case);
        let Some(library) = missing.filter(|library| !is_misspelling(library, parts.stages.get(FIXED))) else {
            return Ok(());
        };
        let (language, place) = (parts.language, self.support.library_hint());
        Err(hinted(
            format!("a case needs the {} library `{}`, which is not here", language.name, excerpt(&library, 100)),
            format!(
                "install it; in a file that you name with --config, `libraries` under [toolchains.{}] lists {place}",
                language.id
            ),
        ))
    }

    /// A failure says something of the code only if sound code does not fail.
    fn check_toolchain(&self, toolchain: &Arc<Toolchain>) -> Result<()> {
        if toolchain.found_later.has_worked.load(Ordering::Relaxed) {
            return Ok(());
        }
        if let Some(cause) = self.trial(&[])? {
            return Err(hinted(
                format!("{} cannot build and run even an empty program: {cause}", toolchain.version),
                format!(
                    "if it needs more memory or time, raise --memory or --timeout; or {}",
                    self.support.install_hint()
                ),
            ));
        }
        toolchain.found_later.has_worked.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Why an empty program fails with these flags, if it does.
    fn trial(&self, flags: &[String]) -> Result<Option<String>> {
        let main_file = &self.runner.parts.language.default_file();
        let root = &Files::from([(main_file.clone(), self.support.empty_program().to_owned())]);
        let (toolchain, marks, limits) = (&self.plan.build.toolchain, &Marks::of([]), self.runner.executor.limits());
        let plan = match self.support.program(Sources {
            language: self.runner.parts.language,
            toolchain,
            root,
            main_file,
            flags,
            marks,
            limits,
        }) {
            Ok(plan) => plan,
            Err(NoPlan::Failed(error)) => return Err(error),
            Err(NoPlan::Unfit(cause)) => return Ok(Some(cause)),
        };
        let execution = self.runner.executor.run_uncached(self.runner.python, self.run_of(&plan, &plan.commands[0]))?;
        let printed = backslashreplace(&[&execution.stderr[..], &execution.stdout].concat());
        let cause = outcome_at_limit(&execution).map(Outcome::name).or(headline(&printed)).unwrap_or("it says nothing");
        // A sanitizer starts each line with the id of its process.
        let cause = cause.trim_start_matches(|it: char| it == '=' || it.is_ascii_digit());
        Ok((execution.exit_code != 0).then(|| excerpt(cause, 300).into_owned()))
    }
}

/// Some compilers write their errors to standard output.
fn errors_of(execution: &Execution) -> String {
    let printed = if execution.is_of_build { &execution.stdout[..] } else { &[] };
    backslashreplace(&[printed, &execution.stderr].concat())
}

/// Whether `fixed` lacks the name and has one that is all but the same. The wrong name is then the bug.
fn is_misspelling(library: &str, fixed: Option<&Files>) -> bool {
    let is_part = |it: char| it.is_alphanumeric() || "_-./@".contains(it);
    let words: Vec<_> =
        fixed.into_iter().flat_map(Files::values).flat_map(|text| text.split(|it| !is_part(it))).collect();
    let is_close = |word: &&str| word.len() > 3 && strsim::damerau_levenshtein(word, library) == 1;
    !words.iter().any(|word| word.starts_with(library)) && words.iter().any(is_close)
}

/// The first error of a compiler, or what a runtime says was thrown. Both come before the details.
fn headline(errors: &str) -> Option<&str> {
    let marks =
        ["error:", "error[", "Error:", "Error [", "Exception", "panic:", "undefined reference", "what():", ".go:"];
    let first = errors.lines().find(|line| !line.starts_with("    ") && marks.iter().any(|mark| line.contains(mark)));
    first.or_else(|| last_line(errors)).map(str::trim).filter(|line| !line.is_empty())
}
