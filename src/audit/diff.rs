//! What changed between two datasets. Proves nothing about either: that is the audit's job.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::fields::Fields;
use super::patch;
use crate::dataset::{CaseRow, Dataset, FORMAT_WITH_SUITES, Manifest, Table, TaskRow};
use crate::digest::Digest;
use crate::error::hinted;
use crate::language::PYTHON;
use crate::parallel;
use crate::progress::Progress;
use crate::record::{LabelKind, Links};
use crate::spool::Spool;

/// Every list is sorted by id or name.
#[derive(Debug, Default, Serialize)]
pub struct Diff {
    pub old_sha256: String,
    pub new_sha256: String,
    /// Versions and options that differ.
    pub settings: Vec<Setting>,
    pub added: Vec<Placed>,
    pub removed: Vec<Placed>,
    pub changed: Vec<Changed>,
    /// Cases in another split than before, changed or not.
    pub moved: Vec<Moved>,
    /// Families and evaluation groups that are in a split where they were not, also under new ids.
    pub moved_groups: Vec<MovedGroup>,
    /// Cases in the same split, under another `split_group`.
    pub regrouped: Vec<Moved>,
    /// Cases with the same content and split.
    pub unchanged: usize,
    pub tasks: TaskChanges,
}

#[derive(Debug, Serialize)]
pub struct Setting {
    pub name: String,
    pub old: Value,
    pub new: Value,
}

#[derive(Debug, Serialize)]
pub struct Placed {
    pub id: String,
    pub split: String,
}

#[derive(Debug, Serialize)]
pub struct Changed {
    pub id: String,
    /// Such as `title`, `stages.fixed.source` or `extra_json.provenance`.
    pub fields: Vec<String>,
    /// Unified diffs of its code and tests, if they were asked for. Empty if only other fields changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Moved {
    pub id: String,
    pub from: String,
    pub to: String,
}

#[derive(Debug, Serialize)]
pub struct MovedGroup {
    /// `family` or `evaluation_group`.
    pub kind: &'static str,
    pub name: String,
    pub from: String,
    pub to: String,
}

#[derive(Debug, Default, Serialize)]
pub struct TaskChanges {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub changed: Vec<String>,
}

/// What memory keeps of a case.
struct Key {
    split: String,
    split_group: String,
    /// Of its fields as they are, whatever `content_sha256` says.
    digest: Digest,
    /// Of the tests that grade answers to its task.
    tests: Digest,
    /// Each one's kind, its linked form and its spelling.
    labels: Vec<(&'static str, String, String)>,
}

/// One of the two datasets. Its rows are compared in the newer of their formats, so that a format alone changes none.
struct Side<'a> {
    dataset: &'a Dataset,
    is_widened: bool,
}

impl<'a> Side<'a> {
    fn new(dataset: &'a Dataset, other: &Dataset) -> Self {
        let has_suites = |dataset: &Dataset| dataset.manifest.format_version >= FORMAT_WITH_SUITES;
        Self { dataset, is_widened: !has_suites(dataset) && has_suites(other) }
    }

    fn cases(&self) -> impl Iterator<Item = Result<CaseRow>> {
        self.dataset.cases().map(|row| {
            let mut row = row?;
            if self.is_widened {
                row.widen();
            }
            Ok(row)
        })
    }

    fn tasks(&self) -> impl Iterator<Item = Result<TaskRow>> {
        self.dataset.rows(Table::Tasks).map(|row| {
            let mut row: TaskRow = row?;
            if self.is_widened {
                PYTHON.id.clone_into(&mut row.language);
            }
            Ok(row)
        })
    }
}

pub fn diff(old: &Path, new: &Path, with_patches: bool, progress: &dyn Progress) -> Result<Diff> {
    let (old, new) = (Dataset::open(old)?, Dataset::open(new)?);
    let (old, new) = (Side::new(&old, &new), Side::new(&new, &old));
    let (before, after) = (keys(&old, progress)?, keys(&new, progress)?);
    let only_in = |these: &BTreeMap<String, Key>, others: &BTreeMap<String, Key>| {
        let only = these.iter().filter(|(id, _)| !others.contains_key(*id));
        only.map(|(id, key)| Placed { id: id.clone(), split: key.split.clone() }).collect()
    };
    let mut diff = Diff {
        old_sha256: old.dataset.manifest.dataset_sha256.clone(),
        new_sha256: new.dataset.manifest.dataset_sha256.clone(),
        settings: settings(&old.dataset.manifest, &new.dataset.manifest),
        added: only_in(&after, &before),
        removed: only_in(&before, &after),
        moved_groups: moved_groups(&before, &after),
        tasks: task_changes([(&old, &before), (&new, &after)])?,
        ..Diff::default()
    };
    let mut edited = BTreeSet::new();
    for (id, was, is) in before.iter().filter_map(|(id, was)| Some((id, was, after.get(id)?))) {
        let moved = |from: &String, to: &String| Moved { id: id.clone(), from: from.clone(), to: to.clone() };
        if was.split != is.split {
            diff.moved.push(moved(&was.split, &is.split));
        } else if was.split_group != is.split_group {
            diff.regrouped.push(moved(&was.split_group, &is.split_group));
        }
        edited.extend((was.digest != is.digest).then_some(id));
        diff.unchanged += usize::from(was.digest == is.digest && was.split == is.split);
    }
    if !edited.is_empty() {
        diff.changed = changes(&old, &new, &edited, with_patches, progress)?;
    }
    Ok(diff)
}

fn keys(side: &Side, progress: &dyn Progress) -> Result<BTreeMap<String, Key>> {
    progress.begin("reading", Some(side.dataset.manifest.counts.kept));
    let keys = parallel::map(parallel::cores(), side.cases(), |row| {
        let row = row?;
        progress.advance(1);
        let digest = Digest::of(crate::dataset::content_sha256(&row));
        let tests = row.case().tests_digest();
        let labels = [
            ("evaluation_group", LabelKind::EvaluationGroup, row.evaluation_group),
            ("family", LabelKind::Family, row.family),
        ];
        let labels = labels.into_iter().filter_map(|(field, kind, name)| {
            let links = Links::of_labels(&[(field, name.as_str().into())].into());
            Some((field, links.label(kind)?.to_owned(), name))
        });
        Ok((row.id, Key { split: row.split, split_group: row.split_group, digest, tests, labels: labels.collect() }))
    })?;
    let mut by_id = BTreeMap::new();
    for (id, key) in keys {
        if by_id.insert(id.clone(), key).is_some() {
            let message = format!("{} holds the case {id} twice", side.dataset.folder.display());
            return Err(hinted(message, "run `caseforge audit` on the dataset, or fetch it again"));
        }
    }
    Ok(by_id)
}

/// Reads both datasets again, so that digests of single fields are kept only for the cases that changed.
fn changes(
    old: &Side,
    new: &Side,
    ids: &BTreeSet<&String>,
    with_patches: bool,
    progress: &dyn Progress,
) -> Result<Vec<Changed>> {
    let is_edited = |row: &Result<CaseRow>| row.as_ref().map_or(true, |row| ids.contains(&row.id));
    // The old code and tests wait here, since every case may have changed.
    let spool = if with_patches { Some(Spool::new(&std::env::temp_dir())?) } else { None };
    progress.begin("comparing", Some(2 * ids.len()));
    let before = parallel::map(parallel::cores(), old.cases().filter(is_edited), |row| {
        let row = row?;
        progress.advance(1);
        let texts = match &spool {
            Some(spool) => Some(spool.put(&serde_json::to_vec(&patch::texts_of(&row))?)?),
            None => None,
        };
        Ok((row.id.clone(), (Fields::of(&row), texts)))
    })?;
    let before: HashMap<_, _> = before.into_iter().collect();
    let mut changed = parallel::map(parallel::cores(), new.cases().filter(is_edited), |row| {
        let row = row?;
        progress.advance(1);
        let Some((fields, texts)) = before.get(&row.id) else {
            return Err(hinted("a dataset changed while it was being read", "run the comparison again"));
        };
        let mut patch = None;
        if let (Some(spool), Some(texts)) = (&spool, texts) {
            patch =
                Some(patch::between(&row.id, &serde_json::from_slice(&spool.get(*texts)?)?, &patch::texts_of(&row)));
        }
        Ok(Changed { fields: fields.differences(&Fields::of(&row)), patch, id: row.id })
    })?;
    changed.sort_by(|left, right| left.id.cmp(&right.id));
    Ok(changed)
}

fn moved_groups(before: &BTreeMap<String, Key>, after: &BTreeMap<String, Key>) -> Vec<MovedGroup> {
    let mut homes: HashMap<_, BTreeSet<&String>> = HashMap::new();
    for key in before.values() {
        key.labels.iter().for_each(|(kind, label, _)| _ = homes.entry((kind, label)).or_default().insert(&key.split));
    }
    let mut moved = BTreeMap::new();
    for (key, (kind, label, name)) in after.values().flat_map(|key| key.labels.iter().map(move |it| (key, it))) {
        let homes = homes.get(&(kind, label)).filter(|homes| !homes.contains(&key.split));
        if let Some(from) = homes.and_then(BTreeSet::first) {
            let group = || MovedGroup { kind, name: name.clone(), from: (*from).clone(), to: key.split.clone() };
            moved.entry((kind, label, &key.split)).or_insert_with(group);
        }
    }
    moved.into_values().collect()
}

/// A task has changed if its row has, or the tests by which it is graded.
fn task_changes([old, new]: [(&Side, &BTreeMap<String, Key>); 2]) -> Result<TaskChanges> {
    let hashes = |(side, cases): (&Side, &BTreeMap<String, Key>)| {
        let hashed = |row: TaskRow| {
            let tests = cases.get(&row.id).map(|case| case.tests);
            (row.id.clone(), (crate::dataset::content_sha256(&row), tests))
        };
        side.tasks().map(|row| row.map(hashed)).collect::<Result<BTreeMap<_, _>>>()
    };
    let (before, after) = (hashes(old)?, hashes(new)?);
    let is_changed = |id: &&String| after.get(*id).is_some_and(|hash| *hash != before[*id]);
    Ok(TaskChanges {
        added: after.keys().filter(|id| !before.contains_key(*id)).cloned().collect(),
        removed: before.keys().filter(|id| !after.contains_key(*id)).cloned().collect(),
        changed: before.keys().filter(is_changed).cloned().collect(),
    })
}

fn settings(old: &Manifest, new: &Manifest) -> Vec<Setting> {
    let all = |manifest: &Manifest| {
        let mut all = serde_json::json!(manifest.options);
        let splits = manifest.options.splits.iter().map(|split| format!("{}={}", split.name, split.weight));
        all["splits"] = splits.collect::<Vec<_>>().join(",").into();
        all["caseforge_version"] = manifest.caseforge_version.as_str().into();
        all["dataset"] = serde_json::json!(manifest.dataset);
        all["format_version"] = manifest.format_version.into();
        all["link_rules_version"] = manifest.link_rules_version.into();
        all["prompt_version"] = manifest.prompt_version.into();
        all
    };
    let (old, new) = (all(old), all(new));
    let names =
        |settings: &Value| settings.as_object().into_iter().flat_map(|it| it.keys().cloned()).collect::<Vec<_>>();
    let added = names(&new).into_iter().filter(|name| old.get(name).is_none());
    let differing = names(&old).into_iter().chain(added).filter(|name| old[name] != new[name]);
    differing.map(|name| Setting { old: old[&name].clone(), new: new[&name].clone(), name }).collect()
}
