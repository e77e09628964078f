//! `verify`: re-execute, and save the new blocks if asked.

use std::path::PathBuf;

use anyhow::Result;

use super::execute::{execute, say_why_no_task};
use super::saving::Saver;
use super::tally::Tally;
use crate::exec::Executor;
use crate::ingest::{self, Archive};
use crate::progress::Progress;

pub struct Options {
    pub paths: Vec<PathBuf>,
    pub write: Option<PathBuf>,
    pub rehash: bool,
}

pub fn verify(options: &Options, executor: &Executor, progress: &dyn Progress) -> Result<Tally> {
    let saver = options.write.as_deref().map(Saver::new).transpose()?;
    let reading = ingest::ReadOptions { rehash: options.rehash, ..Default::default() };
    let mut archive = Archive::read(&options.paths, reading, &std::env::temp_dir(), progress)?;
    let results = execute(&mut archive, executor, progress, |archive, entry, case| {
        if let Some(saver) = &saver {
            let mut json = archive.as_written(entry)?;
            case.update(&mut json);
            saver.save(archive, entry, &json, None)?;
        }
        // The author of a record with blocks has been told before, and `build` says it again.
        let is_new = case.runs().iter().any(|run| !case.record().fields.verification.contains_key(&run.stage));
        Ok(if is_new { case.case().no_task.clone() } else { None })
    })?;
    if let Some(saver) = saver {
        saver.finish(progress)?;
    }
    let mut tally = Tally::of(&archive, |_| true);
    for (entry, verified) in archive.entries.iter().zip(results) {
        if let Some(verified) = verified {
            tally.add_run(&archive, entry, verified.drift.into(), verified.facts.is_unstable, verified.kept.as_ref());
        }
    }
    say_why_no_task(&tally.without_task, |message| progress.note(message));
    Ok(tally)
}
