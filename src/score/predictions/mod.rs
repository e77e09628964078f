//! Reads models' answers from the files that harnesses write, and matches them to tasks.
//!
//! `rows` cuts a file into rows, `layouts` finds a row's ids and replies, and `ids` finds its task. Nothing here looks
//! inside a reply.

mod field_map;
mod ids;
mod inspect;
mod layouts;
mod positions;
mod reply;
mod responses;
mod rows;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result};
pub use field_map::FieldMap;
use ids::TaskIds;
use layouts::{Layouts, Prediction};
use reply::{LAYOUT, Mishap, Reply};
use serde::Serialize;

use crate::digest::Digest;
use crate::error::hinted;
use crate::ingest::Shape;
use crate::progress::Progress;
use crate::pyjson::Value;
use crate::spool::{Slot, Spool};
use crate::text::{counted, some_of};

/// How many ids a warning names.
const SHOWN: usize = 5;

pub struct PredictionFile<'a> {
    pub path: &'a Path,
    pub map: FieldMap,
    pub ignores_unknown: bool,
}

pub struct Sample {
    /// As the prediction gives it.
    pub id: String,
    pub line: u64,
    /// The index of its task.
    pub task: usize,
    /// Where its reply is parked.
    pub answer: Slot,
    pub answer_digest: Digest,
    /// Why `answer` is blank, where the file says.
    pub excuse: Option<String>,
}

/// What the totals say of the file itself.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Reading {
    /// Samples that `--ignore-unknown` left out.
    pub ignored: usize,
    pub incomplete_replies: Vec<IncompleteReply>,
}

#[derive(Clone, Debug, Serialize)]
pub struct IncompleteReply {
    id: String,
    line: u64,
    reason: Mishap,
    message: String,
}

/// `tasks` gives the task of each case id. The replies go to `spool`.
pub fn read(
    file: &PredictionFile,
    tasks: &HashMap<&str, usize>,
    spool: &Spool,
    progress: &dyn Progress,
) -> Result<(Vec<Sample>, Reading)> {
    let mut reader = Reader::new(file, tasks, spool);
    rows::read(file.path, &file.map, &mut |row| {
        reader.add_row(&row).with_context(|| format!("{}:{}", file.path.display(), row.line))
    })?;
    reader.check()?;
    reader.report(progress);
    Ok((reader.samples, reader.reading))
}

struct Reader<'a> {
    file: &'a PredictionFile<'a>,
    spool: &'a Spool,
    ids: TaskIds<'a>,
    layouts: Layouts<'a>,
    samples: Vec<Sample>,
    reading: Reading,
    /// Each id without a task once, with its line, as messages give it.
    unknown: Vec<String>,
    seen_unknown: HashSet<String>,
    /// An id as the file spells it, and as the dataset does.
    respelt: BTreeSet<(String, &'a str)>,
    note_on_positions: Option<String>,
}

impl<'a> Reader<'a> {
    fn new(file: &'a PredictionFile<'a>, tasks: &'a HashMap<&'a str, usize>, spool: &'a Spool) -> Self {
        Self {
            file,
            spool,
            ids: TaskIds::new(tasks),
            layouts: Layouts::new(&file.map),
            samples: Vec::new(),
            reading: Reading::default(),
            unknown: Vec::new(),
            seen_unknown: HashSet::new(),
            respelt: BTreeSet::new(),
            note_on_positions: None,
        }
    }

    fn add_row(&mut self, row: &rows::Row) -> Result<()> {
        match &row.value {
            Value::Object(object) => {
                let prediction = self.layouts.read(object, row.shape)?;
                self.add(prediction, row.line)
            }
            Value::Array(lists) if row.shape == Shape::Lists => self.add_by_position(lists),
            other => Err(hinted(format!("this is {}, not a prediction", other.kind()), LAYOUT)),
        }
    }

    fn add_by_position(&mut self, lists: &[Value]) -> Result<()> {
        let ids = positions::ids(&self.ids.one_of_each_task(), lists.len())?;
        if let (Some(first), Some(last)) = (ids.first(), ids.last()) {
            self.note_on_positions = Some(format!(
                "this file has no ids, so its lists are matched to tasks by position, from {first} to {last}"
            ));
        }
        for ((id, list), number) in ids.into_iter().zip(lists).zip(1..) {
            let replies = reply::replies_in(&format!("list {number}"), list)?;
            self.add(Prediction { ids: vec![id], replies }, number)?;
        }
        Ok(())
    }

    fn add(&mut self, mut prediction: Prediction, line: u64) -> Result<()> {
        // A request that gave an empty list is still a sample.
        if prediction.replies.is_empty() {
            prediction.replies.push(Reply::new(String::new()));
        }
        let Some(found) = self.ids.find(&prediction.ids)? else {
            let id = &prediction.ids[0];
            self.reading.ignored += prediction.replies.len();
            if self.seen_unknown.insert(id.clone()) {
                self.unknown.push(format!("{id:?} (line {line})"));
            }
            return Ok(());
        };
        let id = found.given;
        if id != found.known {
            self.respelt.insert((id.to_owned(), found.known));
        }
        for reply in prediction.replies {
            let mut excuse = None;
            if let Some(reason) = reply.mishap {
                let message = reply.describe(reason);
                if reply.is_blank() && reason != Mishap::Empty {
                    excuse = Some(message.clone());
                }
                self.reading.incomplete_replies.push(IncompleteReply { id: id.to_owned(), line, reason, message });
            }
            let (answer, answer_digest) = (self.spool.put(reply.text.as_bytes())?, Digest::of(&reply.text));
            self.samples.push(Sample { id: id.to_owned(), line, task: found.task, answer, answer_digest, excuse });
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let path = self.file.path.display();
        if !self.unknown.is_empty() && (!self.file.ignores_unknown || self.samples.is_empty()) {
            let (count, ids) = (counted(self.unknown.len(), "id"), some_of(&self.unknown, 50));
            let mut hint = "use the ids of the dataset's `tasks` table".to_owned();
            if let Some(id) = self.ids.one_of_each_task().into_iter().min() {
                hint += &format!(", such as {id:?}");
            }
            if !self.samples.is_empty() {
                hint += "; --ignore-unknown scores the others alone";
            }
            return Err(hinted(format!("{path} has {count} with no task in this dataset: {ids}"), hint));
        }
        if self.samples.is_empty() {
            return Err(hinted(format!("no predictions in {path}"), LAYOUT));
        }
        Ok(())
    }

    fn report(&self, progress: &dyn Progress) {
        for note in self.layouts.notes().iter().chain(&self.note_on_positions) {
            progress.note(note);
        }
        if let Some((given, known)) = self.respelt.first() {
            let count = counted(self.respelt.len(), "id");
            progress
                .note(&format!("matched {count} that the dataset spells another way, such as {given:?} to {known:?}"));
        }
        if !self.unknown.is_empty() {
            let (samples, count) = (counted(self.reading.ignored, "sample"), counted(self.unknown.len(), "id"));
            let ids = some_of(&self.unknown, SHOWN);
            progress.warn(&format!("ignored {samples} of {count} with no task in this dataset: {ids}"));
        }
        for mishap in Mishap::ALL {
            let replies: Vec<_> = self.reading.incomplete_replies.iter().filter(|it| it.reason == mishap).collect();
            let Some(first) = replies.first() else { continue };
            let places: Vec<_> = replies.iter().map(|it| format!("{} (line {})", it.id, it.line)).collect();
            let (count, all) = (replies.len(), counted(self.samples.len(), "sample"));
            let mut warning = format!("{} in {count} of {all}, {}: ", mishap.cause(), mishap.effect());
            warning += &some_of(&places, SHOWN);
            if first.message != mishap.cause() {
                warning += &format!("; on line {}, {}", first.line, first.message);
            }
            progress.warn(&warning);
        }
    }
}
