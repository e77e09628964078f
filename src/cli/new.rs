//! `caseforge new`.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Status, Terminal};
use crate::error::hinted;
use crate::pyjson::Style;
use crate::record::{file_stem, starter};

#[derive(clap::Args)]
pub struct Args {
    /// The new record's id
    id: String,

    /// The folder to write ID.json in
    #[arg(long, value_name = "DIR", default_value = "records")]
    out: PathBuf,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<Status> {
    if args.id.trim().is_empty() {
        return Err(hinted("the id is empty", "for example: caseforge new LEAP-1"));
    }
    fs_err::create_dir_all(&args.out)?;
    let path = args.out.join(format!("{}.json", file_stem(&args.id)));
    let mut file = fs_err::File::create_new(&path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => hinted(format!("{} exists already", path.display()), "choose another id"),
        _ => error.into(),
    })?;
    file.write_all((starter(&args.id).dumps(Style::Indented) + "\n").as_bytes())?;
    terminal.say(&format!("wrote {}", path.display()));
    terminal.hint(&format!("edit it, then run `caseforge verify {}`", path.display()));
    terminal.json(&json!({"path": path.to_string_lossy()}))?;
    Ok(Status::Done)
}
