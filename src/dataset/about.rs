//! What a publisher says about a dataset, for its card, Croissant and its report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::layout::{Format, names};
use crate::select::is_iso_date;

const USUAL_NAME: &str = "Verified bug cases";
const LONGEST_NAME: usize = 200;

/// `datasets` would load a folder with one of these by other rules than the card's.
const MISLEADING_FILES: [&str; 3] = ["dataset_infos.json", "dataset_dict.json", "state.json"];

/// The table `[dataset]` of `caseforge.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct About {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Plain text, with an empty line between paragraphs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Usually BibTeX.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub citation: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// As in 2026-01-31.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date_published: Option<String>,
    /// The publisher's own files beside the tables, such as `LICENSE`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

impl About {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn title(&self) -> &str {
        self.name.as_deref().unwrap_or(USUAL_NAME)
    }

    /// The error names the key. An audit asks too, since a stranger may have written the manifest.
    pub fn check(&self) -> Result<(), String> {
        let is_line = |text: &String| {
            !text.trim().is_empty() && text.chars().count() <= LONGEST_NAME && !text.contains(char::is_control)
        };
        for (key, text) in [("name", &self.name), ("version", &self.version)] {
            if text.as_ref().is_some_and(|text| !is_line(text)) {
                return Err(format!("`{key}` must be one line of 1 to {LONGEST_NAME} characters"));
            }
        }
        if self.url.as_deref().is_some_and(|url| !is_web_address(url)) {
            return Err(
                "`url` must start with https:// or http://, and have no spaces, quotes or angle brackets".into()
            );
        }
        if self.date_published.as_deref().is_some_and(|date| !is_iso_date(date)) {
            return Err("`date_published` must be a date such as 2026-01-31".into());
        }
        for (index, name) in self.files.iter().enumerate() {
            let is_same = |other: &str| other.eq_ignore_ascii_case(name);
            let mut taken = names::ALL.into_iter().chain(Format::ALL.map(Format::folder)).chain(MISLEADING_FILES);
            if name.is_empty()
                || name.starts_with(['.', ' ', '*'])
                || name.contains(|it: char| it.is_control() || "/\\".contains(it))
            {
                return Err(format!("`files` has {name:?}, which is hidden or is no plain file name"));
            } else if taken.any(is_same) {
                return Err(format!("`files` has {name:?}, a name that has another meaning in a dataset"));
            } else if self.files[..index].iter().any(|other| is_same(other)) {
                return Err(format!("`files` has two files named {name:?}"));
            }
        }
        Ok(())
    }
}

fn is_web_address(url: &str) -> bool {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let is_unsafe = |it: char| it.is_whitespace() || it.is_control() || "<>\"`{}\\".contains(it);
    rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(is_unsafe))
}
