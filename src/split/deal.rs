//! Deals groups into splits so that record counts meet the weights, overall, within each category and within each band
//! of group sizes.
//!
//! A seeded draw places every group, and a local search then moves and swaps groups while that helps. Starting from
//! the draw is what lets the seed matter and large groups reach small splits.

use crate::digest::mix;

/// How much more the overall balance counts than a category's, phase by phase. Starting stiff would freeze the draw.
const OVERALL_EMPHASIS: [f64; 4] = [1.0, 30.0, 1e3, 1e6];

const MOST_PASSES: usize = 12;

/// How many partners a group tries to swap with in one pass, from its own category and from all.
const PARTNERS: usize = 24;

/// A change must gain this share of its own cost, so that rounding cannot make the search circle.
const LEAST_GAIN: f64 = 1e-9;

pub struct DealtGroup {
    /// Random, but fixed by the seed and the group.
    pub draw: u64,
    /// Its records in each tally, ascending. The first tallies are overall ones, then come categories, and
    /// last the bands of sizes.
    pub counts: Vec<(usize, f64)>,
    pub pinned: Option<usize>,
}

impl DealtGroup {
    fn count(&self, tally: usize) -> f64 {
        self.counts.iter().find(|(own, _)| *own == tally).map_or(0.0, |(_, count)| *count)
    }
}

/// The split of each group. Tally 0 counts every record, and tallies below `overall_tallies` span all categories.
pub fn deal(groups: &[DealtGroup], shares: &[f64], overall_tallies: usize) -> Vec<usize> {
    let tallies = groups.iter().flat_map(|group| &group.counts).map(|(tally, _)| tally + 1).max().unwrap_or(0);
    let mut totals = vec![0.0; tallies.max(overall_tallies)];
    groups.iter().flat_map(|group| &group.counts).for_each(|&(tally, count)| totals[tally] += count);
    let mut table = Table {
        groups,
        splits: vec![0; groups.len()],
        excess: totals.iter().map(|total| shares.iter().map(|share| -share * total).collect()).collect(),
        importance: totals.iter().map(|total| 1.0 / total.max(1.0)).collect(),
    };
    for (index, split) in groups.iter().enumerate().filter_map(|(index, group)| Some((index, group.pinned?))) {
        table.place(index, split);
    }
    let mut free: Vec<_> = (0..groups.len()).filter(|&index| groups[index].pinned.is_none()).collect();
    free.sort_by(|&a, &b| groups[b].count(0).total_cmp(&groups[a].count(0)).then(groups[a].draw.cmp(&groups[b].draw)));
    free.iter().for_each(|&index| table.place(index, table.draw(index)));

    free.sort_by_key(|&index| mix(groups[index].draw));
    let category =
        |index: usize| groups[index].counts.iter().map(|it| it.0).find(|&it| it >= overall_tallies).unwrap_or(0);
    let mut neighbours = vec![Vec::new(); totals.len()];
    free.iter().for_each(|&index| neighbours[category(index)].push(index));
    let mut turn = 0;
    for emphasis in OVERALL_EMPHASIS {
        (0..overall_tallies).for_each(|tally| table.importance[tally] = emphasis / totals[tally].max(1.0));
        for _ in 0..MOST_PASSES {
            turn += 1;
            let improve = |&&index: &&usize| {
                let start = mix(groups[index].draw ^ turn);
                let partners = [&neighbours[category(index)], &free].into_iter().flat_map(|pool| {
                    let first = (start % pool.len() as u64) as usize;
                    pool[first..].iter().chain(&pool[..first]).take(PARTNERS).copied()
                });
                table.try_moves(index) || { partners }.any(|partner| table.try_swap(index, partner))
            };
            if free.iter().filter(improve).count() == 0 {
                break;
            }
        }
    }
    (0..overall_tallies).rev().for_each(|tally| table.fill_empty_splits(tally, &free, shares));
    table.splits
}

struct Table<'a> {
    groups: &'a [DealtGroup],
    splits: Vec<usize>,
    /// By tally and split: records above the target.
    excess: Vec<Vec<f64>>,
    /// By tally: the cost of a squared record of excess.
    importance: Vec<f64>,
}

impl Table<'_> {
    fn place(&mut self, index: usize, split: usize) {
        self.splits[index] = split;
        self.groups[index].counts.iter().for_each(|&(tally, count)| self.excess[tally][split] += count);
    }

    fn shift(&mut self, index: usize, split: usize) {
        let from = self.splits[index];
        self.groups[index].counts.iter().for_each(|&(tally, count)| self.excess[tally][from] -= count);
        self.place(index, split);
    }

    /// Among the splits with room for the group, one at random in proportion to that room; else the roomiest.
    fn draw(&self, index: usize) -> usize {
        let group = &self.groups[index];
        let room = |split: usize| -self.excess[0][split];
        let splits = 0..self.excess[0].len();
        let fitting = splits.clone().filter(|&split| room(split) + LEAST_GAIN >= group.count(0));
        let mut point = (group.draw >> 11) as f64 / (1u64 << 53) as f64 * fitting.clone().map(room).sum::<f64>();
        let drawn = { fitting }.find(|&split| {
            point -= room(split);
            point < 0.0
        });
        drawn.or_else(|| splits.max_by(|&a, &b| room(a).total_cmp(&room(b)))).unwrap_or(0)
    }

    /// Half of what the cost would rise by, and the size of the terms in that sum.
    fn cost_of_move(&self, index: usize, to: usize) -> (f64, f64) {
        let from = self.splits[index];
        self.groups[index].counts.iter().fold((0.0, 0.0), |(change, scale), &(tally, count)| {
            let weight = self.importance[tally] * count;
            (change + weight * (count + self.excess[tally][to] - self.excess[tally][from]), scale + weight * count)
        })
    }

    fn try_moves(&mut self, index: usize) -> bool {
        let others = (0..self.excess[0].len()).filter(|&split| split != self.splits[index]);
        let best = others.map(|split| (split, self.cost_of_move(index, split))).min_by(|a, b| a.1.0.total_cmp(&b.1.0));
        let gainful = best.filter(|(_, (change, scale))| *change < -LEAST_GAIN * scale);
        gainful.inspect(|&(split, _)| self.shift(index, split)).is_some()
    }

    fn try_swap(&mut self, index: usize, partner: usize) -> bool {
        let (own, other) = (self.splits[index], self.splits[partner]);
        if own == other {
            return false;
        }
        let ((there, scale), (back, _)) = (self.cost_of_move(index, other), self.cost_of_move(partner, own));
        let counts = self.groups[index].counts.iter();
        let overlap: f64 =
            counts.map(|&(tally, count)| self.importance[tally] * count * self.groups[partner].count(tally)).sum();
        let is_gain = there + back - 2.0 * overlap < -LEAST_GAIN * scale;
        if is_gain {
            self.shift(index, other);
            self.shift(partner, own);
        }
        is_gain
    }

    /// A split with a small weight is better served by one group too many than by none.
    fn fill_empty_splits(&mut self, tally: usize, free: &[usize], shares: &[f64]) {
        let mut held = vec![0usize; shares.len()];
        (0..self.groups.len())
            .filter(|&index| self.groups[index].count(tally) > 0.0)
            .for_each(|index| held[self.splits[index]] += 1);
        let mut by_share: Vec<_> = (0..shares.len()).collect();
        by_share.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
        for split in by_share {
            if held[split] > 0 {
                continue;
            }
            let spare =
                free.iter().filter(|&&index| self.groups[index].count(tally) > 0.0 && held[self.splits[index]] > 1);
            let cheapest =
                spare.min_by(|&&a, &&b| self.cost_of_move(a, split).0.total_cmp(&self.cost_of_move(b, split).0));
            if let Some(&index) = cheapest {
                held[self.splits[index]] -= 1;
                held[split] += 1;
                self.shift(index, split);
            }
        }
    }
}
