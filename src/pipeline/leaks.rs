//! `leaks`: links that cross splits made elsewhere.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::execute::execute;
use super::solved_across::{Rows, Runnable};
use super::tally::{Rejection, Tally};
use crate::dataset::{CaseLinks, CaseRow, Dataset, SourceRow, TableFile, names};
use crate::exec::Executor;
use crate::ingest::{self, Archive, State};
use crate::progress::Progress;
use crate::record::{LabelKind, Links, Tier};
use crate::scan::Unproven;
use crate::split::{Chain, Graph, LinkKind, Similarity};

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
    /// Only for `passes_tests`: an `evaluation_group` that would keep the two together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggested_evaluation_group: Option<String>,
}

/// How to run the cases' repairs on each other's checks.
#[derive(Clone, Copy)]
pub struct Running<'a> {
    pub executor: &'a Executor,
    /// CPU time for one try.
    pub seconds: f64,
}

pub struct Leaks {
    pub leaks: Vec<Leak>,
    pub crossing_groups: usize,
    pub cases: usize,
    /// Records that could not be read whole, and so may hide a leak.
    pub rejections: Vec<Rejection>,
    /// Files that hold no records, such as source files.
    pub passed_over: Vec<PathBuf>,
    /// With running: the cases that passing would not show.
    pub too_weak: Vec<Unproven>,
}

struct PlacedCase {
    id: String,
    split: usize,
    path: String,
    links: Links,
    runnable: Option<Runnable>,
}

#[derive(Default)]
struct Sides<'a> {
    running: Option<(Running<'a>, &'a Rows)>,
    passed_over: Vec<PathBuf>,
    names: Vec<String>,
    cases: Vec<PlacedCase>,
    rejections: Vec<Rejection>,
}

/// A side without a name is a dataset, whose own splits are compared.
pub fn leaks(
    sides: &[(Option<String>, PathBuf)],
    similarity: Similarity,
    running: Option<Running>,
    progress: &dyn Progress,
) -> Result<Leaks> {
    let rows = Rows::new()?;
    let mut read = Sides { running: running.map(|running| (running, &rows)), ..Sides::default() };
    for (name, path) in sides {
        match (name, dataset_part(path)) {
            (Some(name), None) => read.add_records(name, path, progress)?,
            (name, part) => {
                let (folder, file) = part.unwrap_or((path.clone(), None));
                read.add_dataset(name.as_deref(), &folder, file, progress)?;
            }
        }
    }
    let Sides { names, mut cases, rejections, passed_over, .. } = read;
    progress.begin("linking", None);
    cases.sort_by(|left, right| (left.split, &left.id).cmp(&(right.split, &right.id)));
    let graph = Graph::new(cases.iter().map(|case| &case.links).collect(), similarity);

    let labels: Vec<_> = cases.iter().map(|case| format!("{} ({})", case.id, names[case.split])).collect();
    let leak = |chain: Chain| {
        let (other, case) = (&cases[chain.first.from], &cases[chain.end()]);
        Leak {
            reason: chain.first.kind,
            id: case.id.clone(),
            split: names[case.split].clone(),
            path: case.path.clone(),
            other_id: other.id.clone(),
            other_split: names[other.split].clone(),
            message: chain.describe(|index| &labels[index], ", and "),
            suggested_evaluation_group: None,
        }
    };
    let (mut leaks, mut crossing_groups) = (Vec::new(), 0);
    for group in graph.groups() {
        let (first, later) =
            group.split_at(group.partition_point(|&index| cases[index].split == cases[group[0]].split));
        if !later.is_empty() {
            crossing_groups += 1;
            leaks.extend(graph.chains(first, later).into_iter().map(leak));
        }
    }
    let mut too_weak = Vec::new();
    if let Some(Running { executor, seconds }) = running {
        let runnable: Vec<_> =
            cases.iter().enumerate().filter_map(|(at, case)| Some((at, case.runnable.as_ref()?))).collect();
        let is_apart = |one: usize, other: usize| {
            cases[one].split != cases[other].split && graph.group_of(one) != graph.group_of(other)
        };
        let crossings = rows.crossings(&runnable, is_apart, seconds, executor, progress)?;
        let joined: HashSet<_> = crossings.pairs.iter().map(|&(one, other)| graph.group_of(one.max(other))).collect();
        crossing_groups += joined.len();
        leaks.extend(crossings.pairs.into_iter().map(|pair| leak_by_running(pair, &cases, &names)));
        too_weak = crossings.too_weak;
    }
    Ok(Leaks { leaks, crossing_groups, cases: cases.len(), rejections, passed_over, too_weak })
}

fn leak_by_running((solver, solved): (usize, usize), cases: &[PlacedCase], names: &[String]) -> Leak {
    let (other, case) = (&cases[solver.min(solved)], &cases[solver.max(solved)]);
    let label =
        [other, case].into_iter().find_map(|it| it.links.label(LabelKind::EvaluationGroup)).unwrap_or(&other.id);
    let [solver, solved] = [solver, solved].map(|index| format!("{} ({})", cases[index].id, names[cases[index].split]));
    Leak {
        reason: LinkKind::PassesTests,
        id: case.id.clone(),
        split: names[case.split].clone(),
        path: case.path.clone(),
        other_id: other.id.clone(),
        other_split: names[other.split].clone(),
        message: format!(
            "the repair of {solver} passes the checks of {solved}; give both the `evaluation_group` {label:?}"
        ),
        suggested_evaluation_group: Some(label.to_owned()),
    }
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

impl Sides<'_> {
    fn split(&mut self, name: &str) -> usize {
        self.names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        })
    }

    fn add_records(&mut self, name: &str, path: &Path, progress: &dyn Progress) -> Result<()> {
        let reading = ingest::ReadOptions { links: true, ..Default::default() };
        let mut archive = Archive::read(&[path.to_owned()], reading, &std::env::temp_dir(), progress)?;
        let mut verified = Vec::new();
        if let Some((running, rows)) = self.running {
            verified = execute(&mut archive, running.executor, progress, |_, _, case| {
                let is_unstable = case.runs().iter().any(|run| run.is_unstable);
                CaseRow::of(case, Tier::Member)
                    .map(|row| rows.park(&row, &case.python().version, is_unstable))
                    .transpose()
            })?;
        }
        self.rejections.extend(Tally::of(&archive, |_| true).rejections);
        self.passed_over.extend(archive.passed_over);
        let split = self.split(name);
        let mut runnables = verified.into_iter().map(|verified| verified?.kept);
        for entry in archive.entries {
            let (path, runnable) =
                (archive.files[entry.place.file].path.display().to_string(), runnables.next().flatten());
            if !matches!(entry.state, State::Repeated) {
                self.cases.push(PlacedCase { id: entry.id, split, path, links: entry.links, runnable });
            }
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
        let mut runnables = HashMap::new();
        if let Some((_, rows)) = self.running {
            let sources: Vec<SourceRow> = dataset.lines(names::SOURCES)?;
            let sources: HashMap<_, _> = sources.iter().map(|source| (&source.id, source)).collect();
            for row in dataset.cases() {
                let row = row?;
                if let Some(source) = sources.get(&row.id) {
                    runnables.insert(row.id.clone(), rows.park(&row, &source.python, source.unstable)?);
                }
            }
        }
        for CaseLinks { id, split, links } in dataset.links(progress)? {
            if only.is_none_or(|only| only == split) {
                let split = self.split(name.unwrap_or(&split));
                let runnable = runnables.remove(&id);
                self.cases.push(PlacedCase { id, split, path: folder.display().to_string(), links, runnable });
            }
        }
        Ok(())
    }
}
