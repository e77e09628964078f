//! `caseforge attest`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Status, Terminal, flags};
use crate::attest::{read_private_key, seal};
use crate::audit::{Options, audit};
use crate::error::hinted;
use crate::files;
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `build` wrote
    #[arg(value_name = "DATASET")]
    dataset: PathBuf,

    /// A private Ed25519 key without a passphrase, in OpenSSH or PEM form
    #[arg(long, value_name = "KEY")]
    key: PathBuf,

    /// Where to write the signed statement: outside the dataset, or under a name that starts with a dot
    #[arg(long, value_name = "FILE", value_parser = flags::output_file())]
    out: PathBuf,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<Status> {
    let key = read_private_key(&args.key)?;
    if files::is_same(&args.key, &args.out) {
        return Err(hinted("--out is the key", "write the attestation to another file"));
    }
    let is_hidden = args.out.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    if files::is_inside(&args.out, &args.dataset) && !is_hidden {
        let message = format!("{} is inside the dataset, where an audit would find it extra", args.out.display());
        return Err(hinted(message, "write it beside the dataset, or under a name that starts with a dot"));
    }
    let audit = audit(&args.dataset, &Options { makes_statement: true, ..Options::default() }, None, terminal)?;
    let statement = audit.statement.as_ref().filter(|_| audit.total_findings == 0);
    match statement {
        Some(statement) => {
            files::replace(&args.out, seal(&statement.to_bytes(), &key)?.as_bytes())?;
            terminal.say(&format!(
                "signed {}, and wrote {}",
                audit.dataset_sha256.as_deref().unwrap_or_default(),
                args.out.display()
            ));
        }
        None => {
            let message = format!("nothing was signed: the audit has {}", counted(audit.total_findings, "finding"));
            terminal.error(&message, Some("`caseforge audit` shows them"));
        }
    }
    terminal.json(&json!({
        "signed": statement.is_some(),
        "dataset_sha256": audit.dataset_sha256,
        "sums_sha256": audit.sums_sha256,
        "findings": audit.findings,
    }))?;
    Ok(Status::finding_if(statement.is_none()))
}
