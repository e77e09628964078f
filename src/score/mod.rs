//! Scores a file of predictions against a dataset: matches answers to tasks, has each graded, and sums up.

mod packages;
mod predictions;
mod scoring;
mod statistics;
mod summary;

pub use scoring::Scoring;
pub use summary::{Graded, Scores, Summary};
