//! Puts the shingles of every set into one order, rarest first.

use foldhash::HashMap;

use crate::digest::mix;

/// More buckets would tell little more, and take memory that a large archive needs.
const MOST_BUCKETS: usize = 1 << 22;
/// A shingle is common if this many more sets have it than share a bucket by chance.
const COMMON: usize = 128;

/// The shingles of one set that the order does not tell apart.
///
/// Those of one line of a template always come together, and so make one term. Any way of merging shingles is safe:
/// if another set lacks a term, it lacks all of that term's shingles.
#[derive(Clone, Copy)]
pub struct Term {
    pub bucket: u32,
    pub shingles: usize,
}

pub struct Order {
    /// How many sets hold each shingle, by bucket. A collision only adds candidates.
    frequency: Vec<u32>,
    least_common: u32,
    /// The ranks of the common shingles that have twins: others which are in exactly the same sets.
    twins: HashMap<u32, u64>,
}

impl Order {
    pub fn of(sets: &[&[u32]]) -> Self {
        let total: usize = sets.iter().map(|set| set.len()).sum();
        let buckets = total.next_power_of_two().min(MOST_BUCKETS);
        let least_common = (COMMON + 2 * total / buckets) as u32;
        let mut order = Self { frequency: vec![0; buckets], least_common, twins: HashMap::default() };
        for &shingle in sets.iter().copied().flatten() {
            order.frequency[shingle as usize & (buckets - 1)] += 1;
        }
        let mut hash_of_holders: HashMap<u32, u64> = HashMap::default();
        for (set, number) in sets.iter().zip(0..) {
            for &shingle in set.iter().filter(|&&shingle| order.is_common(order.bucket(shingle))) {
                *hash_of_holders.entry(shingle).or_default() ^= mix(number);
            }
        }
        let mut by_holders: Vec<_> = hash_of_holders.into_iter().map(|(shingle, hash)| (hash, shingle)).collect();
        by_holders.sort_unstable();
        for alike in by_holders.chunk_by(|left, right| left.0 == right.0).filter(|alike| alike.len() > 1) {
            let rank = order.rank(order.bucket(alike[0].1), alike.len() as u32);
            order.twins.extend(alike.iter().map(|(_, shingle)| (*shingle, rank)));
        }
        order
    }

    pub fn buckets(&self) -> usize {
        self.frequency.len()
    }

    pub fn is_common(&self, bucket: u32) -> bool {
        self.frequency[bucket as usize] >= self.least_common
    }

    /// Whether a second set could have the term.
    pub fn is_shared(&self, bucket: u32) -> bool {
        self.frequency[bucket as usize] > 1
    }

    pub fn terms(&self, set: &[u32]) -> Vec<Term> {
        let rank = |&shingle: &u32| {
            let bucket = self.bucket(shingle);
            let of_twins = if self.is_common(bucket) { self.twins.get(&shingle).copied() } else { None };
            of_twins.unwrap_or_else(|| self.rank(bucket, 1))
        };
        let mut ranks: Vec<_> = set.iter().map(rank).collect();
        ranks.sort_unstable();
        ranks.chunk_by(u64::eq).map(|same| Term { bucket: same[0] as u32, shingles: same.len() }).collect()
    }

    /// A term of many shingles comes earlier, since it fills more of a prefix for the one list that it takes.
    fn rank(&self, bucket: u32, shingles: u32) -> u64 {
        u64::from(self.frequency[bucket as usize] / shingles) << 32 | u64::from(bucket)
    }

    fn bucket(&self, shingle: u32) -> u32 {
        shingle & (self.buckets() - 1) as u32
    }
}
