//! What the card and the Croissant file say about the cases as a whole.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{CaseRow, FixedStatus, SourceRow};
use crate::language::{self, Language};
use crate::pyjson::Value;
use crate::text::with_and;

/// Each map counts cases.
#[derive(Default)]
pub struct Summary {
    pub licenses: BTreeMap<String, u64>,
    /// By id.
    languages: BTreeMap<String, u64>,
    pub creators: BTreeMap<String, u64>,
    pub limitations: BTreeMap<String, u64>,
    /// By category and then split.
    pub categories: BTreeMap<(String, String), u64>,
    pub withheld_repairs: u64,
    pub withheld_suites: u64,
    /// Of each case that has one, the mutants killed and all mutants.
    pub mutation_scores: Vec<(usize, usize)>,
}

impl Summary {
    pub fn add(&mut self, case: &CaseRow) -> Result<()> {
        let extra = case.extra()?;
        let creators = extra.get("provenance").and_then(|provenance| provenance.get("created_by"));
        count(&mut self.creators, texts(creators));
        count(&mut self.limitations, texts(extra.get("limitations")));
        count(&mut self.languages, [(Language::spelt(&case.language).unwrap_or_default().id.to_owned(), 1)]);
        count(&mut self.licenses, [(case.license.clone(), 1)]);
        count(&mut self.categories, [((case.category.clone(), case.split.clone()), 1)]);
        self.withheld_repairs += u64::from(case.fixed_status == FixedStatus::Withheld);
        self.withheld_suites += u64::from(case.withheld_suites().next().is_some());
        Ok(())
    }

    pub fn add_sources<'a>(&mut self, sources: impl IntoIterator<Item = &'a SourceRow>) {
        let scores = sources.into_iter().filter_map(|source| source.killed.zip(source.mutants));
        self.mutation_scores.extend(scores.filter(|(_, mutants)| *mutants > 0));
    }

    /// Python, if there is no case.
    pub fn languages(&self) -> Vec<&'static Language> {
        let is_there =
            |it: &&Language| self.languages.contains_key(it.id) || self.languages.is_empty() && it.is_python();
        language::ALL.iter().copied().filter(is_there).collect()
    }

    /// As in "Python, Go and C".
    pub fn names_of_languages(&self) -> String {
        with_and(&self.languages().iter().map(|language| language.name.to_owned()).collect::<Vec<_>>())
    }

    pub fn merge(&mut self, other: Self) {
        count(&mut self.licenses, other.licenses);
        count(&mut self.languages, other.languages);
        count(&mut self.creators, other.creators);
        count(&mut self.limitations, other.limitations);
        count(&mut self.categories, other.categories);
        self.withheld_repairs += other.withheld_repairs;
        self.withheld_suites += other.withheld_suites;
    }
}

fn count<K: Ord>(counts: &mut BTreeMap<K, u64>, more: impl IntoIterator<Item = (K, u64)>) {
    more.into_iter().for_each(|(key, cases)| *counts.entry(key).or_default() += cases);
}

/// A field that is text, or a list of texts.
fn texts(field: Option<&Value>) -> impl Iterator<Item = (String, u64)> {
    let values = field.map_or(&[][..], |field| field.as_array().unwrap_or(std::slice::from_ref(field)));
    values.iter().filter_map(Value::as_str).filter(|text| !text.trim().is_empty()).map(|text| (text.to_owned(), 1))
}

/// The `limit` most common texts with their counts, and how many others there are.
pub fn most_common(counts: &BTreeMap<String, u64>, limit: usize) -> (Vec<(&str, u64)>, usize) {
    let mut ranked: Vec<_> = counts.iter().map(|(text, &cases)| (text.as_str(), cases)).collect();
    ranked.sort_by_key(|&(_, cases)| std::cmp::Reverse(cases));
    ranked.truncate(limit);
    (ranked, counts.len().saturating_sub(limit))
}
