//! `caseforge import`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Status, Terminal, flags};
use crate::import::{Mapping, UNMAPPED, import};
use crate::progress::Progress;
use crate::text::{counted, some_of};

#[derive(clap::Args)]
pub struct Args {
    /// A known benchmark, any JSONL, JSON or Parquet file, or a folder of Exercism's; `-` reads standard input
    path: PathBuf,

    /// Where to write the records
    #[arg(long, value_name = "FILE.jsonl", value_parser = flags::output_file())]
    out: PathBuf,

    /// The column for each field: id, broken, attempt, fixed, prompt, tests, stdio, calls, entry_point, contract and others
    #[arg(long, value_name = "FIELD=COLUMN,…", value_delimiter = ',')]
    map: Vec<String>,

    /// The same text for a field of every record, such as license=MIT or tolerance=1e-6
    #[arg(long, value_name = "FIELD=TEXT")]
    set: Vec<String>,

    /// Keep code and tests apart, instead of joining them into whole programs
    #[arg(long)]
    parts: bool,
}

pub fn run(args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    let mapping = Mapping::parse(&args.map, &args.set, args.parts)?;
    let imported = import(&args.path, &args.out, mapping, &**terminal)?;
    if !imported.unmapped_columns.is_empty() {
        let columns = some_of(&imported.unmapped_columns.iter().collect::<Vec<_>>(), 20);
        terminal.note(&format!("kept under `{UNMAPPED}`, which a public dataset leaves out: {columns}"));
    }
    if imported.repeated > 0 {
        terminal.note(&format!("left out {} of earlier rows", counted(imported.repeated, "exact repeat")));
    }
    let benchmark = imported.benchmark.map(|name| format!(" of {name}")).unwrap_or_default();
    terminal.say(&format!("wrote {}{benchmark} to {}", counted(imported.records, "record"), args.out.display()));
    terminal.json(&imported)?;
    Ok(Status::Done)
}
