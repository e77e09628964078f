//! Gives ids to answers that have only a position, as in the `generations.json` of bigcode's harness.

use anyhow::Result;

use crate::error::hinted;
use crate::text::counted;

/// The id for each of `count` positions. A benchmark's rows are in the order of the numbers that end their ids.
pub fn ids(task_ids: &[&str], count: usize) -> Result<Vec<String>> {
    let mut ordered = task_ids.to_vec();
    ordered.sort_by_key(|id| (stem_and_number(id), *id));
    if ordered.len() == count {
        return Ok(ordered.into_iter().map(str::to_owned).collect());
    }
    // A build may have rejected some cases, but ids that run from 0 to the last position still show where each belongs.
    if let (Some(first), Some(last)) = (ordered.first(), ordered.last())
        && let (stem, Some(0)) = stem_and_number(first)
        && stem_and_number(last) == (stem, count.checked_sub(1))
    {
        return Ok((0..count).map(|number| format!("{stem}{number}")).collect());
    }
    let (lists, tasks) = (counted(count, "list"), counted(ordered.len(), "task"));
    Err(hinted(
        format!("this file has no ids, and its {lists} of answers cannot be matched by position to {tasks}"),
        r#"write each list with its id, as in {"id": "TOLL-1", "completion": ["...", "..."]}"#,
    ))
}

fn stem_and_number(id: &str) -> (&str, Option<usize>) {
    let stem = id.trim_end_matches(|character: char| character.is_ascii_digit());
    (stem, id[stem.len()..].parse().ok())
}
