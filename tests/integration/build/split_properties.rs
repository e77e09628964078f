//! Linking and dealing, against brute force and over random histories.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use caseforge::code::Fingerprint;
use caseforge::digest::{Digest, mix};
use caseforge::record::{Code, Label, LabelKind, Links, Tier};
use caseforge::split::{Graph, Lock, Member, Options, Similarity, Standing, assign};
use proptest::prelude::*;

use crate::common::seeded;

fn code(shingles: impl IntoIterator<Item = u64>, is_public: bool) -> Code {
    let mut shingles: Vec<_> = shingles.into_iter().map(|shingle| mix(shingle) as u32).collect();
    shingles.sort_unstable();
    let exact = Digest::of(format!("{shingles:?}"));
    Code {
        stage: "broken".into(),
        fingerprint: Arc::new(Fingerprint { exact, exact_as_text: None, shingles: shingles.into() }),
        is_public,
    }
}

fn are_linked(left: &Links, right: &Links, threshold: f64) -> bool {
    let are_similar = |left: &Code, right: &Code| {
        let (left, right) = (&left.fingerprint.shingles, &right.fingerprint.shingles);
        let shared = left.iter().filter(|shingle| right.contains(shingle)).count();
        shared as f64 / (left.len() + right.len() - shared) as f64 >= threshold
    };
    left.labels.iter().any(|one| right.labels.iter().any(|other| (one.kind, &one.key) == (other.kind, &other.key)))
        || left.code.iter().any(|one| right.code.iter().any(|other| are_similar(one, other)))
}

fn options(splits: &str, seed: u64) -> Options {
    Options { weights: splits.parse().unwrap(), seed, similarity: Similarity(Some(0.7)), rules: Default::default() }
}

#[derive(Clone, Debug)]
struct Case {
    family: u8,
    group: u8,
    /// Neighbouring numbers are nearly the same code.
    code: u64,
    standing: Standing,
}

impl Case {
    fn links(&self, id: &str) -> Links {
        let is_public = self.standing != Standing::Withheld;
        let labels = [
            (LabelKind::Case, id.into()),
            (LabelKind::Family, self.family.to_string()),
            (LabelKind::EvaluationGroup, self.group.to_string()),
        ];
        let labels = labels.into_iter().map(|(kind, key): (_, String)| Label { kind, key: key.into(), is_public });
        Links { labels: labels.collect(), code: vec![code(self.code..self.code + 10, is_public)] }
    }
}

#[derive(Clone, Debug)]
enum Change {
    /// An addition or an edit.
    Put(u8, Case),
    Delete(u8),
    Restore(u8),
    RenameFamily(u8, u8),
}

fn change() -> impl Strategy<Value = Change> {
    let standing =
        prop_oneof![6 => Just(Standing::Public), 1 => Just(Standing::Withheld), 1 => Just(Standing::Rejected)];
    let case = (0..40u8, 0..60u8, 0..150u64, standing).prop_map(|(family, group, code, standing)| Case {
        family,
        group,
        code,
        standing,
    });
    prop_oneof![
        5 => (0..30u8, case).prop_map(|(id, case)| Change::Put(id, case)),
        2 => (0..30u8).prop_map(Change::Delete),
        2 => (0..30u8).prop_map(Change::Restore),
        1 => (0..40u8, 0..80u8).prop_map(|(from, to)| Change::RenameFamily(from, to)),
    ]
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn the_index_finds_exactly_the_groups_of_brute_force(
        sets in prop::collection::vec(prop::collection::btree_set(0..14u64, 1..12), 2..40),
        threshold in prop::sample::select(&[0.3, 0.5, 0.7, 0.8, 1.0][..]),
    ) {
        let records: Vec<_> = sets.into_iter().map(|set| Links { labels: Vec::new(), code: vec![code(set, true)] }).collect();
        let graph = Graph::new(records.iter().collect(), Similarity(Some(threshold)));
        for (left, right) in (0..records.len()).flat_map(|left| (0..left).map(move |right| (left, right))) {
            let chain = graph.chain(left, right);
            prop_assert_eq!(chain.is_some(), graph.group_of(left) == graph.group_of(right));
            prop_assert!(chain.is_some() || !are_linked(&records[left], &records[right], threshold));
            prop_assert!(chain.iter().flatten().all(|link| are_linked(&records[link.from], &records[link.to], threshold)));
        }
    }

    #[test]
    fn no_case_moves_and_no_link_crosses_over_any_history(history in prop::collection::vec(prop::collection::vec(change(), 1..8), 1..12)) {
        let options = options("train=50,validation=25,test=25", 0);
        let (mut archive, mut deleted) = (BTreeMap::<u8, Case>::new(), HashMap::new());
        let (mut lock, mut first_splits) = (None::<String>, HashMap::<String, usize>::new());
        let mut pinned_links = HashMap::new();
        for changes in history {
            for change in changes {
                match change {
                    Change::Put(id, case) => _ = archive.insert(id, case),
                    Change::Delete(id) => deleted.extend(archive.remove_entry(&id)),
                    Change::Restore(id) => archive.extend(deleted.remove_entry(&id)),
                    Change::RenameFamily(from, to) => archive.values_mut().filter(|case| case.family == from).for_each(|case| case.family = to),
                }
            }
            let cases: Vec<_> = archive.iter().map(|(id, case)| (id.to_string(), case.links(&id.to_string()), case.standing)).collect();
            let mut members: Vec<_> = cases.iter().map(|(id, links, standing)| Member { id, category: "", links, standing: *standing, claims: &[] }).collect();
            let old = || lock.as_ref().map(|text| Lock::parse(text.as_bytes()).unwrap());
            // A build may stop for one reason: two cases are as they were pinned, in two splits, and yet linked.
            let unchanged: Vec<_> = members.iter().filter(|member| pinned_links.get(member.id) == Some(&member.links.fingerprint())).collect();
            let crosses = |one: &Member, other: &Member| first_splits[one.id] != first_splits[other.id] && are_linked(one.links, other.links, 0.7);
            let must_stop = unchanged.iter().any(|one| unchanged.iter().any(|other| crosses(one, other)));
            let assigned = assign(&members, &options, old());
            prop_assert_eq!(assigned.is_err(), must_stop, "{:?}", assigned.as_ref().err());
            let Ok(assignment) = assigned else { continue };

            let placed: Vec<_> = members.iter().zip(&assignment.places).filter_map(|(member, place)| Some((member, (*place)?.1))).collect();
            let expected = members.iter().filter(|member| member.standing != Standing::Rejected).count() - assignment.bridges.len();
            prop_assert_eq!(placed.len(), expected);
            for (member, split) in &placed {
                pinned_links.insert(member.id.to_owned(), member.links.fingerprint());
                prop_assert_eq!(*first_splits.entry(member.id.to_owned()).or_insert(*split), *split);
                prop_assert!(placed.iter().all(|(other, other_split)| split == other_split || !are_linked(member.links, other.links, 0.7)));
            }
            let published = assignment.lock.render(Tier::Public);
            let is_published = |member: &Member| published.contains(&format!("case \"{}\"", member.id));
            prop_assert!(!members.iter().any(|member| member.standing == Standing::Withheld && is_published(member)));

            let text = assignment.lock.render(Tier::Member);
            members.reverse();
            prop_assert_eq!(&assign(&members, &options, old()).unwrap().lock.render(Tier::Member), &text);
            lock = Some(text);
        }
    }
}

/// The split of each `(size, category)` group, and the lock.
fn deal(groups: &[(u64, u64)], options: &Options, old: Option<Lock>) -> (Vec<usize>, Lock) {
    let family = |group: usize| Label { kind: LabelKind::Family, key: group.to_string().into(), is_public: true };
    let named: Vec<_> = (0..groups.len())
        .map(|group| {
            (group.to_string(), groups[group].1.to_string(), Links { labels: vec![family(group)], code: Vec::new() })
        })
        .collect();
    let of_member: Vec<_> =
        (0..groups.len()).flat_map(|group| std::iter::repeat_n(group, groups[group].0 as usize)).collect();
    let member = |&group: &usize| Member {
        id: &named[group].0,
        category: &named[group].1,
        links: &named[group].2,
        standing: Standing::Public,
        claims: &[],
    };
    let assignment = assign(&of_member.iter().map(member).collect::<Vec<_>>(), options, old).unwrap();
    let splits: BTreeMap<_, _> =
        of_member.iter().zip(&assignment.places).map(|(group, place)| (group, place.unwrap().1)).collect();
    (splits.into_values().collect(), assignment.lock)
}

fn records_in(split: usize, groups: &[(u64, u64)], splits: &[usize], category: Option<u64>) -> f64 {
    let wanted = |((_, own), placed): &(&(u64, u64), &usize)| {
        **placed == split && category.is_none_or(|category| category == *own)
    };
    groups.iter().zip(splits).filter(wanted).map(|((size, _), _)| *size as f64).sum()
}

/// The worst miss of a weight, in percentage points.
fn deviation(groups: &[(u64, u64)], splits: &[usize], category: Option<u64>) -> f64 {
    let counts = [0, 1, 2].map(|split| records_in(split, groups, splits, category));
    let misses = counts
        .iter()
        .zip([80.0, 10.0, 10.0])
        .map(|(count, weight)| (100.0 * count / counts.iter().sum::<f64>() - weight).abs());
    misses.fold(0.0, f64::max)
}

#[test]
fn many_groups_are_balanced_seeded_and_stay_so_as_they_grow() {
    let groups: Vec<_> = (0..660).map(|group| (5 + mix(group) % 96, mix(group + 9999) % 20)).collect();
    let [first, second] =
        [1, 2].map(|seed| deal(&groups[..600], &options("train=80,validation=10,test=10", seed), None));
    assert!(deviation(&groups, &first.0, None) < 0.1);
    assert!((0..20).all(|category| deviation(&groups, &first.0, Some(category)) < 2.0));

    let in_test = |splits: &[usize]| (0..600).filter(|&group| splits[group] == 2).collect::<HashSet<_>>();
    assert!(in_test(&first.0).intersection(&in_test(&second.0)).count() * 3 < in_test(&first.0).len());
    assert!(in_test(&first.0).iter().filter(|&&group| groups[group].0 > 80).count() >= 5);

    let (grown, _) = deal(&groups, &options("train=80,validation=10,test=10", 1), Some(first.1));
    assert_eq!(grown[..600], first.0);
    assert!(deviation(&groups, &grown, None) < 0.1);
}

#[test]
fn weights_count_records_and_few_groups_fill_every_split() {
    for seed in 0..20 {
        for large in [30, 50] {
            let groups: Vec<_> = [(large, 0)].into_iter().chain((large..100).map(|_| (1, 0))).collect();
            assert_eq!(records_in(1, &groups, &deal(&groups, &options("train=80,test=20", seed), None).0, None), 20.0);
        }
        let (splits, _) = deal(&[(2, 0), (40, 0), (3, 1)], &options("train=80,validation=10,test=10", seed), None);
        assert_eq!((splits[1], splits.iter().collect::<HashSet<_>>().len()), (0, 3));
        let singles: Vec<_> = (0..100).map(|category| (1, category)).collect();
        assert!(
            deviation(&singles, &deal(&singles, &options("train=80,validation=10,test=10", seed), None).0, None) < 1e-9
        );
    }
}

#[test]
fn large_groups_reach_a_small_split_as_often_as_its_weight_says() {
    let (mut in_test, mut all) = (0, 0);
    for seed in 0..4 {
        let groups: Vec<_> = (0..400).map(|group| (1 + mix(seed << 20 | group) % 40, mix(group + 9999) % 30)).collect();
        let (splits, _) = deal(&groups, &options("train=80,validation=10,test=10", seed), None);
        for ((size, _), split) in groups.iter().zip(splits).filter(|((size, _), _)| *size >= 30) {
            all += size;
            in_test += if split == 2 { *size } else { 0 };
        }
    }
    let percent = 100.0 * in_test as f64 / all as f64;
    assert!((9.0..11.0).contains(&percent), "{percent}");
}
