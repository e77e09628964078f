//! Gives every record a split: pinned groups stay where they are, and new ones are dealt.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::claims;
use super::deal::{self, DealtGroup};
use super::graph::{Graph, Hop};
use super::pins::{self, pin_name};
use super::size_bands::size_bands;
use super::{Lock, Member, Options, Pin, PinKind, Standing};
use crate::digest::Digest;

/// A miss of this share of all records is worth a warning, if a large group causes it.
const NOTABLE_MISS: f64 = 0.05;

pub struct Assignment {
    /// By member: its group's number and an index into the weights. `None` if it is rejected.
    pub places: Vec<Option<(usize, usize)>>,
    /// The members that would link two pinned splits, each with the chain of links.
    pub bridges: Vec<(usize, String)>,
    /// The members that are assigned to another split than their group is in.
    pub overruled: Vec<Overruled>,
    /// Of each member that is assigned to two splits, by what.
    pub contradictions: Vec<String>,
    /// The old pins and the new ones.
    pub lock: Lock,
    pub joined_beyond_labels: usize,
    pub warnings: Vec<String>,
}

pub struct Overruled {
    pub member: usize,
    /// Indices into the weights.
    pub claimed: usize,
    pub given: usize,
    pub chain: String,
}

/// `old` must have the same options. The error is the chain that links unchanged pinned cases across splits.
pub fn assign(members: &[Member], options: &Options, old: Option<Lock>) -> Result<Assignment, String> {
    let lock = pins::carried_over(old, options);
    let mut linker = Linker::new(members, lock, options);
    let mut order: Vec<_> = (0..members.len()).collect();
    order.sort_by_cached_key(|&index| {
        let member = &members[index];
        let pin = linker.case_pin(index);
        (!linker.is_unchanged(index), pin.is_none(), member.standing, member.id, member.links.fingerprint())
    });
    let mut bridges = Vec::new();
    for index in order {
        match linker.add(index) {
            Ok(()) => {}
            Err(chain) if linker.is_unchanged(index) => return Err(chain),
            Err(_) if members[index].standing == Standing::Rejected => {}
            Err(chain) => bridges.push((index, chain)),
        }
    }
    linker.graph.finish();

    let bridging: HashSet<_> = bridges.iter().map(|(index, _)| *index).collect();
    let mut groups = linker.graph.groups();
    for group in &mut groups {
        group.retain(|index| !bridging.contains(index));
    }
    groups.retain(|group| group.iter().any(|&index| members[index].standing != Standing::Rejected));
    let (overruled, contradictions) = linker.settle_claims(&mut groups, options);
    let splits = linker.deal(&groups, options);
    let mut places = vec![None; members.len()];
    for (number, (group, split)) in groups.iter().zip(&splits).enumerate() {
        group.iter().for_each(|&index| places[index] = Some((number, *split)));
    }
    let joins = linker.graph.joins_beyond_labels();
    let joined: HashSet<_> = joins.iter().map(|link| linker.graph.group_of(link.from)).collect();
    let joined_beyond_labels = groups.iter().filter(|group| joined.contains(&linker.graph.group_of(group[0]))).count();
    let warnings = linker.size_warning(&groups, &splits, options).into_iter().collect();
    // The new pins need the graph's memory.
    let lock = { linker }.lock;
    drop((groups, joins));
    let lock = pins::extended(lock, members, &places);
    Ok(Assignment { places, bridges, overruled, contradictions, lock, joined_beyond_labels, warnings })
}

/// Adds records to the graph one by one, and never lets a group take two pins.
struct Linker<'a> {
    members: &'a [Member<'a>],
    graph: Graph<'a>,
    lock: Lock,
    /// By group: the split that it is pinned to.
    group_pins: Vec<Option<u32>>,
}

impl<'a> Linker<'a> {
    fn new(members: &'a [Member<'a>], lock: Lock, options: &Options) -> Self {
        let graph = Graph::unlinked(members.iter().map(|member| member.links).collect(), options.similarity);
        let mut group_pins = vec![None; graph.key_count() + members.len()];
        for key in 0..graph.key_count() {
            group_pins[graph.group_of_key(key)] = pins::pin_of(&lock, graph.key(key)).map(|pin| pin.split as u32);
        }
        Self { members, graph, lock, group_pins }
    }

    fn case_pin(&self, index: usize) -> Option<Pin> {
        self.lock.pins.get(PinKind::Case, self.members[index].id)
    }

    fn group_pin(&self, group: usize) -> Option<usize> {
        self.group_pins[group].map(|split| split as usize)
    }

    fn is_unchanged(&self, index: usize) -> bool {
        self.case_pin(index).is_some_and(|pin| pin.fingerprint == Some(self.members[index].links.fingerprint()))
    }

    /// On a conflict the record links nothing, and the error is the chain of links.
    fn add(&mut self, index: usize) -> Result<(), String> {
        let hops = self.graph.hops(index);
        let pin_of = |hop: &Hop| Some((*hop, self.group_pin(self.graph.group_of_key(hop.to))?));
        let pinned: Vec<_> = hops.iter().filter_map(pin_of).collect();
        if let Some(other) = pinned.iter().find(|(_, split)| *split != pinned[0].1) {
            return Err([pinned[0], *other].map(|(hop, split)| self.way_to_pin(index, hop, split)).join("; but "));
        }
        self.graph.add(index, &hops);
        self.group_pins[self.graph.group_of(index)] = pinned.first().map(|(_, split)| *split as u32);
        Ok(())
    }

    fn way_to_pin(&self, index: usize, hop: Hop, split: usize) -> String {
        let name = |index: usize| self.members[index].id;
        let pinned_key = |index: usize| {
            let pinned =
                self.graph.keys_of.of(index).filter(|&key| pins::pin_of(&self.lock, self.graph.key(key)).is_some());
            pinned.min_by_key(|&key| pin_name(self.graph.key(key)).0)
        };
        let (mut chain, mut last, mut key) = (Vec::new(), index, hop.to);
        if let Some(holder) = self.graph.holders.first(hop.to) {
            chain.push(self.graph.link(index, hop, holder));
            chain.extend(self.graph.chain_to(holder, |index| pinned_key(index).is_some()).unwrap_or_default());
            last = chain.last().map_or(holder, |link| link.to);
            key = pinned_key(last).unwrap_or(key);
        }
        let subject = match pin_name(self.graph.key(key)) {
            (PinKind::Case, id) => id.into_owned(),
            (kind @ (PinKind::Code | PinKind::Contract), _) => format!("the {} of {}", kind.word(), name(last)),
            (kind, label) => format!("the {} {label:?} of {}", kind.word(), name(last)),
        };
        let pin = format!("{subject} is pinned to {}", self.lock.options.weights.splits()[split].name);
        chain.iter().map(|link| link.describe(name)).chain([pin]).collect::<Vec<_>>().join(", ")
    }

    /// Pins each group that has assigned members, and takes out those that are overruled or rejected. They still link.
    fn settle_claims(&mut self, groups: &mut Vec<Vec<usize>>, options: &Options) -> (Vec<Overruled>, Vec<String>) {
        let (mut overruled, mut contradictions) = (Vec::new(), Vec::new());
        for group in groups.iter_mut() {
            let root = self.graph.group_of(group[0]);
            let settled = claims::settle(group, self.group_pin(root), self.members, &self.graph, options);
            group.retain(|&member| self.members[member].standing != Standing::Rejected);
            let Some(given) = settled.split else { continue };
            self.group_pins[root] = Some(given as u32);
            let out: HashSet<_> = settled.overruled.iter().map(|(member, ..)| *member).collect();
            group.retain(|member| !out.contains(member));
            let of_group = settled.overruled.into_iter();
            overruled.extend(of_group.map(|(member, claimed, chain)| Overruled { member, claimed, given, chain }));
            contradictions.extend(settled.contradictions);
        }
        groups.retain(|group| !group.is_empty());
        (overruled, contradictions)
    }

    fn deal(&self, groups: &[Vec<usize>], options: &Options) -> Vec<usize> {
        // Dealing by name makes the order in which the splits were typed irrelevant.
        let names = options.weights.splits();
        let mut by_name: Vec<_> = (0..names.len()).collect();
        by_name.sort_by_key(|&split| &names[split].name);
        let shares: Vec<_> =
            by_name.iter().map(|&split| (options.weights.share(split) * 1e12).round() / 1e12).collect();

        // With withheld records, the public ones get tallies of their own, so that both tiers are balanced.
        let dealt = || groups.iter().flatten().map(|&index| &self.members[index]);
        let views = 1 + usize::from(dealt().any(|member| member.standing == Standing::Withheld));
        let categories: BTreeSet<_> = dealt().map(|member| member.category).collect();
        let categories: HashMap<_, usize> = categories.into_iter().zip(1..).collect();
        let sizes: Vec<_> = groups.iter().map(Vec::len).collect();
        // Without categories to balance, the draw is fair to every size as it is.
        let smallest_share = shares.iter().copied().fold(1.0, f64::min);
        let bands = if categories.len() > 1 { size_bands(&sizes, smallest_share) } else { Vec::new() };
        let groups = groups.iter().enumerate().map(|(number, group)| {
            let mut counts = BTreeMap::new();
            if let Some(band) = bands.get(number) {
                counts.insert((categories.len() + 1) * views + band, group.len() as f64);
            }
            for member in group.iter().map(|&index| &self.members[index]) {
                for view in 0..if member.standing == Standing::Public { views } else { 1 } {
                    for tally in [view, categories[member.category] * views + view] {
                        *counts.entry(tally).or_insert(0.0) += 1.0;
                    }
                }
            }
            let smallest_id = group.iter().map(|&index| self.members[index].id).min().unwrap_or_default();
            let pinned = self.group_pin(self.graph.group_of(group[0]));
            DealtGroup {
                draw: Digest::of_parts([&options.seed.to_le_bytes(), smallest_id.as_bytes()]).prefix(),
                counts: counts.into_iter().collect(),
                pinned: pinned.and_then(|pinned| by_name.iter().position(|split| *split == pinned)),
            }
        });
        deal::deal(&groups.collect::<Vec<_>>(), &shares, views).into_iter().map(|split| by_name[split]).collect()
    }

    fn size_warning(&self, groups: &[Vec<usize>], splits: &[usize], options: &Options) -> Option<String> {
        let total = groups.iter().map(Vec::len).sum::<usize>() as f64;
        let shares: Vec<_> = (0..options.weights.splits().len()).map(|split| options.weights.share(split)).collect();
        let mut misses = shares.clone();
        groups.iter().zip(splits).for_each(|(group, &split)| misses[split] -= group.len() as f64 / total);
        let largest = groups.iter().rev().max_by_key(|group| group.len()).filter(|group| group.len() > 1)?;
        // Where splits are assigned, it is those that miss the weights.
        let is_all_dealt = self.members.iter().all(|member| member.claims.is_empty());
        let exceeds = |share: &f64| largest.len() as f64 / total > share + 1e-9;
        let is_far_off =
            is_all_dealt && misses.iter().any(|miss| miss.abs() > NOTABLE_MISS) && shares.iter().any(exceeds);
        (shares.iter().all(exceeds) || is_far_off).then(|| {
            format!(
                "the group of {} holds {} of {total} records, too large for the weights {}: {}",
                largest.iter().map(|&index| self.members[index].id).min().unwrap_or_default(),
                largest.len(),
                options.weights,
                self.graph.main_cause(largest),
            )
        })
    }
}
