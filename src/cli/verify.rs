//! `caseforge verify`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Status, Terminal, flags, tally};
use crate::pipeline::verify::{Options, verify};
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    records: flags::Records,

    /// Save each sound record in this folder with new blocks: as ID.json, or as a folder if it is one
    #[arg(long, value_name = "DIR")]
    write: Option<PathBuf>,

    /// Accept edited sources: give them new hashes and drop their old blocks
    #[arg(long)]
    rehash: bool,

    #[command(flatten)]
    execution: flags::RunFlags,
}

pub fn run(args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    let options = Options { paths: args.records.paths, write: args.write, rehash: args.rehash };
    let (tally, executions) = args.execution.run(terminal, |executor| verify(&options, executor, &**terminal))?;
    tally::show_passed_over(&tally, terminal);
    tally::show_runs(&tally, usize::MAX, terminal);
    let has_unsaved_drift = options.write.is_none() && !tally.drifted.is_empty();
    if has_unsaved_drift {
        terminal.hint("if the new results are right, save them with --write DIR");
    } else if options.write.is_none() && options.rehash {
        terminal.hint("the new hashes are saved only with --write DIR");
    }
    tally::show_rejections(&tally.rejections, terminal);
    terminal.say(&format!("{}; {}", tally::counts_line(&tally), tally::executions_line(executions)));
    if let Some(folder) = &options.write {
        terminal.say(&format!("saved {} in {}", counted(tally.counts.kept, "record"), folder.display()));
    }
    if terminal.wants_json() {
        terminal.json(&tally::to_json(&tally, executions))?;
    }
    Ok(Status::finding_if(has_unsaved_drift || !tally.rejections.is_empty()))
}
