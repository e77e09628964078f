//! Where `scan` found the dataset's cases.
//!
//! A finding's place leads to the text that was found. So it is left out where the scan may have matched something
//! that the dataset withholds, and where it found right code for a case whose repair is withheld.

pub mod view;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::catalog::Catalog;
use super::json_file::outputs_of;
use crate::dataset::Manifest;
use crate::error::hinted;
use crate::progress::Progress;
use crate::record::Tier;
use crate::scan::Reason;

const SCAN_AGAIN: &str = "run `caseforge scan --json` on this dataset, or on its member tier";

#[derive(Deserialize)]
struct Output {
    dataset_sha256: String,
    findings: Vec<StatedFinding>,
    documents: usize,
    unreadable: usize,
    /// Those that were scanned for.
    splits: BTreeMap<String, ScannedSplit>,
    unjudged: Vec<String>,
}

#[derive(Deserialize)]
struct StatedFinding {
    id: String,
    split: String,
    path: String,
    line: u64,
    reason: Reason,
    similarity: f64,
}

#[derive(Deserialize)]
struct ScannedSplit {
    cases: u64,
}

struct Finding {
    /// `path:line`. `None` where it is withheld.
    place: Option<String>,
    reason: Reason,
    similarity: f64,
}

#[derive(Default)]
struct ScannedCase {
    was_sought: bool,
    /// Whether it is too short to be told from an idiom.
    is_unjudged: bool,
    /// The clearest first.
    findings: Vec<Finding>,
}

pub struct Findings {
    /// By entry of the catalog.
    of_cases: Vec<ScannedCase>,
    documents: usize,
    unreadable: usize,
    is_of_another_build: bool,
}

impl Findings {
    pub fn read(file: &Path, manifest: &Manifest, catalog: &Catalog, progress: &dyn Progress) -> Result<Self> {
        let of_cases = catalog.entries.iter().map(|_| ScannedCase::default()).collect();
        let mut findings = Self { of_cases, documents: 0, unreadable: 0, is_of_another_build: false };
        let positions = catalog.positions_by_id();
        for output in outputs_of::<Output>("scan", file)? {
            if let Some(misfit) = misfit(&output, manifest, catalog, &positions) {
                return Err(hinted(format!("{} is of a different dataset: {misfit}", file.display()), SCAN_AGAIN));
            }
            findings.add(output, manifest, catalog, &positions);
        }
        for case in &mut findings.of_cases {
            case.findings.sort_by(|left, right| {
                left.reason.cmp(&right.reason).then(right.similarity.total_cmp(&left.similarity))
            });
        }
        if findings.is_of_another_build {
            let file = file.display();
            progress.warn(&format!("{file} is of another build; its cases and splits fit this dataset's member tier"));
        }
        Ok(findings)
    }

    fn add(&mut self, output: Output, manifest: &Manifest, catalog: &Catalog, positions: &HashMap<&str, usize>) {
        let is_of_another_build = output.dataset_sha256 != manifest.dataset_sha256;
        self.is_of_another_build |= is_of_another_build;
        self.documents = self.documents.saturating_add(output.documents);
        self.unreadable = self.unreadable.saturating_add(output.unreadable);
        let unjudged: HashSet<_> = output.unjudged.iter().collect();
        for (case, entry) in self.of_cases.iter_mut().zip(&catalog.entries) {
            case.was_sought |= output.splits.contains_key(&*entry.split);
            case.is_unjudged |= unjudged.contains(&entry.id);
        }
        for StatedFinding { id, path, line, reason, similarity, .. } in output.findings {
            let Some(&position) = positions.get(id.as_str()) else { continue };
            let may_be_withheld_text = is_of_another_build && catalog.entries[position].withheld.has_part_of_task();
            let is_withheld_repair = reason == Reason::PassesTests && catalog.hides_repairs_of(position);
            let place = if may_be_withheld_text || is_withheld_repair { None } else { Some(format!("{path}:{line}")) };
            self.of_cases[position].findings.push(Finding { place, reason, similarity });
        }
    }
}

/// Why the scan is neither of this dataset nor of its member tier. That has another digest, and may have more cases.
fn misfit(output: &Output, manifest: &Manifest, catalog: &Catalog, positions: &HashMap<&str, usize>) -> Option<String> {
    let is_of_this_build = output.dataset_sha256 == manifest.dataset_sha256;
    let withholds = manifest.counts.withheld > 0 || catalog.entries.iter().any(|entry| !entry.withheld.is_nothing());
    let has_member_tier = manifest.options.tier == Tier::Public && withholds;
    if !is_of_this_build && !has_member_tier {
        return Some("its dataset_sha256 is another".to_owned());
    }
    let spare_cases = if is_of_this_build { 0 } else { manifest.counts.withheld };
    for (name, scanned) in &output.splits {
        let own = manifest.splits.iter().find(|split| split.name == *name).map_or(0, |split| split.cases);
        if !(own..=own.saturating_add(spare_cases as u64)).contains(&scanned.cases) {
            return Some(format!("it counts {} in the split {name}, not {own}", scanned.cases));
        }
    }
    // The rows of a damaged dataset may end early.
    let spare_cases = spare_cases.saturating_add(manifest.counts.kept.saturating_sub(catalog.entries.len()));
    let mut unknown = HashSet::new();
    for StatedFinding { id, split, .. } in &output.findings {
        match positions.get(id.as_str()).map(|&position| &*catalog.entries[position].split) {
            Some(own) if own != split => return Some(format!("it has {id:?} in {split}, not in {own}")),
            Some(_) => {}
            None => _ = unknown.insert(id),
        }
        if unknown.len() > spare_cases {
            return Some(format!("this one has no case {id:?}"));
        }
    }
    None
}
