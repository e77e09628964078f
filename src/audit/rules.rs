//! The link rules and prompts of every version, so that a dataset is judged by those that made it.

use anyhow::Result;

use crate::dataset::{CaseRow, Draft, PROMPT_VERSION};
use crate::pyjson::Object;
use crate::record::Links;
use crate::split::LINK_RULES_VERSION;

const _: () = assert!(LINK_RULES_VERSION == 1 && PROMPT_VERSION == 1, "add the new version below, and keep the old");

#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub links: fn(&Object) -> Links,
    pub draft: fn(&CaseRow) -> Result<Option<Draft>>,
}

impl Rules {
    /// `None` if either version is unknown.
    pub fn of(link_rules_version: u32, prompt_version: u32) -> Option<Self> {
        match (link_rules_version, prompt_version) {
            (1, 1) => Some(Self { links: Links::of, draft: Draft::of }),
            _ => None,
        }
    }
}
