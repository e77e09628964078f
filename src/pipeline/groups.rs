//! `groups`: what must stay together, and why.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::selection::unknown_field;
use super::tally::Tally;
use crate::dataset::Dataset;
use crate::error::hinted;
use crate::ingest::{self, Archive, Entry, State};
use crate::progress::Progress;
use crate::record::{Exposure, LabelKind};
use crate::select::FieldPath;
use crate::split::{Graph, LinkKind, Similarity};

#[derive(Serialize)]
pub struct ListedGroup {
    /// Its smallest public id, as a public build names it.
    pub split_group: String,
    pub ids: Vec<String>,
    /// Whether contracts or code join records in it that their labels do not.
    pub joined_beyond_labels: bool,
}

#[derive(Serialize)]
pub struct NamedLink {
    pub from: String,
    pub to: String,
    pub reason: LinkKind,
    pub message: String,
}

pub struct Grouped {
    pub groups: Vec<ListedGroup>,
    /// Between the two ids asked about, if they are linked.
    pub chain: Option<Vec<NamedLink>>,
    pub tally: Tally,
}

pub fn groups(
    paths: &[PathBuf],
    similarity: Similarity,
    group_by: &[FieldPath],
    why: Option<[&str; 2]>,
    progress: &dyn Progress,
) -> Result<Grouped> {
    let reading =
        ingest::ReadOptions { links: true, group_by, datasets: Some(Dataset::read_as_input), ..Default::default() };
    let archive = Archive::read(paths, reading, &std::env::temp_dir(), progress)?;
    for field in group_by {
        let mut labels = archive.entries.iter().flat_map(|entry| &entry.links.labels);
        if !labels.any(|label| label.kind == LabelKind::Field && label.key.starts_with(&format!("{field}="))) {
            return Err(unknown_field(&archive, field));
        }
    }
    progress.begin("linking", None);
    let mut entries: Vec<&Entry> =
        archive.entries.iter().filter(|entry| !matches!(entry.state, State::Repeated)).collect();
    entries.sort_by_key(|entry| &entry.id);
    let graph = Graph::new(entries.iter().map(|entry| &entry.links).collect(), similarity);
    let name = |index: usize| entries[index].id.as_str();

    let joined: HashSet<_> = graph.joins_beyond_labels().iter().map(|link| graph.group_of(link.from)).collect();
    let group = |members: Vec<usize>| {
        let named = || members.iter().map(|&index| entries[index]).filter(|entry| !entry.id.is_empty());
        let first = named().min_by_key(|entry| (!entry.is_sound(), entry.exposure == Exposure::Hidden))?;
        let mut ids: Vec<_> = named().map(|entry| entry.id.clone()).collect();
        ids.dedup();
        Some(ListedGroup {
            split_group: first.id.clone(),
            ids,
            joined_beyond_labels: joined.contains(&graph.group_of(members[0])),
        })
    };
    let mut groups: Vec<_> = graph.groups().into_iter().filter_map(group).collect();
    groups.sort_by(|left, right| left.split_group.cmp(&right.split_group));

    let find = |id: &str| {
        let position = entries.iter().position(|entry| entry.id == id);
        position.ok_or_else(|| hinted(format!("no record has the id {id:?}"), "`caseforge groups` lists the ids"))
    };
    let chain = match why {
        Some([from, to]) => graph.chain(find(from)?, find(to)?),
        None => None,
    };
    let named = |link: &crate::split::Link| NamedLink {
        from: name(link.from).to_owned(),
        to: name(link.to).to_owned(),
        reason: link.kind,
        message: link.describe(name),
    };
    let chain = chain.map(|chain| chain.iter().map(named).collect());
    Ok(Grouped { groups, chain, tally: Tally::of(&archive, |_| true) })
}
