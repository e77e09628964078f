//! What was done to a reply, and why it may hold no usable code.

use std::collections::BTreeSet;

use serde::Serialize;

/// Results list these by name, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    ThinkingDropped,
    EndTokenCut,
    /// From fences, tags or prose.
    CodeExtracted,
    DiffApplied,
    Reindented,
    BodyCompleted,
    ClassCompleted,
    TailCut,
    ExamplesDropped,
}

pub type Steps = BTreeSet<Step>;

/// Why a reply failed before its logic could be tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Flaw {
    UnfinishedThinking,
    UnfinishedCode,
    Empty,
    ProseOnly,
    /// It has blocks, but none is in the task's language or belongs to a file of the task.
    ForeignBlocks,
    WrongName,
    DiffDoesNotApply,
}
