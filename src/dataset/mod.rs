//! Rows, hashes and files of a dataset, and its atomic publication. The only module that names Arrow.

mod arrow;
pub mod card;
mod case;
mod columns;
pub mod croissant;
mod hashes;
mod layout;
mod licenses;
mod manifest;
mod parts;
mod publish;
mod read;
mod rows;
mod shard;
mod summary;
mod task;
mod write;

pub use arrow::{read_parquet, read_parquet_leniently, schema_difference};
pub use hashes::{DatasetHasher, content_sha256};
pub use layout::{Format, Table, TableFile, names};
pub use manifest::{BuildOptions, FORMAT_VERSIONS, FORMAT_WITH_SUITES, FileEntry, Manifest, RecordCounts, SplitCounts};
pub use publish::Staging;
pub use read::{CaseLinks, Dataset};
pub use rows::{
    CaseRow, CheckRow, FileRole, FileRow, FixedStatus, RejectedRow, SourceRow, StageRow, SuiteKind, SuiteRow,
    SuiteRunRow, TaskMetadata, TaskRow,
};
pub use summary::Summary;
pub use write::{Contents, Placed, Prepared, Preparer, write};
