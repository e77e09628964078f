//! What every engine does. The local one and Dask run programs, and the caching one wraps either.

use anyhow::Result;

use super::conditions::SandboxProfile;
use super::dialogue::Transcript;
use super::execution::Execution;
use super::identity::RunnerIdentity;
use super::python::interpreter::Interpreter;
use super::run::CheckedRun;

pub trait Engine: Send + Sync {
    /// How many threads should call this engine to keep it full.
    fn concurrency(&self) -> usize;

    /// Each identity under which a program might run. An engine that runs programs on this machine has one.
    fn identities(&self, python: &Interpreter, sandbox: SandboxProfile) -> Result<Vec<RunnerIdentity>>;

    /// Calls `deliver` once for each run, with its position, as soon as the result is known.
    fn run(&self, python: &Interpreter, runs: &[CheckedRun], deliver: &mut dyn FnMut(usize, FinishedRun))
    -> Result<()>;

    /// The engine that really runs programs, for runs that no cache is to keep.
    fn without_cache(&self) -> Option<&dyn Engine> {
        None
    }

    /// Has a worker of a cluster do a job that is no program, and gives its answer.
    fn delegate(&self, _job: &str) -> Result<String> {
        anyhow::bail!("this engine has no workers")
    }

    /// Prepares for more pairs like the last ones, for as long as `is_paused` holds.
    fn use_pause(&self, _python: &Interpreter, _is_paused: &dyn Fn() -> bool) {}

    /// Runs a harness and its candidate at once, under the same conditions.
    fn run_pair(&self, python: &Interpreter, runs: [CheckedRun; 2], reuse: PairReuse) -> Result<[FinishedRun; 2]>;

    /// Gives the harness's run, if it had to start, and the candidate's. An engine may ignore the transcript.
    fn run_pair_by_transcript(
        &self,
        python: &Interpreter,
        runs: [CheckedRun; 2],
        _: &Transcript,
    ) -> Result<(Option<FinishedRun>, FinishedRun)> {
        let [harness, candidate] = self.run_pair(python, runs, PairReuse::Never)?;
        Ok((Some(harness), candidate))
    }
}

/// Whether a cache may keep and reuse what a pair did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PairReuse {
    Allowed,
    Never,
}

pub struct FinishedRun {
    pub execution: Execution,
    pub origin: ResultOrigin,
}

#[derive(Clone, Copy)]
pub enum ResultOrigin {
    ThisMachine,
    /// Workers may differ, so each result says what it ran under.
    DaskWorker(RunnerIdentity),
    Cache,
}
