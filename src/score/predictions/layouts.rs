//! Finds the ids and the replies in one row, by `--map` or by the keys that each harness writes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::field_map::FieldMap;
use super::reply::{LAYOUT, Reply, replies_in, text_at};
use super::{inspect, responses};
use crate::error::hinted;
use crate::ingest::Shape;
use crate::pyjson::{self, Object, Rules, Value};
use crate::record::id_of;
use crate::text::some_of;

/// In order of preference: beside a `completion`, a `solution` may well be the benchmark's own. LiveCodeBench grades
/// its `code_list`, which it takes from the replies in `output_list`.
const ANSWER_KEYS: [&str; 5] = ["completion", "solution", "filtered_resps", "code_list", "output_list"];
/// Where people's own scripts keep a reply, beside a `solution` that is the benchmark's.
const OTHER_REPLY_KEYS: [&str; 9] =
    ["completions", "response", "responses", "generation", "generations", "output", "outputs", "prediction", "answer"];
/// The last resort, since beside any other answer a conversation may be only the prompt.
const CONVERSATION: &str = "messages";

pub struct Prediction {
    /// At least one, the likeliest first. Of several, one may be only the number of the row.
    pub ids: Vec<String>,
    pub replies: Vec<Reply>,
}

pub struct Layouts<'a> {
    map: &'a FieldMap,
    /// That of the first row of lm-eval.
    filter: Option<String>,
    /// The choices that were made, where rows held more than one answer.
    notes: BTreeSet<String>,
    /// The keys that gave some row's answer.
    used: BTreeSet<&'static str>,
    /// The same, of rows that say that their request failed.
    used_after_failure: BTreeSet<&'static str>,
    /// Those that some row had beside a better one, each with that one.
    passed_over: BTreeMap<&'static str, &'static str>,
}

impl<'a> Layouts<'a> {
    pub fn new(map: &'a FieldMap) -> Self {
        Self {
            map,
            filter: None,
            notes: BTreeSet::new(),
            used: BTreeSet::new(),
            used_after_failure: BTreeSet::new(),
            passed_over: BTreeMap::new(),
        }
    }

    pub fn notes(&self) -> &BTreeSet<String> {
        &self.notes
    }

    pub fn read(&mut self, row: &Object, shape: Shape) -> Result<Prediction> {
        let prediction = Prediction { ids: self.ids(row)?, replies: self.replies(row, shape)? };
        if let Some((other, better)) = self.passed_over.iter().find(|(other, _)| self.used.contains(*other)) {
            let doubt = format!("some rows have both `{better}` and `{other}` and others only `{other}`");
            // A row whose request failed then holds nothing but the benchmark's own solution.
            if self.used_after_failure.contains(other) {
                let hint = format!("say which is the answer with --map answer={better} or --map answer={other}");
                return Err(hinted(format!("{doubt} and an `error`"), hint));
            }
            self.notes.insert(format!("{doubt}, which is scored there; make sure that it is the model's"));
        }
        if let Some(filter) = row.get("filter").and_then(Value::as_str)
            && row.has_key("doc")
            && self.filter.get_or_insert_with(|| filter.to_owned()).as_str() != filter
        {
            let message = "these lm-eval samples repeat each answer for several filters";
            return Err(hinted(message, "keep the lines of one filter"));
        }
        Ok(prediction)
    }

    fn ids(&self, row: &Object) -> Result<Vec<String>> {
        if let Some(path) = &self.map.id {
            let value = path.follow(row)?;
            let id = label(&value);
            if id.is_empty() {
                return Err(hinted(format!("`{path}` holds no id"), "give --map id= a text or a whole number"));
            }
            return Ok(vec![id]);
        }
        let doc = |key: &str| row.get("doc")?.get(key);
        let usual = vec![row.get("task_id"), row.get("id"), doc("task_id"), doc("id")];
        let has_own_answer = ANSWER_KEYS.iter().any(|key| row.has_key(key));
        let values = if responses::is_batch(row) && !has_own_answer {
            // OpenAI's own `id` names the request.
            vec![row.get("task_id"), row.get("custom_id")]
        } else if usual.iter().all(Option::is_none) {
            vec![row.get("question_id"), row.get("custom_id")]
        } else {
            usual
        };
        if values.iter().flatten().any(|value| value.as_object().is_some())
            && row.iter().all(|(_, it)| it.as_object().is_some())
        {
            return Err(hinted("this holds a table column by column", r#"save it with `to_json(orient="records")`"#));
        }
        let ids: Vec<_> = values.into_iter().flatten().map(label).filter(|id| !id.is_empty()).collect();
        if ids.is_empty() {
            return Err(lacks(row, "`id` or `task_id`"));
        }
        Ok(ids)
    }

    fn replies(&mut self, row: &Object, shape: Shape) -> Result<Vec<Reply>> {
        if let Some(path) = &self.map.answer {
            return match (path.follow(row), responses::failure(row)) {
                (Ok(value), _) => replies_in_field(&path.to_string(), &value, shape),
                (Err(_), Some(failure)) => Ok(vec![failure]),
                (Err(error), None) => Err(error),
            };
        }
        let field = |key: &str| replies_in_field(key, row.get(key).unwrap_or(&Value::Null), shape);
        if let Some(key) = ANSWER_KEYS.into_iter().find(|key| row.has_key(key)) {
            let replies = field(key)?;
            self.note_choice(row, key, replies.len());
            Ok(replies)
        } else if responses::is_batch(row) {
            responses::replies(row)
        } else if inspect::is_sample(row) {
            Ok(vec![inspect::reply(row)])
        } else if row.has_key(CONVERSATION) {
            let last = row.get(CONVERSATION).and_then(Value::as_array).and_then(<[Value]>::last);
            if last.is_some_and(|message| text_at(message, "role") == "user") {
                if let Some(failure) = responses::failure(row) {
                    return Ok(vec![failure]);
                }
                self.notes.insert("some conversations end with the user's turn: the reply before it is scored".into());
            }
            field(CONVERSATION)
        } else {
            Err(lacks(row, "`completion` or `solution`"))
        }
    }

    fn note_choice(&mut self, row: &Object, used: &'static str, count: usize) {
        self.used.insert(used);
        if responses::failure(row).is_some() {
            self.used_after_failure.insert(used);
        }
        let likely = if used == "solution" { &OTHER_REPLY_KEYS[..] } else { &[] };
        for other in ANSWER_KEYS.into_iter().chain([CONVERSATION]).chain(likely.iter().copied()) {
            if other != used && row.get(other).is_some() {
                self.passed_over.insert(other, used);
                self.notes.insert(format!(
                    "rows have both `{used}` and `{other}`: `{used}` is scored; --map answer={other} takes the other"
                ));
            }
        }
        if used == "filtered_resps"
            && let Some(Ok(all)) = row.get("resps").map(|all| replies_in("resps", all))
            && all.len() > count
        {
            let note = "lm-eval drew more answers (`resps`) than its filter kept: only `filtered_resps` is scored; \
                        --map answer=resps takes them all";
            self.notes.insert(note.to_owned());
        }
    }
}

/// A cell of CSV is text even where a list was written to it, and must not be graded as one answer.
fn replies_in_field(name: &str, value: &Value, shape: Shape) -> Result<Vec<Reply>> {
    let text = value.as_str().unwrap_or_default();
    let opens_list = ["['", "[\"", "[{", "[["].iter().any(|start| text.starts_with(start));
    let closes_list = ["']", "\"]", "}]", "]]"].iter().any(|end| text.ends_with(end));
    let may_hold_list = shape == Shape::Csv || name == CONVERSATION;
    if !(may_hold_list && opens_list && closes_list) {
        return replies_in(name, value);
    }
    match pyjson::parse(text, Rules::Python) {
        Ok(list) => replies_in(name, &list),
        Err(_) => Err(hinted(
            format!("`{name}` holds a list as Python prints it"),
            "write one answer a row, or save the table as JSONL or Parquet",
        )),
    }
}

fn label(value: &Value) -> String {
    id_of(&Object::from([("id", value.clone())]))
}

fn lacks(row: &Object, what: &str) -> anyhow::Error {
    let keys: Vec<_> = row.iter().map(|(key, _)| key.escaped()).collect();
    hinted(format!("this prediction has no {what}; its keys are {}", some_of(&keys, 20)), LAYOUT)
}
