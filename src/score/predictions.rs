//! Reads models' answers in the layouts of human-eval, EvalPlus, lm-eval and our own.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result};

use crate::error::hinted;
use crate::ingest::read_values;
use crate::pyjson::{Object, Value};
use crate::record::id_of;
use crate::text::{counted, some_of};

/// In order of preference: beside a `completion`, a `solution` may well be the benchmark's own.
const ANSWER_KEYS: [&str; 3] = ["completion", "solution", "filtered_resps"];
const LAYOUT: &str =
    r#"each line needs an id and an answer, as in {"id": "TOLL-1", "completion": "def solve(...): ..."}"#;

pub struct Sample {
    /// As the prediction gives it.
    pub id: String,
    pub line: u64,
    /// The index of its task.
    pub task: usize,
    pub answer: String,
}

/// `tasks` gives the task of each case id.
pub fn read(path: &Path, tasks: &HashMap<&str, usize>) -> Result<Vec<Sample>> {
    let (mut samples, mut unknown, mut seen, mut filters) = (Vec::new(), Vec::new(), HashSet::new(), HashSet::new());
    read_values(path, "completion", |line, value| {
        let mut add = || {
            let row = value
                .as_object()
                .ok_or_else(|| hinted(format!("this is {}, not a prediction", value.kind()), LAYOUT))?;
            let (id, answers) = (id_in(row, tasks)?, answers_in(row)?);
            filters.extend(row.get("filter").and_then(Value::as_str).filter(|_| row.has_key("doc")).map(str::to_owned));
            if filters.len() > 1 {
                return Err(hinted(
                    "these lm-eval samples repeat each answer for several filters",
                    "keep the lines of one filter",
                ));
            }
            match tasks.get(id.as_str()) {
                Some(&task) => {
                    samples.extend(answers.into_iter().map(|answer| Sample { id: id.clone(), line, task, answer }))
                }
                None => unknown.extend(seen.insert(id.clone()).then(|| format!("{id:?} (line {line})"))),
            }
            Ok(())
        };
        add().with_context(|| format!("{}:{line}", path.display()))
    })?;
    if !unknown.is_empty() {
        let message = format!(
            "{} has {} with no task in this dataset: {}",
            path.display(),
            counted(unknown.len(), "id"),
            some_of(&unknown, 50)
        );
        let example = tasks.keys().min().map(|id| format!(", such as {id:?}")).unwrap_or_default();
        return Err(hinted(message, format!("use the ids of the dataset's `tasks` table{example}")));
    }
    if samples.is_empty() {
        return Err(hinted(format!("no predictions in {}", path.display()), LAYOUT));
    }
    Ok(samples)
}

/// Of several ids, one may be only the number of the row.
fn id_in(row: &Object, tasks: &HashMap<&str, usize>) -> Result<String> {
    let holders = [Some(row), row.get("doc").and_then(Value::as_object)].into_iter().flatten();
    let values = holders.flat_map(|holder| ["task_id", "id"].map(|key| holder.get(key))).flatten();
    let ids: Vec<_> = values.map(|id| id_of(&Object::from([("id", id.clone())]))).filter(|id| !id.is_empty()).collect();
    let mut known = ids.iter().filter_map(|id| Some((id, tasks.get(id.as_str())?)));
    let Some((id, task)) = known.next() else {
        return ids.first().cloned().ok_or_else(|| lacks(row, "`id` or `task_id`"));
    };
    match known.find(|(_, other)| *other != task) {
        Some((other, _)) => Err(hinted(
            format!("this prediction names two tasks, {id:?} and {other:?}"),
            "keep one of `id` and `task_id`",
        )),
        None => Ok(id.clone()),
    }
}

fn answers_in(row: &Object) -> Result<Vec<String>> {
    fn gather(key: &str, value: &Value, answers: &mut Vec<String>) -> Result<()> {
        match value {
            Value::Text(text) => answers.push(text.escaped().into_owned()),
            // A request that gave nothing is still a sample.
            Value::Null => answers.push(String::new()),
            Value::Array(items) => items.iter().try_for_each(|item| gather(key, item, answers))?,
            other => {
                return Err(hinted(format!("`{key}` holds {}, not text or a list of texts", other.kind()), LAYOUT));
            }
        }
        Ok(())
    }
    let key =
        ANSWER_KEYS.into_iter().find(|key| row.has_key(key)).ok_or_else(|| lacks(row, "`completion` or `solution`"))?;
    let mut answers = Vec::new();
    gather(key, row.get(key).unwrap_or(&Value::Null), &mut answers)?;
    Ok(answers)
}

fn lacks(row: &Object, what: &str) -> anyhow::Error {
    let keys: Vec<_> = row.iter().map(|(key, _)| key.escaped()).collect();
    hinted(format!("this prediction has no {what}; its keys are {}", some_of(&keys, 20)), LAYOUT)
}
