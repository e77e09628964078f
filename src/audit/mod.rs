//! Proves a dataset from its folder alone, and compares two datasets. Trusts nothing that the folder says, writes
//! nothing to it, and keeps only a few digests of each row.

mod case;
mod context;
mod counts;
mod derived;
mod descriptions;
pub mod diff;
mod fields;
mod finding;
mod folder;
mod groups;
mod lock;
mod manifest;
mod patch;
mod records;
mod rejections;
mod replay;
mod rules;
mod selection;
mod sources;
mod steps;
mod suites;
mod table;
mod task_facts;
mod tier;

pub use finding::{Audit, Finding, Reason};
pub use steps::{Options, audit};
