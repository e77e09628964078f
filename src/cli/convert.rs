//! `caseforge convert`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Status, Terminal, tally};
use crate::pipeline::convert::{Converted, Form, Options, convert};
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders of records; `-` reads standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    /// The form to save them in
    #[arg(long, value_name = "FORM")]
    to: Form,

    /// The folder to save them in; nothing in it is overwritten
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<Status> {
    let options = Options { paths: args.paths, to: args.to, out: args.out };
    let Converted { tally, written } = convert(&options, terminal)?;
    tally::show_passed_over(&tally, terminal);
    tally::show_rejections(&tally.rejections, terminal);
    terminal.say(&tally::counts_line(&tally));
    let already = match tally.counts.kept - written {
        0 => String::new(),
        count => format!(", which held {count} already"),
    };
    terminal.say(&format!("wrote {} in {}{already}", counted(written, "case"), options.out.display()));
    terminal.json(&json!({
        "records": tally.counts,
        "written": written,
        "passed_over": tally.passed_over.len(),
        "rejections": tally.rejections,
    }))?;
    Ok(Status::finding_if(!tally.rejections.is_empty()))
}
