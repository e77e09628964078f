//! pass@k, and its confidence interval when tasks come in related groups.

use std::collections::BTreeMap;

const Z: f64 = 1.959_963_984_540_054;
/// The weight of the assumption that a group's tasks all agree. Half, as in Jeffreys' prior for a rate.
const PRIOR_GROUPS: f64 = 0.5;

/// The chance that at least one of `k` samples, drawn without replacement, passes. 0 without samples.
pub fn pass_at(k: usize, samples: usize, passed: usize) -> f64 {
    if passed == 0 {
        0.0
    } else if samples - passed < k {
        1.0
    } else if k == 1 {
        passed as f64 / samples as f64
    } else {
        1.0 - (samples - passed + 1..=samples).map(|count| 1.0 - k as f64 / count as f64).product::<f64>()
    }
}

/// The mean of `(group, score)` pairs, of which there must be some, and its 95% interval.
///
/// This is Wilson's interval on an effective number of tasks, which comes from the variance between groups and is
/// reduced where groups are few. Unlike mean ± error, it stays within 0 to 1 and keeps a width when all scores agree.
pub fn mean_with_interval<Group: Ord>(scores: &[(Group, f64)]) -> (f64, [f64; 2]) {
    let count = scores.len() as f64;
    let mean = scores.iter().map(|(_, score)| score).sum::<f64>() / count;
    let mut groups: BTreeMap<&Group, (f64, f64)> = BTreeMap::new();
    for (group, score) in scores {
        let (size, residual) = groups.entry(group).or_default();
        *size += 1.0;
        *residual += score - mean;
    }
    if groups.len() < 2 {
        return (mean, [0.0, 1.0]);
    }
    let groups: Vec<_> = groups.into_values().collect();
    let freedom = groups.len() - 1;
    let task_variance = scores.iter().map(|(_, score)| (score - mean).powi(2)).sum::<f64>() / count;
    let effective = if task_variance > 1e-18 {
        let variance = jackknife_variance(&groups, count).max(pooled_variance(&groups, count, mean, task_variance));
        (mean * (1.0 - mean) / variance).min(count)
    } else {
        // Nothing shows how alike a group's tasks are, so take them to be the same.
        count * count / groups.iter().map(|(size, _)| size * size).sum::<f64>()
    };
    let spread = student_quantile(freedom).powi(2) / effective;
    let half = (spread * mean * (1.0 - mean) + spread * spread / 4.0).sqrt();
    let [low, high] = [-half, half].map(|offset| (mean + spread / 2.0 + offset) / (1.0 + spread));
    (mean, [low.clamp(0.0, mean), high.clamp(mean, 1.0)])
}

/// The variance of the mean, from leaving out one group at a time. A group is its size and its sum of residuals.
pub fn jackknife_variance(groups: &[(f64, f64)], count: f64) -> f64 {
    let squares: f64 = groups.iter().map(|(size, residual)| (residual / (count - size)).powi(2)).sum();
    squares * (1.0 - 1.0 / groups.len() as f64)
}

/// The variance of the mean if tasks are as alike in every group. The jackknife misses it where a rare result happened
/// to fall only on small groups.
fn pooled_variance(groups: &[(f64, f64)], count: f64, mean: f64, task_variance: f64) -> f64 {
    let pairs: f64 = groups.iter().map(|(size, _)| size * (size - 1.0)).sum();
    if pairs == 0.0 {
        return task_variance / count;
    }
    let between = groups.iter().map(|(size, residual)| residual * residual / size).sum::<f64>();
    let excess = between / (groups.len() - 1) as f64 / task_variance - 1.0;
    let correlation = (excess / (count / groups.len() as f64 - 1.0)).clamp(0.0, 1.0);
    // Only the rarer result shows how alike tasks are. Where few groups have it, lean toward all being the same.
    let evidence = groups.len() as f64 * mean.min(1.0 - mean);
    let correlation = (correlation * evidence + PRIOR_GROUPS) / (evidence + PRIOR_GROUPS);
    task_variance / count * (1.0 + correlation * pairs / count)
}

/// The 97.5% point of Student's t, by its expansion in powers of 1/`freedom` where that is good to three decimals.
pub fn student_quantile(freedom: usize) -> f64 {
    if let Some(exact) = [12.7062, 4.3027, 3.1824, 2.7764, 2.5706, 2.4469, 2.3646, 2.3060].get(freedom - 1) {
        return *exact;
    }
    let terms = [
        (Z.powi(3) + Z) / 4.0,
        (5.0 * Z.powi(5) + 16.0 * Z.powi(3) + 3.0 * Z) / 96.0,
        (3.0 * Z.powi(7) + 19.0 * Z.powi(5) + 17.0 * Z.powi(3) - 15.0 * Z) / 384.0,
    ];
    Z + terms.iter().zip(1..).map(|(term, power)| term / (freedom as f64).powi(power)).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::digest::mix;

    #[test]
    fn pass_at_k_is_the_share_of_subsets_with_a_pass() {
        for (samples, passed, k) in (1..=7).flat_map(|n| (0..=n).flat_map(move |c| (1..=n).map(move |k| (n, c, k)))) {
            let subsets: Vec<u32> = (0..1u32 << samples).filter(|subset| subset.count_ones() as usize == k).collect();
            let hits = subsets.iter().filter(|subset| *subset & ((1 << passed) - 1) != 0).count();
            assert!((pass_at(k, samples, passed) - hits as f64 / subsets.len() as f64).abs() < 1e-12);
        }
    }

    #[test]
    fn quantiles_match_the_tables() {
        for (freedom, quantile) in [(9, 2.262), (10, 2.228), (30, 2.042), (120, 1.980)] {
            assert!((student_quantile(freedom) - quantile).abs() < 1e-3);
        }
    }

    #[test]
    fn copies_of_a_task_do_not_narrow_the_interval() {
        let names: Vec<_> = (0..20).map(|group| group.to_string()).collect();
        for passes in [0, 7, 20] {
            let once: Vec<_> =
                names.iter().zip(0..).map(|(name, at)| (name.as_str(), f64::from(at < passes))).collect();
            let (single, copied) = (mean_with_interval(&once).1, mean_with_interval(&once.repeat(5)).1);
            assert!(single[1] - single[0] > 0.1 && (0..2).all(|end| (single[end] - copied[end]).abs() < 1e-9));
        }
    }

    #[test]
    fn the_interval_covers_the_truth_for_groups_of_unequal_size() {
        let names: Vec<_> = (0..30).map(|group| group.to_string()).collect();
        let mut state = 0;
        let mut random = || {
            state += 1;
            (mix(state) >> 11) as f64 / (1u64 << 53) as f64
        };
        for truth in [0.1, 0.5, 0.9] {
            let mut covers = || {
                let mut scores = Vec::new();
                for name in &names {
                    let (shared, size) = (random(), 1 + (random() * 10.0) as usize);
                    let mut score = || f64::from((if random() < 0.8 { shared } else { random() }) < truth);
                    scores.extend((0..size).map(|_| (name.as_str(), score())));
                }
                let [low, high] = mean_with_interval(&scores).1;
                (low..=high).contains(&truth)
            };
            let covered = (0..1000).filter(|_| covers()).count();
            assert!((935..=990).contains(&covered), "{covered} of 1000 at {truth}");
        }
    }
}
