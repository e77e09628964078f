//! What an audit finds, and the log that keeps it short.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use schemars::JsonSchema;
use serde::Serialize;

use crate::attest::Statement;
use crate::text::excerpt;

/// More findings of one reason add nothing but their number.
const KEPT_PER_REASON: usize = 100;

/// A stranger chooses the length of ids, paths and quoted values.
const LONGEST_TEXT: usize = 1000;

/// Why a dataset failed its audit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "AuditReason")]
pub enum Reason {
    /// The digest given with `--expect` is neither the dataset's nor that of `SHA256SUMS`.
    UnexpectedDigest,
    /// The attestation is damaged, is not signed by the key, or is about another dataset.
    BadAttestation,
    /// A file of the dataset is absent, or is not a regular file.
    MissingFile,
    /// The folder holds a file that is no part of the dataset.
    ExtraFile,
    /// A file's bytes do not match `SHA256SUMS` or the manifest.
    FileHashMismatch,
    /// The manifest or `SHA256SUMS` omits a file, repeats one, or lists one that the dataset cannot have.
    BadListing,
    /// A file, or a row of it, cannot be read as what it should be.
    DamagedFile,
    /// A Parquet file does not have its table's schema.
    SchemaMismatch,
    /// The Parquet and JSONL copies of a table differ.
    FormatsDiffer,
    /// A row's `split` is not that of its file.
    WrongSplit,
    /// Rows are not sorted by id.
    RowOrder,
    /// An id appears twice in a table.
    DuplicateId,
    /// A source does not match its `source_sha256`.
    SourceHashMismatch,
    /// A row does not match its `content_sha256`.
    RowHashMismatch,
    /// The rows do not give the manifest's `dataset_sha256`.
    DatasetHashMismatch,
    /// A case's columns contradict each other.
    MalformedCase,
    /// A stage's outcome or counts of checks do not follow from its output and exit code.
    OutcomeMismatch,
    /// A stage has an outcome for which its record would be rejected.
    WrongLabel,
    /// A public dataset holds content that is marked member-only.
    MemberOnlyContent,
    /// The `checks` table does not follow from `cases`.
    ChecksMismatch,
    /// The `tasks` table does not follow from `cases`.
    TasksMismatch,
    /// Linked cases are in different splits.
    Leak,
    /// A `split_group` does not follow from the links.
    GroupMismatch,
    /// A case does not meet a filter, or is not in the split that it is assigned to.
    SelectionMismatch,
    /// `splits.lock` disagrees with the manifest or the rows.
    LockMismatch,
    /// `sources.jsonl` disagrees with the rows, or with the records given.
    SourcesMismatch,
    /// A count in the manifest is wrong.
    CountMismatch,
    /// The dataset card or `croissant.json` does not describe these files and rows.
    DescriptionMismatch,
    /// With `--records`: no record gives this case.
    RecordMissing,
    /// With `--records`: a case differs from its record.
    RecordMismatch,
    /// With `--records`: a record of an input file is neither published, withheld nor listed as rejected.
    RecordOmitted,
    /// With `--replay`: a program does not give its stored result.
    ReplayMismatch,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[schemars(rename = "AuditFinding")]
pub struct Finding {
    pub reason: Reason,
    /// Relative to the dataset.
    pub path: String,
    /// Of the case or task; `""` for a finding about a whole file.
    pub id: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Audit {
    /// By reason, then path, then id. Only the first hundred of each reason are kept.
    pub findings: Vec<Finding>,
    /// How many findings there are, those left out included.
    pub total_findings: usize,
    /// What was examined, whether or not it held.
    pub checked: Vec<String>,
    /// What this audit says nothing about.
    pub unchecked: Vec<String>,
    /// As recomputed from the rows; `None` if they could not all be read.
    pub dataset_sha256: Option<String>,
    /// The digest of `SHA256SUMS`.
    pub sums_sha256: Option<String>,
    /// What an attestation of the files that were audited says, if that was asked for.
    #[serde(skip)]
    pub statement: Option<Statement>,
}

/// Takes findings from many threads, and keeps the same ones whatever their order of arrival.
#[derive(Default)]
pub(super) struct Log(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    findings: BTreeMap<Reason, BTreeSet<Finding>>,
    audit: Audit,
}

impl Log {
    pub fn about_case(&self, reason: Reason, path: &str, id: &str, message: impl AsRef<str>) {
        let [path, id, message] = [path, id, message.as_ref()].map(|text| excerpt(text, LONGEST_TEXT).into_owned());
        let mut entries = self.entries();
        let kept = entries.findings.entry(reason).or_default();
        let is_new = kept.insert(Finding { reason, path, id, message });
        if kept.len() > KEPT_PER_REASON {
            kept.pop_last();
        }
        entries.audit.total_findings += usize::from(is_new);
    }

    pub fn about_file(&self, reason: Reason, path: &str, message: impl AsRef<str>) {
        self.about_case(reason, path, "", message);
    }

    pub fn checked(&self, what: impl Into<String>) {
        self.entries().audit.checked.push(what.into());
    }

    pub fn unchecked(&self, what: impl AsRef<str>) {
        self.entries().audit.unchecked.push(excerpt(what.as_ref(), LONGEST_TEXT).into_owned());
    }

    pub fn finish(self) -> Audit {
        let Entries { findings, audit } = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        Audit { findings: findings.into_values().flatten().collect(), ..audit }
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
