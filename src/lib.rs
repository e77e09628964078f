//! The code behind the `caseforge` command. The product's interface is its commands and files;
//! this library exists for the binary, the tests and the benchmarks, and promises nothing.
#![doc(hidden)]

pub mod audit;
pub mod case;
pub mod cli;
pub mod code;
pub mod dataset;
pub mod digest;
pub mod error;
pub mod exec;
pub mod files;
pub mod grade;
pub mod import;
pub mod ingest;
pub mod janitor;
pub mod output;
pub mod parallel;
pub mod pipeline;
pub mod progress;
pub mod pyjson;
pub mod record;
pub mod relative_path;
pub mod released;
pub mod report;
pub mod score;
pub mod split;
pub mod spool;
pub mod strength;
pub mod suite;
pub mod text;
pub mod ulimit;
pub mod verify;
