//! Finds the task that a prediction names, also where its tool spells the id another way. Never guesses between two.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use crate::error::hinted;

pub struct TaskIds<'a> {
    /// The task of each case id.
    tasks: &'a HashMap<&'a str, usize>,
    /// The case ids with each plain spelling, ascending.
    by_plain_spelling: HashMap<String, Vec<&'a str>>,
}

pub struct Found<'given, 'a> {
    pub given: &'given str,
    /// As the dataset spells it.
    pub known: &'a str,
    pub task: usize,
}

impl<'a> TaskIds<'a> {
    pub fn new(tasks: &'a HashMap<&'a str, usize>) -> Self {
        let mut ids: Vec<&str> = tasks.keys().copied().collect();
        ids.sort_unstable();
        let mut by_plain_spelling: HashMap<_, Vec<_>> = HashMap::new();
        for id in ids {
            by_plain_spelling.entry(plain_spelling(id)).or_default().push(id);
        }
        Self { tasks, by_plain_spelling }
    }

    /// The smallest case id of each task, which is the task's own.
    pub fn one_of_each_task(&self) -> Vec<&'a str> {
        let mut smallest = BTreeMap::new();
        for (&id, task) in self.tasks {
            let kept = smallest.entry(task).or_insert(id);
            *kept = id.min(*kept);
        }
        smallest.into_values().collect()
    }

    /// Any of `ids` may match exactly. Only the first may be spelt another way, since a later one may be a row's number.
    pub fn find<'given>(&self, ids: &'given [String]) -> Result<Option<Found<'given, 'a>>> {
        let mut matches = Vec::new();
        for given in ids {
            if let Some((&known, &task)) = self.tasks.get_key_value(given.as_str()) {
                matches.push(Found { given, known, task });
            }
        }
        if let Some(first) = ids.first()
            && !self.tasks.contains_key(first.as_str())
            && matches.iter().all(|found| is_number(found.given))
        {
            matches.extend(self.respelt(first)?);
        }
        let mut matches = matches.into_iter();
        let Some(found) = matches.next() else { return Ok(None) };
        match matches.find(|other| other.task != found.task) {
            Some(other) => Err(hinted(
                format!("this prediction names two tasks, {:?} and {:?}", found.given, other.given),
                "keep one of `id` and `task_id`, or choose with --map id=KEY",
            )),
            None => Ok(Some(found)),
        }
    }

    fn respelt<'given>(&self, given: &'given str) -> Result<Option<Found<'given, 'a>>> {
        let lookup = |id: &str| self.by_plain_spelling.get(&plain_spelling(id));
        // A table may write a column of whole numbers as floats.
        let whole_number = given.strip_suffix(".0").filter(|digits| is_number(digits));
        let candidates = lookup(whole_number.unwrap_or(given)).or_else(|| lookup(without_sample_number(given)?));
        let Some([known, others @ ..]) = candidates.map(Vec::as_slice) else { return Ok(None) };
        let task = self.tasks[known];
        match others.iter().find(|other| self.tasks[**other] != task) {
            Some(other) => Err(hinted(
                format!("the id {given:?} could mean {known:?} or {other:?}"),
                "spell it as the dataset's `tasks` table does",
            )),
            None => Ok(Some(Found { given, known, task })),
        }
    }
}

/// Without case and with one kind of punctuation, since file names and Anthropic's `custom_id` cannot hold a slash.
///
/// Only names that are known to stand for the same problems are merged: dropping any prefix would grade
/// `HumanEval/2` by MBPP's task `2`.
fn plain_spelling(id: &str) -> String {
    let plain = id.trim().to_lowercase().replace(|character: char| !character.is_alphanumeric(), "_");
    match plain.split_once('_') {
        // EvalPlus's name for MBPP's task.
        Some(("mbpp", number)) if is_number(number) => number.to_owned(),
        // HumanEvalPack's name for HumanEval's.
        Some(("python", number)) if is_number(number) => format!("humaneval_{number}"),
        _ => plain,
    }
}

/// A batch needs a distinct id for each request, as in `TOLL-1-sample-3`.
fn without_sample_number(id: &str) -> Option<&str> {
    let (id, number) = id.rsplit_once("-sample-")?;
    if is_number(number) { Some(id) } else { None }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
