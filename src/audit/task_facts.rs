//! The little that an audit keeps of a task.

use crate::dataset::TaskRow;
use crate::digest::Digest;

pub(super) const PARTS: [&str; 3] = ["input", "target", "metadata"];

/// The task of one case, before variants are merged.
pub(super) struct ExpectedTask {
    pub key: Digest,
    pub parts: [Digest; 3],
}

pub(super) struct TaskFacts {
    /// As recomputed.
    pub content_sha256: String,
    pub parts: [Digest; 3],
    pub case_ids: Vec<String>,
}

impl ExpectedTask {
    pub fn of(key: Digest, draft: &TaskRow) -> Self {
        Self { key, parts: parts(draft) }
    }
}

/// In the order of [`PARTS`], without the cases' ids.
pub(super) fn parts(task: &TaskRow) -> [Digest; 3] {
    let about = &task.metadata;
    let metadata = Digest::of_parts([&about.evaluation_group, &about.category, &about.entry_point, &task.language]);
    [Digest::of(&task.input), Digest::of(&task.target), metadata]
}
