//! The one model of a case: its text, its stages' code, and its suites of tests. Does no I/O and runs nothing.
//!
//! A reader fills a [`CaseText`], from a record or from a dataset's row, and [`case_of`] makes the [`Case`].
//! Prompts, links, labels, grades, the report and the audit all ask that one value what is code and what is tests.

mod braced;
mod in_parts;
mod model;
mod parts;
mod reading;
mod report;
mod task;
mod task_in_parts;
mod whole;
mod wording;

pub use braced::{entry_of, shown_for_writing};
pub use model::{
    ATTEMPT, BROKEN, Case, CaseText, DEFAULT_ENTRY_POINT, FIXED, NoTask, Role, Stage, StageText, StoredRun, Subject,
    SubjectKind, stage_rank,
};
pub use parts::{
    Call, Compare, DEFAULT_MAIN_FILE, Exchange, Files, GENERATED_CHECK, HARDENED, HARNESS, Matching, Parts, Suite,
    Tests, heading_start, is_python_file, joined_source, python_sources, sources_in,
};
pub use reading::case_of;
pub use report::{Observation, Outcome, Report};
pub use task::{PROMPT_VERSION, Task};
pub use task_in_parts::{answer_paths, stage_to_repair};
pub use whole::{StageCode, TestCode, harness_start, providers_in_plain_code, whole_programs};
pub use wording::prompt;
