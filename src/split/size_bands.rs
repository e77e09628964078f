//! Sorts groups into bands by size, so that a deal can give each split its share of the large ones.
//!
//! A category is balanced most easily with small groups, so balancing categories alone keeps large ones out of a small
//! split.

const MOST_BANDS: usize = 8;

/// With fewer groups of a band for the smallest split, one group more or less there would outweigh the categories.
const FEWEST_FOR_A_SPLIT: f64 = 2.0;

/// The band of each size, from 0 for the largest. Equal sizes share a band. Empty if there would be only one.
pub fn size_bands(sizes: &[usize], smallest_share: f64) -> Vec<usize> {
    let fewest = (FEWEST_FOR_A_SPLIT / smallest_share).round() as usize;
    let records_in_band = sizes.iter().sum::<usize>() / MOST_BANDS;
    let mut descending = sizes.to_vec();
    descending.sort_unstable_by(|left, right| right.cmp(left));
    let mut lower_limits = Vec::new();
    let (mut groups, mut records, mut groups_left) = (0, 0, sizes.len());
    for equal in descending.chunk_by(|left, right| left == right) {
        groups += equal.len();
        records += equal.len() * equal[0];
        groups_left -= equal.len();
        if groups >= fewest && records >= records_in_band && groups_left >= fewest {
            lower_limits.push(equal[0]);
            (groups, records) = (0, 0);
        }
    }
    if lower_limits.is_empty() {
        return Vec::new();
    }
    sizes.iter().map(|size| lower_limits.partition_point(|limit| limit > size)).collect()
}
