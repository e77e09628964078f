//! Explains why records are in one group.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::Serialize;

use super::Graph;
use super::graph::{Hop, Key};
use super::similar::jaccard;
use super::union::Sets;
use crate::record::LabelKind;
use crate::text::counted;

/// Where every record of a long chain is reported, whole chains would grow with the square of its length.
const MOST_SHOWN_LINKS: usize = 5;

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
    /// They have the same value in a field of `--group-by`.
    Field,
    /// They were in one group of the dataset that they are read from.
    EarlierGroup,
    /// They have the same contract.
    Contract,
    /// A stage of each has the same code under test.
    IdenticalCode,
    /// A stage of each has nearly the same code under test.
    SimilarCode,
    /// Only from `leaks --run`: the repair of one passes the checks of the other.
    PassesTests,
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

/// A chain between two records, with at most [`MOST_SHOWN_LINKS`] of its links.
pub struct Chain {
    pub first: Link,
    /// How many links are left out after the first.
    left_out: usize,
    rest: Vec<Link>,
}

impl Chain {
    /// The record that it leads to.
    pub fn end(&self) -> usize {
        self.rest.last().unwrap_or(&self.first).to
    }

    pub fn describe<'n>(&self, name: impl Fn(usize) -> &'n str, separator: &str) -> String {
        let mut steps = vec![self.first.describe(&name)];
        if self.left_out > 0 {
            let (from, to) = (name(self.first.to), name(self.rest[0].from));
            steps.push(format!("{from} and {to} are joined through {}", counted(self.left_out, "link")));
        }
        steps.extend(self.rest.iter().map(|link| link.describe(&name)));
        steps.join(separator)
    }
}

/// How a search reached a record.
#[derive(Clone, Copy)]
struct Arrival {
    from: usize,
    hop: Hop,
    /// How many links lead here, and the record that the first of them reached.
    length: usize,
    second_record: usize,
}

/// By record; `None` for those that the search started from.
type Trail = HashMap<usize, Option<Arrival>>;

impl Graph<'_> {
    /// A short chain of links from `from` to `to`, or `None` if they are in different groups.
    pub fn chain(&self, from: usize, to: usize) -> Option<Vec<Link>> {
        self.chain_to(from, |record| record == to)
    }

    /// A chain to the nearest record for which `is_goal` holds.
    pub(super) fn chain_to(&self, from: usize, is_goal: impl Fn(usize) -> bool) -> Option<Vec<Link>> {
        let (trail, goal) = self.search(&[from], is_goal);
        Some(self.retrace(&trail, goal?, usize::MAX))
    }

    /// For each of `targets` that is linked to one of `starts`, the chain from the nearest of those.
    pub fn chains(&self, starts: &[usize], targets: &[usize]) -> Vec<Chain> {
        let (trail, _) = self.search(starts, |_| false);
        let chain = |target: &usize| {
            let Arrival { length, second_record, .. } = (*trail.get(target)?)?;
            let first = self.retrace(&trail, second_record, 1).pop()?;
            let rest = self.retrace(&trail, *target, length.min(MOST_SHOWN_LINKS) - 1);
            Some(Chain { first, left_out: length - 1 - rest.len(), rest })
        };
        targets.iter().filter_map(chain).collect()
    }

    /// The links of contract and code that join records whose labels do not: one for each such merge.
    pub fn joins_beyond_labels(&self) -> Vec<Link> {
        let is_shared =
            |key: &usize| self.holders.first(*key) != self.holders.last(*key) || self.near.contains_key(key);
        let mut keys: Vec<_> = (0..self.key_count()).filter(is_shared).collect();
        keys.sort_by_key(|&key| self.kind(Hop { own: key, to: key }));
        let near =
            keys.iter().flat_map(|&own| self.near.get(&own).into_iter().flatten().map(move |&to| Hop { own, to }));
        let mut sets = Sets::new(self.records.len());
        let mut joins = Vec::new();
        for hop in keys.iter().map(|&key| Hop { own: key, to: key }).chain(near) {
            let Some(from) = self.holders.first(hop.own) else { continue };
            for to in self.holders.of(hop.to).take(if hop.own == hop.to { usize::MAX } else { 1 }) {
                if sets.join(from, to) && self.kind(hop) >= LinkKind::Contract {
                    joins.push(self.link(from, hop, to));
                }
            }
        }
        joins
    }

    /// What mostly holds a group together, for a warning about its size.
    pub(super) fn main_cause(&self, group: &[usize]) -> String {
        let keys: HashSet<usize> = group.iter().flat_map(|&record| self.keys_of.of(record)).collect();
        let similar_pairs = keys.iter().filter_map(|key| self.near.get(key)).map(Vec::len).sum::<usize>() / 2;
        let rank = |&key: &usize| {
            (self.holders.of(key).count(), std::cmp::Reverse((self.kind(Hop { own: key, to: key }), key)))
        };
        let Some(key) = keys.into_iter().max_by_key(rank) else { return String::new() };
        // A record holds a file once for each stage that has it.
        let mut holders: Vec<_> = self.holders.of(key).collect();
        holders.dedup();
        let mut causes = Vec::new();
        if let [first, second, ..] = holders[..] {
            let link = self.link(first, Hop { own: key, to: key }, second);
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
        let (mut opened, mut followed) = (HashSet::default(), HashSet::default());
        while let Some(record) = queue.pop_front() {
            if is_goal(record) {
                return (trail, Some(record));
            }
            let before = trail[&record];
            let own_keys = self.keys_of.of(record);
            let near = own_keys.clone().filter(|&own| followed.insert(own));
            let near = near.flat_map(|own| self.near.get(&own).into_iter().flatten().map(move |&to| Hop { own, to }));
            for hop in own_keys.map(|own| Hop { own, to: own }).chain(near).filter(|hop| opened.insert(hop.to)) {
                for holder in self.holders.of(hop.to) {
                    trail.entry(holder).or_insert_with(|| {
                        queue.push_back(holder);
                        let (length, second_record) =
                            before.map_or((1, holder), |it| (it.length + 1, it.second_record));
                        Some(Arrival { from: record, hop, length, second_record })
                    });
                }
            }
        }
        (trail, None)
    }

    /// The last links of the way to `record`.
    fn retrace(&self, trail: &Trail, mut record: usize, most_links: usize) -> Vec<Link> {
        let mut chain = Vec::new();
        while chain.len() < most_links
            && let Some(&Some(Arrival { from, hop, .. })) = trail.get(&record)
        {
            chain.push(self.link(from, hop, record));
            record = from;
        }
        chain.reverse();
        chain
    }

    fn kind(&self, hop: Hop) -> LinkKind {
        match self.key(hop.own) {
            Key::Label(LabelKind::Family, _) => LinkKind::Family,
            Key::Label(LabelKind::EvaluationGroup, _) => LinkKind::EvaluationGroup,
            Key::Label(LabelKind::Case, _) => LinkKind::SameCase,
            Key::Label(LabelKind::Field, _) => LinkKind::Field,
            Key::Label(LabelKind::EarlierGroup, _) => LinkKind::EarlierGroup,
            Key::Label(LabelKind::Contract, _) => LinkKind::Contract,
            Key::Code(_) if hop.own == hop.to => LinkKind::IdenticalCode,
            Key::Code(_) => LinkKind::SimilarCode,
        }
    }

    pub(super) fn link(&self, from: usize, hop: Hop, to: usize) -> Link {
        let stage = |record: usize, key: usize| {
            let links = self.records[record];
            let position = self.keys_of.of(record).skip(links.labels.len()).position(|own| own == key);
            position.map_or("", |position| &links.code[position].stage)
        };
        let cause = match (self.key(hop.own), self.key(hop.to)) {
            (Key::Label(LabelKind::Family, family), _) => format!("share the family {family:?}"),
            (Key::Label(LabelKind::EvaluationGroup, group), _) => format!("share the evaluation group {group:?}"),
            (Key::Label(LabelKind::Case, id), _) => format!("are the case {id:?} or derived from it"),
            (Key::Label(LabelKind::Field, key), _) => {
                let (field, value) = key.split_once('=').unwrap_or_default();
                format!("share the `{field}` {value:?}")
            }
            (Key::Label(LabelKind::EarlierGroup, id), _) => format!("were in the group of {id} in their dataset"),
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
