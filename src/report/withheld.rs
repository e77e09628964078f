//! What a case's row says that it lacks, and how its page says so.

use maud::{Markup, html};

use super::page::{name, prose};
use crate::case::{ATTEMPT, BROKEN, FIXED, stage_rank};
use crate::dataset::{CaseRow, FixedStatus, SourceRow};
use crate::pyjson::{Object, Value};
use crate::record::Tier;

/// Names that a notice lists of each kind.
const MOST_NAMES: usize = 30;

const FIELDS_OF_A_PROMPT: [&str; 2] = ["contract", "abstract"];

pub struct Withheld {
    /// In the order of stages.
    pub stages: Vec<String>,
    pub suites: Vec<String>,
    /// Dotted paths.
    pub fields: Vec<String>,
}

impl Withheld {
    /// `extra` are the row's fields without a column.
    pub fn of(row: &CaseRow, extra: &Object, tier: Tier) -> Self {
        let declared = |list: &str| {
            let names = extra.get("member_only").and_then(|declared| declared.get(list)?.as_array());
            names.unwrap_or_default().iter().filter_map(Value::as_str).map(str::to_owned)
        };
        let suites = row.withheld_suites().map(str::to_owned).collect();
        let mut withheld = Self { stages: declared("stages").collect(), suites, fields: Vec::new() };
        if row.fixed_status == FixedStatus::Withheld {
            withheld.stages.push(FIXED.to_owned());
        }
        for path in declared("fields") {
            let (field, rest) = path.split_once('.').unwrap_or((&path, ""));
            let is_in_shown_stage = row.stages.iter().any(|stage| rest.starts_with(&format!("{}.", stage.stage)));
            match field {
                // A path to a stage's source or block takes the whole stage, and one into a suite the whole suite.
                "implementations" | "verification" if !is_in_shown_stage => {
                    withheld.stages.extend(rest.split('.').next().map(str::to_owned));
                }
                "suites" if row.has_suites() => {}
                _ if tier == Tier::Public => withheld.fields.push(path),
                _ => {}
            }
        }
        withheld.stages.retain(|stage| row.stage(stage).is_none());
        withheld.stages.sort_by(|left, right| stage_rank(left).cmp(&stage_rank(right)));
        withheld.stages.dedup();
        withheld
    }

    pub fn is_nothing(&self) -> bool {
        self.stages.is_empty() && self.suites.is_empty() && self.fields.is_empty()
    }

    pub fn has_stage(&self, stage: &str) -> bool {
        self.stages.iter().any(|withheld| withheld == stage)
    }

    /// Whether some of it is in the prompt of the member tier's task, which an answer may repeat.
    pub fn has_part_of_prompt(&self) -> bool {
        self.has_stage(BROKEN) || self.fields.iter().any(|field| FIELDS_OF_A_PROMPT.contains(&field.as_str()))
    }

    /// Whether some of it is code, tests or a prompt. Grading, mutating and scanning read nothing else.
    pub fn has_part_of_task(&self) -> bool {
        !self.stages.is_empty() || !self.suites.is_empty() || self.has_part_of_prompt()
    }

    /// Names all that is withheld, with the publisher's note.
    pub fn notice(&self, note: &str) -> Markup {
        let kinds = [("stage", &self.stages), ("suite", &self.suites), ("field", &self.fields)];
        html! { @if !self.is_nothing() {
            div.withheld #withheld {
                h3 { "Withheld from this dataset" }
                p { @for (kind, names) in kinds.into_iter().filter(|(_, names)| !names.is_empty()) {
                    "The " (kind) @if names.len() > 1 { "s" } " "
                    @for (index, withheld) in names.iter().take(MOST_NAMES).enumerate() {
                        @if index > 0 { ", " }
                        code { (name(withheld)) }
                    }
                    @if names.len() > MOST_NAMES { " and " (names.len() - MOST_NAMES) " more" }
                    ". "
                } }
                @if !note.trim().is_empty() { div.quiet { (prose(note)) } }
            }
        } }
    }

    /// Stands where the stage's code would. Empty for a stage that is not withheld.
    pub fn in_place_of(&self, stage: &str, source: Option<&SourceRow>) -> Markup {
        let Some(index) = self.stages.iter().position(|withheld| withheld == stage) else { return html! {} };
        let was_run = source.is_some_and(|source| source.stages_verified.iter().any(|verified| verified == stage));
        html! {
            div.withheld id={ "withheld-" (index) } {
                h3 {
                    @match stage {
                        FIXED => "The repair",
                        ATTEMPT => "The attempt",
                        _ => { "The stage " code { (name(stage)) } }
                    }
                    " is withheld"
                }
                p {
                    "Its source and its checks are member-only. "
                    @if !was_run {
                        "The build did not have it, and so did not run it."
                    } @else if stage == FIXED {
                        "The build ran it, and it passed."
                    } @else {
                        "The build ran it."
                    }
                }
            }
        }
    }
}
