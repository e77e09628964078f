//! Each case's mutation score: from the output of `mutate`, or else from a dataset that was built with `--strength`.
//!
//! `mutate` reads records, so its output may name cases and quote repairs that the dataset withholds. Only the dataset's
//! cases are kept, and quotations only where the row itself has the quoted code.

pub mod view;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;

use super::catalog::{Catalog, Listed};
use super::json_file::outputs_of;
use crate::case::FIXED;
use crate::dataset::{CaseRow, FileRole, FixedStatus};
use crate::error::hinted;
use crate::progress::Progress;
use crate::text::{counted, some_of};

const MUTATE_AGAIN: &str = "run `caseforge mutate --json` on the records that the dataset was built from";

#[derive(Deserialize)]
struct Output {
    cases: Vec<Measured>,
    skipped: Vec<Skipped>,
}

#[derive(Default, Deserialize)]
pub struct Measured {
    id: String,
    /// The variant that was measured in its place.
    same_as: Option<String>,
    mutants: usize,
    killed: usize,
    survivors: Vec<Survivor>,
    #[serde(default)]
    unreached: Vec<Unreached>,
    /// Whether it is the build's own score, which counts only published suites and lists no survivors.
    #[serde(skip)]
    is_from_build: bool,
}

#[derive(Deserialize)]
struct Survivor {
    #[serde(default)]
    path: String,
    #[serde(default)]
    line: usize,
    #[serde(default)]
    kind: String,
    diff: String,
}

#[derive(Deserialize)]
struct Unreached {
    path: String,
    line: usize,
    text: String,
}

#[derive(Deserialize)]
struct Skipped {
    id: String,
    message: String,
}

#[derive(Clone)]
pub enum Strength {
    /// It has at least one mutant.
    Measured(Arc<Measured>),
    Skipped(String),
    Unknown,
}

pub struct Mutations {
    /// By entry of the catalog.
    pub of_cases: Vec<Strength>,
    file: PathBuf,
}

impl Measured {
    pub fn score(&self) -> f64 {
        self.killed as f64 / self.mutants as f64
    }
}

impl Survivor {
    /// The lines of the diff that start with `mark`, without it.
    fn side(&self, mark: char) -> String {
        self.diff.lines().filter_map(|line| line.strip_prefix(mark)).flat_map(|line| [line, "\n"]).collect()
    }
}

impl Mutations {
    /// `None` without a file, if the dataset states no score either.
    pub fn read(file: Option<&Path>, catalog: &Catalog, progress: &dyn Progress) -> Result<Option<Self>> {
        let given = match file {
            Some(file) => read_file(file, catalog, progress)?,
            None => HashMap::new(),
        };
        let of_cases: Vec<_> = catalog.entries.iter().map(|entry| strength_of(entry, &given)).collect();
        if file.is_none() && of_cases.iter().all(|strength| matches!(strength, Strength::Unknown)) {
            return Ok(None);
        }
        Ok(Some(Self { of_cases, file: file.map(Path::to_owned).unwrap_or_default() }))
    }

    /// The output names no digest, so the code that it quotes is all that can show it to be out of date.
    pub fn check_quotations(&self, position: usize, row: &CaseRow) -> Result<()> {
        let (Strength::Measured(measured), Some(fixed)) = (&self.of_cases[position], row.stage(FIXED)) else {
            return Ok(());
        };
        let files = row.files_of(FileRole::Stage, FIXED);
        let survivors = measured.survivors.iter().map(|it| (&it.path, it.side('-')));
        for (path, quoted) in survivors.chain(measured.unreached.iter().map(|it| (&it.path, it.text.clone()))) {
            let source = if path.is_empty() { Some(&fixed.source) } else { files.get(path) };
            let is_there = |line: &str| line == "…" || source.is_some_and(|source| source.contains(line.trim()));
            if !quoted.lines().all(is_there) {
                let (file, id) = (self.file.display(), &row.id);
                let message = format!("{file} is of other records: it quotes code that `fixed` of {id} does not have");
                return Err(hinted(message, MUTATE_AGAIN));
            }
        }
        Ok(())
    }
}

fn read_file(file: &Path, catalog: &Catalog, progress: &dyn Progress) -> Result<HashMap<String, Strength>> {
    let mut given = HashMap::new();
    for output in outputs_of::<Output>("mutate", file)? {
        for case in output.cases {
            let Measured { id, mutants, killed, .. } = &case;
            if *mutants == 0 || killed.checked_add(case.survivors.len()) != Some(*mutants) {
                let (file, survivors) = (file.display(), counted(case.survivors.len(), "survivor"));
                let message =
                    format!("{file} is damaged: {id} has {killed} killed and {survivors} of {mutants} mutants");
                return Err(hinted(message, MUTATE_AGAIN));
            }
            given.insert(id.clone(), Strength::Measured(Arc::new(case)));
        }
        given.extend(output.skipped.into_iter().map(|case| (case.id, Strength::Skipped(case.message))));
    }
    let positions = catalog.positions_by_id();
    let mut unknown: Vec<_> = given.keys().filter(|id| !positions.contains_key(id.as_str())).collect();
    unknown.sort();
    if unknown.len() == given.len() {
        return Err(hinted(format!("{} names no case of this dataset", file.display()), MUTATE_AGAIN));
    }
    if !unknown.is_empty() {
        let (file, count, ids) = (file.display(), counted(unknown.len(), "case"), some_of(&unknown, 5));
        progress.note(&format!("the report leaves out {count} of {file} that the dataset does not hold: {ids}"));
    }
    Ok(given)
}

fn strength_of(entry: &Listed, given: &HashMap<String, Strength>) -> Strength {
    // A mutant is graded on every fixture set, so a derived variant has the score of its record.
    let of_origin = || given.get(&entry.source.as_ref()?.derived_from);
    match given.get(&entry.id).or_else(of_origin) {
        Some(Strength::Measured(measured)) if entry.fixed_status != FixedStatus::Included => {
            let Measured { id, same_as, mutants, killed, .. } = &**measured;
            let (id, same_as) = (id.clone(), same_as.clone());
            Strength::Measured(Arc::new(Measured {
                id,
                same_as,
                mutants: *mutants,
                killed: *killed,
                ..Measured::default()
            }))
        }
        // The reason may quote a withheld stage or suite.
        Some(Strength::Skipped(_)) if entry.withheld.has_part_of_task() => Strength::Skipped(String::new()),
        Some(strength) => strength.clone(),
        None => from_build(entry).unwrap_or(Strength::Unknown),
    }
}

fn from_build(entry: &Listed) -> Option<Strength> {
    let source = entry.source.as_ref()?;
    let (mutants, killed) = (source.mutants?, source.killed?);
    if mutants == 0 || killed > mutants {
        return Some(Strength::Skipped(String::new()));
    }
    let measured = Measured { id: entry.id.clone(), mutants, killed, is_from_build: true, ..Measured::default() };
    Some(Strength::Measured(Arc::new(measured)))
}
