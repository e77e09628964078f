//! The difference in pass@1 between two runs on the same tasks, with groups of tasks as the independent units.
//! Knows no file, and gives the same figures for the same counts.

use std::collections::BTreeMap;

use super::sign_flips;
use crate::digest::mix;
use crate::score::statistics::{jackknife_variance, pass_at, student_quantile};

/// The accepted chance of showing a difference where there is none.
pub const LEVEL: f64 = 0.05;
/// The point of the normal distribution with 80% below it: the power for which a detectable difference is given.
const Z_OF_POWER: f64 = 0.8416;

/// One run's samples of one task.
#[derive(Clone, Copy, Default)]
pub struct Attempts {
    pub samples: usize,
    pub passed: usize,
}

impl Attempts {
    pub fn rate(self) -> f64 {
        pass_at(1, self.samples, self.passed)
    }

    /// As if only `samples` of these had been drawn.
    fn thinned(self, samples: usize, seed: u64) -> Self {
        let (mut left, mut passed, mut state) = (self, 0, seed);
        for _ in 0..samples {
            state = mix(state);
            if state % (left.samples as u64) < left.passed as u64 {
                passed += 1;
                left.passed -= 1;
            }
            left.samples -= 1;
        }
        Self { samples, passed }
    }
}

pub struct PairedTask {
    pub group: usize,
    pub a: Attempts,
    pub b: Attempts,
}

impl PairedTask {
    /// Whether both runs answered it, and not equally often.
    pub fn is_uneven(&self) -> bool {
        self.a.samples != self.b.samples && self.a.samples.min(self.b.samples) > 0
    }
}

#[derive(Default)]
struct Group {
    tasks: f64,
    /// Summed over its tasks.
    difference: f64,
    /// The same, from equally many samples of each run.
    even_difference: f64,
}

pub struct Estimate {
    pub groups: usize,
    pub difference: f64,
    pub interval: [f64; 2],
    pub p_value: f64,
    standard_error: f64,
    /// How many groups of equal size would weigh as these do.
    effective_groups: f64,
    /// The least by which two runs can differ on a task, on average.
    smallest_step: f64,
}

impl Estimate {
    /// There must be some tasks.
    pub fn of(tasks: &[PairedTask]) -> Self {
        let groups = groups_of(tasks);
        let count = tasks.len() as f64;
        let difference = groups.iter().map(|group| group.difference).sum::<f64>() / count;

        let mut p_value = sign_flips::p_value(&groups.iter().map(|group| group.difference).collect::<Vec<_>>());
        // A rate from ten samples is mostly a little below one from a single sample of an easy task, and now and then far
        // above it. Flipping signs would take that skew for a difference, so even numbers of samples must show it too.
        if tasks.iter().any(PairedTask::is_uneven) {
            let even: Vec<_> = groups.iter().map(|group| group.even_difference).collect();
            p_value = p_value.max(sign_flips::p_value(&even));
        }

        let effective_groups = count * count / groups.iter().map(|group| group.tasks.powi(2)).sum::<f64>();
        let mut estimate = Self {
            groups: groups.len(),
            difference,
            interval: [-1.0, 1.0],
            p_value,
            standard_error: 1.0,
            effective_groups,
            smallest_step: tasks.iter().map(|it| 1.0 / it.a.samples.min(it.b.samples).max(1) as f64).sum::<f64>()
                / count,
        };
        if groups.len() > 1 {
            let residuals: Vec<_> = groups.iter().map(|it| (it.tasks, it.difference - difference * it.tasks)).collect();
            estimate.set_interval(jackknife_variance(&residuals, count));
        }
        estimate
    }

    /// Bonett and Price's interval for paired rates, on groups: two more are imagined, one won outright by each run.
    /// That keeps a width where the runs never disagree, and allows for a kind of group that was too rare to be seen.
    fn set_interval(&mut self, variance: f64) {
        let (real, all) = (self.effective_groups, self.effective_groups + 2.0);
        let centre = self.difference * real / all;
        let real_squares = variance * real * real + real * (self.difference - centre).powi(2);
        let imagined_squares = (1.0 - centre).powi(2) + (1.0 + centre).powi(2);
        self.standard_error = (real_squares + imagined_squares).sqrt() / all;
        let freedom = (real.round() as usize).max(2) - 1;
        let half = student_quantile(freedom) * self.standard_error;
        let (mut low, mut high) = ((centre - half).min(self.difference), (centre + half).max(self.difference));
        // The exact test has the last word on whether 0 can be ruled out.
        if self.p_value >= LEVEL {
            (low, high) = (low.min(0.0), high.max(0.0));
        }
        self.interval = [low.max(-1.0), high.min(1.0)];
    }

    /// Roughly the smallest true difference that would be shown four times in five, among `comparisons` corrected
    /// together. `None` if there are too few groups to show any.
    pub fn detectable_difference(&self, comparisons: usize) -> Option<f64> {
        let level = LEVEL / comparisons as f64;
        // If so many groups differ, all the same way, the p-value is just below the level.
        let fewest_groups = (2.0 / level).log2().floor() + 1.0;
        if (self.groups as f64) < fewest_groups {
            return None;
        }
        let one_group = 1.0 / self.effective_groups;
        let above_noise = (normal_quantile(level / 2.0) + Z_OF_POWER) * self.standard_error + one_group;
        let in_enough_groups = (fewest_groups + Z_OF_POWER * fewest_groups.sqrt()) * one_group * self.smallest_step;
        Some(above_noise.max(in_enough_groups).min(1.0))
    }
}

fn groups_of(tasks: &[PairedTask]) -> Vec<Group> {
    let mut groups: BTreeMap<usize, Group> = BTreeMap::new();
    for (task, seed) in tasks.iter().zip(0..) {
        let group = groups.entry(task.group).or_default();
        let difference = task.a.rate() - task.b.rate();
        group.tasks += 1.0;
        group.difference += difference;
        if task.is_uneven() {
            let fewer = task.a.samples.min(task.b.samples);
            group.even_difference += task.a.thinned(fewer, seed).rate() - task.b.thinned(fewer, seed).rate();
        } else {
            group.even_difference += difference;
        }
    }
    groups.into_values().collect()
}

/// The point of the normal distribution with `tail` above it, to three decimals (Abramowitz and Stegun, 26.2.23).
fn normal_quantile(tail: f64) -> f64 {
    let t = (-2.0 * tail.ln()).sqrt();
    t - (2.515_517 + 0.802_853 * t + 0.010_328 * t * t)
        / (1.0 + 1.432_788 * t + 0.189_269 * t * t + 0.001_308 * t.powi(3))
}

/// Holm's correction: the chance that any corrected p-value falls below a level by luck is at most that level.
pub fn corrected(p_values: &[f64]) -> Vec<f64> {
    let mut ascending: Vec<usize> = (0..p_values.len()).collect();
    ascending.sort_by(|left, right| p_values[*left].total_cmp(&p_values[*right]));
    let mut corrected = vec![1.0; p_values.len()];
    let mut highest: f64 = 0.0;
    for (rank, index) in ascending.into_iter().enumerate() {
        highest = highest.max(p_values[index] * (p_values.len() - rank) as f64);
        corrected[index] = highest.min(1.0);
    }
    corrected
}
