//! Turns executions into blocks, labels and drift. Reads and writes no files.

mod doubts;
mod drift;
mod labels;
mod run;
mod same_tests;
mod verified;

pub use drift::Drift;
pub use labels::label_fault;
pub use run::{StageRun, outcome_of};
pub use verified::{VerifiedCase, verify};
