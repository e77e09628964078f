//! The client's side: sends runs to the cluster, and checks what its workers answer.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};

use super::bridge::{Audience, Bridge};
use super::protocol::{JOB_MARK, WorkerReply, WorkerRequest, WorkerTask};
use crate::error::{hint_of, hinted};
use crate::exec::conditions::SandboxProfile;
use crate::exec::engine::{Engine, FinishedRun, PairReuse, ResultOrigin};
use crate::exec::identity::RunnerIdentity;
use crate::exec::mutex::lock;
use crate::exec::python::interpreter::Interpreter;
use crate::exec::run::CheckedRun;
use crate::exec::settings::{Settings, Warn};

/// Each request in flight holds a thread and its programs here.
const MAX_IN_FLIGHT: usize = 2048;

pub struct DaskEngine {
    bridge: Bridge,
    /// For each interpreter of ours and each profile, what the workers have in their place.
    identities: Mutex<HashMap<(PathBuf, SandboxProfile), Vec<RunnerIdentity>>>,
    warned: Mutex<HashSet<String>>,
    warn: Warn,
}

impl DaskEngine {
    pub fn connect(scheduler: &str, settings: &Settings, named: Option<&Path>, warn: &Warn) -> Result<DaskEngine> {
        // Given either of these, Dask would start a cluster of its own.
        if scheduler.trim().is_empty() || scheduler.starts_with("inproc:") {
            let hint = "give --scheduler the address that `dask scheduler` prints, such as tcp://host:8786";
            return Err(hinted(format!("{scheduler:?} is not the address of a Dask scheduler"), hint));
        }
        let conditions = serde_json::to_vec(&settings.default_conditions())?;
        let bridge = Bridge::start(scheduler, &conditions, settings.jobs.max(1), named, warn)?;
        Ok(DaskEngine { bridge, identities: Mutex::default(), warned: Mutex::default(), warn: warn.clone() })
    }

    /// Has any one worker do the runs, and gives their results in order.
    fn run_on_worker(&self, python: &Interpreter, task: WorkerTask, runs: &[CheckedRun]) -> Result<Vec<FinishedRun>> {
        // Every worker is checked before the first program runs.
        for run in runs {
            self.identities(python, run.conditions.sandbox)?;
        }
        let reply = self.ask(Audience::Anyone, python, task, runs)?.pop().context("no worker answered")?;
        let is_whole = reply.executions.len() == runs.len() && reply.identities.len() == runs.len();
        ensure!(is_whole, "a Dask worker answered for other programs");
        let mut finished = Vec::new();
        for (execution, identity) in reply.executions.into_iter().zip(reply.identities) {
            finished.push(FinishedRun { execution, origin: ResultOrigin::DaskWorker(identity) });
        }
        Ok(finished)
    }

    fn ask(
        &self,
        audience: Audience,
        python: &Interpreter,
        task: WorkerTask,
        runs: &[CheckedRun],
    ) -> Result<Vec<WorkerReply>> {
        let parts = self.bridge.ask(audience, &WorkerRequest::encode(python, task, runs)?)?;
        let mut replies = Vec::new();
        for [address, bytes] in parts.as_chunks().0 {
            let reply = self.accept(bytes, python).map_err(|error| {
                let message = format!("cannot use the Dask worker at {}: {error:#}", String::from_utf8_lossy(address));
                with_hint(message, hint_of(&error))
            })?;
            replies.push(reply);
        }
        Ok(replies)
    }

    fn accept(&self, bytes: &[u8], python: &Interpreter) -> Result<WorkerReply> {
        let reply = WorkerReply::decode(bytes).context("its answer is malformed")?;
        if let Some(failure) = reply.failure {
            return Err(with_hint(failure.message, failure.hint.as_deref()));
        }
        for warning in &reply.warnings {
            self.warn_once(warning);
        }
        let (theirs, ours) = (&reply.python_version, &python.version);
        if theirs != ours {
            self.warn_once(&format!("programs run under Python {theirs} and are recorded as {ours}"));
        }
        Ok(reply)
    }

    fn warn_once(&self, warning: &str) {
        if lock(&self.warned).insert(warning.to_owned()) {
            (self.warn)(&format!("on a Dask worker, {warning}"));
        }
    }
}

impl Engine for DaskEngine {
    fn concurrency(&self) -> usize {
        self.bridge.capacity.min(MAX_IN_FLIGHT)
    }

    /// The first call for an interpreter and a profile asks every worker.
    fn identities(&self, python: &Interpreter, sandbox: SandboxProfile) -> Result<Vec<RunnerIdentity>> {
        let key = (python.executable().to_owned(), sandbox);
        let mut known = lock(&self.identities);
        if let Some(identities) = known.get(&key) {
            return Ok(identities.clone());
        }
        let replies = self.ask(Audience::Everyone, python, WorkerTask::Identify(sandbox), &[])?;
        let mut identities: Vec<_> = replies.into_iter().flat_map(|reply| reply.identities).collect();
        identities.sort();
        identities.dedup();
        known.insert(key, identities.clone());
        Ok(identities)
    }

    fn run(
        &self,
        python: &Interpreter,
        runs: &[CheckedRun],
        deliver: &mut dyn FnMut(usize, FinishedRun),
    ) -> Result<()> {
        if runs.is_empty() {
            return Ok(());
        }
        for (position, finished) in self.run_on_worker(python, WorkerTask::RunEach, runs)?.into_iter().enumerate() {
            deliver(position, finished);
        }
        Ok(())
    }

    fn delegate(&self, job: &str) -> Result<String> {
        let parts = self.bridge.ask(Audience::AnyoneAlone, format!("{JOB_MARK}{job}").as_bytes())?;
        let [address, bytes] = parts.first_chunk().context("no worker answered")?;
        let reply = WorkerReply::decode(bytes).context("the answer of a Dask worker is malformed")?;
        if let Some(failure) = reply.failure {
            let message = format!("on the Dask worker at {}: {}", String::from_utf8_lossy(address), failure.message);
            return Err(with_hint(message, failure.hint.as_deref()));
        }
        reply.answer.context("a Dask worker answered another request")
    }

    fn run_pair(&self, python: &Interpreter, runs: [CheckedRun; 2], _: PairReuse) -> Result<[FinishedRun; 2]> {
        let finished = self.run_on_worker(python, WorkerTask::RunPair, &runs)?;
        finished.try_into().map_err(|_| anyhow!("a Dask worker answered for other programs"))
    }
}

fn with_hint(message: String, hint: Option<&str>) -> anyhow::Error {
    match hint {
        Some(hint) => hinted(message, hint),
        None => anyhow!(message),
    }
}
