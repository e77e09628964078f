//! `caseforge import`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use encoding_rs::Encoding;

use super::{Status, Terminal, flags};
use crate::import::{Mapping, Options, UNMAPPED, import};
use crate::progress::Progress;
use crate::text::{counted, some_of};

#[derive(clap::Args)]
pub struct Args {
    /// JSONL, JSON, CSV, TSV, Parquet or Arrow files, folders of them, or Exercism's folders; `-` reads standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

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

    /// Write the good rows, and list the others
    #[arg(long)]
    keep_going: bool,

    /// Of CSV that is not Unicode, such as windows-1252 or shift_jis [default: a guess, with a warning]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
}

/// More would bury the summary.
const MOST_SHOWN: usize = 50;

/// Also by Python's names, such as `latin-1` and `euc_kr`.
fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    let name = if name.eq_ignore_ascii_case("mac_roman") { "macintosh" } else { name };
    let spellings = [
        name.to_owned(),
        name.replace('_', "-"),
        name.replace(['_', '-'], ""),
        name.replace("cp", "windows-"),
        name.replace("cp", "ms"),
    ];
    let known = spellings.iter().find_map(|spelling| Encoding::for_label_no_replacement(spelling.as_bytes()));
    known.ok_or("give a name such as windows-1252, macintosh, windows-1251, shift_jis or gbk")
}

pub fn run(args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    let mapping = Mapping::parse(&args.map, &args.set, args.parts)?;
    let options = Options { mapping, encoding: args.encoding, keep_going: args.keep_going };
    let imported = import(&args.paths, &args.out, &options, &**terminal)?;
    let mut given_hints = HashSet::new();
    for row in imported.rejections.iter().take(MOST_SHOWN) {
        let hint = row.hint.as_deref().filter(|hint| given_hints.insert(*hint));
        terminal.error(&format!("{}: {}", row.place(), row.message), hint);
    }
    if !imported.rejections.is_empty() {
        let rest = if imported.rejections.len() > MOST_SHOWN { "; --json lists them all" } else { "" };
        terminal.warn(&format!("left out {}{rest}", counted(imported.rejections.len(), "bad row")));
    }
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
