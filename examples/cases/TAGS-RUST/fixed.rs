pub fn distinct<'a>(tags: &[&'a str]) -> Vec<&'a str> {
    let mut kept = tags.to_vec();
    let mut seen = std::collections::HashSet::new();
    kept.retain(|tag| seen.insert(*tag));
    kept
}
