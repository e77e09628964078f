//! Spreads the files of a corpus over a Dask cluster, whose workers see them and the dataset at the same paths.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::corpus::CorpusFile;
use super::scanner::{Scanned, Scanner, Suspect};
use super::targets::{Search, Targets};
use crate::error::hinted;
use crate::exec::Executor;
use crate::progress::Unwatched;

/// Enough to make Dask's cost for a task small.
const BYTES_OF_A_JOB: u64 = 16 << 20;
const FILES_OF_A_JOB: usize = 500;

const SAME_PATHS: &str = "put the dataset and the corpus on a file system that every worker sees at the same paths";

#[derive(Serialize, Deserialize)]
struct Job {
    search: Search,
    dataset_sha256: String,
    /// Each file's absolute path, its path as shown, and its size.
    files: Vec<(PathBuf, String, u64)>,
}

#[derive(Serialize, Deserialize)]
pub struct JobResult {
    pub scanned: Scanned,
    /// The client has them tried, so that each case's grader is made once.
    pub suspects: Vec<Suspect>,
}

/// Files that belong in one job.
pub fn batches(mut files: impl Iterator<Item = CorpusFile>) -> impl Iterator<Item = Vec<CorpusFile>> {
    std::iter::from_fn(move || {
        let (mut batch, mut bytes) = (Vec::new(), 0u64);
        while bytes < BYTES_OF_A_JOB && batch.len() < FILES_OF_A_JOB {
            let Some(file) = files.next() else { break };
            bytes = bytes.saturating_add(file.bytes);
            batch.push(file);
        }
        if batch.is_empty() { None } else { Some(batch) }
    })
}

pub fn scan_on_worker(
    files: &[CorpusFile],
    search: &Search,
    targets: &Targets,
    executor: &Executor,
) -> Result<JobResult> {
    let search = Search { dataset: std::path::absolute(&search.dataset)?, ..search.clone() };
    let mut job = Job { search, dataset_sha256: targets.dataset_sha256.clone(), files: Vec::new() };
    for file in files {
        job.files.push((std::path::absolute(&file.path)?, file.path.display().to_string(), file.bytes));
    }
    Ok(serde_json::from_str(&executor.delegate(&serde_json::to_string(&job)?)?)?)
}

/// A worker's side. It keeps the targets of its last job.
#[derive(Default)]
pub struct ScanWorker(Option<(Search, Targets)>);

impl ScanWorker {
    pub fn answer(&mut self, job: &str) -> Result<String> {
        let Job { search, dataset_sha256, files } = serde_json::from_str(job)?;
        let (_, targets) = match self.0.take().filter(|(known, _)| *known == search) {
            Some(known) => self.0.insert(known),
            None => {
                let targets =
                    Targets::read(&search, &Unwatched).map_err(|error| hinted(format!("{error:#}"), SAME_PATHS))?;
                self.0.insert((search.clone(), targets))
            }
        };
        if targets.dataset_sha256 != dataset_sha256 {
            return Err(hinted(format!("{} is another dataset there", search.dataset.display()), SAME_PATHS));
        }
        let suspects = Mutex::new(Vec::new());
        let keep = |suspect: &Suspect| {
            suspects.lock().unwrap_or_else(PoisonError::into_inner).push(suspect.clone());
            Ok(false)
        };
        let scanner = Scanner { targets, fields: &search.fields, tries: &keep, advance: &|_| {} };
        let mut scanned = Scanned::default();
        for (path, shown, bytes) in files {
            if !path.metadata().is_ok_and(|status| status.len() == bytes) {
                return Err(hinted(format!("{} is missing there, or has another size", path.display()), SAME_PATHS));
            }
            scanned.merge(scanner.scan_file(&path, &shown, 1)?);
        }
        let suspects = suspects.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(serde_json::to_string(&JobResult { scanned, suspects })?)
    }
}
