//! `caseforge cache`.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanBytes;
use serde_json::json;

use super::{Status, Terminal};
use crate::error::hinted;
use crate::exec::cache;
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// What to do
    #[arg(default_value = "show")]
    action: Action,

    /// The cache's folder [default: the user's cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Print its place and size
    Show,
    /// Forget every result
    Clear,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<Status> {
    let folder = args.cache.or_else(cache::default_folder);
    let folder =
        folder.ok_or_else(|| hinted("there is no cache folder, as HOME is not set", "name one with --cache"))?;
    let (usage, verb) = match args.action {
        Action::Show => (cache::usage(&folder)?, "holds"),
        Action::Clear => (cache::clear(&folder)?, "was cleared of"),
    };
    let results = counted(usage.entries as usize, "result");
    terminal.say(&format!("{} {verb} {results} ({})", folder.display(), HumanBytes(usage.bytes)));
    if matches!(args.action, Action::Show) && usage.entries > 0 {
        terminal.hint("`caseforge cache clear` empties it");
    }
    terminal.json(&json!({"path": folder.to_string_lossy(), "entries": usage.entries, "bytes": usage.bytes}))?;
    Ok(Status::Done)
}
