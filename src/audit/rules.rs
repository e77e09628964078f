//! The link rules and prompts of every version, so that a dataset is judged by those that made it.

use crate::case::{CaseText, PROMPT_VERSION, Task, case_of};
use crate::pyjson::Object;
use crate::record::{Links, SharedCode};
use crate::released;
use crate::split::LINK_RULES_VERSION;

const _: () =
    assert!(LINK_RULES_VERSION == 2 && PROMPT_VERSION == 2, "keep the old rules in `released`, and name them below");

#[derive(Clone, Copy)]
pub(super) struct Rules {
    has_released_links: bool,
    has_released_prompt: bool,
}

impl Rules {
    /// `None` if either version is unknown.
    pub fn of(link_rules_version: u32, prompt_version: u32) -> Option<Self> {
        let is_released = |version: u32, current: u32| match version {
            released::VERSION => Some(true),
            _ if version == current => Some(false),
            _ => None,
        };
        Some(Self {
            has_released_links: is_released(link_rules_version, LINK_RULES_VERSION)?,
            has_released_prompt: is_released(prompt_version, PROMPT_VERSION)?,
        })
    }

    /// `text` is that of the record's case. The task comes with its entry point.
    pub fn links_and_task(self, record: &Object, text: CaseText, code: &SharedCode) -> (Links, Option<(String, Task)>) {
        let links = |read| {
            if self.has_released_links { code.share(released::links(record)) } else { Links::of(record, read, code) }
        };
        if self.has_released_prompt {
            return (links(None), released::task(&text).map(|task| (text.entry_point, task)));
        }
        let case = case_of(text);
        (links(Some(&case)), Task::of(&case).ok().map(|task| (case.entry_point.clone(), task)))
    }
}
