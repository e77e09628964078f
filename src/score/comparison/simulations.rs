//! Seeded simulations of how often the interval holds the truth, and how often a difference is shown.

use super::paired::{Attempts, Estimate, LEVEL, PairedTask, corrected};
use crate::digest::mix;

const TRIALS: usize = 1000;

#[derive(Clone, Copy, Debug)]
struct World {
    groups: usize,
    /// Sizes are spread evenly from 1 to this, but the first group has `first_size` more.
    largest_size: usize,
    first_size: usize,
    /// The chance that a task goes as its group does for that run.
    likeness: f64,
    /// The chance that a group goes the same way for both runs.
    agreement: f64,
    samples: [usize; 2],
}

const SINGLE: World =
    World { groups: 150, largest_size: 1, first_size: 0, likeness: 1.0, agreement: 0.5, samples: [1, 1] };
const CLUSTERED: World = World { groups: 40, largest_size: 8, likeness: 0.8, ..SINGLE };
const WORLDS: [World; 8] = [
    SINGLE,
    World { groups: 60, agreement: 0.95, ..SINGLE },
    CLUSTERED,
    World { groups: 8, ..CLUSTERED },
    World { groups: 3, ..CLUSTERED },
    World { groups: 15, first_size: 50, ..CLUSTERED },
    World { groups: 20, largest_size: 4, samples: [5, 5], ..CLUSTERED },
    World { groups: 30, likeness: 0.0, samples: [10, 1], ..SINGLE },
];

struct Dice(u64);

impl Dice {
    fn roll(&mut self) -> f64 {
        self.0 += 1;
        (mix(self.0) >> 11) as f64 / (1u64 << 53) as f64
    }

    fn attempts(&mut self, samples: usize, rate: f64, luck_of_group: f64, likeness: f64) -> Attempts {
        let mut passed = 0;
        for _ in 0..samples {
            let luck = if self.roll() < likeness { luck_of_group } else { self.roll() };
            passed += usize::from(luck < rate);
        }
        Attempts { samples, passed }
    }
}

/// Estimates from two runs whose true pass@1 are `rates`.
fn estimates(world: World, rates: [f64; 2]) -> Vec<Estimate> {
    let mut dice = Dice(0);
    let mut estimates = Vec::new();
    for _ in 0..TRIALS {
        let mut tasks = Vec::new();
        for group in 0..world.groups {
            let luck_of_a = dice.roll();
            let luck_of_b = if dice.roll() < world.agreement { luck_of_a } else { dice.roll() };
            let size = 1 + group % world.largest_size + if group == 0 { world.first_size } else { 0 };
            for _ in 0..size {
                let a = dice.attempts(world.samples[0], rates[0], luck_of_a, world.likeness);
                let b = dice.attempts(world.samples[1], rates[1], luck_of_b, world.likeness);
                tasks.push(PairedTask { group, a, b });
            }
        }
        estimates.push(Estimate::of(&tasks));
    }
    estimates
}

fn share(estimates: &[Estimate], holds: impl Fn(&Estimate) -> bool) -> f64 {
    estimates.iter().filter(|estimate| holds(estimate)).count() as f64 / estimates.len() as f64
}

fn coverage(estimates: &[Estimate], truth: f64) -> f64 {
    share(estimates, |estimate| (estimate.interval[0]..=estimate.interval[1]).contains(&truth))
}

#[test]
fn equal_runs_seldom_differ() {
    for world in WORLDS {
        for rate in [0.5, 0.95] {
            let false_positives = share(&estimates(world, [rate, rate]), |estimate| estimate.p_value < LEVEL);
            println!("false positives {false_positives} at {rate} in {world:?}");
            // Two standard errors of the simulation above the level.
            assert!(false_positives < 0.064, "{false_positives} at {rate} in {world:?}");
        }
    }
}

#[test]
fn the_interval_covers_the_true_difference() {
    for world in WORLDS {
        for rates in [[0.6, 0.4], [0.95, 0.92]] {
            let covered = coverage(&estimates(world, rates), rates[0] - rates[1]);
            println!("coverage {covered} at {rates:?} in {world:?}");
            assert!(covered > 0.936, "{covered} at {rates:?} in {world:?}");
        }
    }
}

#[test]
fn with_enough_groups_neither_is_needlessly_cautious() {
    for world in [SINGLE, CLUSTERED] {
        assert!(coverage(&estimates(world, [0.6, 0.4]), 0.2) < 0.98);
        assert!(share(&estimates(world, [0.5, 0.5]), |estimate| estimate.p_value < LEVEL) > 0.02);
    }
}

#[test]
fn the_detectable_difference_is_shown_about_four_times_in_five() {
    for world in [SINGLE, CLUSTERED, World { agreement: 1.0, ..SINGLE }] {
        let sizes = estimates(world, [0.5, 0.5]).into_iter().map(|it| it.detectable_difference(1).unwrap());
        let size = sizes.sum::<f64>() / TRIALS as f64;
        let power = share(&estimates(world, [0.5 + size / 2.0, 0.5 - size / 2.0]), |it| it.p_value < LEVEL);
        println!("power {power} for {size} in {world:?}");
        assert!((0.7..0.9).contains(&power), "{power} for {size} in {world:?}");
    }
}

#[test]
fn holms_correction_steps_down_and_keeps_the_order() {
    assert_eq!(corrected(&[0.25, 0.03125, 0.75, 0.1875]), [0.5625, 0.125, 0.75, 0.5625]);
}
