//! `harden`: verify, generate a suite for each case, and save the records with it.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::execute::execute;
use super::saving::Saver;
use super::studies::Studies;
use super::tally::{SkippedCase, Tally};
use crate::case::HARDENED;
use crate::digest::Digest;
use crate::exec::Executor;
use crate::ingest::{Archive, Entry, ReadOptions};
use crate::parallel;
use crate::progress::Progress;
use crate::pyjson::{Object, Value};
use crate::record::{Record, has_suites};
use crate::score::{FieldMap, PredictionFile, read_predictions};
use crate::spool::Spool;
use crate::strength::{Disputed, Hardening, Inputs, Sampling, Skipped, Strength, sharing_key};
use crate::verify::{VerifiedCase, verify};

pub struct Options {
    pub paths: Vec<PathBuf>,
    pub write: PathBuf,
    pub accepted: Option<PathBuf>,
    pub sampling: Sampling,
}

pub struct Hardened {
    pub tally: Tally,
    pub cases: Vec<HardenedCase>,
    /// They are saved as they were.
    pub skipped: Vec<SkippedCase>,
}

#[derive(Serialize)]
pub struct HardenedCase {
    pub id: String,
    pub checks: usize,
    pub mutants: usize,
    pub killed_before: usize,
    pub killed_after: usize,
    pub ignores: Vec<String>,
    pub tolerance: Option<f64>,
    pub withheld: bool,
    pub disputed: Vec<Disputed>,
    pub failing_accepted: usize,
}

/// What the variants of one case share.
struct Generated {
    hardening: Hardening,
    before: Strength,
    after: Strength,
}

pub fn harden(options: &Options, executor: &Executor, progress: &dyn Progress) -> Result<Hardened> {
    let saver = Saver::new(&options.write)?;
    let mut archive = Archive::read(&options.paths, ReadOptions::default(), &std::env::temp_dir(), progress)?;
    let accepted = accepted_answers(options, &archive, progress)?;
    let verified = execute(&mut archive, executor, progress, |_, _, case| Ok(key_of(case)))?;
    let keys: Vec<_> = verified.iter().map(|verified| Some(verified.as_ref()?.kept)).collect();
    let studies = Studies { archive: &archive, sampling: options.sampling, executor, progress };
    let generated = studies.each("hardening", &keys, |record, entries, threads| {
        let replies = entries.iter().filter_map(|index| accepted.get(index)).flatten();
        generate(studies, &record, replies.map(String::as_str).collect(), threads)
    })?;

    let pending: Vec<_> =
        archive.entries.iter().zip(&generated).filter_map(|(entry, it)| Some((entry, it.as_deref()?))).collect();
    progress.begin("saving", Some(pending.len()));
    let saved = parallel::map(executor.concurrency(), pending, |(entry, generated)| {
        let result = match generated {
            Ok(generated) => save(&archive, entry, generated, &saver, executor)?,
            Err(reason) => Err(reason.clone()),
        };
        if result.is_err() {
            saver.save(&archive, entry, &archive.as_written(entry)?, None)?;
        }
        progress.advance(1);
        Ok(result.map_err(|message| SkippedCase { id: entry.id.clone(), message }))
    })?;
    saver.finish(progress)?;
    let mut hardened = Hardened { tally: Tally::of(&archive, |_| true), cases: Vec::new(), skipped: Vec::new() };
    for result in saved {
        match result {
            Ok(case) => hardened.cases.push(case),
            Err(skipped) => hardened.skipped.push(skipped),
        }
    }
    Ok(hardened)
}

/// By entry.
fn accepted_answers(
    options: &Options,
    archive: &Archive,
    progress: &dyn Progress,
) -> Result<HashMap<usize, Vec<String>>> {
    let mut answers: HashMap<_, Vec<_>> = HashMap::new();
    let Some(path) = &options.accepted else { return Ok(answers) };
    let sound = archive.entries.iter().enumerate().filter(|(_, entry)| entry.is_sound());
    let ids = sound.map(|(index, entry)| (entry.id.as_str(), index)).collect();
    let file = PredictionFile { path, map: FieldMap::default(), ignores_unknown: true };
    let spool = Spool::new(&std::env::temp_dir())?;
    for sample in read_predictions(&file, &ids, &spool, progress)?.0 {
        answers.entry(sample.task).or_default().push(String::from_utf8(spool.get(sample.answer)?)?);
    }
    Ok(answers)
}

fn precondition_of(record: &Record) -> Result<&str, Skipped> {
    match record.json().get("precondition") {
        None => Ok(""),
        Some(value) => {
            value.as_str().ok_or_else(|| format!("its `precondition` is {}, not Python in text", value.kind()))
        }
    }
}

/// Variants get the same suite, and so stay one task.
fn key_of(case: &VerifiedCase) -> Digest {
    let record = case.record();
    let withheld: Vec<_> = case.case().labelled_stages().map(|stage| record.withheld.names_stage(stage.name)).collect();
    let has_key_suites = record.json().get("suites").is_some();
    let own = format!("{:?}", (precondition_of(record), case.case().contract, withheld, has_key_suites));
    Digest::of_parts([sharing_key(case.case(), case.python()), Digest::of(own)])
}

fn generate(
    studies: Studies,
    record: &Record,
    accepted: Vec<&str>,
    threads: usize,
) -> Result<Result<Generated, Skipped>> {
    let (original, precondition) = match (without_generated_suite(record), precondition_of(record)) {
        (Ok(original), Ok(precondition)) => (original, precondition),
        (Err(reason), _) | (_, Err(reason)) => return Ok(Err(reason)),
    };
    let is_public = |stage: &str| !record.withheld.names_stage(stage);
    let inputs = Inputs { precondition, accepted, is_public: &is_public };
    let made = studies.of(&original, threads, |study| match study.measure()? {
        Ok(measured) => Ok(study.harden(&measured, &inputs)?.map(|it| (it, measured.strength))),
        Err(reason) => Ok(Err(reason)),
    })?;
    let (hardening, before) = match made {
        Ok(made) => made,
        Err(reason) => return Ok(Err(reason)),
    };
    let after = match Record::new(with_suite(original.json().clone(), &original, &hardening)) {
        Ok(hardened) => studies.of(&hardened, threads, |study| study.measure())?,
        Err(defect) => Err(defect.full_message()),
    };
    Ok(match after {
        Ok(after) => Ok(Generated { hardening, before, after: after.strength }),
        Err(reason) => Err(format!("with the new suite, {reason}")),
    })
}

fn without_generated_suite(record: &Record) -> Result<Record, Skipped> {
    let mut json = record.json().clone();
    if json.get("suites").is_some() && !has_suites(&json) {
        return Err("it uses the key `suites` for something other than suites; rename that".into());
    }
    match record.fields.parts.suites.iter().find(|suite| suite.name == HARDENED) {
        None => return Ok(record.clone()),
        Some(suite) if suite.is_generated() => {}
        Some(_) => return Err(format!("it has a suite `{HARDENED}` that was not generated; rename that")),
    }
    if let Some(suites) = json.get_mut("suites").and_then(Value::as_object_mut) {
        suites.remove(HARDENED);
    }
    if json.get("suites").and_then(Value::as_object).is_some_and(Object::is_empty) {
        json.remove("suites");
    }
    Record::new(json).map_err(|defect| defect.full_message())
}

/// The new inputs are made from those of every suite, and so would give away a withheld one.
fn must_withhold(record: &Record) -> bool {
    record.withheld.names_suite(HARDENED)
        || record.fields.parts.suites.iter().any(|it| record.withheld.names_suite(&it.name))
}

/// `json` is that of `record`, in any spelling.
fn with_suite(mut json: Object, record: &Record, hardening: &Hardening) -> Object {
    let mut calls = Vec::new();
    for call in &hardening.calls {
        let fields =
            [("name", &*call.name), ("args", &call.args), ("expected", call.expected.as_deref().unwrap_or_default())];
        calls.push(Object::from(fields.map(|(key, text)| (key, Value::from(text)))).into());
    }
    let mut suite = Object::from([("calls", Value::Array(calls))]);
    if let Some(tolerance) = hardening.matching.tolerance {
        suite.set("tolerance", Value::Float(tolerance));
    }
    if let Some(checker) = &hardening.matching.checker {
        suite.set("checker", checker.as_str());
    }
    let mut suites = json.get("suites").and_then(Value::as_object).cloned().unwrap_or_default();
    suites.set(HARDENED, suite);
    json.set("suites", suites);
    if must_withhold(record)
        && let Some(member_only) = json.get_mut("member_only").and_then(Value::as_object_mut)
    {
        let mut names = member_only.get("suites").and_then(Value::as_array).unwrap_or_default().to_vec();
        if !names.iter().any(|name| name.as_str() == Some(HARDENED)) {
            names.push(HARDENED.into());
        }
        member_only.set("suites", Value::Array(names));
    }
    json
}

fn save(
    archive: &Archive,
    entry: &Entry,
    generated: &Generated,
    saver: &Saver,
    executor: &Executor,
) -> Result<Result<HardenedCase, Skipped>> {
    let Generated { hardening, before, after } = generated;
    let original = archive.record(entry)?;
    let mut json = with_suite(archive.as_written(entry)?, &original, hardening);
    let record = Record::new(json.clone());
    let verdict = match &record {
        Ok(record) => verify(record, executor)?,
        Err(defect) => Err(defect.clone()),
    };
    match verdict {
        Ok(verified) => verified.update(&mut json),
        Err(defect) => return Ok(Err(format!("with the new suite, {}", defect.full_message()))),
    }
    saver.save(archive, entry, &json, Some(HARDENED))?;
    Ok(Ok(HardenedCase {
        id: entry.id.clone(),
        checks: hardening.calls.len(),
        mutants: before.mutants,
        killed_before: before.killed,
        killed_after: after.killed,
        ignores: hardening.ignored.clone(),
        tolerance: hardening.matching.tolerance,
        withheld: must_withhold(&original),
        disputed: hardening.disputed.clone(),
        failing_accepted: hardening.failing_accepted,
    }))
}
