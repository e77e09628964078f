//! `check`: validate, and run nothing.

use std::path::PathBuf;

use anyhow::Result;

use super::tally::Tally;
use crate::ingest::{self, Archive};
use crate::progress::Progress;

/// Validates records and hashes.
pub fn check(paths: &[PathBuf], progress: &dyn Progress) -> Result<Tally> {
    let archive = Archive::read(paths, ingest::ReadOptions::default(), &std::env::temp_dir(), progress)?;
    Ok(Tally::of(&archive, |_| true))
}
