//! The one model of a case: its text, and its stages with their code and tests apart. Does no I/O and runs nothing.
//!
//! A reader fills a [`CaseText`], from a record or from a dataset's row, and [`whole_programs`] makes the [`Case`].
//! Prompts, links, labels, grades, the report and the audit all ask that one value what is code and what is tests.

mod language;
mod model;
mod report;
mod task;
mod whole;

pub use language::other_language;
pub use model::{
    ATTEMPT, BROKEN, Case, CaseText, DEFAULT_ENTRY_POINT, FIXED, NoTask, Role, Stage, StageText, StoredRun, Subject,
    SubjectKind, stage_rank,
};
pub use report::{Observation, Outcome, Report};
pub use task::{PROMPT_VERSION, Task, prompt};
pub use whole::{StageCode, TestCode, harness_start, providers_in_plain_code, whole_programs};
