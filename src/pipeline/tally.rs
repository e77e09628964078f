//! Accounts for every record read.

use std::path::PathBuf;

use serde::Serialize;

use crate::case::NoTask;
use crate::dataset::RecordCounts;
use crate::ingest::{Archive, Entry, State};
use crate::record::Reason;
use crate::verify::Drift;

#[derive(Debug, Serialize)]
pub struct Rejection {
    pub id: String,
    pub path: String,
    pub line: u64,
    pub reason: Reason,
    pub message: String,
    #[serde(skip)]
    pub hint: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Drifted {
    pub id: String,
    pub path: String,
    pub line: u64,
    pub changes: Vec<Drift>,
}

/// A sound case that something could not be done for, and why.
#[derive(Debug, Serialize)]
pub struct SkippedCase {
    pub id: String,
    pub message: String,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub counts: RecordCounts,
    pub rejections: Vec<Rejection>,
    pub drifted: Vec<Drifted>,
    /// Ids of kept records.
    pub unstable: Vec<String>,
    pub ungrouped: Vec<String>,
    pub without_task: Vec<SkippedCase>,
    /// Only if the build was asked to try each task.
    pub unscorable: Vec<SkippedCase>,
    pub passed_over: Vec<PathBuf>,
}

impl Tally {
    /// A sound entry counts as kept if `is_shown` holds for its index, and else as withheld.
    pub(super) fn of(archive: &Archive, is_shown: impl Fn(usize) -> bool) -> Self {
        let mut tally = Self { passed_over: archive.passed_over.clone(), ..Self::default() };
        for (index, entry) in archive.entries.iter().enumerate() {
            match &entry.state {
                State::Dropped => continue,
                State::Repeated => tally.counts.repeated += 1,
                State::Filtered => tally.counts.filtered += 1,
                State::Sound if !is_shown(index) => tally.counts.withheld += 1,
                State::Sound => {
                    tally.counts.kept += 1;
                    if entry.links.is_ungrouped() {
                        tally.ungrouped.push(entry.id.clone());
                    }
                }
                State::Rejected(defect) => tally.rejections.push(Rejection {
                    id: entry.id.clone(),
                    path: path_of(archive, entry),
                    line: entry.place.line,
                    reason: defect.reason,
                    message: defect.full_message(),
                    hint: defect.hint.clone(),
                }),
            }
            if entry.derived.is_some() {
                tally.counts.derived += 1;
            } else {
                tally.counts.read += 1;
            }
        }
        tally.counts.rejected = tally.rejections.len();
        tally.counts.ungrouped = tally.ungrouped.len();
        tally
    }

    /// Adds what running a kept record showed.
    pub(super) fn add_run(
        &mut self,
        archive: &Archive,
        entry: &Entry,
        changes: Vec<Drift>,
        is_unstable: bool,
        no_task: Option<&NoTask>,
    ) {
        if !changes.is_empty() {
            let (id, path) = (entry.id.clone(), path_of(archive, entry));
            self.drifted.push(Drifted { id, path, line: entry.place.line, changes });
        }
        if is_unstable {
            self.unstable.push(entry.id.clone());
        }
        if let Some(reason) = no_task {
            self.without_task.push(SkippedCase { id: entry.id.clone(), message: reason.to_string() });
        }
        (self.counts.drifted, self.counts.unstable) = (self.drifted.len(), self.unstable.len());
    }
}

fn path_of(archive: &Archive, entry: &Entry) -> String {
    archive.files[entry.place.file].path.display().to_string()
}
