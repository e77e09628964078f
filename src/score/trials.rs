//! Makes the grader of a dataset's task, the same way for `score` and for `serve`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use tracing::info_span;

use super::packages;
use crate::case::{HARNESS, PROMPT_VERSION};
use crate::dataset::{CaseRow, Dataset, SourceRow, TaskRow, names};
use crate::digest::hex;
use crate::error::hinted;
use crate::exec::Executor;
use crate::grade::{Conditions, Grader, GradingRules, Unscorable};
use crate::language::Language;
use crate::progress::Progress;
use crate::suite::toolchain_of;
use crate::text::some_of;

/// Opens a dataset whose tasks this release can grade.
pub fn open(folder: &Path) -> Result<Dataset> {
    let dataset = Dataset::open(folder)?;
    let version = dataset.manifest.prompt_version;
    if version > PROMPT_VERSION {
        let message = format!("{} has prompt_version {version}, which is not known here", folder.display());
        return Err(hinted(message, "use a newer caseforge"));
    }
    Ok(dataset)
}

/// Without its target and, unless older rules made it, its prompt.
pub fn brief(row: TaskRow, dataset: &Dataset) -> TaskRow {
    let input = if dataset.manifest.prompt_version < PROMPT_VERSION { row.input } else { String::new() };
    TaskRow { input, target: String::new(), ..row }
}

pub fn damaged(what: String) -> anyhow::Error {
    hinted(format!("the dataset lacks {what}"), "run `caseforge audit` on it")
}

/// Withheld ones too.
pub fn suite_names(case: &CaseRow) -> Vec<String> {
    match &case.suites[..] {
        [] => vec![HARNESS.to_owned()],
        suites => suites.iter().map(|suite| suite.suite.clone()).collect(),
    }
}

pub struct Trials<'a> {
    executor: &'a Executor,
    progress: &'a dyn Progress,
    /// The dataset's, with links resolved.
    folder: PathBuf,
    warned: Mutex<BTreeSet<String>>,
    rules: &'a GradingRules,
    has_looser_limits: bool,
    /// Whether the interpreter lacks a package of one of the cases.
    pub lacks_packages: bool,
}

impl<'a> Trials<'a> {
    /// Checks what holds for all tasks alike. `sources` are those of the tasks that may be graded.
    pub fn begin(
        dataset: &Dataset,
        sources: &[SourceRow],
        rules: &'a GradingRules,
        executor: &'a Executor,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        if executor.is_sandboxed() {
            for python in sources.iter().map(|source| source.python.as_str()).collect::<BTreeSet<_>>() {
                ensure_unreadable(&dataset.folder, python, executor)?;
            }
        } else {
            progress.warn("without the sandbox, an answer can read the dataset and its expected values");
        }
        let lacks_packages = packages::warn_of_differences(sources, executor, progress)?;
        let (built, limits) = (&dataset.manifest.options, executor.limits());
        let has_looser_limits = limits.cpu_seconds > built.timeout_seconds || limits.memory_mib > built.memory_mib;
        let (folder, warned) = (fs_err::canonicalize(&dataset.folder)?, Mutex::default());
        Ok(Self { executor, progress, folder, warned, rules, has_looser_limits, lacks_packages })
    }

    /// `task` is as [`brief`] gives it.
    pub fn conduct(&self, task: &TaskRow, case: &CaseRow, source: &SourceRow) -> Result<Result<Grader, Unscorable>> {
        let _span = info_span!("case", id = case.id).entered();
        case.parts().map_err(|error| damaged(format!("usable suites for {}: {error:#}", case.id)))?;
        if let Some(unscorable) = packages::obstacle(source, self.executor)? {
            return Ok(Err(unscorable));
        }
        self.check_toolchain(case, source)?;
        let conditions = Conditions {
            python: Some(&source.python),
            is_unstable: source.unstable,
            older_prompt: if task.input.is_empty() { None } else { Some(&task.input) },
            has_looser_limits: self.has_looser_limits,
        };
        Grader::prepare(&case.case(), conditions, self.rules, self.executor)
    }

    /// Says once if a toolchain is of another version than the dataset was built with.
    fn check_toolchain(&self, case: &CaseRow, source: &SourceRow) -> Result<()> {
        let language = Language::spelt(&case.language).unwrap_or_default();
        let Some(toolchain) = toolchain_of(language, self.executor)? else { return Ok(()) };
        let mut readable = toolchain.installed.iter().chain(&toolchain.libraries).chain(&toolchain.for_compiler);
        if let Some(open) = readable.find(|open| self.folder.starts_with(open)) {
            let message =
                format!("answers could read the dataset, since {} is open to {}", open.display(), language.name);
            return Err(hinted(message, "move the dataset to another folder"));
        }
        let warning =
            format!("{} grades answers in place of {}, which built the dataset", toolchain.version, source.ran_on());
        let mut warned = self.warned.lock().unwrap_or_else(PoisonError::into_inner);
        if toolchain.version != source.ran_on() && warned.insert(warning.clone()) {
            self.progress.warn(&warning);
        }
        Ok(())
    }

    /// A name that no task has is most likely misspelt.
    pub fn check_suites(&self, known: &BTreeSet<&String>) -> Result<()> {
        let Some(unknown) = self.rules.suites.iter().find(|name| !known.contains(name)) else { return Ok(()) };
        let hint = format!("give --suites some of these: {}", some_of(&Vec::from_iter(known), 20));
        Err(hinted(format!("no task to be graded has a suite {unknown:?}"), hint))
    }
}

/// The sandbox opens the interpreter's own folders, and a dataset may have been put in one.
fn ensure_unreadable(folder: &Path, python: &str, executor: &Executor) -> Result<()> {
    let manifest: PathBuf = fs_err::canonicalize(folder.join(names::MANIFEST))?;
    let path = hex(manifest.as_os_str().as_encoded_bytes());
    let probe = format!("open(bytes.fromhex('{path}')).close()\nprint('readable')\n");
    let pair = executor.run_pair(&*executor.interpreter(Some(python))?, &probe, "")?;
    if pair.harness.stdout.trim_ascii_end().ends_with(b"readable") {
        let message = format!("answers could read {}, since it is among the interpreter's own files", folder.display());
        return Err(hinted(message, "move the dataset to another folder"));
    }
    Ok(())
}
