//! Finds the sets of shingles whose Jaccard index reaches a threshold, exactly and without comparing all pairs.
//!
//! With every set ordered rarest shingle first, two similar sets must share one of their first few (prefix
//! filtering). Rare shingles have short lists, so the work grows about linearly.

/// Two sets whose bits differ in many places cannot be similar, which rules out most candidates in a few instructions.
type Sketch = [u64; 8];

/// Guards the comparisons with the threshold against rounding, so that 7 of 10 reaches 0.7.
const SLACK: f64 = 1e-9;

#[derive(Clone, Copy, Default)]
struct Posting {
    set: u32,
    /// Where the run of postings that belong to this one's group starts.
    run_start: u32,
}

pub struct Index<'a> {
    sets: Vec<&'a [u32]>,
    sketches: Vec<Sketch>,
    threshold: f64,
    /// How many sets hold each shingle, by bucket. A collision only adds candidates.
    frequency: Vec<u32>,
    /// Each bucket has two lists: of the sets that have it in their head, and in the rest of their prefix.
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
        let buckets = sets.iter().map(|set| set.len()).sum::<usize>().next_power_of_two().min(1 << 22);
        let mut frequency = vec![0u32; buckets];
        for &shingle in sets.iter().copied().flatten() {
            frequency[shingle as usize & (buckets - 1)] += 1;
        }
        let mut index = Self {
            sketches: sets.iter().map(|set| sketch(set)).collect(),
            seen_by: vec![0; sets.len()],
            sets,
            threshold,
            frequency,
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
            let mut run_start = end;
            while run_start > self.list_starts[list] {
                let last = self.postings[run_start as usize - 1];
                if group_of(last.set as usize) != group_of(set) {
                    break;
                }
                run_start = last.run_start;
            }
            self.postings[end as usize] = Posting { set: set as u32, run_start };
            self.list_ends[list] += 1;
        }
    }

    /// One inserted set that is similar to `set` from each group that is not yet in `reached`, which it extends.
    /// Passing over whole runs of a reached group keeps a large cluster of copies linear.
    pub fn search(&mut self, set: usize, reached: &mut Vec<usize>, group_of: impl Fn(usize) -> usize) -> Vec<usize> {
        self.queries += 1;
        let mut found = Vec::new();
        for own_list in self.lists(set) {
            // Of two similar sets, the smaller has their first common shingle in its head.
            let is_head = own_list % 2 == 0;
            for list in [own_list ^ 1].into_iter().chain(is_head.then_some(own_list)) {
                let mut at = self.list_ends[list];
                while at > self.list_starts[list] {
                    at -= 1;
                    let posting = self.postings[at as usize];
                    let other = posting.set as usize;
                    if !self.may_be_similar(set, other) {
                        continue;
                    }
                    let group = group_of(other);
                    if reached.contains(&group) {
                        at = posting.run_start;
                    } else if std::mem::replace(&mut self.seen_by[other], self.queries) != self.queries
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

    /// The lists that a set belongs in: an even one for each shingle of its head, an odd one for the rest of its prefix.
    fn lists(&self, set: usize) -> Vec<usize> {
        let bucket = |shingle: u32| shingle as usize & (self.frequency.len() - 1);
        let mut ordered: Vec<_> =
            self.sets[set].iter().map(|&shingle| (self.frequency[bucket(shingle)], shingle)).collect();
        ordered.sort_unstable();
        let size = ordered.len();
        let length =
            |overlap: f64| size + 1 - ((overlap * size as f64 - SLACK * size as f64).ceil() as usize).min(size);
        let (head, prefix) = (length(2.0 * self.threshold / (1.0 + self.threshold)), length(self.threshold));
        let shared = ordered.iter().take(prefix).enumerate().filter(|(_, (frequency, _))| *frequency > 1);
        shared.map(|(position, &(_, shingle))| bucket(shingle) * 2 + usize::from(position >= head)).collect()
    }

    fn may_be_similar(&self, left: usize, right: usize) -> bool {
        let words = self.sketches[left].iter().zip(&self.sketches[right]);
        let fewest_unshared = words.map(|(left, right)| (left ^ right).count_ones()).sum::<u32>();
        let total = (self.sets[left].len() + self.sets[right].len()) as f64;
        f64::from(fewest_unshared) <= total * ((1.0 - self.threshold) / (1.0 + self.threshold) + SLACK)
    }
}

fn sketch(set: &[u32]) -> Sketch {
    let mut sketch = Sketch::default();
    for shingle in set {
        sketch[(shingle >> 29) as usize] |= 1 << (shingle >> 23 & 63);
    }
    sketch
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
