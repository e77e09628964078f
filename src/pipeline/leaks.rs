//! `leaks`: links that cross splits made elsewhere.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::tally::{Rejection, Tally};
use crate::dataset::{CaseLinks, Dataset, TableFile};
use crate::ingest::{self, Archive, State};
use crate::progress::Progress;
use crate::record::Links;
use crate::split::{Graph, Link, LinkKind, Similarity};

/// A case that is linked to one in an earlier split.
#[derive(Serialize)]
pub struct Leak {
    /// Of the link that crosses.
    pub reason: LinkKind,
    pub id: String,
    pub split: String,
    pub path: String,
    pub other_id: String,
    pub other_split: String,
    pub message: String,
}

pub struct Leaks {
    pub leaks: Vec<Leak>,
    pub crossing_groups: usize,
    pub cases: usize,
    /// Records that could not be read whole, and so may hide a leak.
    pub rejections: Vec<Rejection>,
}

struct PlacedCase {
    id: String,
    split: usize,
    path: String,
    links: Links,
}

#[derive(Default)]
struct Sides {
    names: Vec<String>,
    cases: Vec<PlacedCase>,
    rejections: Vec<Rejection>,
}

/// A side without a name is a dataset, whose own splits are compared.
pub fn leaks(sides: &[(Option<String>, PathBuf)], similarity: Similarity, progress: &dyn Progress) -> Result<Leaks> {
    let mut read = Sides::default();
    for (name, path) in sides {
        match (name, dataset_part(path)) {
            (Some(name), None) => read.add_records(name, path, progress)?,
            (name, part) => {
                let (folder, file) = part.unwrap_or((path.clone(), None));
                read.add_dataset(name.as_deref(), &folder, file, progress)?;
            }
        }
    }
    let Sides { names, mut cases, rejections } = read;
    progress.begin("linking", None);
    cases.sort_by(|left, right| (left.split, &left.id).cmp(&(right.split, &right.id)));
    let graph = Graph::new(cases.iter().map(|case| &case.links).collect(), similarity);

    let labels: Vec<_> = cases.iter().map(|case| format!("{} ({})", case.id, names[case.split])).collect();
    let leak = |chain: Vec<Link>| {
        let (other, case) = (&cases[chain.first()?.from], &cases[chain.last()?.to]);
        let steps: Vec<_> = chain.iter().map(|link| link.describe(|index| &labels[index])).collect();
        Some(Leak {
            reason: chain[0].kind,
            id: case.id.clone(),
            split: names[case.split].clone(),
            path: case.path.clone(),
            other_id: other.id.clone(),
            other_split: names[other.split].clone(),
            message: steps.join(", and "),
        })
    };
    let (mut leaks, mut crossing_groups) = (Vec::new(), 0);
    for group in graph.groups() {
        let (first, later) =
            group.split_at(group.partition_point(|&index| cases[index].split == cases[group[0]].split));
        if !later.is_empty() {
            crossing_groups += 1;
            leaks.extend(graph.chains(first, later).into_iter().filter_map(leak));
        }
    }
    Ok(Leaks { leaks, crossing_groups, cases: cases.len(), rejections })
}

/// The dataset that `path` is, or is a file of.
fn dataset_part(path: &Path) -> Option<(PathBuf, Option<TableFile>)> {
    if ingest::is_dataset(path) {
        return Some((path.to_owned(), None));
    }
    let path = std::path::absolute(path).ok()?;
    let folder = path.ancestors().nth(3).filter(|folder| ingest::is_dataset(folder))?;
    Some((folder.to_owned(), Some(TableFile::parse(path.strip_prefix(folder).ok()?.to_str()?)?)))
}

impl Sides {
    fn split(&mut self, name: &str) -> usize {
        self.names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        })
    }

    fn add_records(&mut self, name: &str, path: &Path, progress: &dyn Progress) -> Result<()> {
        let reading = ingest::ReadOptions { links: true, ..Default::default() };
        let archive = Archive::read(&[path.to_owned()], reading, &std::env::temp_dir(), progress)?;
        self.rejections.extend(Tally::of(&archive, |_| true).rejections);
        let split = self.split(name);
        for entry in archive.entries.into_iter().filter(|entry| !matches!(entry.state, State::Repeated)) {
            let path = archive.files[entry.place.file].path.display().to_string();
            self.cases.push(PlacedCase { id: entry.id, split, path, links: entry.links });
        }
        Ok(())
    }

    fn add_dataset(
        &mut self,
        name: Option<&str>,
        folder: &Path,
        file: Option<TableFile>,
        progress: &dyn Progress,
    ) -> Result<()> {
        let dataset = Dataset::open(folder)?;
        let has_split = |name: &&str| dataset.manifest.splits.iter().any(|split| split.name == *name);
        let only = file.as_ref().map(|file| file.split.as_str()).or(name.filter(has_split));
        match (name, only) {
            (Some(name), Some(only)) => progress.note(&format!("{name} is the split `{only}` of {}", folder.display())),
            (Some(name), None) => progress.note(&format!("{name} is all of {}", folder.display())),
            (None, _) => dataset.manifest.splits.iter().for_each(|split| _ = self.split(&split.name)),
        }
        for CaseLinks { id, split, links } in dataset.links(progress)? {
            if only.is_none_or(|only| only == split) {
                let split = self.split(name.unwrap_or(&split));
                self.cases.push(PlacedCase { id, split, path: folder.display().to_string(), links });
            }
        }
        Ok(())
    }
}
