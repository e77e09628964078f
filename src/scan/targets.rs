//! The cases that a scan looks for, made ready to be found.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::index::Index;
use super::indexing::{IndexBuilder, passages_of};
use super::run::{Profile, Shortlist, Trials};
use super::traces::traces_of;
use crate::dataset::{CaseRow, Dataset, SourceRow, names};
use crate::error::hinted;
use crate::parallel;
use crate::progress::Progress;
use crate::text::some_of;

/// Bounds the passages that wait to be filed.
const CASES_AT_ONCE: usize = 1024;

/// What to look for, and where in a row. A worker of a cluster makes the same targets of it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Search {
    pub dataset: PathBuf,
    /// Empty for all.
    pub splits: Vec<String>,
    /// Empty for all.
    pub fields: Vec<String>,
    pub runs: bool,
}

pub struct Target {
    pub id: String,
    pub split: String,
}

pub struct Targets {
    pub dataset_sha256: String,
    /// A case's number is its position here.
    pub cases: Vec<Target>,
    pub index: Index,
    /// Only if code is to be run.
    pub running: Option<(Shortlist, Trials)>,
}

impl Targets {
    pub fn read(search: &Search, progress: &dyn Progress) -> Result<Self> {
        let dataset = Dataset::open(&search.dataset)?;
        let known: Vec<_> =
            dataset.manifest.splits.iter().filter(|split| split.cases > 0).map(|split| &split.name).collect();
        if let Some(unknown) = search.splits.iter().find(|name| !known.contains(name)) {
            let hint = format!("give --split one of these: {}", some_of(&known, 20));
            return Err(hinted(format!("the dataset has no case in a split {unknown:?}"), hint));
        }
        progress.begin("indexing", Some(dataset.manifest.counts.kept));
        let is_wanted = |row: &CaseRow| search.splits.is_empty() || search.splits.contains(&row.split);
        let mut rows =
            dataset.cases().inspect(|_| progress.advance(1)).filter(|row| row.as_ref().map_or(true, is_wanted));
        let sources: Vec<SourceRow> = if search.runs { dataset.lines(names::SOURCES)? } else { Vec::new() };
        let sources: HashMap<_, _> = sources.iter().map(|source| (&source.id, source)).collect();
        let (mut builder, mut cases, mut profiles, mut groups) =
            (IndexBuilder::default(), Vec::new(), Vec::new(), HashMap::new());
        let trials = Mutex::new(Trials::new()?);
        loop {
            let batch = parallel::map(
                parallel::cores(),
                rows.by_ref().take(CASES_AT_ONCE).zip(cases.len() as u32..),
                |(row, number)| {
                    let row = row?;
                    if let Some(source) = sources.get(&row.id) {
                        trials.lock().unwrap_or_else(PoisonError::into_inner).add(
                            number,
                            &row,
                            &source.python,
                            source.unstable,
                        )?;
                    }
                    let case = row.case();
                    let with_passages = traces_of(&case).into_iter().map(|trace| {
                        let passages: Vec<_> =
                            trace.texts.iter().flat_map(|text| passages_of(trace.view, text)).collect();
                        (trace, passages)
                    });
                    let (traces, profile) =
                        (Vec::from_iter(with_passages), if search.runs { Some(Profile::of(&case)) } else { None });
                    Ok((
                        Target { id: row.id.clone(), split: row.split.clone() },
                        row.split_group.clone(),
                        traces,
                        profile,
                    ))
                },
            )?;
            if batch.is_empty() {
                break;
            }
            for (target, group, traces, profile) in batch {
                let next = groups.len() as u32;
                let group = *groups.entry(group).or_insert(next);
                traces
                    .into_iter()
                    .for_each(|(trace, passages)| builder.add(cases.len() as u32, group, &trace, passages));
                profiles.extend(profile);
                cases.push(target);
            }
        }
        let trials = trials.into_inner().unwrap_or_else(PoisonError::into_inner);
        let running = if search.runs { Some((Shortlist::new(profiles), trials)) } else { None };
        Ok(Self {
            dataset_sha256: dataset.manifest.dataset_sha256.clone(),
            cases,
            index: builder.finish(groups.len()),
            running,
        })
    }
}
