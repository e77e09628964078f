//! `caseforge serve`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, poll};

use super::{Status, Terminal, flags};
use crate::grade::{GradingRules, IsolationChoice};
use crate::score::Serving;

/// Far above what a right answer takes under the usual limits, and short enough for a training step to wait.
const USUAL_DEADLINE_SECONDS: f64 = 60.0;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `build` wrote
    dataset: PathBuf,

    #[command(flatten)]
    grading: flags::Grading,

    #[command(flatten)]
    execution: flags::RunFlags,
}

pub fn run(mut args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    let chosen = args.grading.rules();
    let rules = GradingRules {
        // Training finds every cheat.
        isolation: chosen.isolation.or(Some(IsolationChoice::Separate)),
        deadline_seconds: chosen.deadline_seconds.or(Some(USUAL_DEADLINE_SECONDS)),
        ..chosen
    };
    let serving = Serving::open(&args.dataset, rules)?;
    args.execution.default_to_limits_of(serving.build_options())?;
    std::thread::Builder::new().spawn(end_with_reader).context("cannot start a thread")?;
    let respond = |line: &str| terminal.write(line.as_bytes());
    args.execution.run(terminal, |executor| serving.serve(io::stdin().lock(), respond, executor, &**terminal))?;
    Ok(Status::Done)
}

/// Once nobody reads the results, as after a trainer was killed, answers that still run are of no use.
fn end_with_reader() {
    let stdout = io::stdout();
    let mut output = [PollFd::new(&stdout, PollFlags::empty())];
    while poll(&mut output, None) == Err(rustix::io::Errno::INTR) {}
    if output[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) {
        std::process::exit(0);
    }
}
