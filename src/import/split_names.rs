//! Reads a split from the name of a file or of its folder, much as `datasets` does.

use std::path::Path;

/// Each usual split, with the words that mean it.
const SPLIT_WORDS: [(&str, &[&str]); 3] = [
    ("train", &["train", "training"]),
    ("validation", &["validation", "valid", "val", "dev"]),
    ("test", &["test", "testing"]),
];

/// `root` is the folder that the user gave. Nothing above it counts, nor above the own folder of a file given directly.
pub fn split_of(file: &Path, root: Option<&Path>) -> Option<String> {
    let folder = file.parent()?;
    let partition = folder.iter().rev().map_while(|part| part.to_str()?.split_once('=')).find(|it| it.0 == "split");
    if let Some((_, split)) = partition {
        return Some(split.to_owned());
    }
    let is_saved_split = folder.parent().is_some_and(|saved| saved.join("dataset_dict.json").is_file());
    if is_saved_split {
        return Some(name_of(folder)?.to_owned());
    }
    let name = name_of(file)?;
    if let Some(split) = shard_name(name).filter(|_| has_shards_by_split(folder)) {
        return Some(split.to_owned());
    }
    let below_root = root.and_then(|root| folder.strip_prefix(root).ok()).unwrap_or(Path::new(""));
    let inner = [name].into_iter().chain(below_root.iter().rev().filter_map(|part| part.to_str()));
    let by_word = inner.filter_map(named_split).next();
    // A folder such as `test_run` only happens to hold the data.
    by_word.or_else(|| usual_split(name_of(root.unwrap_or(folder))?)).map(str::to_owned)
}

fn name_of(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

fn usual_split(word: &str) -> Option<&'static str> {
    let word = word.to_lowercase();
    SPLIT_WORDS.iter().find(|(_, words)| words.contains(&word.as_str())).map(|(split, _)| *split)
}

/// `None` also for a name with two, such as `train_and_test`.
fn named_split(name: &str) -> Option<&'static str> {
    let mut splits = name.split(|it: char| !it.is_alphabetic()).filter_map(usual_split);
    let first = splits.next()?;
    if splits.all(|other| other == first) { Some(first) } else { None }
}

/// The `prompt` of `prompt-00000-of-00001.parquet`.
fn shard_name(name: &str) -> Option<&str> {
    let is_number = |part: &str| part.len() == 5 && part.bytes().all(|byte| byte.is_ascii_digit());
    match name.split(['-', '.']).collect::<Vec<_>>()[..] {
        [split, shard, "of", shards, ..] if is_number(shard) && is_number(shards) && split != "data" => Some(split),
        _ => None,
    }
}

/// On the Hub a shard is named for its split, which may be any word. Elsewhere it may be `part` or `shard`.
fn has_shards_by_split(folder: &Path) -> bool {
    let listing = std::fs::read_dir(if folder == Path::new("") { Path::new(".") } else { folder });
    let mut names = listing.into_iter().flatten().flatten().map(|entry| entry.file_name());
    name_of(folder) == Some("data")
        || names.any(|name| name.to_str().and_then(shard_name).and_then(usual_split).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_is_a_whole_word_at_or_below_the_given_folder() {
        let cases = [
            ("set/bugs_Train.jsonl.gz", Some("train")),
            ("set/dev0.csv", Some("validation")),
            ("set/test/part-0.parquet", Some("test")),
            ("set/split=test/0.parquet", Some("test")),
            ("set/data/hard-00000-of-00002.parquet", Some("hard")),
            ("set/part-00000-of-00002.parquet", None),
            ("set/contest.jsonl", None),
            ("set/human-eval.jsonl", None),
            ("set/train_and_test.jsonl", None),
        ];
        for (file, split) in cases {
            assert_eq!(split_of(Path::new(file), Some(Path::new("set"))).as_deref(), split, "{file}");
        }
        assert_eq!(split_of(Path::new("test/test_run/a.csv"), Some(Path::new("test/test_run"))), None);
        assert_eq!(split_of(Path::new("test/a.csv"), None).as_deref(), Some("test"));
    }
}
