//! All the rules of one build, and what they say of a record.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::field::FieldPath;
use crate::pyjson::Object;
use crate::record::{Label, Tier};

/// In a public dataset, a condition on a withheld field has `(withheld)` for its value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rules {
    /// Every case meets each of these conditions.
    #[serde(rename = "where", default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub filters: Vec<Condition>,
    /// Each is `SPLIT:CONDITION`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub assign: Vec<AssignRule>,
    /// The field that names a case's split.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub splits_from: Option<FieldPath>,
    /// Cases that share a value of one of these fields are linked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub group_by: Vec<FieldPath>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct AssignRule {
    pub split: String,
    pub condition: Condition,
}

/// That a record belongs in a split.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub split: Box<str>,
    pub source: ClaimSource,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClaimSource {
    /// An index into [`Rules::assign`].
    Rule(usize),
    SplitsFrom,
    /// The built dataset that the case was read from.
    Dataset,
}

impl FromStr for AssignRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once(':').filter(|(split, _)| !split.contains(['=', '<', '>']));
        let (split, condition) =
            parts.ok_or_else(|| format!("{text:?} is not SPLIT:COND, as in test:category=dates"))?;
        Ok(Self { split: split.trim().to_owned(), condition: condition.parse()? })
    }
}

impl TryFrom<String> for AssignRule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<AssignRule> for String {
    fn from(rule: AssignRule) -> Self {
        rule.to_string()
    }
}

impl fmt::Display for AssignRule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.split, self.condition)
    }
}

impl Rules {
    /// The order in which rules were typed means nothing, so it must not show in a dataset's bytes.
    pub fn sorted(mut self) -> Self {
        fn tidy<T: Ord>(items: &mut Vec<T>) {
            items.sort();
            items.dedup();
        }
        tidy(&mut self.filters);
        tidy(&mut self.assign);
        tidy(&mut self.group_by);
        self
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.filters.iter().chain(self.assign.iter().map(|rule| &rule.condition))
    }

    pub fn conditions_mut(&mut self) -> impl Iterator<Item = &mut Condition> {
        self.filters.iter_mut().chain(self.assign.iter_mut().map(|rule| &mut rule.condition))
    }

    pub fn fields(&self) -> impl Iterator<Item = &FieldPath> {
        self.conditions().map(|condition| &condition.field).chain(&self.splits_from).chain(&self.group_by)
    }

    pub fn shown_in(&self, tier: Tier) -> Self {
        let mut shown = self.clone();
        shown.conditions_mut().for_each(|condition| *condition = condition.shown_in(tier));
        shown
    }

    /// Each rule as the name of its flag and its value.
    pub fn flags(&self) -> Vec<(&'static str, String)> {
        let filters = self.filters.iter().map(|it| ("where", it.to_string()));
        let assign = self.assign.iter().map(|it| ("assign", it.to_string()));
        let splits_from = self.splits_from.iter().map(|it| ("splits-from", it.to_string()));
        filters
            .chain(assign)
            .chain(splits_from)
            .chain(self.group_by.iter().map(|it| ("group-by", it.to_string())))
            .collect()
    }

    /// Adds one item of [`Self::flags`]. `None` if it is not one.
    pub fn add_flag(&mut self, name: &str, value: &str) -> Option<()> {
        match name {
            "where" => self.filters.push(value.parse().ok()?),
            "assign" => self.assign.push(value.parse().ok()?),
            "splits-from" => self.splits_from = Some(value.parse().ok()?),
            "group-by" => self.group_by.push(value.parse().ok()?),
            _ => return None,
        }
        Some(())
    }

    pub fn keeps(&self, record: &Object) -> Result<bool, String> {
        // A filter may be there to take out the records on which another cannot be decided.
        let verdicts: Vec<_> = self.filters.iter().map(|filter| holds(filter, record)).collect();
        if verdicts.contains(&Ok(false)) {
            return Ok(false);
        }
        verdicts.into_iter().find(Result::is_err).unwrap_or(Ok(true))
    }

    /// Of two cuts through one field, as in `test:year>=2025` and `validation:year>=2024`, only the tighter claims it.
    pub fn claims(&self, record: &Object) -> Result<Vec<Claim>, String> {
        let mut met = Vec::new();
        for (index, rule) in self.assign.iter().enumerate() {
            if holds(&rule.condition, record)? {
                met.push((index, rule));
            }
        }
        let mut claims = Vec::new();
        for (index, rule) in &met {
            if !met.iter().any(|(_, other)| other.condition.is_tighter_than(&rule.condition)) {
                claims.push(Claim { split: rule.split.as_str().into(), source: ClaimSource::Rule(*index) });
            }
        }
        for split in self.splits_from.iter().flat_map(|field| field.texts(record)) {
            claims.push(Claim { split: split.into(), source: ClaimSource::SplitsFrom });
        }
        Ok(claims)
    }

    /// Completes "it is assigned to SPLIT by …".
    pub fn describe(&self, source: ClaimSource) -> String {
        match source {
            ClaimSource::Rule(index) => format!("--assign {}", self.assign[index]),
            ClaimSource::SplitsFrom => format!("its `{}`", self.splits_from.as_ref().map_or("", FieldPath::as_str)),
            ClaimSource::Dataset => "its dataset".to_owned(),
        }
    }

    /// The labels of `group_by` that a published row shows.
    pub fn shown_labels(&self, record: &Object, tier: Tier) -> Vec<Label> {
        let labels = self.group_by.iter().flat_map(|field| field.labels(record));
        labels.filter(|label| label.is_public || tier == Tier::Member).collect()
    }
}

fn holds(condition: &Condition, record: &Object) -> Result<bool, String> {
    condition.holds_for(record).map_err(|cause| format!("in `{}`, {cause}", condition.field))
}
