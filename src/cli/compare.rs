//! `caseforge compare`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Status, Terminal};
use crate::score::comparison::{Comparison, LEVEL, NamedResults, Pair, compare};
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `build` wrote
    dataset: PathBuf,

    /// Two or more files of `score --out`, each with a name for its run
    #[arg(value_name = "NAME=RESULTS", required = true, value_parser = named_results)]
    runs: Vec<NamedResults>,
}

pub(super) fn named_results(text: &str) -> Result<NamedResults, &'static str> {
    match text.split_once('=') {
        Some((name, path)) if !name.is_empty() && !path.is_empty() => {
            Ok(NamedResults { name: name.to_owned(), path: path.into() })
        }
        _ => Err("give a name and a file, as in base=results.jsonl"),
    }
}

pub fn run(args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    let comparison = compare(&args.dataset, &args.runs, &**terminal)?;
    show(&comparison, terminal);
    terminal.json(&comparison)?;
    Ok(Status::Done)
}

fn show(comparison: &Comparison, terminal: &Terminal) {
    let Some(first) = comparison.pairs.first() else { return };
    let (tasks, groups) = (counted(first.tasks, "task"), counted(first.groups, "group"));
    terminal.say(&format!("{tasks} in {groups} ({})", comparison.splits.join(", ")));
    let mut rows = vec![["", "samples", "pass@1"].map(String::from).to_vec()];
    for run in &comparison.runs {
        rows.push(vec![run.name.clone(), run.samples.to_string(), format!("{:.1}%", run.pass_at_1 * 100.0)]);
    }
    terminal.say("");
    terminal.table(&rows);

    let header = ["a - b", "groups", "difference", "95% interval", "only a", "only b", "p", "shown"];
    let mut rows = vec![header.map(String::from).to_vec()];
    for (position, pair) in comparison.pairs.iter().enumerate() {
        rows.push(row(format!("{} - {}", pair.a, pair.b), pair));
        for (name, pairs) in &comparison.categories {
            let label = if name.is_empty() { "  no category".to_owned() } else { format!("  category {name}") };
            rows.push(row(label, &pairs[position]));
        }
    }
    terminal.say("");
    terminal.table(&rows);
    terminal.say("");
    for pair in &comparison.pairs {
        terminal.say(&format!("{} {}", verdict(pair), sensitivity(pair)));
    }
    if comparison.pairs.len() > 1 {
        terminal.say(&format!("p is corrected for {} pairs; the intervals are not.", comparison.pairs.len()));
    }
    if !comparison.categories.is_empty() {
        let comparisons = comparison.categories.len() * comparison.pairs.len();
        terminal.say(&format!("By category, p is corrected for {comparisons} comparisons."));
    }
}

fn row(label: String, pair: &Pair) -> Vec<String> {
    let [low, high] = pair.interval_95;
    vec![
        label,
        pair.groups.to_string(),
        format!("{:+.1}", pair.difference * 100.0),
        format!("{:+.1} to {:+.1}", low * 100.0, high * 100.0),
        pair.only_a.to_string(),
        pair.only_b.to_string(),
        if pair.p_value < 0.001 { "<0.001".to_owned() } else { format!("{:.3}", pair.p_value) },
        if pair.shown { "yes" } else { "no" }.to_owned(),
    ]
}

fn verdict(pair: &Pair) -> String {
    let Pair { a, b, .. } = pair;
    if pair.shown {
        let (better, worse) = if pair.difference > 0.0 { (a, b) } else { (b, a) };
        format!("{better} is better than {worse}, by {:.1} points.", pair.difference.abs() * 100.0)
    } else if pair.p_value < LEVEL {
        format!("No difference in pass@1 is shown between {a} and {b}: p is small, but the interval includes 0.")
    } else {
        format!("No difference is shown between {a} and {b}.")
    }
}

fn sensitivity(pair: &Pair) -> String {
    match pair.detectable_difference {
        Some(size) => format!("These tasks could detect a difference of about {:.1} points.", size * 100.0),
        None => format!("With {}, these tasks could detect no difference of any size.", counted(pair.groups, "group")),
    }
}
