//! The engine that answers from the cache, and passes the rest to the engine that it wraps.

use std::path::Path;

use anyhow::Result;
use tracing::info;

use super::key::{CacheKey, ProgramDigest, pair_digests};
use super::saved::SavedResults;
use crate::exec::conditions::{Limits, SandboxProfile};
use crate::exec::engine::{Engine, FinishedRun, PairReuse, ResultOrigin};
use crate::exec::identity::{RunnerIdentity, ShortDigest, short_digest};
use crate::exec::python::interpreter::Interpreter;
use crate::exec::run::CheckedRun;
use crate::exec::settings::Warn;

pub struct CachingEngine {
    inner: Box<dyn Engine>,
    saved: SavedResults,
}

/// Where the result of one run may be found: under any of the identities that the inner engine could give it.
struct CacheLookup {
    program: ProgramDigest,
    limits: Limits,
    identities: Vec<RunnerIdentity>,
    /// Of the toolchain, which takes the place of the interpreter for a run with a build.
    toolchain: Option<ShortDigest>,
}

impl CacheLookup {
    fn keys(&self) -> impl Iterator<Item = CacheKey> {
        self.identities.iter().map(|identity| self.key_under(identity))
    }

    fn key_under(&self, identity: &RunnerIdentity) -> CacheKey {
        let interpreter = self.toolchain.unwrap_or(identity.interpreter);
        CacheKey::new(&self.program, self.limits, &RunnerIdentity { interpreter, ..*identity })
    }
}

impl CachingEngine {
    pub fn around(inner: Box<dyn Engine>, folder: &Path, warn: Warn) -> Result<CachingEngine> {
        info!("the cache is in {}", folder.display());
        Ok(CachingEngine { inner, saved: SavedResults::open(folder, warn)? })
    }

    pub(super) fn saved_result(&self, python: &Interpreter, run: &CheckedRun) -> Result<Option<FinishedRun>> {
        Ok(self.find_any(&self.lookup(python, run, run.digest())?))
    }

    fn lookup(&self, python: &Interpreter, run: &CheckedRun, program: ProgramDigest) -> Result<CacheLookup> {
        let identities = self.inner.identities(python, run.conditions.sandbox)?;
        let toolchain = run.build.map(|build| short_digest(build.toolchain.fingerprint()));
        Ok(CacheLookup { program, limits: run.conditions.limits, identities, toolchain })
    }

    fn find_any(&self, lookup: &CacheLookup) -> Option<FinishedRun> {
        lookup.keys().find_map(|key| self.find(&key))
    }

    fn find(&self, key: &CacheKey) -> Option<FinishedRun> {
        Some(FinishedRun { execution: self.saved.get(key)?, origin: ResultOrigin::Cache })
    }

    fn keep(&self, lookup: &CacheLookup, finished: &FinishedRun) {
        let identity = match &finished.origin {
            ResultOrigin::ThisMachine => &lookup.identities[0],
            ResultOrigin::DaskWorker(identity) => identity,
            ResultOrigin::Cache => return,
        };
        self.saved.put(lookup.key_under(identity), &finished.execution);
    }

    /// Compares the run with the saved result of its program that is most like it. Only the log needs this.
    fn reason_for_miss(&self, lookup: &CacheLookup) -> String {
        let mut comparisons = Vec::new();
        for key in lookup.keys() {
            let Some(others) = self.saved.keys_of_program(&key) else { return "the cache cannot be read".into() };
            comparisons.extend(others.iter().map(|other| key.differences(other)));
        }
        match comparisons.into_iter().min_by_key(Vec::len) {
            Some(differences) if differences.is_empty() => "its result was still being saved".into(),
            Some(differences) => format!("it was seen under {}", differences.join(", and ")),
            None if self.saved.has_keys_of_older_runners() => {
                "this program and hash seed were never seen, unless by an older version of the runner".into()
            }
            None => "this program and hash seed were never seen".into(),
        }
    }
}

impl Engine for CachingEngine {
    fn concurrency(&self) -> usize {
        self.inner.concurrency()
    }

    fn identities(&self, python: &Interpreter, sandbox: SandboxProfile) -> Result<Vec<RunnerIdentity>> {
        self.inner.identities(python, sandbox)
    }

    fn run(
        &self,
        python: &Interpreter,
        runs: &[CheckedRun],
        deliver: &mut dyn FnMut(usize, FinishedRun),
    ) -> Result<()> {
        let mut missing_runs = Vec::new();
        let mut misses = Vec::new();
        for (position, run) in runs.iter().enumerate() {
            let lookup = self.lookup(python, run, run.digest())?;
            if let Some(finished) = self.find_any(&lookup) {
                deliver(position, finished);
            } else {
                info!(run = %run.log_name(), "cache miss: {}", self.reason_for_miss(&lookup));
                missing_runs.push(*run);
                misses.push((position, lookup));
            }
        }
        self.inner.run(python, &missing_runs, &mut |index, finished| {
            let (position, lookup) = &misses[index];
            self.keep(lookup, &finished);
            deliver(*position, finished);
        })
    }

    fn without_cache(&self) -> Option<&dyn Engine> {
        Some(&*self.inner)
    }

    fn run_pair(&self, python: &Interpreter, runs: [CheckedRun; 2], reuse: PairReuse) -> Result<[FinishedRun; 2]> {
        if reuse == PairReuse::Never {
            info!(run = %runs[0].log_name(), "cache miss: this pair is of a kind that is never kept");
            return self.inner.run_pair(python, runs, reuse);
        }
        let [harness, candidate] = pair_digests(&runs);
        let harness = self.lookup(python, &runs[0], harness)?;
        let candidate = self.lookup(python, &runs[1], candidate)?;
        for (harness_key, candidate_key) in harness.keys().zip(candidate.keys()) {
            if let (Some(harness), Some(candidate)) = (self.find(&harness_key), self.find(&candidate_key)) {
                return Ok([harness, candidate]);
            }
        }
        info!(run = %runs[0].log_name(), "cache miss for a pair: {}", self.reason_for_miss(&harness));
        let finished = self.inner.run_pair(python, runs, reuse)?;
        self.keep(&harness, &finished[0]);
        self.keep(&candidate, &finished[1]);
        Ok(finished)
    }
}
