//! Records, joined through the labels and the code that they share.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;

use super::Similarity;
use super::lists::{GrowingLists, WholeLists};
use super::similar::Index;
use super::union::Sets;
use crate::code::Fingerprint;
use crate::record::{Label, LabelKind, Links};

/// Something that records can share.
#[derive(Clone, Copy)]
pub(super) enum Key<'a> {
    Label(LabelKind, &'a str),
    Code(&'a Fingerprint),
}

/// A record that has a key, and the key's position among its labels and then its code.
#[derive(Clone, Copy)]
struct KeyPlace {
    record: u32,
    position: u32,
}

/// A way from a record to others: through one of its keys, to that same key or to nearly the same code.
#[derive(Clone, Copy)]
pub(super) struct Hop {
    pub own: usize,
    pub to: usize,
}

/// Equal for labels that link. A third of the size of a kind and a key, of which there are millions.
struct LinkingLabel<'a>(&'a Label);

impl PartialEq for LinkingLabel<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.kind == other.0.kind && self.0.key == other.0.key
    }
}

impl Eq for LinkingLabel<'_> {}

impl Hash for LinkingLabel<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.0.kind, &self.0.key).hash(hasher);
    }
}

/// Records are numbered by their position in the list given to [`Graph::new`].
pub struct Graph<'a> {
    pub(super) records: Vec<&'a Links>,
    /// All code comes first, so that a key's number is also its number in the index.
    keys: Vec<KeyPlace>,
    /// By record: its labels' keys and then its code's, in the order of its links.
    pub(super) keys_of: WholeLists,
    /// By key: the records added so far that have it.
    pub(super) holders: GrowingLists,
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
        graph.finish();
        graph
    }

    /// No record links anything until it is added.
    pub(super) fn unlinked(records: Vec<&'a Links>, similarity: Similarity) -> Self {
        let links_in_all = records.iter().map(|links| links.labels.len() + links.code.len()).sum();
        let mut keys = Vec::with_capacity(links_in_all);
        let mut numbered = |record: usize, position: usize| {
            keys.push(KeyPlace { record: record as u32, position: position as u32 });
            keys.len() as u32 - 1
        };
        let (mut codes, mut labels, mut shingles) = (HashMap::default(), HashMap::default(), Vec::new());
        for (record, links) in records.iter().enumerate() {
            for (code, position) in links.code.iter().zip(links.labels.len()..) {
                codes.entry(&code.fingerprint.exact).or_insert_with(|| {
                    shingles.push(&code.fingerprint.shingles[..]);
                    numbered(record, position)
                });
            }
        }
        let mut keys_of = WholeLists::with_capacity(records.len(), links_in_all);
        for (record, links) in records.iter().enumerate() {
            let of_labels = links.labels.iter().enumerate().map(|(position, label)| {
                *labels.entry(LinkingLabel(label)).or_insert_with(|| numbered(record, position))
            });
            keys_of.add(of_labels.chain(links.code.iter().map(|code| codes[&code.fingerprint.exact])));
        }
        // The index needs their memory.
        drop((codes, labels));
        Self {
            holders: GrowingLists::with_capacity(keys.len(), links_in_all),
            near: HashMap::default(),
            sets: Sets::new(keys.len() + records.len()),
            index: similarity.0.map(|threshold| Index::new(shingles, threshold)),
            records,
            keys,
            keys_of,
        }
    }

    /// Every way in which `record` would join the records added so far, at least once for each group.
    pub(super) fn hops(&mut self, record: usize) -> Vec<Hop> {
        let own_keys = self.keys_of.of(record);
        let mut hops: Vec<_> = own_keys.clone().map(|own| Hop { own, to: own }).collect();
        let Some(index) = &mut self.index else { return hops };
        let mut reached = own_keys.clone().map(|key| self.sets.root(key)).collect();
        // Code that an earlier record has is already joined to all that resembles it.
        for own in own_keys.skip(self.records[record].labels.len()).filter(|&key| self.holders.last(key).is_none()) {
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
            if let (Key::Code(_), None, Some(index)) = (self.key(own), self.holders.last(own), &mut self.index) {
                index.insert(own, |key| self.sets.root(key));
            }
            if self.holders.last(own) != Some(record) {
                self.holders.push(own, record);
            }
        }
    }

    /// Frees what only adding a record needs.
    pub(super) fn finish(&mut self) {
        self.index = None;
    }

    pub(super) fn key_count(&self) -> usize {
        self.keys.len()
    }

    pub(super) fn key(&self, number: usize) -> Key<'a> {
        let KeyPlace { record, position } = self.keys[number];
        let links = self.records[record as usize];
        match links.labels.get(position as usize) {
            Some(label) => Key::Label(label.kind, &label.key),
            None => Key::Code(&links.code[position as usize - links.labels.len()].fingerprint),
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
        let mut positions = HashMap::default();
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for record in 0..self.records.len() {
            let position = *positions.entry(self.group_of(record)).or_insert_with(|| {
                groups.push(Vec::with_capacity(1));
                groups.len() - 1
            });
            groups[position].push(record);
        }
        groups
    }
}
