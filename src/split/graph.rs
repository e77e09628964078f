//! Records, joined through the labels and the code that they share.

use std::collections::HashMap;

use super::Similarity;
use super::similar::Index;
use super::union::Sets;
use crate::code::Fingerprint;
use crate::record::{LabelKind, Links};

/// Something that records can share.
#[derive(Clone, Copy)]
pub(super) enum Key<'a> {
    Label(LabelKind, &'a str),
    Code(&'a Fingerprint),
}

/// A way from a record to others: through one of its keys, to that same key or to nearly the same code.
#[derive(Clone, Copy)]
pub(super) struct Hop {
    pub own: usize,
    pub to: usize,
}

/// Records are numbered by their position in the list given to [`Graph::new`].
pub struct Graph<'a> {
    pub(super) records: Vec<&'a Links>,
    /// All code comes first, so that a key's number is also its number in the index.
    pub(super) keys: Vec<Key<'a>>,
    /// By record: its labels' keys and then its code's, in the order of its links.
    pub(super) keys_of: Vec<Vec<u32>>,
    /// By key: the records added so far that have it.
    pub(super) holders: Vec<Vec<u32>>,
    /// Pairs of nearly the same code, both ways round: enough of them to hold each group together.
    pub(super) near: HashMap<usize, Vec<usize>>,
    /// Over the keys, and then the records.
    sets: Sets,
    index: Option<Index<'a>>,
}

impl<'a> Graph<'a> {
    /// Links all the records.
    pub fn new(records: Vec<&'a Links>, similarity: Similarity) -> Self {
        let mut graph = Self::unlinked(records, similarity);
        for record in 0..graph.records.len() {
            let hops = graph.hops(record);
            graph.add(record, &hops);
        }
        graph.index = None;
        graph
    }

    /// No record links anything until it is added.
    pub(super) fn unlinked(records: Vec<&'a Links>, similarity: Similarity) -> Self {
        let mut keys = Vec::new();
        let mut numbered = |key| {
            keys.push(key);
            keys.len() as u32 - 1
        };
        let (mut codes, mut labels, mut shingles) = (HashMap::new(), HashMap::new(), Vec::new());
        for code in records.iter().flat_map(|links| &links.code) {
            codes.entry(&code.fingerprint.exact).or_insert_with(|| {
                shingles.push(&code.fingerprint.shingles[..]);
                numbered(Key::Code(&code.fingerprint))
            });
        }
        let keys_of = records.iter().map(|&links| {
            let labels = links.labels.iter().map(|label| {
                *labels.entry((label.kind, &*label.key)).or_insert_with(|| numbered(Key::Label(label.kind, &label.key)))
            });
            labels.chain(links.code.iter().map(|code| codes[&code.fingerprint.exact])).collect()
        });
        let keys_of = keys_of.collect();
        Self {
            holders: vec![Vec::new(); keys.len()],
            near: HashMap::new(),
            sets: Sets::new(keys.len() + records.len()),
            index: similarity.0.map(|threshold| Index::new(shingles, threshold)),
            records,
            keys,
            keys_of,
        }
    }

    /// Every way in which `record` would join the records added so far, at least once for each group.
    pub(super) fn hops(&mut self, record: usize) -> Vec<Hop> {
        let own_keys = || self.keys_of[record].iter().map(|&key| key as usize);
        let mut hops: Vec<_> = own_keys().map(|own| Hop { own, to: own }).collect();
        let Some(index) = &mut self.index else { return hops };
        let mut reached = own_keys().map(|key| self.sets.root(key)).collect();
        // Code that an earlier record has is already joined to all that resembles it.
        for own in own_keys().filter(|&key| matches!(self.keys[key], Key::Code(_)) && self.holders[key].is_empty()) {
            hops.extend(
                index.search(own, &mut reached, |key| self.sets.root(key)).into_iter().map(|to| Hop { own, to }),
            );
        }
        hops
    }

    pub(super) fn add(&mut self, record: usize, hops: &[Hop]) {
        for hop in hops {
            self.sets.join(self.keys.len() + record, hop.to);
        }
        for &Hop { own, to } in hops {
            if own != to {
                self.near.entry(own).or_default().push(to);
                self.near.entry(to).or_default().push(own);
                continue;
            }
            if let (Some(index), Key::Code(_), []) = (&mut self.index, self.keys[own], &self.holders[own][..]) {
                index.insert(own, |key| self.sets.root(key));
            }
            if self.holders[own].last() != Some(&(record as u32)) {
                self.holders[own].push(record as u32);
            }
        }
    }

    pub(super) fn group_of_key(&self, key: usize) -> usize {
        self.sets.root(key)
    }

    /// A number that two records share exactly if they are in one group.
    pub fn group_of(&self, record: usize) -> usize {
        self.sets.root(self.keys.len() + record)
    }

    /// Each group's records, ascending, with the groups in the order of their first records.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let mut positions = HashMap::new();
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for record in 0..self.records.len() {
            let position = *positions.entry(self.group_of(record)).or_insert_with(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
            groups[position].push(record);
        }
        groups
    }
}
