//! Studies each verified case of an archive once, however many variants share its code and fixtures.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use crate::digest::Digest;
use crate::exec::Executor;
use crate::ingest::Archive;
use crate::parallel;
use crate::progress::Progress;
use crate::record::Record;
use crate::strength::{Sampling, Skipped, Study};
use crate::verify::verify;

/// By entry. `None` for one that was not to be studied.
pub type Studied<T> = Vec<Option<Arc<Result<T, Skipped>>>>;

#[derive(Clone, Copy)]
pub struct Studies<'a> {
    pub archive: &'a Archive,
    pub sampling: Sampling,
    pub executor: &'a Executor,
    pub progress: &'a dyn Progress,
}

impl Studies<'_> {
    /// `keys` are by entry. `work` gets the record of the first entry with each key, all entries with that key, and
    /// how many programs it may run at once.
    pub fn each<T: Send>(
        &self,
        step: &'static str,
        keys: &[Option<Digest>],
        work: impl Fn(Record, &[usize], usize) -> Result<Result<T, Skipped>> + Sync,
    ) -> Result<Studied<T>> {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut positions = HashMap::new();
        for (index, key) in keys.iter().enumerate().filter_map(|(index, key)| Some((index, key.as_ref()?))) {
            let position = *positions.entry(key).or_insert(groups.len());
            if position == groups.len() {
                groups.push(Vec::new());
            }
            groups[position].push(index);
        }
        self.progress.begin(step, Some(groups.len()));
        let all_threads = self.executor.concurrency();
        // At least two, so that a slow case at the end does not leave every other core idle.
        let threads = all_threads.div_ceil(groups.len().max(1)).max(2);
        let results = parallel::map(all_threads, &groups, |entries| {
            let result = work(self.archive.record(&self.archive.entries[entries[0]])?, entries, threads);
            self.progress.advance(1);
            result
        })?;
        let mut studied = vec![None; keys.len()];
        for (entries, result) in groups.iter().zip(results) {
            let result = Arc::new(result);
            for &index in entries {
                studied[index] = Some(result.clone());
            }
        }
        Ok(studied)
    }

    /// Verifies the record, as a rule from the cache, and lends `work` its study.
    pub fn of<T>(
        &self,
        record: &Record,
        threads: usize,
        work: impl FnOnce(Study) -> Result<Result<T, Skipped>>,
    ) -> Result<Result<T, Skipped>> {
        let Self { sampling, executor, .. } = *self;
        match verify(record, executor)? {
            Ok(verified) => work(Study { verified: &verified, suites: Vec::new(), sampling, executor, threads }),
            Err(defect) => Ok(Err(defect.full_message())),
        }
    }
}
