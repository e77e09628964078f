//! `caseforge build`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::FromArgMatches;
use serde_json::json;
use unicode_normalization::char::is_combining_mark;

use super::config::Config;
use super::{Status, Terminal, build_config, flags, tally};
use crate::dataset::{Dataset, Manifest};
use crate::error::hinted;
use crate::files;
use crate::grade::IsolationChoice;
use crate::ingest::is_dataset;
use crate::pipeline::build::{Built, build};
use crate::pipeline::{BuildSettings, Denial};
use crate::progress::Progress;
use crate::record::Tier;
use crate::select::{AssignRule, Condition, FieldPath, Rules};
use crate::split::{self, Weights};
use crate::text::{counted, some_of};

/// A change of interpreter can make every record drift, which would bury the result.
const MOST_SHOWN: usize = 20;

const MOST_SPLITS_IN_VIEWER: usize = 30;

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders of records, or built datasets; `-` reads standard input
    #[arg(value_name = "PATH", default_value = "records")]
    paths: Vec<PathBuf>,

    /// The folder to publish the dataset in
    #[arg(long, value_name = "DIR", default_value = "out/dataset")]
    out: PathBuf,

    /// Which content to include
    #[arg(long, default_value = "public")]
    tier: Tier,

    /// Keep only the records that meet this: FIELD=A|B, FIELD!=A, FIELD>=A or FIELD<A; may be repeated
    #[arg(long = "where", value_name = "COND")]
    filters: Vec<Condition>,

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

    /// Write the tables' JSONL as .jsonl.zst
    #[arg(long)]
    compress: bool,

    /// The dataset format; 2 has files and suites [default: the lowest that holds the cases]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=2))]
    format_version: Option<u32>,

    /// The splits, and their weights in records [default: an input dataset's, else train=80,validation=10,test=10]
    #[arg(long, value_name = "NAME=WEIGHT,…", help_heading = "Splits")]
    splits: Option<Weights>,

    /// Make K equal splits, fold_1 to fold_K
    #[arg(long, value_name = "K", conflicts_with = "splits", value_parser = folds, help_heading = "Splits")]
    folds: Option<Weights>,

    /// Put each record in the split that this field of it names
    #[arg(long, value_name = "FIELD", help_heading = "Splits")]
    splits_from: Option<FieldPath>,

    /// Put the records that meet a condition in this split, and deal the rest around them; may be repeated
    #[arg(long, value_name = "SPLIT:COND", help_heading = "Splits")]
    assign: Vec<AssignRule>,

    /// Chooses among the balanced deals
    #[arg(long, value_name = "N", default_value = "0", help_heading = "Splits")]
    seed: u64,

    /// Read and update the pins in this file, which belongs in version control
    #[arg(long, value_name = "FILE", help_heading = "Splits")]
    lock: Option<PathBuf>,

    /// Drop the pins, and the splits of input datasets, and deal every case anew
    #[arg(long, help_heading = "Splits")]
    resplit: bool,

    #[command(flatten, next_help_heading = "Splits")]
    linking: flags::Linking,

    #[command(flatten, next_help_heading = "Splits")]
    grouping: flags::Grouping,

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

/// The datasets among the paths.
fn input_datasets(args: &Args) -> Result<Vec<Manifest>> {
    let mut manifests = Vec::new();
    for path in args.paths.iter().filter(|path| is_dataset(path)) {
        if files::is_same(path, &args.out) {
            let message = format!("{} is both the input and --out, and would be lost", path.display());
            return Err(hinted(message, "give --out another folder"));
        }
        manifests.push(Dataset::open(path)?.manifest);
    }
    Ok(manifests)
}

/// Every split of the datasets, with its weight in the first that has it.
fn weights_of(datasets: &[Manifest]) -> Result<Weights> {
    let mut parts: Vec<(&String, f64)> = Vec::new();
    for split in datasets.iter().flat_map(|manifest| &manifest.options.splits) {
        if !parts.iter().any(|(name, _)| name.eq_ignore_ascii_case(&split.name)) {
            parts.push((&split.name, split.weight));
        }
    }
    if parts.is_empty() {
        return Ok(Weights::default());
    }
    let parts: Vec<_> = parts.iter().map(|(name, weight)| format!("{name}={weight}")).collect();
    parts
        .join(",")
        .parse()
        .map_err(|cause| hinted(format!("the input's splits cannot be used: {cause}"), "pass --splits"))
}

/// `program` is the whole command line's definition, by which the settings of a file are parsed.
pub fn run(mut args: Args, program: &clap::Command, terminal: &Arc<Terminal>) -> Result<Status> {
    let (mut about, mut extra_files) = Default::default();
    if let Some(config) = Config::read(args.execution.config.as_deref())? {
        terminal.note(&format!("using the settings in {}", config.path.display()));
        (about, extra_files) = build_config::about(&config)?;
        if let Some(matches) = build_config::with_settings(&config, program)? {
            args = Args::from_arg_matches(&matches)?;
        }
    }
    let datasets = input_datasets(&args)?;
    let weights = args.folds.or(args.splits).map_or_else(|| weights_of(&datasets), Ok)?;
    if let Some(rule) = args.assign.iter().find(|rule| weights.position(&rule.split).is_none()) {
        let message = format!("--assign {rule} names none of the splits {weights}");
        return Err(hinted(message, "correct its name, or add it to --splits"));
    }
    let mut rules = Rules {
        filters: args.filters,
        assign: args.assign,
        splits_from: args.splits_from,
        group_by: args.grouping.group_by,
    };
    if let Some(condition) = rules.conditions().find(|condition| !condition.has_value()) {
        return Err(hinted(format!("{condition} has no value"), "write the one that the public dataset leaves out"));
    }
    // One dataset alone keeps its groups anyway, but a new record could share a value with its cases.
    let mut inherited_group_by = Vec::new();
    for field in datasets.iter().flat_map(|manifest| &manifest.options.rules.group_by) {
        if args.paths.len() > 1 && !rules.group_by.contains(field) {
            terminal
                .note(&format!("grouping by `{field}` as an input dataset did, wherever that field is not withheld"));
            rules.group_by.push(field.clone());
            inherited_group_by.push(field.clone());
        }
    }
    let digests: BTreeSet<_> = datasets.into_iter().map(|manifest| manifest.dataset_sha256).collect();
    let options = BuildSettings {
        paths: args.paths,
        out: args.out,
        split: split::Options { weights, seed: args.seed, similarity: args.linking.similarity, rules: rules.sorted() },
        compress: args.compress,
        about,
        extra_files,
        inherited_group_by,
        from_datasets: digests.into_iter().collect(),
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
    let filled = || manifest.splits.iter().filter(|split| split.cases > 0).map(|split| &split.name);
    if filled().any(|name| name.eq_ignore_ascii_case("all")) {
        terminal.warn("Hugging Face reserves the split name `all`, so `datasets` cannot load this dataset by its card");
    }
    for name in filled().filter(|name| !name.chars().all(is_word_character_in_python)) {
        terminal.warn(&format!(
            "`datasets` cannot load this dataset by its card, since the split name `{name}` has a combining mark or a symbol"
        ));
    }
    if filled().count() > MOST_SPLITS_IN_VIEWER {
        terminal.warn(&format!("the Hub's viewer shows no dataset of more than {MOST_SPLITS_IN_VIEWER} splits"));
    }
}

/// Of the characters that a split's name may have. Unicode counts vowel signs and circled letters as alphabetic, and
/// Python's `\w` does not.
fn is_word_character_in_python(character: char) -> bool {
    !is_combining_mark(character) && !matches!(character, '\u{24b6}'..='\u{24e9}' | '\u{1f130}'..='\u{1f189}')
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
