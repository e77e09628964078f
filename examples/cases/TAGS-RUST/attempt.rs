pub fn distinct<'a>(tags: &[&'a str]) -> Vec<&'a str> {
    let mut kept = tags.to_vec();
    kept.sort_unstable();
    kept.dedup();
    kept
}
