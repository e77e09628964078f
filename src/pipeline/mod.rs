//! One short function for each command that reads records. Returns data, and prints nothing.

pub mod build;
pub mod convert;
pub mod groups;
pub mod harden;
pub mod leaks;
pub mod mutate;
pub mod verify;

mod build_settings;
mod check;
mod disclosure;
mod execute;
mod lock_file;
mod partial_disclosure;
mod place;
mod recall;
mod saved_folder;
mod saving;
mod selection;
mod solved_across;
mod studies;
mod tally;

pub use build_settings::{BuildSettings, Denial};
pub use check::check;
pub use tally::{Drifted, Rejection, SkippedCase, Tally};
