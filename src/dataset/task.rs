//! Makes a case's row of `tasks`. The task comes from the case's own row, so it shows nothing that the tier withholds.

use super::hashes::content_sha256;
use super::rows::{CaseRow, TaskMetadata, TaskRow};
use crate::case::Task;

impl TaskRow {
    /// The task of one case, before variants are merged.
    pub fn draft(case: &CaseRow, entry_point: &str, task: Task) -> Self {
        let metadata = TaskMetadata {
            evaluation_group: case.evaluation_group.clone(),
            category: case.category.clone(),
            entry_point: entry_point.to_owned(),
            case_ids: Vec::new(),
        };
        let (id, split) = (case.id.clone(), case.split.clone());
        Self {
            id,
            split,
            input: task.input,
            target: task.target,
            metadata,
            content_sha256: String::new(),
            language: case.language.clone(),
        }
    }

    /// Completes the draft of a task's smallest case with all its cases' ids, ascending.
    pub fn with_cases(mut self, case_ids: Vec<String>) -> Self {
        self.metadata.case_ids = case_ids;
        self.content_sha256 = content_sha256(&self);
        self
    }
}
