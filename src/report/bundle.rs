//! A case's downloads: one zip of its record, its code and its tests, held in its page so that a case is one file.

use std::io::{Cursor, Write};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use super::catalog::{Listed, distinct_stems};
use super::suites::SHOWN_CHECKS;
use crate::case::{Case, Files, Tests};
use crate::dataset::{CaseRow, StageRow};
use crate::ingest::OUTPUT_MARKER;
use crate::pyjson::{Object, Style};
use crate::record::NewBlock;

/// Compression is most of a page's cost, and higher levels save only a few percent.
const LEVEL: i64 = 3;

/// `None` if the row is too damaged to give a record.
pub fn data_url(case: &CaseRow, model: &Case, entry: &Listed) -> Result<Option<String>> {
    let Ok(mut record) = case.to_record() else { return Ok(None) };
    let mut blocks = Object::default();
    case.stages.iter().for_each(|stage| blocks.set(&stage.stage, block(case, stage, entry)));
    record.set("verification", blocks);

    let options = SimpleFileOptions::DEFAULT
        .compression_method(CompressionMethod::Deflated)
        .compression_level(Some(LEVEL))
        .last_modified_time(DateTime::DEFAULT)
        .system(System::Unix)
        .unix_permissions(0o644);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: String, text: &str| -> Result<()> {
        zip.start_file(format!("{}/{name}", entry.stem), options)?;
        Ok(zip.write_all(text.as_bytes())?)
    };
    // First, which is where case.js takes the JSON download from.
    add(format!("{}.json", entry.stem), &(record.dumps(Style::Indented) + "\n"))?;
    let names: Vec<_> = case.stages.iter().map(|stage| stage.stage.as_str()).collect();
    if !case.is_in_parts() {
        for (stage, stem) in case.stages.iter().zip(distinct_stems(&names)) {
            add(format!("{stem}.py"), &stage.source)?;
        }
    }
    // The model has only parts whose paths were checked, so that no entry can lead out of the folder.
    if model.parts.has_suites() {
        let stages = model.stages.iter().map(|stage| (stage.name, model.parts.root(&model.files_of(stage))));
        let suites = model.parts.suites.iter().map(|suite| (suite.name.as_str(), files_of_suite(&suite.tests)));
        for (path, text) in folders("stages", stages.collect()).chain(folders("suites", suites.collect())) {
            add(path, &text)?;
        }
    }
    Ok(Some(format!("data:application/zip;base64,{}", BASE64_STANDARD.encode(zip.finish()?.into_inner()))))
}

/// One folder below `parent` for each name. A marker keeps `build` from taking their data files for records.
fn folders(parent: &str, named: Vec<(&str, Files)>) -> impl Iterator<Item = (String, String)> {
    let stems = distinct_stems(&named.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    let mut entries = Vec::new();
    for ((_, files), stem) in named.into_iter().zip(stems) {
        entries.extend(files.into_iter().map(|(path, text)| (format!("{parent}/{stem}/{path}"), text)));
    }
    if !entries.is_empty() {
        entries.push((format!("{parent}/{OUTPUT_MARKER}"), String::new()));
    }
    entries.into_iter()
}

/// What can be run without caseforge. An entry of a zip costs more than most checks, so only those that the page shows
/// become files.
fn files_of_suite(tests: &Tests) -> Files {
    let mut files = Files::new();
    match tests {
        Tests::Code(code) => _ = files.insert("tests.py".to_owned(), code.clone()),
        Tests::Files(own) => files.clone_from(own),
        Tests::Stdio(exchanges, _) => {
            for (exchange, number) in exchanges.iter().zip(1..=SHOWN_CHECKS.1) {
                files.insert(format!("{number}.in"), exchange.input.clone());
                files.insert(format!("{number}.out"), exchange.output.clone());
            }
        }
        Tests::Calls(..) => {}
    }
    if let Tests::Stdio(_, matching) | Tests::Calls(_, matching) = tests
        && let Some(checker) = &matching.checker
    {
        files.insert("checker.py".to_owned(), checker.clone());
    }
    files
}

/// What the dataset recorded of a run, so that building the download again also checks for drift.
fn block(case: &CaseRow, stage: &StageRow, entry: &Listed) -> Object {
    // The download lacks the hidden suites, so its blocks are of the others.
    let mut runs = if case.has_suites() { case.suite_runs_of(stage) } else { Vec::new() };
    runs.retain(|run| case.withheld_suites().all(|hidden| hidden != run.suite));
    let of_shown_suites;
    let mut stage = stage;
    if case.fails_only_withheld_suites(stage) {
        of_shown_suites = StageRow { stderr: stage.stderr.clone(), ..case.stage_row(&stage.stage, "", &runs) };
        stage = &of_shown_suites;
    }
    let run = NewBlock {
        suites: runs.iter().map(|run| (run.suite.as_str(), run.outcome)).collect(),
        elapsed_ms: None,
        exit_code: stage.exit_code,
        outcome: stage.outcome,
        stdout: &stage.stdout,
        stderr: &stage.stderr,
        python: entry.source.as_ref().map(|source| source.python.as_str()),
        // A dataset does not say which stage varies, and a block without this would vouch for its output.
        is_unstable: entry.is_unstable(),
    };
    let mut block = Object::default();
    run.write_into(&mut block);
    block
}
