//! `caseforge check`.

use anyhow::Result;
use serde_json::json;

use super::{Status, Terminal, flags, tally};
use crate::pipeline;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    records: flags::Records,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<Status> {
    let tally = pipeline::check(&args.records.paths, terminal)?;
    tally::show_passed_over(&tally, terminal);
    tally::show_rejections(&tally.rejections, terminal);
    terminal.say(&tally::counts_line(&tally));
    terminal.json(
        &json!({"findings": tally.rejections, "records": tally.counts, "passed_over": tally.passed_over.len()}),
    )?;
    Ok(Status::finding_if(!tally.rejections.is_empty()))
}
