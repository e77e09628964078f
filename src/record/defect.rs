//! Why a record is rejected.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a record was rejected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "RejectionReason")]
pub enum Reason {
    /// The file is damaged, or in a form that caseforge does not read.
    Unreadable,
    /// The text is neither UTF-8 nor UTF-16.
    Encoding,
    /// The file is a Git LFS pointer, not the data.
    LfsPointer,
    /// The JSON is broken or cut off.
    InvalidJson,
    /// A TOML file of a case's folder is broken.
    InvalidToml,
    /// A case's folder has a file or link that cannot be used, or lacks one.
    MalformedFolder,
    /// A key appears twice in one object.
    DuplicateKey,
    /// The record is larger than 64 MiB, or holds more than four million values.
    TooLarge,
    /// Values are nested more than 256 levels deep.
    TooDeep,
    /// A field is missing or has the wrong type.
    Malformed,
    /// A key is nearly, but not quite, one that caseforge acts on.
    MisspeltKey,
    /// `member_only` does not say clearly what to withhold.
    MalformedMemberOnly,
    /// A source does not match its `sha256`.
    SourceHashMismatch,
    /// Records with different content have the same id.
    IdConflict,
    /// The `fixed` stage does not pass.
    FixedFails,
    /// The `broken` or `attempt` stage passes.
    UnexpectedPass,
    /// The `fixed` stage passes no check that `broken` or `attempt` fails, because their tests differ.
    TestsDiffer,
    /// The record names another language, and has a whole program that is not Python.
    NotPython,
    /// A stage gives no report, or one that contradicts itself or its exit code.
    NoReport,
    /// A stage dies on a module that is not installed.
    MissingModule,
    /// A stage fails because the sandbox refused it a call.
    SandboxRefusal,
    /// A stage passes on one run and not on another.
    Flaky,
    /// A stage whose recorded block has a report now crashes or hits a limit.
    WrongFailure,
    /// The record would publish a repair that another record withholds.
    DisclosesRepair,
    /// The record would publish a suite that another record withholds.
    DisclosesSuite,
    /// A new or edited record links two pinned splits.
    LinksSplits,
    /// The record is assigned to one split, and its group belongs in another.
    SplitConflict,
}

/// A reason with its explanation.
#[derive(Clone, Debug)]
pub struct Defect {
    pub reason: Reason,
    /// Quotes only this record, and neither its sources nor their output.
    pub message: String,
    /// Program output and other records' names. For the terminal, and never published.
    pub detail: Option<String>,
    pub hint: Option<String>,
}

impl Defect {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), detail: None, hint: None }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()).filter(|detail| !detail.is_empty()), ..self }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn full_message(&self) -> String {
        match &self.detail {
            Some(detail) => format!("{}: {detail}", self.message),
            None => self.message.clone(),
        }
    }
}

pub(super) fn malformed(message: impl Into<String>) -> Defect {
    Defect::new(Reason::Malformed, message)
}

/// A value at or below `place` that does not have its type.
pub(super) fn unusable(place: &str, error: serde_path_to_error::Error<serde::de::value::Error>) -> Defect {
    let path = format!("{place}.{}", error.path());
    let cause = error.into_inner().to_string().replace("expected i64", "expected a whole number");
    malformed(format!("`{}` is not usable", path.trim_matches('.'))).detail(shortened(&cause))
}

/// Serde quotes the offending value, which may be a whole program.
fn shortened(cause: &str) -> String {
    match cause.rsplit_once(", expected ") {
        Some((found, expected)) => format!("{}, expected {expected}", crate::text::excerpt(found, 80)),
        None => crate::text::excerpt(cause, 200).into_owned(),
    }
}
