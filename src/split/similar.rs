//! Finds the sets of shingles whose Jaccard index reaches a threshold, exactly and without comparing all pairs.
//!
//! Only sets that `prefixes` files in one list are compared, and of those only such as are not yet in one group.

use super::prefixes::{Filing, SLACK};

/// A sketch has about this many bits for each shingle of a usual set, but at most this many words.
const SKETCH_BITS_FOR_A_SHINGLE: usize = 4;
const MOST_SKETCH_WORDS: usize = 8;

#[derive(Clone, Copy, Default)]
struct Posting {
    set: u32,
    /// Where the run of postings that belong to this one's group starts.
    run_start: u32,
}

pub struct Index<'a> {
    sets: Vec<&'a [u32]>,
    /// A bit for each shingle of each set. Two sets whose bits differ in many places cannot be similar, which rules out most
    /// candidates in a few instructions.
    sketches: Vec<u64>,
    sketch_words: usize,
    threshold: f64,
    filing: Filing,
    /// Lists are kept by bucket, and a collision only adds candidates. An even number is a head, and the next its rest.
    list_starts: Vec<u32>,
    list_ends: Vec<u32>,
    postings: Vec<Posting>,
    /// The query that last examined each set.
    seen_by: Vec<u32>,
    queries: u32,
}

impl<'a> Index<'a> {
    /// No set can be found until it is inserted. Each must be sorted and distinct.
    pub fn new(sets: Vec<&'a [u32]>, threshold: f64) -> Self {
        let filing = Filing::new(&sets, threshold);
        let buckets = filing.buckets();
        let mean_size = sets.iter().map(|set| set.len()).sum::<usize>() / sets.len().max(1);
        let sketch_words = (SKETCH_BITS_FOR_A_SHINGLE * mean_size).div_ceil(64).clamp(2, MOST_SKETCH_WORDS);
        let mut index = Self {
            sketches: sketches(&sets, sketch_words),
            sketch_words,
            seen_by: vec![0; sets.len()],
            sets,
            threshold,
            filing,
            list_starts: Vec::new(),
            list_ends: Vec::new(),
            postings: Vec::new(),
            queries: 0,
        };
        let mut starts = vec![0u32; buckets * 2];
        (0..index.sets.len()).flat_map(|set| index.lists(set)).for_each(|list| starts[list] += 1);
        let total = starts.iter_mut().fold(0, |start, length| start + std::mem::replace(length, start));
        index.postings = vec![Posting::default(); total as usize];
        index.list_ends = starts.clone();
        index.list_starts = starts;
        index
    }

    /// `group_of` says which group a set is in. Groups may merge later, but never part.
    pub fn insert(&mut self, set: usize, group_of: impl Fn(usize) -> usize) {
        for list in self.lists(set) {
            let end = self.list_ends[list];
            self.postings[end as usize] = Posting { set: set as u32, run_start: end };
            self.start_of_run(list, end, &group_of);
            self.list_ends[list] += 1;
        }
    }

    /// One inserted set that is similar to `set` from each group that is not yet in `reached`, which it extends.
    /// Passing over whole runs of a reached group keeps a large cluster of copies linear.
    pub fn search(&mut self, set: usize, reached: &mut Vec<usize>, group_of: impl Fn(usize) -> usize) -> Vec<usize> {
        self.queries += 1;
        let mut found = Vec::new();
        for own_list in self.lists(set) {
            let is_head = own_list % 2 == 0;
            for list in [own_list ^ 1].into_iter().chain(is_head.then_some(own_list)) {
                let mut at = self.list_ends[list];
                while at > self.list_starts[list] {
                    at -= 1;
                    let other = self.postings[at as usize].set as usize;
                    let group = group_of(other);
                    if reached.contains(&group) {
                        at = self.start_of_run(list, at, &group_of);
                    } else if std::mem::replace(&mut self.seen_by[other], self.queries) != self.queries
                        && self.may_be_similar(set, other)
                        && jaccard(self.sets[set], self.sets[other]) + SLACK >= self.threshold
                    {
                        reached.push(group);
                        found.push(other);
                    }
                }
            }
        }
        found
    }

    /// Extends the run that ends at `last` over the earlier ones whose groups have merged with its own.
    fn start_of_run(&mut self, list: usize, last: u32, group_of: impl Fn(usize) -> usize) -> u32 {
        let Posting { set, mut run_start } = self.postings[last as usize];
        while run_start > self.list_starts[list] {
            let before = self.postings[run_start as usize - 1];
            if group_of(before.set as usize) != group_of(set as usize) {
                break;
            }
            run_start = before.run_start;
        }
        self.postings[last as usize].run_start = run_start;
        run_start
    }

    fn lists(&self, set: usize) -> Vec<usize> {
        let last_bucket = self.filing.buckets() - 1;
        let lists = self.filing.lists(self.sets[set]).into_iter();
        lists.map(|filed| (filed.list as usize & last_bucket) * 2 + usize::from(!filed.is_head)).collect()
    }

    fn may_be_similar(&self, left: usize, right: usize) -> bool {
        let sketch = |set: usize| &self.sketches[set * self.sketch_words..][..self.sketch_words];
        let words = sketch(left).iter().zip(sketch(right));
        let fewest_unshared = words.map(|(left, right)| (left ^ right).count_ones()).sum::<u32>();
        let total = (self.sets[left].len() + self.sets[right].len()) as f64;
        f64::from(fewest_unshared) <= total * ((1.0 - self.threshold) / (1.0 + self.threshold) + SLACK)
    }
}

fn sketches(sets: &[&[u32]], words: usize) -> Vec<u64> {
    let mut sketches = vec![0; sets.len() * words];
    for (set, sketch) in sets.iter().zip(sketches.chunks_mut(words)) {
        for &shingle in *set {
            // The high bits, since sets that meet in a list agree in the low ones.
            let bit = (u64::from(shingle) * 64 * words as u64) >> 32;
            sketch[bit as usize / 64] |= 1 << (bit % 64);
        }
    }
    sketches
}

pub fn jaccard(left: &[u32], right: &[u32]) -> f64 {
    let (mut at_left, mut at_right, mut shared) = (0, 0, 0);
    while let (Some(one), Some(other)) = (left.get(at_left), right.get(at_right)) {
        shared += usize::from(one == other);
        at_left += usize::from(one <= other);
        at_right += usize::from(other <= one);
    }
    shared as f64 / (left.len() + right.len() - shared).max(1) as f64
}
