//! Turns executions into blocks, labels and drift. Reads and writes no files.

mod doubts;
mod drift;
mod labels;
mod packages;
mod run;
mod same_tests;
mod stages;
mod verified;

pub use drift::Drift;
pub use labels::{label_fault, symptom_in};
pub use packages::packages_of;
pub use run::{StageRun, outcome_of};
pub use stages::StageRunner;
pub use verified::{VerifiedCase, verify, verify_read};
