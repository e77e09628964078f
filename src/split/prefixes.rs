//! Files each set of shingles in a few lists, so that any two similar sets have a list in common.
//!
//! A set can have only so many shingles that a similar one lacks. So the first term that the two share is among the first
//! few of each, its *prefix*, and there is a list for each term. Rare terms have short lists.
//!
//! Code from a template has no rare term. But the same holds for the second term that two sets share, and for the third,
//! so a crowded list is divided by the next term, again and again while that saves work.

use foldhash::{HashMap, HashSet};

use super::terms::{Order, Term};
use crate::digest::mix;

/// Guards the comparisons with the threshold against rounding, so that 7 of 10 reaches 0.7.
pub const SLACK: f64 = 1e-9;

/// A list with fewer sets is not worth dividing.
const CROWDED: usize = 32;
/// Filing a set in one more list takes about as long as ruling out so many pairs.
const PAIRS_FOR_A_POSTING: usize = 8;
/// A very crowded list is divided on trial even if that makes up to so many times the work, as when its sets all have the
/// next term. Dividing its parts may more than repay that.
const TOLERATED_GROWTH: usize = 3;
const VERY_CROWDED: usize = 256;

const NO_PARENT: u64 = 0;
/// In place of a term, for the sets that need share no further one.
const NO_TERM: u32 = u32::MAX;

/// A set's place in one list.
#[derive(Clone, Copy)]
pub struct Filed {
    /// A hash of the terms that lead to it.
    pub list: u64,
    /// Of two similar sets, the smaller is in the head of the list that they share.
    pub is_head: bool,
    parent: u64,
    bucket: u32,
}

/// What one list holds.
#[derive(Clone, Copy)]
struct Load {
    parent: u64,
    head: usize,
    rest: usize,
    smallest_set: usize,
}

impl Load {
    fn postings(&self) -> usize {
        self.head + self.rest
    }

    fn work(&self) -> usize {
        self.head * self.head / 2 + self.head * self.rest + PAIRS_FOR_A_POSTING * self.postings()
    }
}

/// A list that has been divided on trial.
struct Division {
    list: u64,
    whole: Load,
    work_of_parts: usize,
}

pub struct Filing {
    order: Order,
    threshold: f64,
    /// The lists that are divided, each with the size of its smallest set.
    divided: HashMap<u64, usize>,
}

impl Filing {
    pub fn new(sets: &[&[u32]], threshold: f64) -> Self {
        let mut filing = Self { order: Order::of(sets), threshold, divided: HashMap::default() };
        filing.divide_crowded_lists(sets.to_vec());
        filing
    }

    /// A power of two, and about as many as there are lists.
    pub fn buckets(&self) -> usize {
        self.order.buckets()
    }

    pub fn lists(&self, set: &[u32]) -> Vec<Filed> {
        let mut lists = Vec::new();
        self.add_lists(&self.order.terms(set), set.len(), (NO_PARENT, 0), 0, &mut lists);
        lists
    }

    /// `terms` follow those that lead to `parent`. Among the earlier ones, a set of that list lacks `unshared` shingles.
    fn add_lists(
        &self,
        terms: &[Term],
        size: usize,
        (parent, smallest_set): (u64, usize),
        mut unshared: usize,
        lists: &mut Vec<Filed>,
    ) {
        let in_head = self.most_unshared(size, size as f64);
        let in_prefix = self.most_unshared(size, (smallest_set as f64).max(self.threshold * size as f64));
        let filed = |bucket: u32, unshared: usize| Filed {
            list: mix(parent) ^ u64::from(bucket),
            is_head: unshared <= in_head,
            parent,
            bucket,
        };
        for (position, term) in terms.iter().enumerate() {
            if self.order.is_shared(term.bucket) {
                let place = filed(term.bucket, unshared);
                match self.divided.get(&place.list) {
                    Some(&least) => self.add_lists(&terms[position + 1..], size, (place.list, least), unshared, lists),
                    None => lists.push(place),
                }
            }
            unshared += term.shingles;
            if unshared > in_prefix {
                return;
            }
        }
        if parent != NO_PARENT {
            lists.push(filed(NO_TERM, unshared));
        }
    }

    /// How many shingles of a set a similar one can lack, if that has at least `other_size`.
    fn most_unshared(&self, size: usize, other_size: f64) -> usize {
        let least_shared = (size as f64 + other_size) * (self.threshold / (1.0 + self.threshold) - SLACK);
        size.saturating_sub(least_shared.ceil() as usize)
    }

    /// Each round divides the crowded lists of the round before, as far as that seems worth trying.
    fn divide_crowded_lists(&mut self, mut sets: Vec<&[u32]>) {
        // These keep the index and this search for it in proportion to the sets themselves.
        let mut spare_postings = sets.iter().map(|set| set.len()).sum::<usize>();
        let most_lists = 4 * sets.len() + (1 << 20);
        let is_common = |filed: &Filed| self.order.is_common(filed.bucket);
        let mut loads = self.loads(&mut sets, most_lists, is_common).unwrap_or_default();
        let mut divisions = Vec::new();
        loop {
            loads.retain(|_, load| load.postings() >= CROWDED);
            if loads.is_empty() {
                return self.take_back_what_does_not_pay(&divisions);
            }
            self.divided.extend(loads.iter().map(|(list, load)| (*list, load.smallest_set)));
            let parts = self.loads(&mut sets, most_lists, |filed| loads.contains_key(&filed.parent));
            let new = parts.as_ref().map(|parts| promising(&loads, parts, &mut spare_postings)).unwrap_or_default();
            let kept: HashSet<_> = new.iter().map(|division| division.list).collect();
            divisions.extend(new);
            self.divided.retain(|list, _| kept.contains(list) || !loads.contains_key(list));
            loads = parts.unwrap_or_default();
            loads.retain(|_, load| kept.contains(&load.parent));
        }
    }

    /// Each of the `divisions` comes after that of its parent.
    fn take_back_what_does_not_pay(&mut self, divisions: &[Division]) {
        let mut saved_below: HashMap<u64, usize> = HashMap::default();
        for Division { list, whole, work_of_parts } in divisions.iter().rev() {
            let work = work_of_parts - saved_below.get(list).unwrap_or(&0);
            if work < whole.work() {
                *saved_below.entry(whole.parent).or_default() += whole.work() - work;
            } else {
                self.divided.remove(list);
            }
        }
    }

    /// Of the wanted lists, or `None` if they are too many. Keeps only the sets that are in one.
    fn loads(
        &self,
        sets: &mut Vec<&[u32]>,
        most_lists: usize,
        is_wanted: impl Fn(&Filed) -> bool,
    ) -> Option<HashMap<u64, Load>> {
        let mut loads: HashMap<u64, Load> = HashMap::default();
        let mut kept = Vec::new();
        for &set in sets.iter() {
            let mut lists = self.lists(set);
            lists.retain(&is_wanted);
            for &Filed { list, is_head, parent, .. } in &lists {
                let load = loads.entry(list).or_insert(Load { parent, head: 0, rest: 0, smallest_set: set.len() });
                load.smallest_set = load.smallest_set.min(set.len());
                load.head += usize::from(is_head);
                load.rest += usize::from(!is_head);
            }
            if loads.len() > most_lists {
                return None;
            }
            if !lists.is_empty() {
                kept.push(set);
            }
        }
        *sets = kept;
        Some(loads)
    }
}

/// The divisions that are worth following, of the longest first while there are postings to spare.
fn promising(lists: &HashMap<u64, Load>, parts: &HashMap<u64, Load>, spare_postings: &mut usize) -> Vec<Division> {
    let mut totals: HashMap<u64, (usize, usize)> = HashMap::default();
    for part in parts.values() {
        let (work, postings) = totals.entry(part.parent).or_default();
        *work += part.work();
        *postings += part.postings();
    }
    let mut lists: Vec<_> = lists.iter().collect();
    lists.sort_unstable_by_key(|(list, load)| (std::cmp::Reverse(load.work()), **list));
    let mut divisions = Vec::new();
    for (&list, &whole) in lists {
        let (work_of_parts, postings) = totals.get(&list).copied().unwrap_or_default();
        let added = postings.saturating_sub(whole.postings());
        let growth = if whole.postings() >= VERY_CROWDED { TOLERATED_GROWTH } else { 1 };
        if work_of_parts < growth * whole.work() && added <= *spare_postings {
            *spare_postings -= added;
            divisions.push(Division { list, whole, work_of_parts });
        }
    }
    divisions
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::split::similar::jaccard;

    /// Each set takes `taken` of a template's lines, which have from one to five shingles, and every seventh has a shingle of its own.
    fn from_a_template(count: u64, lines: u64, taken: impl Fn(u64) -> u64) -> Vec<Vec<u32>> {
        let set = |number: u64| {
            let mut chosen: Vec<_> = (0..lines).collect();
            chosen.sort_by_key(|line| mix(number << 8 | line));
            chosen.truncate(taken(number) as usize);
            let shingles = chosen.iter().flat_map(|line| (0..=line % 5).map(move |part| line * 8 + part));
            let own = (number.is_multiple_of(7)).then_some(1000 + number);
            let mut shingles: Vec<_> = shingles.chain(own).map(|shingle| mix(shingle) as u32).collect();
            shingles.sort_unstable();
            shingles
        };
        (0..count).map(set).collect()
    }

    #[test]
    fn similar_sets_share_a_list_however_it_is_divided() {
        for (lines, threshold, most_taken) in [(30, 0.7, 9), (24, 0.5, 4), (20, 0.9, 9), (12, 1.0, 6)] {
            let sets = from_a_template(1300, lines, |number| most_taken - number % 3);
            let filing = Filing::new(&sets.iter().map(Vec::as_slice).collect::<Vec<_>>(), threshold);
            let lists: Vec<_> = sets.iter().map(|set| filing.lists(set)).collect();
            let mut pairs = 0;
            for (one, other) in (0..sets.len()).step_by(3).flat_map(|one| (0..one).map(move |other| (one, other))) {
                if jaccard(&sets[one], &sets[other]) + SLACK >= threshold {
                    let meets =
                        |own: &Filed| lists[other].iter().any(|it| it.list == own.list && (it.is_head || own.is_head));
                    assert!(lists[one].iter().any(meets), "{one} and {other} at {threshold}");
                    pairs += 1;
                }
            }
            assert!(pairs > 0 && !filing.divided.is_empty(), "{pairs} pairs at {threshold}");
        }
    }

    #[test]
    fn ten_times_the_sets_of_a_template_are_far_from_a_hundred_times_the_pairs() {
        let pairs = |count| {
            let sets = from_a_template(count, 40, |_| 10);
            let mut sets: Vec<_> = sets.iter().map(Vec::as_slice).collect();
            let loads = Filing::new(&sets, 0.7).loads(&mut sets, usize::MAX, |_| true).unwrap();
            loads.values().map(Load::work).sum::<usize>()
        };
        let (few, many) = (pairs(600), pairs(6000));
        assert!(many < 50 * few, "{few}, then {many}");
    }
}
