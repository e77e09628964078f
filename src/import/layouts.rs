//! The benchmarks that are recognised by their columns.

use crate::language::Language;
use crate::pyjson::{Object, Value};

pub struct Layout {
    pub name: &'static str,
    /// Each field with its column. All must be there.
    pub columns: &'static [(&'static str, &'static str)],
    pub optional: &'static [(&'static str, &'static str)],
    /// Tests beyond those of the field `tests`. Their columns must be there too.
    pub suites: &'static [LayoutSuite],
    /// Columns that no field takes, but that tell this layout from a later one.
    marks: &'static [&'static str],
    /// Tells the benchmark itself from another one in its layout, which must not get its credit and licence.
    pub is_original: fn(&Object) -> bool,
    /// `created_by`, `license` and `origin`.
    pub provenance: [&'static str; 3],
}

#[derive(Debug)]
pub struct LayoutSuite {
    pub name: &'static str,
    /// The field whose kind of tests the column holds.
    pub field: &'static str,
    pub column: &'static str,
}

pub const HUMANEVAL_PLUS: &str = "HumanEval+";

const HUMANEVAL_COLUMNS: &[(&str, &str)] =
    &[("id", "task_id"), ("prompt", "prompt"), ("fixed", "canonical_solution"), ("tests", "test")];
const SANITIZED_MBPP_COLUMNS: &[(&str, &str)] =
    &[("id", "task_id"), ("contract", "prompt"), ("fixed", "code"), ("tests", "test_list")];

const BIGCODEBENCH: [&str; 3] =
    ["BigCode (BigCodeBench)", "Apache-2.0", "https://github.com/bigcode-project/bigcodebench"];
const MBPP: [&str; 3] =
    ["Austin et al., 2021", "CC-BY-4.0", "https://github.com/google-research/google-research/tree/master/mbpp"];

/// The first that fits is taken, so a layout stands before any whose columns it includes.
#[rustfmt::skip]
static LAYOUTS: [Layout; 8] = [
    Layout {
        name: "HumanEvalPack",
        columns: &[
            ("id", "task_id"), ("prompt", "prompt"), ("fixed", "canonical_solution"), ("broken", "buggy_solution"),
            ("tests", "test"),
        ],
        optional: &[
            ("contract", "docstring"), ("category", "bug_type"), ("abstract", "failure_symptoms"),
            ("setup", "test_setup"),
        ],
        suites: &[],
        marks: &[],
        is_original: |row| id_starts(row, "Python/") || translation_in_humanevalpack(row).is_some(),
        provenance: ["BigCode (OctoPack)", "MIT", "https://github.com/bigcode-project/octopack"],
    },
    Layout {
        name: HUMANEVAL_PLUS,
        columns: HUMANEVAL_COLUMNS,
        // EvalPlus's `contract` is assertions about the arguments, and no description.
        optional: &[("contract", "prompt"), ("precondition", "contract"), ("tolerance", "atol")],
        suites: &[
            LayoutSuite { name: "base", field: "calls", column: "base_input" },
            LayoutSuite { name: "plus", field: "calls", column: "plus_input" },
        ],
        marks: &[],
        is_original: |row| id_starts(row, "HumanEval/"),
        provenance: ["EvalPlus, from OpenAI's HumanEval", "Apache-2.0", "https://github.com/evalplus/humanevalplus_release"],
    },
    Layout {
        name: "BigCodeBench",
        columns: HUMANEVAL_COLUMNS,
        optional: &[],
        suites: &[],
        marks: &["libs"],
        is_original: |row| id_starts(row, "BigCodeBench/"),
        provenance: BIGCODEBENCH,
    },
    Layout {
        name: "HumanEval",
        columns: HUMANEVAL_COLUMNS,
        optional: &[],
        suites: &[],
        marks: &[],
        is_original: |row| id_starts(row, "HumanEval/") && !row.has_key("plus_input"),
        provenance: ["OpenAI", "MIT", "https://github.com/openai/human-eval"],
    },
    // As on the Hugging Face Hub.
    Layout {
        name: "BigCodeBench",
        columns: &[("id", "task_id"), ("prompt", "complete_prompt"), ("fixed", "canonical_solution"), ("tests", "test")],
        optional: &[],
        suites: &[],
        marks: &[],
        is_original: |row| id_starts(row, "BigCodeBench/"),
        provenance: BIGCODEBENCH,
    },
    Layout {
        name: "MBPP",
        columns: &[("id", "task_id"), ("contract", "text"), ("fixed", "code"), ("tests", "test_list")],
        optional: &[("setup", "test_setup_code")],
        suites: &[],
        marks: &[],
        is_original: |row| row.has_key("challenge_test_list"),
        provenance: MBPP,
    },
    Layout {
        name: "MBPP+",
        columns: SANITIZED_MBPP_COLUMNS,
        optional: &[("setup", "test_imports")],
        suites: &[LayoutSuite { name: "plus", field: "tests", column: "test" }],
        marks: &[],
        is_original: |row| row.has_key("source_file"),
        provenance: ["EvalPlus, from Austin et al., 2021", "Apache-2.0 AND CC-BY-4.0", "https://github.com/evalplus/evalplus"],
    },
    Layout {
        name: "MBPP (sanitized)",
        columns: SANITIZED_MBPP_COLUMNS,
        optional: &[("setup", "test_imports")],
        suites: &[],
        marks: &[],
        is_original: |row| row.has_key("source_file"),
        provenance: MBPP,
    },
];

impl Layout {
    pub fn of(row: &Object) -> Option<&'static Self> {
        LAYOUTS.iter().find(|layout| {
            layout.columns.iter().all(|(_, column)| row.has_key(column))
                && layout.suites.iter().all(|suite| row.has_key(suite.column))
                && layout.marks.iter().all(|column| row.has_key(column))
        })
    }
}

/// For a row of one of HumanEvalPack's other five parts: its language, and the ids of the same problem in Python.
pub fn translation_in_humanevalpack(row: &Object) -> Option<(&'static Language, [String; 2])> {
    let (part, number) = row.get("task_id")?.as_str()?.split_once('/')?;
    let is_translation = row.has_key("buggy_solution") && ["CPP", "Go", "Java", "JavaScript", "Rust"].contains(&part);
    let originals = ["HumanEval", "Python"].map(|benchmark| format!("{benchmark}/{number}"));
    Some((Language::spelt(part).filter(|_| is_translation)?, originals))
}

fn id_starts(row: &Object, prefix: &str) -> bool {
    row.get("task_id").and_then(Value::as_str).is_some_and(|id| id.starts_with(prefix))
}
