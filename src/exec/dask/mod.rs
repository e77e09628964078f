//! The Dask engine. Dask schedules and retries; each of its worker threads feeds a warm fork engine of ours.
//!
//! ```text
//! caseforge ── bridge.py ── scheduler ── Dask worker (node.py) ── caseforge worker ── fork servers
//! ```

mod bridge;
mod protocol;
mod worker;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};

use super::cache::Identity;
use super::{Execution, Interpreter, Program, Settings, Warn, lock};
use crate::error::{hint_of, hinted};
use bridge::{Audience, Bridge};
use protocol::{Answer, Conditions, Request};
pub use worker::serve;

/// Each request in flight holds a thread and a record here.
const MAX_IN_FLIGHT: usize = 2048;

pub struct Cluster {
    bridge: Bridge,
    /// For each interpreter of ours, what the workers have in its place.
    identities: Mutex<HashMap<PathBuf, Vec<Identity>>>,
    warned: Mutex<HashSet<String>>,
    warn: Warn,
}

impl Cluster {
    pub fn connect(scheduler: &str, settings: &Settings, named: Option<&Path>, warn: &Warn) -> Result<Cluster> {
        // Given either of these, Dask would start a cluster of its own.
        if scheduler.trim().is_empty() || scheduler.starts_with("inproc:") {
            let hint = "give --scheduler the address that `dask scheduler` prints, such as tcp://host:8786";
            return Err(hinted(format!("{scheduler:?} is not the address of a Dask scheduler"), hint));
        }
        let conditions = serde_json::to_vec(&Conditions { sandbox: settings.sandbox, limits: settings.limits })?;
        let bridge = Bridge::start(scheduler, &conditions, settings.jobs.max(1), named, warn)?;
        Ok(Cluster { bridge, identities: Mutex::default(), warned: Mutex::default(), warn: warn.clone() })
    }

    pub fn concurrency(&self) -> usize {
        self.bridge.capacity.min(MAX_IN_FLIGHT)
    }

    /// What each kind of worker would run programs under. The first call checks every worker.
    pub fn identities(&self, interpreter: &Interpreter) -> Result<Vec<Identity>> {
        let mut known = lock(&self.identities);
        if let Some(identities) = known.get(interpreter.executable()) {
            return Ok(identities.clone());
        }
        let mut identities: Vec<_> =
            self.ask(Audience::Everyone, interpreter, &[], false)?.iter().map(|a| a.identity).collect();
        identities.sort();
        identities.dedup();
        known.insert(interpreter.executable().to_owned(), identities.clone());
        Ok(identities)
    }

    /// Gives the executions in order, and what they ran under.
    pub fn run(&self, python: &Interpreter, programs: &[Program], is_pair: bool) -> Result<(Identity, Vec<Execution>)> {
        let answer = self.ask(Audience::Anyone, python, programs, is_pair)?.pop().context("no worker answered")?;
        ensure!(answer.executions.len() == programs.len(), "a Dask worker answered for other programs");
        Ok((answer.identity, answer.executions))
    }

    fn ask(
        &self,
        audience: Audience,
        python: &Interpreter,
        programs: &[Program],
        is_pair: bool,
    ) -> Result<Vec<Answer>> {
        let programs = programs.iter().map(|program| (program.source.into(), program.hash_seed)).collect();
        let request = Request { minor: python.minor(), executable: python.executable().to_owned(), programs, is_pair };
        let parts = self.bridge.ask(audience, &serde_json::to_vec(&request)?)?;
        let accept = |[address, bytes]: &[Vec<u8>; 2]| {
            self.accept(bytes, python).map_err(|error| {
                let message = format!("cannot use the Dask worker at {}: {error:#}", String::from_utf8_lossy(address));
                hint_of(&error).map_or_else(|| anyhow!("{message}"), |hint| hinted(&message, hint))
            })
        };
        parts.as_chunks().0.iter().map(accept).collect()
    }

    fn accept(&self, bytes: &[u8], python: &Interpreter) -> Result<Answer> {
        let answer = Answer::from_bytes(bytes).context("its answer is malformed")?;
        match answer.error {
            Some((message, Some(hint))) => return Err(hinted(message, hint)),
            Some((message, None)) => return Err(anyhow!(message)),
            None => {}
        }
        let (theirs, ours) = (&answer.python_version, &python.version);
        let other_patch =
            (theirs != ours).then(|| format!("programs run under Python {theirs} and are recorded as {ours}"));
        for warning in answer.warnings.iter().chain(&other_patch) {
            if lock(&self.warned).insert(warning.clone()) {
                (self.warn)(&format!("on a Dask worker, {warning}"));
            }
        }
        Ok(answer)
    }
}
