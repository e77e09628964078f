//! Shows what became of the records read.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::Terminal;
use crate::exec::Counts;
use crate::pipeline::{Rejection, SkippedCase, Tally};
use crate::progress::Progress;
use crate::scan::Unproven;
use crate::text::{counted, some_of};

/// More rejections than this are a flood, of which only a few of each kind are shown.
const MOST_REJECTIONS_SHOWN: usize = 100;
const SHOWN_OF_EACH_KIND: usize = 10;
const MOST_REASONS_SHOWN: usize = 20;

pub fn show_passed_over(tally: &Tally, terminal: &Terminal) {
    let paths: Vec<_> = tally.passed_over.iter().map(|path| path.to_string_lossy()).collect();
    if !paths.is_empty() {
        terminal.note(&format!("passed over {} with no records: {}", counted(paths.len(), "path"), some_of(&paths, 5)));
    }
}

pub fn show_rejections(rejections: &[Rejection], terminal: &Terminal) {
    let mut given = HashSet::new();
    let is_flood = rejections.len() > MOST_REJECTIONS_SHOWN;
    let mut counts = BTreeMap::new();
    for Rejection { id, path, line, reason, message, hint, .. } in rejections {
        let count = counts.entry(reason).or_insert(0);
        *count += 1;
        if is_flood && *count > SHOWN_OF_EACH_KIND {
            continue;
        }
        let id = if id.is_empty() { String::new() } else { format!(" {id}:") };
        terminal.error(&format!("{path}:{line}:{id} {message}"), hint.as_deref().filter(|hint| given.insert(*hint)));
    }
    if is_flood {
        terminal.note(&format!("only the first {SHOWN_OF_EACH_KIND} of each kind are shown; --json lists them all"));
        for (reason, count) in counts {
            terminal.detail(&format!("{count} {}", json!(reason).as_str().unwrap_or_default()));
        }
    }
}

/// One line for each reason.
pub fn show_skipped(skipped: &[SkippedCase], terminal: &Terminal) {
    let mut ids: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for case in skipped {
        ids.entry(&case.message).or_default().push(&case.id);
    }
    for (message, ids) in ids.iter().take(MOST_REASONS_SHOWN) {
        terminal.note(&format!("skipped {}: {message}", some_of(ids, 5)));
    }
    if ids.len() > MOST_REASONS_SHOWN {
        terminal.note(&format!("skipped {} in all; --json lists them", counted(skipped.len(), "case")));
    }
}

pub fn show_unproven(cases: &[Unproven], terminal: &Terminal) {
    let mut ids: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for case in cases {
        ids.entry(&case.message).or_default().push(&case.id);
    }
    for (message, ids) in ids.iter().take(MOST_REASONS_SHOWN) {
        terminal.note(&format!("running cannot find {}: {message}", some_of(ids, 10)));
    }
}

/// Shows the drift of at most `most_drifted` records.
pub fn show_runs(tally: &Tally, most_drifted: usize, terminal: &Terminal) {
    for drifted in tally.drifted.iter().take(most_drifted) {
        terminal.warn(&format!("{}:{}: {} drifted from its recorded block", drifted.path, drifted.line, drifted.id));
        drifted.changes.iter().for_each(|change| terminal.detail(&change.to_string()));
    }
    if tally.drifted.len() > most_drifted {
        terminal
            .warn(&format!("{} more drifted; `caseforge verify` shows them all", tally.drifted.len() - most_drifted));
    }
    if !tally.unstable.is_empty() {
        terminal.warn(&format!("unstable output, which changes from run to run: {}", some_of(&tally.unstable, 10)));
        terminal.hint("sort sets before printing them, seed `random`, and print no clock or address");
    }
}

/// "28 records read: 27 kept, 1 rejected; 2 drifted".
pub fn counts_line(tally: &Tally) -> String {
    let counts = tally.counts;
    let listed = |parts: &[(usize, &str)]| -> String {
        parts.iter().filter(|(count, _)| *count > 0).map(|(count, name)| format!(", {count} {name}")).collect()
    };
    let of_kept =
        listed(&[(counts.drifted, "drifted"), (counts.unstable, "unstable"), (counts.ungrouped, "ungrouped")]);
    format!(
        "{} read{}: {} kept{}{}",
        counted(counts.read, "record"),
        listed(&[(counts.derived, "derived")]),
        counts.kept,
        of_kept.strip_prefix(", ").map(|parts| format!(" ({parts})")).unwrap_or_default(),
        listed(&[
            (counts.rejected, "rejected"),
            (counts.withheld, "withheld"),
            (counts.filtered, "filtered out"),
            (counts.repeated, "repeated")
        ]),
    )
}

pub fn executions_line(executions: Counts) -> String {
    format!("{} run, {} from the cache", counted(executions.run as usize, "program"), executions.cached)
}

/// The keys that `build` and `verify` share. A flood of rejections makes it large, so make it only for `--json`.
pub fn to_json(tally: &Tally, executions: Counts) -> Value {
    json!({
        "records": tally.counts,
        "executions": {"run": executions.run, "cached": executions.cached},
        "passed_over": tally.passed_over.len(),
        "rejections": tally.rejections,
        "drift": tally.drifted,
    })
}
