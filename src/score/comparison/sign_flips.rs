//! The exact test of paired differences: if two runs are interchangeable, each group's difference is as likely to have
//! the other sign. On differences of −1, 0 and 1 this is McNemar's exact test.

use std::collections::BTreeMap;

/// Sums of fractions that should cancel come this close to 0.
const ROUNDING: f64 = 1e-9;
/// Chances below this are dropped from the tails, which keeps the work near linear in the number of groups.
const NEGLIGIBLE: f64 = 1e-45;
/// Far enough above `NEGLIGIBLE` that what was dropped cannot matter.
const SMALLEST_P_VALUE: f64 = 1e-30;

/// The share of all ways to flip the signs of `differences` whose sum is at least as far from 0 as theirs.
pub fn p_value(differences: &[f64]) -> f64 {
    let steps = in_whole_steps(differences);
    let mut groups_by_size: BTreeMap<usize, usize> = BTreeMap::new();
    let (mut ahead, mut behind) = (0, 0);
    for step in steps {
        let size = step.unsigned_abs();
        if step > 0 {
            ahead += size;
        } else {
            behind += size;
        }
        *groups_by_size.entry(size).or_default() += 1;
    }
    groups_by_size.remove(&0);
    if ahead.abs_diff(behind) == 0 {
        return 1.0;
    }
    // The distribution of `behind` over all flips. It is symmetric, so one tail is half of the p-value.
    let mut total = Distribution { first: 0, chances: vec![1.0] };
    for (size, groups) in groups_by_size {
        total = total.plus(&Distribution::of_heads(groups), size);
    }
    let in_tail = (ahead.min(behind) + 1).saturating_sub(total.first);
    (2.0 * total.chances.iter().take(in_tail).sum::<f64>()).clamp(SMALLEST_P_VALUE, 1.0)
}

/// The differences that are not 0, as multiples of one step. Where no step of a workable size divides them all they are
/// rounded, which treats both signs alike and so keeps the test valid.
fn in_whole_steps(differences: &[f64]) -> Vec<isize> {
    let differences: Vec<f64> = differences.iter().copied().filter(|it| it.abs() > ROUNDING).collect();
    let largest = differences.iter().map(|difference| difference.abs()).fold(0.0, f64::max);
    let most_steps = (200_000 / differences.len().max(1)).clamp(32, 4096);
    let scaled = |steps: usize| differences.iter().map(move |difference| difference / largest * steps as f64);
    let divides_all = |steps: &usize| scaled(*steps).all(|it| (it - it.round()).abs() < ROUNDING);
    let steps = (1..most_steps).find(divides_all).unwrap_or(most_steps);
    scaled(steps).map(|it| it.round() as isize).collect()
}

/// The chances of the whole numbers from `first` on.
struct Distribution {
    first: usize,
    chances: Vec<f64>,
}

impl Distribution {
    /// How many of `tosses` fair coins show heads. Built from the middle out, where nothing underflows.
    fn of_heads(tosses: usize) -> Self {
        let mut weights = vec![1.0; tosses + 1];
        for heads in (0..tosses / 2).rev() {
            weights[heads] = weights[heads + 1] * (heads + 1) as f64 / (tosses - heads) as f64;
            weights[tosses - heads] = weights[heads];
        }
        let total: f64 = weights.iter().sum();
        Self::trimmed(0, weights.into_iter().map(|weight| weight / total).collect())
    }

    /// The distribution of `self + factor × other`.
    fn plus(&self, other: &Self, factor: usize) -> Self {
        let mut chances = vec![0.0; self.chances.len() + factor * (other.chances.len() - 1)];
        for (index, other_chance) in other.chances.iter().enumerate() {
            for (sum, chance) in chances[index * factor..].iter_mut().zip(&self.chances) {
                *sum += chance * other_chance;
            }
        }
        Self::trimmed(self.first + factor * other.first, chances)
    }

    fn trimmed(first: usize, chances: Vec<f64>) -> Self {
        let start = chances.iter().position(|chance| *chance > NEGLIGIBLE).unwrap_or(0);
        let end = chances.iter().rposition(|chance| *chance > NEGLIGIBLE).unwrap_or(start);
        Self { first: first + start, chances: chances[start..=end].to_vec() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_tasks_give_mcnemars_exact_test() {
        let choose = |n: usize, k: usize| (0..k).fold(1u128, |ways, i| ways * (n - i) as u128 / (i + 1) as u128);
        for only_a in 0..40 {
            for only_b in 0..40 {
                let discordant = only_a + only_b;
                let tail: u128 = (0..=only_a.min(only_b)).map(|k| choose(discordant, k)).sum();
                let expected = (2.0 * tail as f64 / 2f64.powi(discordant as i32)).min(1.0);
                let found = p_value(&[vec![1.0; only_a], vec![0.0; 7], vec![-1.0; only_b]].concat());
                assert!((found / expected - 1.0).abs() < 1e-9, "{only_a} to {only_b}: {found}, not {expected}");
            }
        }
    }

    #[test]
    fn unequal_groups_give_the_share_of_all_flips() {
        let differences = [3.0, -0.2, 1.4, 0.6, 0.6, -1.0, 2.0, 0.0, 0.1, 5.0, -0.7];
        let observed: f64 = differences.iter().sum();
        let sum = |flips: u32| -> f64 {
            differences.iter().enumerate().map(|(at, it)| if flips >> at & 1 == 1 { -it } else { *it }).sum()
        };
        let all = 1 << differences.len();
        let as_far = (0..all).filter(|flips| sum(*flips).abs() > observed.abs() - 1e-9).count();
        assert!((p_value(&differences) - as_far as f64 / f64::from(all)).abs() < 1e-12);
    }

    #[test]
    fn very_many_groups_approach_the_normal_limit() {
        // 620 is 1.96 standard deviations of a sum of 100,000 signs.
        let found = p_value(&[vec![1.0; 50_310], vec![-1.0; 49_690]].concat());
        assert!((found - 0.05).abs() < 1e-3, "{found}");
        assert_eq!(p_value(&[1.0; 5000]), SMALLEST_P_VALUE);
    }
}
