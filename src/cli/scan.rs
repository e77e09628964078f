//! `caseforge scan`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Status, Terminal, flags, tally};
use crate::dataset::Dataset;
use crate::output::refuse_inside_dataset;
use crate::progress::Progress;
use crate::scan::{Evidence, Finding, Options, Reason, Search, Summary, scan};
use crate::text::{counted, excerpt, percent, some_of};

/// Cases that are shown with their lines, and those that get one line each.
const SHOWN_IN_FULL: usize = 20;
const SHOWN_AT_ALL: usize = 200;
const LINES_OF_A_MATCH: usize = 8;
const COLUMN_WIDTH: usize = 56;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `build` wrote
    #[arg(value_name = "DATASET")]
    dataset: PathBuf,

    /// Folders of source and Markdown files, or JSONL (also gzip or zstd), JSON, Parquet and Arrow files
    #[arg(value_name = "CORPUS", required = true)]
    corpus: Vec<PathBuf>,

    /// Look only for the cases of this split; may be repeated [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    split: Vec<String>,

    /// Read only this field of each row, as a dotted path; may be repeated [default: all its text]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    field: Vec<String>,

    /// Also run the documents' functions against the cases' checks, to find those that solve one in other words
    #[arg(long)]
    run: bool,

    /// Write the corpus here, without the flagged documents and those that could not be read
    #[arg(long, value_name = "DIR")]
    clean: Option<PathBuf>,

    #[command(flatten)]
    execution: flags::RunFlags,
}

pub fn run(mut args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    let seconds = args.execution.seconds_for_strangers();
    args.execution.default_to_limits_of(&Dataset::open(&args.dataset)?.manifest.options)?;
    args.clean.iter().try_for_each(|out| refuse_inside_dataset(out, &args.dataset))?;
    let options = Options {
        search: Search { dataset: args.dataset, splits: args.split, fields: args.field, runs: args.run },
        corpus: &args.corpus,
        clean: args.clean.as_ref(),
        threads: args.execution.jobs(),
        seconds,
        is_on_cluster: args.execution.is_on_cluster(),
    };
    let summary = if args.run || options.is_on_cluster {
        args.execution.run(terminal, |executor| scan(&options, Some(executor), &**terminal))?.0
    } else {
        scan(&options, None, &**terminal)?
    };
    show_findings(&summary, terminal);
    show_limits(&summary, terminal);
    show_totals(&summary, terminal);
    if let Some(out) = &args.clean {
        let left_out = counted(summary.flagged_documents + summary.unreadable as usize, "document");
        terminal.say(&format!("wrote the corpus without {left_out} to {}", out.display()));
        if !summary.files_left_out.is_empty() {
            let files = counted(summary.files_left_out.len(), "file");
            terminal.note(&format!("left out {files} whole: {}", some_of(&summary.files_left_out, 10)));
        }
    }
    terminal.json(&summary)?;
    Ok(Status::finding_if(!summary.findings.is_empty() || summary.unreadable > 0))
}

fn show_findings(summary: &Summary, terminal: &Terminal) {
    for (number, Evidence { finding, case_text, document_text }) in
        summary.evidence.iter().take(SHOWN_AT_ALL).enumerate()
    {
        let Finding { id, split, path, line, reason, similarity, .. } = finding;
        let what = match reason {
            Reason::IdenticalCode => "has its code".to_owned(),
            Reason::SimilarCode => format!("has nearly its code (similarity {similarity:.2})"),
            Reason::Contract => format!("quotes its contract (similarity {similarity:.2})"),
            Reason::Fixtures => format!("quotes its fixtures (similarity {similarity:.2})"),
            Reason::PassesTests => "has code that passes its tests".to_owned(),
        };
        let others = summary.findings.iter().filter(|it| it.id == *id).count().saturating_sub(1);
        let more =
            if others > 0 { format!(", and it is in {}", counted(others, "more document")) } else { String::new() };
        terminal.say(&format!("{id} ({split}): {path}:{line} {what}{more}"));
        if number < SHOWN_IN_FULL {
            side_by_side(case_text, document_text).iter().for_each(|line| terminal.say(line));
            terminal.say("");
        }
    }
    if summary.evidence.len() > SHOWN_AT_ALL {
        terminal
            .say(&format!("… and {} more cases; --json lists every finding", summary.evidence.len() - SHOWN_AT_ALL));
    }
}

/// The case on the left. Without its text, the document has the whole width.
fn side_by_side(case: &str, document: &str) -> Vec<String> {
    let width = if case.is_empty() { 2 * COLUMN_WIDTH } else { COLUMN_WIDTH };
    let [left, right] = [case, document].map(|text| {
        let lines: Vec<_> =
            text.lines().filter(|line| !line.trim().is_empty()).map(|line| line.replace('\t', "    ")).collect();
        let margin = lines.iter().map(|line| line.len() - line.trim_start_matches(' ').len()).min().unwrap_or(0);
        let shown =
            lines.iter().take(LINES_OF_A_MATCH).map(|line| excerpt(line[margin..].trim_end(), width - 1).into_owned());
        shown.chain(lines.get(LINES_OF_A_MATCH).map(|_| "…".to_owned())).collect::<Vec<_>>()
    });
    let row = |number: usize| {
        let [left, right] = [&left, &right].map(|lines| lines.get(number).map_or("", String::as_str));
        let left_width = if case.is_empty() { 0 } else { COLUMN_WIDTH };
        format!("  {left:<left_width$} │ {right}").trim_end().to_owned()
    };
    (0..left.len().max(right.len())).map(row).collect()
}

fn show_limits(summary: &Summary, terminal: &Terminal) {
    if !summary.too_short.is_empty() {
        let (count, ids) = (counted(summary.too_short.len(), "case"), some_of(&summary.too_short, 10));
        terminal.note(&format!("the code of {count} is too short to be told from an idiom once it is renamed: {ids}"));
    }
    if !summary.plain_fixtures.is_empty() {
        let (count, ids) = (counted(summary.plain_fixtures.len(), "case"), some_of(&summary.plain_fixtures, 10));
        terminal.note(&format!("the fixtures of {count} are too few or too plain to be found by themselves: {ids}"));
    }
    if !summary.unjudged.is_empty() {
        let (count, ids) = (counted(summary.unjudged.len(), "case"), some_of(&summary.unjudged, 10));
        terminal.warn(&format!("{count} cannot be judged by their contract or fixtures either: {ids}"));
    }
    tally::show_unproven(&summary.too_weak, terminal);
    if summary.passed_over > 0 {
        terminal.note(&format!("passed over {} with no text", counted(summary.passed_over as usize, "binary file")));
    }
    for document in summary.unreadable_documents.iter().take(10) {
        let place =
            if document.line == 0 { document.path.clone() } else { format!("{}:{}", document.path, document.line) };
        terminal.error(&format!("cannot read {place}: {}", document.message), None);
    }
}

fn show_totals(summary: &Summary, terminal: &Terminal) {
    let mut rows = vec![["split", "cases", "found", "share"].map(String::from).to_vec()];
    for (name, split) in &summary.splits {
        rows.push(vec![
            name.clone(),
            split.cases.to_string(),
            split.contaminated.to_string(),
            percent(split.contaminated, split.cases),
        ]);
    }
    terminal.table(&rows);
    let (documents, megabytes) = (counted(summary.documents as usize, "document"), summary.bytes as f64 / 1e6);
    terminal.say("");
    terminal.say(&format!("{documents} read ({megabytes:.1} MB), {} flagged", summary.flagged_documents));
    if summary.unreadable > 0 {
        terminal
            .say(&format!("NOT READ: {}, which may hold any case", counted(summary.unreadable as usize, "document")));
    }
}
