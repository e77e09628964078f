//! `caseforge leaks`.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::{Status, Terminal, flags, tally};
use crate::error::hinted;
use crate::ingest::is_dataset;
use crate::pipeline::leaks::{Leaks, Running, leaks};
use crate::progress::Progress;
use crate::text::{counted, some_of};

#[derive(clap::Args)]
pub struct Args {
    /// Each split's records, or a dataset that holds it; a dataset without a name is checked against itself
    #[arg(value_name = "NAME=PATH", required = true)]
    sides: Vec<OsString>,

    /// Also run each repair against the checks of like cases in other splits
    #[arg(long)]
    run: bool,

    #[command(flatten)]
    linking: flags::Linking,

    #[command(flatten)]
    execution: flags::RunFlags,
}

pub fn run(args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    const USAGE: &str = "for example: caseforge leaks train=train.jsonl test=test.jsonl";
    let not_a_side = |side: &OsStr| hinted(format!("{} is neither NAME=PATH nor a dataset", side.display()), USAGE);
    let sides = args.sides.iter().map(|side| named_path(side).ok_or_else(|| not_a_side(side)));
    let sides = sides.collect::<Result<Vec<_>>>()?;
    let names: HashSet<_> = sides.iter().map(|(name, _)| name).collect();
    if names.len() < 2 && !names.contains(&None) {
        return Err(hinted("a leak needs at least two splits", USAGE));
    }
    let find = |running: Option<Running>| leaks(&sides, args.linking.similarity, running, &**terminal);
    let seconds = args.execution.seconds_for_strangers();
    let Leaks { leaks, crossing_groups, cases, rejections, passed_over, too_weak } = if args.run {
        args.execution.run(terminal, |executor| find(Some(Running { executor, seconds })))?.0
    } else {
        find(None)?
    };
    if !passed_over.is_empty() {
        let paths: Vec<_> = passed_over.iter().map(|path| path.to_string_lossy()).collect();
        terminal.warn(&format!("passed over {} with no records: {}", counted(paths.len(), "path"), some_of(&paths, 5)));
    }
    tally::show_unproven(&too_weak, terminal);
    terminal.note("this compares whole cases; `caseforge scan` finds a case inside other code or text");
    tally::show_rejections(&rejections, terminal);
    leaks.iter().for_each(|leak| terminal.say(&format!("leak: {}", leak.message)));
    terminal.say(&match crossing_groups {
        0 => format!("no link crosses the splits of {}", counted(cases, "case")),
        _ => format!(
            "{} across splits, leaking {} of {cases}",
            counted(crossing_groups, "group"),
            counted(leaks.iter().map(|leak| (&leak.split, &leak.id)).collect::<HashSet<_>>().len(), "case")
        ),
    });
    // A record that cannot be read may hide a leak, so it is a finding too.
    let findings: Vec<_> = leaks.iter().map(|leak| json!(leak)).chain(rejections.iter().map(|it| json!(it))).collect();
    terminal.json(&json!({"findings": findings, "crossing_groups": crossing_groups, "too_weak": too_weak}))?;
    Ok(Status::finding_if(!findings.is_empty()))
}

fn named_path(side: &OsStr) -> Option<(Option<String>, PathBuf)> {
    if is_dataset(Path::new(side)) {
        return Some((None, side.into()));
    }
    let mut parts = side.as_bytes().splitn(2, |&byte| byte == b'=').filter(|part| !part.is_empty());
    Some((Some(str::from_utf8(parts.next()?).ok()?.to_owned()), OsStr::from_bytes(parts.next()?).into()))
}
