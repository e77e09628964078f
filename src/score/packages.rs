//! Keeps a package that this machine lacks from counting against an answer.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::dataset::SourceRow;
use crate::error::hinted;
use crate::exec::{Executor, PackageDifferences};
use crate::grade::{Unscorable, Verdict};
use crate::progress::Progress;
use crate::text::some_of;

const INSTALL: &str =
    "install the `packages` of the dataset's manifest.json, or name another interpreter with --python";

fn differences(source: &SourceRow, executor: &Executor) -> Result<PackageDifferences> {
    if source.packages.is_empty() {
        return Ok(PackageDifferences::default());
    }
    Ok(executor.interpreter(Some(&source.python))?.packages().differences(&source.packages))
}

/// Returns whether any package is missing.
pub fn warn_of_differences(sources: &[SourceRow], executor: &Executor, progress: &dyn Progress) -> Result<bool> {
    let mut all = PackageDifferences::default();
    for source in sources {
        all.merge(differences(source, executor)?);
    }
    let (missing, other) = (Vec::from_iter(all.missing), Vec::from_iter(all.other));
    if !missing.is_empty() {
        progress.warn(&format!("the interpreter lacks {}, which some tasks need; {INSTALL}", some_of(&missing, 20)));
    }
    if !other.is_empty() {
        progress.warn(&format!(
            "the interpreter has other versions than the dataset was built with: {}",
            some_of(&other, 20)
        ));
    }
    Ok(!missing.is_empty())
}

pub fn obstacle(source: &SourceRow, executor: &Executor) -> Result<Option<Unscorable>> {
    let missing = Vec::from_iter(differences(source, executor)?.missing);
    if missing.is_empty() {
        return Ok(None);
    }
    Ok(Some(Unscorable::because(format!("it needs {}, which the interpreter lacks", some_of(&missing, 5)))))
}

/// The modules that an answer failed to import.
pub fn modules_lacked_by(verdict: &Verdict) -> impl Iterator<Item = &str> {
    let grade = &verdict.grade;
    let errors = grade.error.iter().chain(grade.failed_check.iter().map(|check| &check.actual_json));
    let names = errors.filter_map(|error| error.split_once("ModuleNotFoundError: No module named "));
    names.filter(|_| verdict.isolation.is_some()).map(|(_, name)| name.trim_end_matches('"'))
}

/// An answer may import what other tasks of the dataset use. If that is missing here, its failure may be our doing.
/// Otherwise this says which modules answers lacked, if any.
pub fn missing_modules<'m>(lacked: impl Iterator<Item = &'m str>, lacks_packages: bool) -> Result<Option<String>> {
    let modules: BTreeSet<_> = lacked.collect();
    if modules.is_empty() {
        return Ok(None);
    }
    let cause = format!("some answers failed for want of {}", some_of(&Vec::from_iter(modules), 5));
    if lacks_packages {
        return Err(hinted(
            format!("{cause}, and the interpreter lacks packages that the dataset was built with"),
            INSTALL,
        ));
    }
    Ok(Some(cause))
}
