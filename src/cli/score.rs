//! `caseforge score`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::{Status, Terminal, flags};
use crate::error::hinted;
use crate::files;
use crate::output;
use crate::progress::Progress;
use crate::score::{FieldMap, PredictionFile, Scores, Scoring, Summary};
use crate::text::{counted, some_of};

const SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `build` wrote
    dataset: PathBuf,

    /// JSONL, JSON, CSV or Parquet with `id` and `completion`, or as a harness wrote it; `-` reads standard input
    #[arg(long, value_name = "FILE")]
    predictions: PathBuf,

    /// Where each prediction has its id and its answer, as dotted paths such as answer=choices.0.text
    #[arg(long, value_name = "id=PATH,answer=PATH", value_delimiter = ',')]
    map: Vec<String>,

    /// Leave out predictions whose id has no task in the dataset, and say how many
    #[arg(long)]
    ignore_unknown: bool,

    /// Also score without the cases in this output of `scan --json`
    #[arg(long, value_name = "FILE")]
    exclude: Option<PathBuf>,

    /// Write each sample's result here
    #[arg(long, value_name = "FILE.jsonl", value_parser = flags::output_file())]
    out: Option<PathBuf>,

    /// Report pass@K for these, besides 1 [default: 10 and 100, given enough samples]
    #[arg(long, value_name = "K,…", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..))]
    k: Vec<u32>,

    #[command(flatten)]
    grading: flags::Grading,

    #[command(flatten)]
    execution: flags::RunFlags,
}

pub fn run(mut args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    let ks: Vec<_> = args.k.iter().map(|&k| k as usize).collect();
    let map = FieldMap::parse(&args.map)?;
    let predictions = PredictionFile { path: &args.predictions, map, ignores_unknown: args.ignore_unknown };
    let mut scoring = Scoring::read(&args.dataset, &predictions, &ks, args.grading.rules(), &**terminal)?;
    if let Some(findings) = &args.exclude {
        scoring.exclude(findings, &**terminal)?;
    }
    args.execution.default_to_limits_of(scoring.build_options())?;
    let score = || args.execution.run(terminal, |executor| scoring.score(args.out.is_some(), executor, &**terminal));
    let summary = match &args.out {
        None => score()?.0.summary,
        Some(out) => {
            check_out(out, &args)?;
            // The file is opened first, so that a bad path does not cost a whole run.
            files::replace_with(out, |file| {
                let (scored, _) = score()?;
                scoring.write_lines(&scored, file)?;
                Ok(scored.summary)
            })?
        }
    };
    show(&summary, terminal);
    terminal.json(&summary)?;
    Ok(Status::Done)
}

fn check_out(out: &Path, args: &Args) -> Result<()> {
    if files::is_same(out, &args.predictions) {
        return Err(hinted("--out is the file of predictions", "write the results to another file"));
    }
    if args.exclude.as_ref().is_some_and(|findings| files::is_same(out, findings)) {
        return Err(hinted("--out is the file of findings", "write the results to another file"));
    }
    output::refuse_inside_dataset(out, &args.dataset)
}

fn show(summary: &Summary, terminal: &Terminal) {
    if !summary.unscorable.is_empty() {
        terminal.warn(&format!("{} cannot be scored, and left out:", counted(summary.unscorable.len(), "task")));
        summary
            .unscorable
            .iter()
            .take(SHOWN)
            .for_each(|task| terminal.detail(&format!("{}: {}", task.id, task.message)));
        if summary.unscorable.len() > SHOWN {
            terminal.detail(&format!("and {} more, which --json lists", summary.unscorable.len() - SHOWN));
        }
    }
    if !summary.unanswered.is_empty() {
        let (count, ids) = (counted(summary.unanswered.len(), "task"), some_of(&summary.unanswered, SHOWN));
        terminal.warn(&format!("no answer to {count}, counted as failed: {ids}"));
    }
    let overall = &summary.overall;
    let outcomes: Vec<_> = summary.outcomes.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
    terminal.say(&format!(
        "{} of {} passed ({})",
        overall.passed,
        counted(overall.samples, "sample"),
        outcomes.join(", ")
    ));
    if summary.suites.len() > 1 {
        let each = summary.suites.iter().map(|(name, tally)| format!("{name} {} of {}", tally.passed, tally.samples));
        terminal.say(&format!("by suite: {}", some_of(&each.collect::<Vec<_>>(), SHOWN)));
    }
    if let Some(credit) = summary.partial_credit {
        terminal.say(&format!("partial credit: {:.1}% of a task's checks pass, on average", credit * 100.0));
    }
    if summary.shared_tasks > 0 {
        let tasks = counted(summary.shared_tasks, "task");
        terminal
            .say(&format!("{tasks} ran shared: an answer is in its tests' process there, and could attack the runner"));
    }
    if overall.tasks > 0 {
        show_table(summary, terminal);
    }
    show_left_out(summary, terminal);
}

/// This comes last, beside the figures that it qualifies.
fn show_left_out(summary: &Summary, terminal: &Terminal) {
    let left_out = summary.unscorable.len();
    if left_out == 0 {
        return;
    }
    let mut flags: BTreeMap<&str, usize> = BTreeMap::new();
    for flag in summary.unscorable.iter().filter_map(|task| task.flag) {
        *flags.entry(flag).or_default() += 1;
    }
    let remedies: String = flags.iter().map(|(flag, count)| format!("; {flag} would grade {count} of them")).collect();
    let all = counted(left_out + summary.overall.tasks, "task");
    terminal.say("");
    terminal.say(&format!("LEFT OUT: {left_out} of {all}, so this is not a score on all of them{remedies}"));
}

fn show_table(summary: &Summary, terminal: &Terminal) {
    let overall = &summary.overall;
    let row = |name: String, scores: &Scores| {
        let rates = scores.pass_at.values().zip(scores.interval_95.values()).flat_map(|(rate, [low, high])| {
            [format!("{:.1}%", rate * 100.0), format!("{:.1} to {:.1}", low * 100.0, high * 100.0)]
        });
        [name, scores.tasks.to_string(), scores.groups.to_string()].into_iter().chain(rates).collect::<Vec<_>>()
    };
    let rates = overall.pass_at.keys().flat_map(|k| [format!("pass@{k}"), "95% interval".to_owned()]);
    let mut rows =
        vec![["", "tasks", "groups"].map(String::from).into_iter().chain(rates).collect(), row("all".into(), overall)];
    if let Some(exclusion) = &summary.exclusion {
        rows.push(row("without the excluded".into(), &exclusion.without_excluded));
        rows.push(row("the excluded alone".into(), &exclusion.excluded));
    }
    rows.extend(summary.splits.iter().map(|(name, scores)| row(format!("split {name}"), scores)));
    if summary.categories.keys().any(|name| !name.is_empty()) {
        let label = |name: &str| if name.is_empty() { "no category".to_owned() } else { format!("category {name}") };
        rows.extend(summary.categories.iter().map(|(name, scores)| row(label(name), scores)));
    }
    terminal.say("");
    terminal.table(&rows);
}
