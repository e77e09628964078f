//! `caseforge harden`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Status, Terminal, flags, tally};
use crate::pipeline::harden::{HardenedCase, Options, harden};
use crate::progress::Progress;
use crate::text::{counted, excerpt, percent, some_of};

/// `--json` gives the rest.
const MOST_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    records: flags::Records,

    /// Save each sound record in this folder: as ID.json, or as a folder if it is one
    #[arg(long, value_name = "DIR")]
    write: PathBuf,

    /// Right answers that must still pass, in any file that `score --predictions` reads
    #[arg(long, value_name = "FILE")]
    accepted: Option<PathBuf>,

    #[command(flatten)]
    sampling: flags::SamplingFlags,

    #[command(flatten)]
    execution: flags::RunFlags,
}

pub fn run(args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    let sampling = args.sampling.chosen();
    let options = Options { paths: args.records.paths, write: args.write, accepted: args.accepted, sampling };
    let (hardened, executions) = args.execution.run(terminal, |executor| harden(&options, executor, &**terminal))?;
    let cases = &hardened.cases;
    tally::show_passed_over(&hardened.tally, terminal);
    tally::show_rejections(&hardened.tally.rejections, terminal);
    tally::show_skipped(&hardened.skipped, terminal);
    warn_of_answers(cases, terminal);
    show_gains(cases, terminal);

    let total = |count: fn(&HardenedCase) -> usize| cases.iter().map(count).sum::<usize>();
    let mutants = total(|case| case.mutants);
    terminal.say(&format!("{}; {}", tally::counts_line(&hardened.tally), tally::executions_line(executions)));
    terminal.say(&format!(
        "{} hardened with {}, {} skipped; mutants killed: {} before, {} after",
        counted(cases.len(), "case"),
        counted(total(|case| case.checks), "check"),
        hardened.skipped.len(),
        percent(total(|case| case.killed_before), mutants),
        percent(total(|case| case.killed_after), mutants),
    ));
    terminal.say(&format!("saved {} in {}", counted(hardened.tally.counts.kept, "record"), options.write.display()));
    if terminal.wants_json() {
        let mut json = tally::to_json(&hardened.tally, executions);
        json["cases"] = serde_json::to_value(cases)?;
        json["skipped"] = serde_json::to_value(&hardened.skipped)?;
        terminal.json(&json)?;
    }
    Ok(Status::finding_if(!hardened.tally.rejections.is_empty()))
}

fn warn_of_answers(cases: &[HardenedCase], terminal: &Terminal) {
    let failing: Vec<_> = cases.iter().filter(|case| case.failing_accepted > 0).map(|case| &case.id).collect();
    if !failing.is_empty() {
        terminal.warn(&format!("ignored accepted answers that already fail their case: {}", some_of(&failing, 10)));
    }
    for (id, input) in cases.iter().filter_map(|case| Some((&case.id, case.disputed.first()?))).take(MOST_SHOWN) {
        let [args, fixed, accepted] = [&input.args, &input.fixed, &input.accepted].map(|text| excerpt(text, 100));
        terminal.warn(&format!(
            "{id}: `fixed` may be wrong: for {args} it gives {fixed}, and {} accepted answers give {accepted}",
            input.answers
        ));
    }
}

fn show_gains(cases: &[HardenedCase], terminal: &Terminal) {
    let mut gaining: Vec<_> = cases.iter().filter(|case| case.killed_after > case.killed_before).collect();
    gaining.sort_by_key(|case| std::cmp::Reverse(1000 * (case.killed_after - case.killed_before) / case.mutants));
    if gaining.is_empty() {
        return;
    }
    let mut rows = vec![["case", "checks", "mutants", "killed before", "after"].map(String::from).to_vec()];
    for case in gaining.iter().take(MOST_SHOWN) {
        let [before, after] = [case.killed_before, case.killed_after].map(|killed| percent(killed, case.mutants));
        rows.push(vec![case.id.clone(), case.checks.to_string(), case.mutants.to_string(), before, after]);
    }
    terminal.table(&rows);
    if gaining.len() > MOST_SHOWN {
        terminal.say(&format!("and {} more that gain; --json lists them all", gaining.len() - MOST_SHOWN));
    }
    terminal.say("");
}
