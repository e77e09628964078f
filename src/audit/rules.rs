//! The link rules and prompts of every version, so that a dataset is judged by those that made it.

use crate::case::{CaseText, PROMPT_VERSION, Task, case_of};
use crate::pyjson::Object;
use crate::record::Links;
use crate::released;
use crate::split::LINK_RULES_VERSION;

const _: () =
    assert!(LINK_RULES_VERSION == 2 && PROMPT_VERSION == 2, "keep the old rules in `released`, and name them below");

#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub links: fn(&Object) -> Links,
    /// With the entry point.
    pub task: fn(CaseText) -> Option<(String, Task)>,
}

impl Rules {
    /// `None` if either version is unknown.
    pub fn of(link_rules_version: u32, prompt_version: u32) -> Option<Self> {
        let links = match link_rules_version {
            released::VERSION => released::links,
            LINK_RULES_VERSION => Links::of,
            _ => return None,
        };
        let task: fn(CaseText) -> Option<(String, Task)> = match prompt_version {
            released::VERSION => |text| released::task(&text).map(|task| (text.entry_point, task)),
            PROMPT_VERSION => |text| {
                let case = case_of(text);
                Task::of(&case).ok().map(|task| (case.entry_point, task))
            },
            _ => return None,
        };
        Some(Self { links, task })
    }
}
