//! Rows, hashes and files of a dataset, and its atomic publication.

mod about;
mod arrow;
mod batch;
pub mod card;
mod case;
mod columns;
pub mod croissant;
mod hashes;
mod jsonl;
mod layout;
mod licenses;
mod manifest;
mod markdown;
mod parts;
mod publish;
mod read;
mod row_json;
mod rows;
mod shard;
mod summary;
mod task;
mod write;

pub use about::About;
pub use arrow::schema_difference;
pub use hashes::{DatasetHasher, content_digest, content_sha256};
pub use jsonl::{json_of, line_of};
pub use layout::{Format, Table, TableFile, is_table_folder, names};
pub use manifest::{BuildOptions, FORMAT_VERSIONS, FORMAT_WITH_SUITES, FileEntry, Manifest, RecordCounts, SplitCounts};
pub use publish::Staging;
pub use read::{CaseLinks, Dataset};
pub use rows::{
    CaseRow, CheckRow, FileRole, FileRow, FixedStatus, RejectedRow, SourceRow, StageRow, SuiteKind, SuiteRow,
    SuiteRunRow, TaskMetadata, TaskRow,
};
pub use summary::Summary;
pub use write::{Contents, Placed, Prepared, Preparer, write};
