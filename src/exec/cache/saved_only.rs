//! The engine that answers from the cache alone, and so starts no program.

use std::sync::Arc;

use anyhow::Result;

use super::engine::CachingEngine;
use crate::exec::conditions::SandboxProfile;
use crate::exec::engine::{Engine, FinishedRun, PairReuse};
use crate::exec::identity::RunnerIdentity;
use crate::exec::python::interpreter::Interpreter;
use crate::exec::run::CheckedRun;

#[derive(Debug, thiserror::Error)]
#[error("the cache does not hold this run")]
pub struct NotSaved;

pub struct SavedOnlyEngine(pub Arc<CachingEngine>);

impl Engine for SavedOnlyEngine {
    fn concurrency(&self) -> usize {
        self.0.concurrency()
    }

    fn identities(&self, python: &Interpreter, sandbox: SandboxProfile) -> Result<Vec<RunnerIdentity>> {
        self.0.identities(python, sandbox)
    }

    fn run(
        &self,
        python: &Interpreter,
        runs: &[CheckedRun],
        deliver: &mut dyn FnMut(usize, FinishedRun),
    ) -> Result<()> {
        for (position, run) in runs.iter().enumerate() {
            deliver(position, self.0.saved_result(python, run)?.ok_or(NotSaved)?);
        }
        Ok(())
    }

    fn run_pair(&self, _: &Interpreter, _: [CheckedRun; 2], _: PairReuse) -> Result<[FinishedRun; 2]> {
        Err(NotSaved.into())
    }
}
