//! `caseforge report`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::compare::named_results;
use super::{Status, Terminal};
use crate::progress::Progress;
use crate::record::Tier;
use crate::report;
use crate::score::comparison::NamedResults;
use crate::text::counted;

const FINDINGS_SHOWN: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `caseforge build` wrote
    dataset: PathBuf,

    /// Write the site to this folder, replacing any earlier report in it
    #[arg(long, value_name = "DIR", default_value = "out/report")]
    out: PathBuf,

    /// Show a file of `score --out` as the run NAME; repeat it to compare models
    #[arg(long, value_name = "NAME=RESULTS", value_parser = named_results)]
    results: Vec<NamedResults>,

    /// Show the mutation scores and survivors that `mutate --json` printed
    #[arg(long, value_name = "FILE")]
    mutations: Option<PathBuf>,

    /// Show the findings that `scan --json` printed
    #[arg(long, value_name = "FILE")]
    findings: Option<PathBuf>,
}

pub fn run(args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    let inputs = report::Inputs { results: args.results, mutations: args.mutations, findings: args.findings };
    let written = report::write(&args.dataset, &inputs, &args.out, &**terminal)?;
    let findings = &written.audit.findings;
    if written.manifest.options.tier == Tier::Member {
        terminal.warn("this is a member-tier dataset, so the report shows member-only content");
    }
    if !findings.is_empty() {
        terminal.error(
            &format!("the dataset failed its audit with {}", counted(written.audit.total_findings, "finding")),
            None,
        );
        for finding in findings.iter().take(FINDINGS_SHOWN) {
            let parts = [&finding.path, &finding.id, &finding.message].map(String::as_str);
            terminal.detail(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": "));
        }
        terminal.hint("every page of the report says so; `caseforge audit` lists the findings");
    }
    let verdict = if findings.is_empty() { "passed" } else { "FAILED" };
    terminal.say(&format!("{}; audit {verdict}", counted(written.cases, "case")));
    terminal.say(&format!("report  {}", written.overview.display()));
    terminal.json(&json!({
        "index": written.overview.to_string_lossy(),
        "cases": written.cases,
        "dataset_sha256": written.manifest.dataset_sha256,
        "findings": findings,
    }))?;
    Ok(Status::finding_if(!findings.is_empty()))
}
