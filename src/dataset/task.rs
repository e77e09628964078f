//! Makes a case's task from its row, so a task shows nothing that the tier withholds.

use anyhow::Result;

use super::{CaseRow, TaskMetadata, TaskRow, content_sha256};
use crate::code::{DEFAULT_ENTRY_POINT, Outline};
use crate::digest::Digest;
use crate::pyjson::Value;
use crate::record::{BROKEN, FIXED};

/// Names the wording below and the rules of `code::Outline`. A change to either takes a new number, and audits keep
/// the old ones.
pub const PROMPT_VERSION: u32 = 1;

/// The task of one case, before variants are merged.
#[derive(Clone, Debug)]
pub struct Draft {
    /// Cases of one split with the same key share a prompt and fixtures, and so a task.
    pub key: Digest,
    pub row: TaskRow,
}

impl Draft {
    /// `None` where the case has no entry point, or neither `broken` nor `fixed`.
    pub fn of(case: &CaseRow) -> Result<Option<Self>> {
        let extra = case.extra()?;
        let entry_point = extra.get("entry_point").and_then(Value::as_str).unwrap_or(DEFAULT_ENTRY_POINT);
        let outline =
            |stage| case.stage(stage).map(|stage| Outline::of_variant(&stage.source, entry_point, case.variant));
        let (broken, fixed) = (outline(BROKEN), outline(FIXED));
        let (shown, request, heading, code) = match (&broken, &fixed) {
            (Some(broken), _) => (broken, "Fix the bug in", "Code", broken.code_under_test()),
            (None, Some(fixed)) => (fixed, "Write", "Signature", fixed.signature().map(|line| format!("{line}\n"))),
            (None, None) => return Ok(None),
        };
        let Some(code) = code else { return Ok(None) };

        let mut input = format!("{request} the Python function `{entry_point}`.\n\n");
        for (heading, text) in [("Contract", &case.contract), ("Symptom", &case.symptom)] {
            if !text.trim().is_empty() {
                input += &format!("## {heading}\n\n{}\n\n", text.trim());
            }
        }
        let longest_run = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        input += &format!("## {heading}\n\n{fence}python\n{code}{fence}\n\n");
        input += "Reply with the whole function in one Python code block.\n";

        let key = Digest::of_parts([input.as_str()].into_iter().chain(shown.harness()));
        let metadata = TaskMetadata {
            evaluation_group: case.evaluation_group.clone(),
            category: case.category.clone(),
            entry_point: entry_point.to_owned(),
            case_ids: Vec::new(),
        };
        let target = fixed.as_ref().and_then(Outline::code_under_test).unwrap_or_default();
        let (id, split) = (case.id.clone(), case.split.clone());
        Ok(Some(Self { key, row: TaskRow { id, split, input, target, metadata, content_sha256: String::new() } }))
    }
}

impl TaskRow {
    /// Completes the draft of a task's smallest case with all its cases' ids, ascending.
    pub fn with_cases(mut self, case_ids: Vec<String>) -> Self {
        self.metadata.case_ids = case_ids;
        self.content_sha256 = content_sha256(&self);
        self
    }
}
