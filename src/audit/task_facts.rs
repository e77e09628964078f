//! The little that an audit keeps of a task.

use crate::dataset::TaskRow;
use crate::digest::Digest;

const PARTS: [&str; 3] = ["input", "target", "metadata"];

/// The task of one case, before variants are merged.
pub(super) struct ExpectedTask {
    pub key: Digest,
    pub parts: TaskParts,
}

pub(super) struct TaskFacts {
    /// As recomputed.
    pub content: Digest,
    pub parts: TaskParts,
    pub case_ids: Box<[String]>,
}

impl ExpectedTask {
    pub fn of(key: Digest, draft: &TaskRow) -> Self {
        Self { key, parts: TaskParts::of(draft) }
    }
}

/// A task without the ids of its cases.
pub(super) struct TaskParts {
    all: Digest,
    /// In the order of [`PARTS`]. Too short to prove anything, they only tell which part differs.
    hints: [u32; 3],
}

impl TaskParts {
    pub fn of(task: &TaskRow) -> Self {
        let about = &task.metadata;
        let metadata = Digest::of_parts([&about.evaluation_group, &about.category, &about.entry_point, &task.language]);
        let parts = [Digest::of(&task.input), Digest::of(&task.target), metadata];
        Self { all: Digest::of_parts(parts), hints: parts.map(|part| part.prefix() as u32) }
    }

    /// The names of the columns that differ.
    pub fn differences(&self, other: &Self) -> Vec<&'static str> {
        let differing = (0..PARTS.len()).filter(|&part| self.hints[part] != other.hints[part]);
        let names: Vec<_> = differing.map(|part| PARTS[part]).collect();
        if names.is_empty() && self.all != other.all { PARTS.into() } else { names }
    }
}
