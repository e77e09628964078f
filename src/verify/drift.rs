//! Compares a new run with the block that the record holds.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use super::run::StageRun;
use crate::case::{HARNESS, Observation, Outcome};
use crate::pyjson::{self, Style, Value};
use crate::record::{Block, Record};
use crate::text::excerpt;

/// Characters of a value that a message shows.
const SHOWN: usize = 300;

const ABSENT: &str = "no such check";

/// One difference from the recorded block.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Drift {
    pub stage: String,
    /// The check's name, or `""` for the stage as a whole.
    pub check: String,
    pub field: &'static str,
    pub recorded: String,
    pub now: String,
}

impl fmt::Display for Drift {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}`", self.stage)?;
        if !self.check.is_empty() {
            write!(formatter, ", check {:?}", self.check)?;
        }
        write!(formatter, ", {}: recorded {}, now {}", self.field, self.recorded, self.now)
    }
}

pub(super) fn of(record: &Record, run: &StageRun) -> Vec<Drift> {
    let Some(block) = record.fields.verification.get(&run.stage) else { return Vec::new() };
    let mut drift = Vec::new();
    let mut compare = |check: &str, field, recorded: &str, now: &str| {
        if recorded != now {
            let (recorded, now) = differing_parts(recorded, now);
            drift.push(Drift { stage: run.stage.clone(), check: excerpt(check, SHOWN).into(), field, recorded, now });
        }
    };
    if let Some(outcome) = block.outcome {
        compare("", "outcome", outcome.name(), run.outcome.name());
    }
    if let Some(passed) = block.passed {
        compare("", "passed", &passed.to_string(), &(run.outcome == Outcome::Passed).to_string());
    }
    // How a limit ends a program differs between tools, so that exit code says nothing.
    if let Some(exit_code) = block.exit_code.filter(|_| !run.outcome.is_limit()) {
        compare("", "exit code", &exit_code.to_string(), &run.exit_code.to_string());
    }
    for suite in &run.suites {
        if let Some(outcome) = record.recorded_suite_outcome(&run.stage, &suite.suite) {
            compare(&suite.suite, "outcome", outcome, suite.outcome.name());
        }
    }
    let observed = run.observations();
    if let Some(rows) = &block.table_rows {
        for index in 0..rows.len().max(observed.len()) {
            let (row, new) = (rows.get(index), observed.get(index));
            if !row.zip(new).is_some_and(|(row, new)| is_row_of(row, new)) {
                let now = new.map_or(ABSENT.into(), |new| table_row(new, Style::Plain));
                compare(&new.map(Observation::name).unwrap_or_default(), "row", row.map_or(ABSENT, |row| row), &now);
            }
        }
    } else if !record.lists_observations(&run.stage, observed)
        && let Some(recorded) = record.recorded_observations(&run.stage)
    {
        let pairs = if run.suites.is_empty() { by_position(&recorded, observed) } else { by_name(&recorded, observed) };
        for (old, new) in pairs {
            let whole = |it: Option<&Observation>| it.map_or(ABSENT.into(), |it| it.json.dumps(Style::Sorted));
            let (old_whole, new_whole) = (whole(old), whole(new));
            if old_whole == new_whole {
                continue;
            }
            let label = if run.suites.is_empty() { Observation::name } else { name_in_suite };
            let name = old.or(new).map(label).unwrap_or_default();
            let fields = ["check", "actual", "expected", "passed"].into_iter().filter_map(|field| {
                let (old, new) = (old?.dumps(field, Style::Sorted), new?.dumps(field, Style::Sorted));
                (old != new).then_some((field, old, new))
            });
            let mut fields: Vec<_> = fields.collect();
            if fields.is_empty() {
                fields.push(("observation", old_whole, new_whole));
            }
            fields.iter().for_each(|(field, old, new)| compare(&name, field, old, new));
        }
    }
    drift
}

type Pairs<'a> = Vec<(Option<&'a Observation>, Option<&'a Observation>)>;

fn by_position<'a>(old: &'a [Observation], new: &'a [Observation]) -> Pairs<'a> {
    (0..old.len().max(new.len())).map(|index| (old.get(index), new.get(index))).collect()
}

/// So that one new test is one difference, wherever it stands.
fn by_name<'a>(old: &'a [Observation], new: &'a [Observation]) -> Pairs<'a> {
    let mut unmatched: BTreeMap<String, VecDeque<&Observation>> = BTreeMap::new();
    for check in old {
        unmatched.entry(name_in_suite(check)).or_default().push_back(check);
    }
    let mut pairs = Vec::new();
    for check in new {
        pairs.push((unmatched.get_mut(&name_in_suite(check)).and_then(VecDeque::pop_front), Some(check)));
    }
    pairs.extend(unmatched.into_values().flatten().map(|check| (Some(check), None)));
    pairs
}

fn name_in_suite(check: &Observation) -> String {
    format!("{}: {}", check.json.get("suite").and_then(Value::as_str).unwrap_or(HARNESS), check.name())
}

/// Whether the block holds this run's very output, and so shows that two runs agreed.
pub(super) fn has_same_output(record: &Record, run: &StageRun) -> bool {
    let agrees = |block: &Block| {
        let recorded_checks = block.observations.is_some() || block.table_rows.is_some();
        let is_report_alone = recorded_checks && run.report.is_some() && !run.stdout.trim_end().contains('\n');
        block.unstable != Some(true)
            && block.stdout.as_ref().map_or(is_report_alone, |stdout| *stdout == run.stdout)
            && block.stderr.as_deref().unwrap_or_default() == run.stderr
    };
    record.fields.verification.get(&run.stage).is_some_and(agrees)
}

pub(super) fn had_report(record: &Record, stage: &str) -> bool {
    let rows = record.fields.verification.get(stage).and_then(|block| block.table_rows.as_ref());
    rows.is_some_and(|rows| !rows.is_empty()) || record.recorded_observations(stage).is_some_and(|it| !it.is_empty())
}

/// A page's cells have no separators, so its row cannot be split; the new observation is written as a row instead.
fn table_row(observation: &Observation, style: Style) -> String {
    let (actual, expected) = (observation.dumps("actual", style), observation.dumps("expected", style));
    format!("{}{actual}{expected}{}", observation.name(), if observation.passed { "Passed" } else { "Failed" })
}

/// A page may sort keys, show non-ASCII text as it is, and put tabs between cells.
fn is_row_of(row: &str, observation: &Observation) -> bool {
    let comparable = |row: &str| -> String {
        let escaped = |character: char| match character {
            '\t' => String::new(),
            ..='~' => character.to_string(),
            _ => pyjson::dumps(&Value::from(character.to_string()), Style::Plain).replace('"', ""),
        };
        row.trim().chars().map(escaped).collect()
    };
    [Style::Plain, Style::Sorted].into_iter().any(|style| comparable(&table_row(observation, style)) == comparable(row))
}

/// Shortens two long values so that their first difference stays in view.
fn differing_parts(left: &str, right: &str) -> (String, String) {
    let common = left.chars().zip(right.chars()).take_while(|(left, right)| left == right).count();
    let skipped = if common < SHOWN * 2 / 3 { 0 } else { common - SHOWN / 3 };
    let part = |text: &str| {
        let start = text.char_indices().nth(skipped).map_or(text.len(), |(start, _)| start);
        format!("{}{}", if skipped > 0 { "…" } else { "" }, excerpt(&text[start..], SHOWN))
    };
    (part(left), part(right))
}
