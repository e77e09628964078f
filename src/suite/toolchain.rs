//! Finds the toolchain of a language.

use std::sync::Arc;

use anyhow::Result;

use crate::error::hinted;
use crate::exec::{Executor, Toolchain, refusal_in_other_language, sandbox_refusal};
use crate::language::Language;

/// `None` for Python. A toolchain that is missing is an error, so that it never becomes a label.
pub fn toolchain_of(language: &Language, executor: &Executor) -> Result<Option<Arc<Toolchain>>> {
    let Some(support) = language.support else { return Ok(None) };
    let found = executor.toolchain(language.id, |choice| {
        support.find_toolchain(choice).map_err(|error| {
            let (id, install) = (language.id, support.install_hint());
            hinted(
                format!("cannot run {}: {error:#}", language.name),
                format!("{install}, or set `path` under [toolchains.{id}] in a file that you name with --config"),
            )
        })
    });
    found.map(Some)
}

/// The call that the sandbox refused, if `errors` of a run of `source` tell of one.
pub fn refusal_in(language: &Language, errors: &str, source: &str) -> Option<String> {
    if language.is_python() { sandbox_refusal(errors, source) } else { refusal_in_other_language(errors, source) }
}
