//! Explains why records are in one group.

use std::collections::{HashMap, HashSet, VecDeque};

use schemars::JsonSchema;
use serde::Serialize;

use super::Graph;
use super::graph::{Hop, Key};
use super::similar::jaccard;
use super::union::Sets;
use crate::record::LabelKind;

/// Why two cases must be in one split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LinkKind {
    /// They have the same `family`.
    Family,
    /// They have the same `evaluation_group`.
    EvaluationGroup,
    /// They have the same id, or are variants derived from one record.
    SameCase,
    /// They have the same contract.
    Contract,
    /// A stage of each has the same code under test.
    IdenticalCode,
    /// A stage of each has nearly the same code under test.
    SimilarCode,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub kind: LinkKind,
    /// Completes "A and B …".
    pub cause: String,
}

impl Link {
    pub fn describe<'n>(&self, name: impl Fn(usize) -> &'n str) -> String {
        format!("{} and {} {}", name(self.from), name(self.to), self.cause)
    }
}

/// For each record reached by a search, the record and the hop that led to it.
type Trail = HashMap<usize, Option<(usize, Hop)>>;

impl Graph<'_> {
    /// A short chain of links from `from` to `to`, or `None` if they are in different groups.
    pub fn chain(&self, from: usize, to: usize) -> Option<Vec<Link>> {
        self.chain_to(from, |record| record == to)
    }

    /// A chain to the nearest record for which `is_goal` holds.
    pub(super) fn chain_to(&self, from: usize, is_goal: impl Fn(usize) -> bool) -> Option<Vec<Link>> {
        let (trail, goal) = self.search(&[from], is_goal);
        Some(self.retrace(&trail, goal?))
    }

    /// For each of `targets` that is linked to one of `starts`, the chain from the nearest of those.
    pub fn chains(&self, starts: &[usize], targets: &[usize]) -> Vec<Vec<Link>> {
        let (trail, _) = self.search(starts, |_| false);
        targets.iter().map(|&target| self.retrace(&trail, target)).filter(|chain| !chain.is_empty()).collect()
    }

    /// The links of contract and code that join records whose labels do not: one for each such merge.
    pub fn joins_beyond_labels(&self) -> Vec<Link> {
        let mut keys: Vec<_> = (0..self.keys.len()).filter(|&key| !self.holders[key].is_empty()).collect();
        keys.sort_by_key(|&key| self.kind(Hop { own: key, to: key }));
        let near =
            keys.iter().flat_map(|&own| self.near.get(&own).into_iter().flatten().map(move |&to| Hop { own, to }));
        let mut sets = Sets::new(self.records.len());
        let mut joins = Vec::new();
        for hop in keys.iter().map(|&key| Hop { own: key, to: key }).chain(near) {
            let from = self.holders[hop.own][0] as usize;
            let others = self.holders[hop.to].iter().take(if hop.own == hop.to { usize::MAX } else { 1 });
            for to in others.map(|&to| to as usize) {
                if sets.join(from, to) && self.kind(hop) >= LinkKind::Contract {
                    joins.push(self.link(from, hop, to));
                }
            }
        }
        joins
    }

    /// What mostly holds a group together, for a warning about its size.
    pub(super) fn main_cause(&self, group: &[usize]) -> String {
        let keys: HashSet<usize> =
            group.iter().flat_map(|&record| &self.keys_of[record]).map(|&key| key as usize).collect();
        let similar_pairs = keys.iter().filter_map(|key| self.near.get(key)).map(Vec::len).sum::<usize>() / 2;
        let rank =
            |&key: &usize| (self.holders[key].len(), std::cmp::Reverse((self.kind(Hop { own: key, to: key }), key)));
        let Some(key) = keys.into_iter().max_by_key(rank) else { return String::new() };
        // A record holds a file once for each stage that has it.
        let mut holders = self.holders[key].clone();
        holders.dedup();
        let mut causes = Vec::new();
        if let [first, second, ..] = holders[..] {
            let link = self.link(first as usize, Hop { own: key, to: key }, second as usize);
            causes.push(format!("{} of its records {}", holders.len(), link.cause));
        }
        if similar_pairs > 0 {
            causes.push(format!("nearly the same code makes {similar_pairs} of its links (see --similarity)"));
        }
        causes.join(", and ")
    }

    fn search(&self, starts: &[usize], is_goal: impl Fn(usize) -> bool) -> (Trail, Option<usize>) {
        let mut trail: Trail = starts.iter().map(|&start| (start, None)).collect();
        let mut queue: VecDeque<_> = starts.iter().copied().collect();
        let (mut opened, mut followed) = (HashSet::new(), HashSet::new());
        while let Some(record) = queue.pop_front() {
            if is_goal(record) {
                return (trail, Some(record));
            }
            let own_keys = self.keys_of[record].iter().map(|&key| key as usize);
            let near = own_keys.clone().filter(|&own| followed.insert(own));
            let near = near.flat_map(|own| self.near.get(&own).into_iter().flatten().map(move |&to| Hop { own, to }));
            for hop in own_keys.map(|own| Hop { own, to: own }).chain(near).filter(|hop| opened.insert(hop.to)) {
                for holder in self.holders[hop.to].iter().map(|&holder| holder as usize) {
                    trail.entry(holder).or_insert_with(|| {
                        queue.push_back(holder);
                        Some((record, hop))
                    });
                }
            }
        }
        (trail, None)
    }

    fn retrace(&self, trail: &Trail, mut record: usize) -> Vec<Link> {
        let mut chain = Vec::new();
        while let Some(&Some((from, hop))) = trail.get(&record) {
            chain.push(self.link(from, hop, record));
            record = from;
        }
        chain.reverse();
        chain
    }

    fn kind(&self, hop: Hop) -> LinkKind {
        match self.keys[hop.own] {
            Key::Label(LabelKind::Family, _) => LinkKind::Family,
            Key::Label(LabelKind::EvaluationGroup, _) => LinkKind::EvaluationGroup,
            Key::Label(LabelKind::Case, _) => LinkKind::SameCase,
            Key::Label(LabelKind::Contract, _) => LinkKind::Contract,
            Key::Code(_) if hop.own == hop.to => LinkKind::IdenticalCode,
            Key::Code(_) => LinkKind::SimilarCode,
        }
    }

    pub(super) fn link(&self, from: usize, hop: Hop, to: usize) -> Link {
        let stage = |record: usize, key: usize| {
            let links = self.records[record];
            let position = self.keys_of[record][links.labels.len()..].iter().position(|&own| own as usize == key);
            position.map_or("", |position| &links.code[position].stage)
        };
        let cause = match (self.keys[hop.own], self.keys[hop.to]) {
            (Key::Label(LabelKind::Family, family), _) => format!("share the family {family:?}"),
            (Key::Label(LabelKind::EvaluationGroup, group), _) => format!("share the evaluation group {group:?}"),
            (Key::Label(LabelKind::Case, id), _) => format!("are the case {id:?} or derived from it"),
            (Key::Label(LabelKind::Contract, _), _) => "have the same contract".to_owned(),
            (Key::Code(own), Key::Code(other)) if hop.own != hop.to => format!(
                "have nearly the same code (`{}` and `{}`, similarity {:.2})",
                stage(from, hop.own),
                stage(to, hop.to),
                jaccard(&own.shingles, &other.shingles),
            ),
            (Key::Code(_), _) => {
                format!("have identical code (`{}` and `{}`)", stage(from, hop.own), stage(to, hop.to))
            }
        };
        Link { from, to, kind: self.kind(hop), cause }
    }
}
