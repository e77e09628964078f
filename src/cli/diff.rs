//! `caseforge diff`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{Status, Terminal};
use crate::audit::diff::{Diff, diff};
use crate::progress::Progress;
use crate::text::{counted, some_of};

/// Of each kind of change; `--json` has all.
const MOST_LINES: usize = 50;

#[derive(clap::Args)]
pub struct Args {
    /// The earlier dataset
    #[arg(value_name = "OLD")]
    old: PathBuf,

    /// The later dataset
    #[arg(value_name = "NEW")]
    new: PathBuf,

    /// Show the changed code and tests as unified diffs
    #[arg(long)]
    patch: bool,
}

pub fn run(args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    let diff = diff(&args.old, &args.new, args.patch, &**terminal)?;
    show(&diff, terminal);
    if !diff.moved.is_empty() || !diff.moved_groups.is_empty() {
        terminal.warn(&format!(
            "{} and {} changed split, so a model trained on one dataset may have seen the other's held-out cases",
            counted(diff.moved.len(), "case"),
            counted(diff.moved_groups.len(), "group"),
        ));
    }
    terminal.json(&diff)?;
    Ok(Status::Done)
}

fn show(diff: &Diff, terminal: &Terminal) {
    list(terminal, "setting", &diff.settings, |it| format!("{}: {} -> {}", it.name, it.old, it.new));
    list(terminal, "added", &diff.added, |it| format!("{} ({})", it.id, it.split));
    list(terminal, "removed", &diff.removed, |it| format!("{} ({})", it.id, it.split));
    list(terminal, "changed", &diff.changed, |it| format!("{}: {}", it.id, some_of(&it.fields, 8)));
    list(terminal, "regrouped", &diff.regrouped, |it| format!("{}: {} -> {}", it.id, it.from, it.to));
    list(terminal, "moved", &diff.moved, |it| format!("{}: {} -> {}", it.id, it.from, it.to));
    list(terminal, "moved", &diff.moved_groups, |it| format!("{} {:?}: {} -> {}", it.kind, it.name, it.from, it.to));
    if !terminal.wants_json() {
        diff.changed.iter().filter_map(|case| case.patch.as_deref()).for_each(|patch| terminal.say_code(patch));
    }
    let (added, removed, changed) = (diff.added.len(), diff.removed.len(), diff.changed.len());
    let (moved, unchanged, tasks) = (diff.moved.len(), diff.unchanged, &diff.tasks);
    terminal.say(&format!(
        "cases: {added} added, {removed} removed, {changed} changed, {moved} moved, {unchanged} unchanged"
    ));
    let (added, removed, changed) = (tasks.added.len(), tasks.removed.len(), tasks.changed.len());
    terminal.say(&format!("tasks: {added} added, {removed} removed, {changed} changed"));
}

fn list<T>(terminal: &Terminal, label: &str, items: &[T], describe: impl Fn(&T) -> String) {
    items.iter().take(MOST_LINES).for_each(|item| terminal.say(&format!("{label:<9} {}", describe(item))));
    if items.len() > MOST_LINES {
        terminal.say(&format!("{label:<9} … and {} more; --json lists them all", items.len() - MOST_LINES));
    }
}
