//! `caseforge diff`.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{Status, Terminal};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _terminal: &Arc<Terminal>) -> Result<Status> {
    bail!("`diff` is not available yet")
}
