//! One short function for each command that reads records. Returns data, and prints nothing.

pub mod build;
pub mod groups;
pub mod leaks;
pub mod verify;

mod disclosure;
mod execute;
mod lock_file;
mod tally;

pub use tally::{Drifted, Rejection, Tally};

use std::path::PathBuf;

use anyhow::Result;

use crate::ingest::{self, Archive};
use crate::progress::Progress;

/// Validates records and hashes.
pub fn check(paths: &[PathBuf], progress: &dyn Progress) -> Result<Tally> {
    let archive = Archive::read(paths, ingest::Options::default(), &std::env::temp_dir(), progress)?;
    Ok(Tally::of(&archive, |_| true))
}
