//! A case's downloads: one zip of its record and its programs, held in its page so that a case is one file.

use std::io::{Cursor, Write};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use super::catalog::{Listed, distinct_stems};
use crate::dataset::{CaseRow, StageRow};
use crate::pyjson::{Object, Style};
use crate::record::NewBlock;

/// Compression is most of a page's cost, and higher levels save only a few percent.
const LEVEL: i64 = 3;

/// `None` if the row is too damaged to give a record.
pub fn data_url(case: &CaseRow, entry: &Listed) -> Result<Option<String>> {
    let Ok(mut record) = case.to_record() else { return Ok(None) };
    let mut blocks = Object::default();
    case.stages.iter().for_each(|stage| blocks.set(&stage.stage, block(stage, entry)));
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
    for (stage, stem) in case.stages.iter().zip(distinct_stems(&names)) {
        add(format!("{stem}.py"), &stage.source)?;
    }
    Ok(Some(format!("data:application/zip;base64,{}", BASE64_STANDARD.encode(zip.finish()?.into_inner()))))
}

/// What the dataset recorded of a run, so that building the download again also checks for drift.
fn block(stage: &StageRow, entry: &Listed) -> Object {
    let run = NewBlock {
        suites: Vec::new(),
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
