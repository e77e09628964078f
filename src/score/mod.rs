//! Scores a file of predictions against a dataset: matches answers to tasks, has each graded, and sums up.

pub mod comparison;

mod exclusion;
mod packages;
mod pauses;
mod predictions;
mod scoring;
mod serving;
mod shelf;
mod statistics;
mod summary;
mod trials;
mod unusable;

pub use predictions::{FieldMap, PredictionFile, read as read_predictions};
pub use scoring::Scoring;
pub use serving::Serving;
pub use summary::{Graded, Scores, Summary};
