//! `caseforge audit`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Status, Terminal, flags};
use crate::attest::read_public_key;
use crate::audit::{Audit, Finding, Options, audit};
use crate::dataset::Dataset;
use crate::digest::Digest;
use crate::progress::Progress;
use crate::text::counted;

/// A screen should show every kind of finding; `--json` has more of each.
const SHOWN_PER_REASON: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `build` wrote, or a download of it
    #[arg(value_name = "DATASET")]
    dataset: PathBuf,

    /// Require this published digest: the dataset's, or that of its SHA256SUMS
    #[arg(long, value_name = "SHA256", value_parser = digest)]
    expect: Option<String>,

    /// Tie each case to its record in this file or folder; may be repeated
    #[arg(long, value_name = "PATH")]
    records: Vec<PathBuf>,

    /// Require this statement of `caseforge attest` to be about the dataset
    #[arg(long, value_name = "FILE", requires = "key")]
    attestation: Option<PathBuf>,

    /// The public Ed25519 key that must have signed it, in OpenSSH or PEM form
    #[arg(long, value_name = "PUBLIC_KEY", requires = "attestation")]
    key: Option<PathBuf>,

    /// Run every program again, never from the cache
    #[arg(long)]
    replay: bool,

    #[command(flatten)]
    execution: flags::RunFlags,
}

fn digest(text: &str) -> Result<String, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let hex = text.strip_prefix("sha256:").unwrap_or(&text);
    if Digest::is_hex(hex) { Ok(hex.to_owned()) } else { Err("give all 64 hex digits of the digest") }
}

pub fn run(mut args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    // Found now, and not after the long part.
    args.records.iter().filter(|path| path.as_os_str() != "-").try_for_each(|path| fs_err::metadata(path).map(drop))?;
    let mut options =
        Options { expect: args.expect.take(), records: std::mem::take(&mut args.records), ..Options::default() };
    if let (Some(envelope), Some(key)) = (&args.attestation, &args.key) {
        options.attestation = Some((fs_err::read(envelope)?, read_public_key(key)?));
    }
    let mut executions = Default::default();
    let result = if args.replay {
        args.execution.no_cache = true;
        warn_of_other_limits(&args, terminal);
        let result;
        (result, executions) =
            args.execution.run(terminal, |executor| audit(&args.dataset, &options, Some(executor), &**terminal))?;
        result
    } else {
        audit(&args.dataset, &options, None, &**terminal)?
    };
    show(&result, terminal);
    let mut json = serde_json::json!(result);
    json["executions"] = serde_json::json!({"run": executions.run, "cached": executions.cached});
    terminal.json(&json)?;
    Ok(Status::finding_if(result.total_findings > 0))
}

/// The dataset's own limits are not adopted, since a stranger chose them.
fn warn_of_other_limits(args: &Args, terminal: &Terminal) {
    let Ok(Dataset { manifest, .. }) = Dataset::open(&args.dataset) else { return };
    let (built, limits) = ((manifest.options.timeout_seconds, manifest.options.memory_mib), args.execution.limits());
    if built != (limits.cpu_seconds, limits.memory_mib) {
        let (seconds, mib) = built;
        terminal.warn(&format!(
            "it was built with --timeout {seconds} --memory {mib}; under other limits, outcomes may differ"
        ));
    }
}

fn show(audit: &Audit, terminal: &Terminal) {
    let mut shown = 0;
    for findings in audit.findings.chunk_by(|left, right| left.reason == right.reason) {
        for Finding { reason, path, id, message } in findings.iter().take(SHOWN_PER_REASON) {
            let place = if id.is_empty() { path.clone() } else { format!("{path}: {id}") };
            let reason = serde_json::json!(reason);
            terminal.say(&format!("{}: {place}: {message}", reason.as_str().unwrap_or_default()));
            shown += 1;
        }
    }
    if shown < audit.total_findings {
        terminal.say(&format!("… and {} more; --json lists up to 100 of each kind", audit.total_findings - shown));
    }
    if shown > 0 {
        terminal.say("");
    }
    for (heading, items) in [("checked:", &audit.checked), ("not checked:", &audit.unchecked)] {
        terminal.say(heading);
        items.iter().for_each(|item| terminal.say(&format!("  {item}")));
    }
    for (name, digest) in [("dataset digest   ", &audit.dataset_sha256), ("SHA256SUMS digest", &audit.sums_sha256)] {
        digest.iter().for_each(|digest| terminal.say(&format!("{name}  {digest}")));
    }
    terminal.say(&match audit.total_findings {
        0 => "the audit passed".to_owned(),
        count => format!("the audit failed with {}", counted(count, "finding")),
    });
}
