//! The list's optional columns. Each is also a filter and two orders, which list.js makes from this data alone.

use std::collections::BTreeMap;

use serde::Serialize;

use super::catalog::Catalog;
use super::charts::percent;
use super::page::number;

/// Shares are ranked in millionths, so that equal cells can be stored once.
const RANKS_OF_A_SHARE: f64 = 1e6;

pub struct Facet {
    /// Its parameter in the address.
    pub name: &'static str,
    pub label: &'static str,
    /// Of its filter: each value with its label.
    pub choices: Vec<(String, String)>,
    /// The labels of its ascending and its descending order.
    pub orders: [&'static str; 2],
    /// By entry of the catalog.
    pub cells: Vec<Cell>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Cell {
    pub text: String,
    /// Those of the filter that this case has.
    choices: Vec<String>,
    /// A case without one comes last in either order.
    rank: Option<usize>,
}

impl Facet {
    pub fn choices<'a>(choices: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<(String, String)> {
        choices.into_iter().map(|(value, label)| (value.to_owned(), label.to_owned())).collect()
    }

    /// `None` if all cases are in one language.
    pub fn of_languages(catalog: &Catalog) -> Option<Self> {
        let ids: BTreeMap<_, _> = catalog.entries.iter().map(|it| (it.language.name, it.language.id)).collect();
        if ids.len() < 2 {
            return None;
        }
        let cells = catalog.entries.iter().map(|entry| Cell {
            text: entry.language.name.to_owned(),
            choices: vec![entry.language.id.to_owned()],
            rank: ids.keys().position(|name| *name == entry.language.name),
        });
        Some(Self {
            name: "language",
            label: "Language",
            choices: Self::choices(ids.iter().map(|(name, id)| (*id, *name))),
            orders: ["Language, A to Z", "Language, Z to A"],
            cells: cells.collect(),
        })
    }
}

impl Cell {
    pub fn of_share(share: f64, choices: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let rank = Some((share * RANKS_OF_A_SHARE).round() as usize);
        Self { text: percent(share), choices: choices.into_iter().map(Into::into).collect(), rank }
    }

    pub fn of_count(count: usize, choices: impl IntoIterator<Item = &'static str>) -> Self {
        Self { text: number(count), choices: choices.into_iter().map(Into::into).collect(), rank: Some(count) }
    }

    pub fn without_value(choice: &str) -> Self {
        Self { text: "–".to_owned(), choices: vec![choice.to_owned()], rank: None }
    }
}
