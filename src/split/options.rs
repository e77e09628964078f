//! The choices that decide a deal. A lock holds them, because changing one moves cases.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::select::Rules;

/// More would not leave each fold a useful share, and would write a file for each.
const MOST_SPLITS: usize = 1000;

#[derive(Clone, Debug)]
pub struct Options {
    pub weights: Weights,
    pub seed: u64,
    pub similarity: Similarity,
    pub rules: Rules,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Split {
    pub name: String,
    /// Relative to the other splits' weights.
    pub weight: f64,
}

/// At least one split, in the order given, with distinct names and positive weights.
#[derive(Clone, Debug)]
pub struct Weights(Vec<Split>);

impl Weights {
    pub fn folds(count: usize) -> Result<Self, String> {
        if !(2..=MOST_SPLITS).contains(&count) {
            return Err(format!("the number of folds must be from 2 to {MOST_SPLITS}"));
        }
        Ok(Self((1..=count).map(|fold| Split { name: format!("fold_{fold}"), weight: 1.0 }).collect()))
    }

    pub fn splits(&self) -> &[Split] {
        &self.0
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|split| split.name == name)
    }

    /// No two names differ only in case, so a record may spell its split `Test`.
    pub fn position_in_any_case(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|split| split.name.to_lowercase() == name.to_lowercase())
    }

    /// The part of the whole that the split at `index` should get.
    pub fn share(&self, index: usize) -> f64 {
        self.0[index].weight / self.0.iter().map(|split| split.weight).sum::<f64>()
    }

    /// Whether both give each name the same share, in whatever order and scale.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        let agrees = |(index, split): (usize, &Split)| {
            other.position(&split.name).is_some_and(|twin| (self.share(index) - other.share(twin)).abs() < 1e-9)
        };
        self.0.len() == other.0.len() && self.0.iter().enumerate().all(agrees)
    }
}

impl Default for Weights {
    fn default() -> Self {
        let split = |(name, weight): (&str, f64)| Split { name: name.to_owned(), weight };
        Self([("train", 80.0), ("validation", 10.0), ("test", 10.0)].map(split).into())
    }
}

impl FromStr for Weights {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut splits: Vec<Split> = Vec::new();
        for part in text.split(',') {
            let (name, weight) = part.split_once('=').ok_or_else(|| format!("{part:?} is not NAME=WEIGHT"))?;
            let name = name.trim();
            // Names become file names, and Hugging Face accepts only word characters.
            if name.is_empty() || name.len() > 100 || !name.chars().all(|it| it.is_alphanumeric() || it == '_') {
                return Err(format!("the split name {name:?} must be 1 to 100 letters, digits or underscores"));
            }
            if splits.iter().any(|split| split.name.to_lowercase() == name.to_lowercase()) {
                return Err(format!("the split `{name}` is named twice"));
            }
            let parsed = weight.trim().trim_end_matches('%').parse().ok().filter(|it| (1e-9..=1e12).contains(it));
            let weight = parsed.ok_or_else(|| format!("the weight of `{name}` must be a positive number"))?;
            splits.push(Split { name: name.to_owned(), weight });
        }
        if splits.len() > MOST_SPLITS {
            return Err(format!("at most {MOST_SPLITS} splits are possible"));
        }
        Ok(Self(splits))
    }
}

impl fmt::Display for Weights {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self.0.iter().map(|split| format!("{}={}", split.name, split.weight)).collect();
        formatter.write_str(&parts.join(","))
    }
}

/// The Jaccard index of token 5-grams from which code counts as nearly the same; `None` links only identical code.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Similarity(pub Option<f64>);

impl FromStr for Similarity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<f64>() {
            _ if text == "off" => Ok(Self(None)),
            Ok(threshold) if threshold > 0.0 && threshold <= 1.0 => Ok(Self(Some(threshold))),
            _ => Err("give a number above 0 and at most 1, such as 0.7, or `off`".into()),
        }
    }
}

impl fmt::Display for Similarity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(threshold) => write!(formatter, "{threshold}"),
            None => formatter.write_str("off"),
        }
    }
}
