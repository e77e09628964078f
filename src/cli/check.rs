//! `caseforge check`.

use anyhow::Result;
use serde::Serialize;

use super::{Status, Terminal, flags, tally};
use crate::dataset::RecordCounts;
use crate::pipeline::{self, Rejection};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    records: flags::Records,
}

/// It borrows, since a tree of JSON values would take several times the memory of a flood of findings.
#[derive(Serialize)]
struct Summary<'a> {
    findings: &'a [Rejection],
    records: RecordCounts,
    passed_over: usize,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<Status> {
    let tally = pipeline::check(&args.records.paths, terminal)?;
    tally::show_passed_over(&tally, terminal);
    tally::show_rejections(&tally.rejections, terminal);
    terminal.say(&tally::counts_line(&tally));
    terminal.json(&Summary {
        findings: &tally.rejections,
        records: tally.counts,
        passed_over: tally.passed_over.len(),
    })?;
    Ok(Status::finding_if(!tally.rejections.is_empty()))
}
