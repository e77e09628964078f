//! `caseforge leaks`.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::{Status, Terminal, flags, tally};
use crate::error::hinted;
use crate::ingest::is_dataset;
use crate::pipeline::leaks::{Leaks, leaks};
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// Each split's records, or a dataset that holds it; a dataset without a name is checked against itself
    #[arg(value_name = "NAME=PATH", required = true)]
    sides: Vec<OsString>,

    #[command(flatten)]
    linking: flags::Linking,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<Status> {
    const USAGE: &str = "for example: caseforge leaks train=train.jsonl test=test.jsonl";
    let not_a_side = |side: &OsStr| hinted(format!("{} is neither NAME=PATH nor a dataset", side.display()), USAGE);
    let sides = args.sides.iter().map(|side| named_path(side).ok_or_else(|| not_a_side(side)));
    let sides = sides.collect::<Result<Vec<_>>>()?;
    let names: HashSet<_> = sides.iter().map(|(name, _)| name).collect();
    if names.len() < 2 && !names.contains(&None) {
        return Err(hinted("a leak needs at least two splits", USAGE));
    }
    let Leaks { leaks, crossing_groups, cases, rejections } = leaks(&sides, args.linking.similarity, terminal)?;
    tally::show_rejections(&rejections, terminal);
    leaks.iter().for_each(|leak| terminal.say(&format!("leak: {}", leak.message)));
    terminal.say(&match crossing_groups {
        0 => format!("no link crosses the splits of {}", counted(cases, "case")),
        _ => format!(
            "{} across splits, leaking {} of {cases}",
            counted(crossing_groups, "group"),
            counted(leaks.len(), "case")
        ),
    });
    // A record that cannot be read may hide a leak, so it is a finding too.
    let findings: Vec<_> = leaks.iter().map(|leak| json!(leak)).chain(rejections.iter().map(|it| json!(it))).collect();
    terminal.json(&json!({"findings": findings, "crossing_groups": crossing_groups}))?;
    Ok(Status::finding_if(!findings.is_empty()))
}

fn named_path(side: &OsStr) -> Option<(Option<String>, PathBuf)> {
    if is_dataset(Path::new(side)) {
        return Some((None, side.into()));
    }
    let mut parts = side.as_bytes().splitn(2, |&byte| byte == b'=').filter(|part| !part.is_empty());
    Some((Some(str::from_utf8(parts.next()?).ok()?.to_owned()), OsStr::from_bytes(parts.next()?).into()))
}
