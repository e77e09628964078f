//! `caseforge build`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::{Status, Terminal, flags, tally};
use crate::dataset::Manifest;
use crate::grade::IsolationChoice;
use crate::pipeline::build::{Built, build};
use crate::pipeline::{BuildSettings, Denial};
use crate::progress::Progress;
use crate::record::Tier;
use crate::split::{self, Weights};
use crate::text::{counted, some_of};

/// A change of interpreter can make every record drift, which would bury the result.
const MOST_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    records: flags::Records,

    /// The folder to publish the dataset in
    #[arg(long, value_name = "DIR", default_value = "out/dataset")]
    out: PathBuf,

    /// Which content to include
    #[arg(long, default_value = "public")]
    tier: Tier,

    /// Derive each record's other numbered variants from its fixture sets
    #[arg(long)]
    expand_variants: bool,

    /// Publish the sound records, and list the others in rejected.jsonl
    #[arg(long)]
    keep_going: bool,

    /// Store each case's mutation score in sources.jsonl, for the card and the report
    #[arg(long)]
    strength: bool,

    /// Publish nothing and exit 1 if any kept record is like this
    #[arg(long, value_name = "KIND,…", value_delimiter = ',')]
    deny: Vec<Denial>,

    /// For --deny unscorable: the isolation that answers are to be scored with [default: as for `score`]
    #[arg(long, requires = "deny")]
    isolation: Option<IsolationChoice>,

    /// How much JSONL one file of a table holds, in bytes or with K, M or G
    #[arg(long, value_name = "SIZE", default_value = "256M", value_parser = size)]
    shard_size: u64,

    /// The dataset format; 2 has files and suites [default: the lowest that holds the cases]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=2))]
    format_version: Option<u32>,

    /// The splits, and their weights in records
    #[arg(
        long,
        value_name = "NAME=WEIGHT,…",
        default_value = "train=80,validation=10,test=10",
        help_heading = "Splits"
    )]
    splits: Weights,

    /// Make K equal splits, fold_1 to fold_K
    #[arg(long, value_name = "K", conflicts_with = "splits", value_parser = folds, help_heading = "Splits")]
    folds: Option<Weights>,

    /// Chooses among the balanced deals
    #[arg(long, value_name = "N", default_value = "0", help_heading = "Splits")]
    seed: u64,

    /// Read and update the pins in this file, which belongs in version control
    #[arg(long, value_name = "FILE", help_heading = "Splits")]
    lock: Option<PathBuf>,

    /// Drop the pins and deal every case anew
    #[arg(long, help_heading = "Splits")]
    resplit: bool,

    #[command(flatten, next_help_heading = "Splits")]
    linking: flags::Linking,

    #[command(flatten)]
    execution: flags::RunFlags,
}

fn folds(text: &str) -> Result<Weights, String> {
    Weights::folds(text.parse().unwrap_or(0))
}

fn size(text: &str) -> Result<u64, &'static str> {
    let unit = |(suffix, shift)| Some((text.strip_suffix(suffix)?, shift));
    let (digits, shift) =
        [(['K', 'k'], 10), (['M', 'm'], 20), (['G', 'g'], 30)].into_iter().find_map(unit).unwrap_or((text, 0));
    let bytes = digits.parse::<u64>().ok().and_then(|count| count.checked_mul(1 << shift));
    bytes.filter(|bytes| (1..=1 << 50).contains(bytes)).ok_or("give a size such as 500000, 64K or 256M")
}

pub fn run(args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    let options = BuildSettings {
        paths: args.records.paths,
        out: args.out,
        split: split::Options {
            weights: args.folds.unwrap_or(args.splits),
            seed: args.seed,
            similarity: args.linking.similarity,
        },
        lock: args.lock,
        resplit: args.resplit,
        tier: args.tier,
        expand_variants: args.expand_variants,
        keep_going: args.keep_going,
        strength: args.strength,
        deny: args.deny,
        isolation: args.isolation,
        shard_bytes: args.shard_size,
        format_version: args.format_version,
        limits: args.execution.limits(),
        sandbox: args.execution.is_sandboxed(),
    };
    let (built, executions) = args.execution.run(terminal, |executor| build(&options, executor, &**terminal))?;
    let Built { tally, result, joined_beyond_labels } = built;
    tally::show_passed_over(&tally, terminal);
    tally::show_runs(&tally, MOST_SHOWN, terminal);
    tally::show_rejections(&tally.rejections, terminal);
    for task in tally.unscorable.iter().take(MOST_SHOWN) {
        terminal.warn(&format!("{} cannot be scored: {}", task.id, task.message));
    }
    let summary = format!("{}; {}", tally::counts_line(&tally), tally::executions_line(executions));
    match &result {
        Ok(manifest) => {
            warn_of_splits(manifest, terminal);
            terminal.say(&summary);
            terminal.say(&format!("{} joined beyond their labels", counted(joined_beyond_labels, "group")));
            terminal.say("");
            show_splits(manifest, &options.split.weights, terminal);
            terminal.say("");
            terminal.say(&format!("dataset  {}", options.out.display()));
            terminal.say(&format!("digest   {}", manifest.dataset_sha256));
        }
        Err(refusal) => {
            terminal.say(&summary);
            terminal.error(&format!("nothing was published: {}", refusal.message), Some(refusal.hint));
        }
    }
    if terminal.wants_json() {
        let mut json = tally::to_json(&tally, executions);
        let manifest = result.as_ref().ok();
        json["dataset_sha256"] = json!(manifest.map(|manifest| &manifest.dataset_sha256));
        json["splits"] = json!(manifest.map_or(&[][..], |manifest| &manifest.splits));
        json["without_task"] = json!(tally.without_task);
        if options.deny.contains(&Denial::Unscorable) {
            json["unscorable"] = json!(tally.unscorable);
        }
        json["joined_beyond_labels"] = json!(joined_beyond_labels);
        terminal.json(&json)?;
    }
    Ok(Status::finding_if(result.is_err()))
}

fn warn_of_splits(manifest: &Manifest, terminal: &Terminal) {
    let empty: Vec<_> = manifest.splits.iter().filter(|split| split.cases == 0).map(|split| &split.name).collect();
    if !empty.is_empty() {
        let groups = counted(manifest.splits.iter().map(|split| split.groups as usize).sum(), "group");
        terminal.warn(&format!("with {groups}, these splits are empty and get no files: {}", some_of(&empty, 10)));
    }
    if manifest.splits.iter().any(|split| split.name.eq_ignore_ascii_case("all")) {
        terminal.warn("Hugging Face reserves the split name `all`, so `datasets` cannot load this dataset by its card");
    }
}

fn show_splits(manifest: &Manifest, weights: &Weights, terminal: &Terminal) {
    let percent = |share: f64| format!("{:.1}%", share * 100.0);
    let mut rows = vec![["split", "cases", "groups", "tasks", "share", "weight"].map(String::from).to_vec()];
    for (index, split) in manifest.splits.iter().enumerate() {
        let counts = [split.cases, split.groups, split.tasks].map(|count| count.to_string());
        let shares = [split.cases as f64 / manifest.counts.kept as f64, weights.share(index)].map(percent);
        rows.push([split.name.clone()].into_iter().chain(counts).chain(shares).collect());
    }
    terminal.table(&rows);
}
