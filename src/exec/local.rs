//! The engines that run programs on this machine.

use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Condvar, Mutex, PoisonError};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit};
use sha2::{Digest, Sha256};

use super::cache::Identity;
use super::group::{Launch, Launcher};
use super::scratch::Root;
use super::watch::{Running, Streams, Worker, WorkerDied, watch};
use super::{Execution, HashSeed, Interpreter, Kernel, PairExecution, Program, Settings, Warn, lock, output};
use crate::error::hinted;

pub const SANDBOX_OFF_HINT: &str = "if you trust these programs, or have isolated this machine, pass --sandbox off";

/// Raise it with any change that can alter what a program does, so that older results are not reused.
const RUNNER_REVISION: u32 = 1;
const ATTEMPTS: usize = 3;

/// The order matters: processes must die before their folders go.
pub struct Local {
    launcher: Launcher,
    root: Root,
    jobs: usize,
    free_jobs: (Mutex<usize>, Condvar),
    /// All that can change a result, bar the program and the interpreter.
    conditions: String,
}

impl Local {
    pub fn start(settings: &Settings, kernel: Kernel, warn: &Warn) -> Result<Local> {
        #[cfg(target_os = "linux")]
        let (launcher, guards) = {
            let sandbox = settings.sandbox.then(|| super::sandbox::Sandbox::new(kernel, warn)).transpose()?;
            let guards = sandbox.as_ref().map(|sandbox| sandbox.profile());
            (Launcher { limits: settings.limits, sandbox }, guards)
        };
        #[cfg(not(target_os = "linux"))]
        let (launcher, guards) = {
            let _ = (kernel, warn);
            anyhow::ensure!(!settings.sandbox, hinted("the sandbox needs Linux", SANDBOX_OFF_HINT));
            (Launcher { limits: settings.limits }, None::<String>)
        };
        // Each warm interpreter holds a few descriptors, and many jobs need more than the usual 1,024.
        let maximum = rustix::process::getrlimit(Resource::Nofile).maximum;
        let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
        let jobs = settings.jobs.max(1);
        let (version, limits) = (env!("CARGO_PKG_VERSION"), settings.limits);
        Ok(Local {
            launcher,
            root: Root::create()?,
            jobs,
            free_jobs: (Mutex::new(jobs), Condvar::new()),
            conditions: format!("{version} {RUNNER_REVISION} {} {} {guards:?}", limits.cpu_seconds, limits.memory_mib),
        })
    }

    pub fn concurrency(&self) -> usize {
        self.jobs
    }

    pub fn identity(&self, interpreter: &Interpreter) -> Identity {
        Sha256::new().chain_update(interpreter.fingerprint()).chain_update(&self.conditions).finalize().into()
    }

    pub fn run(&self, interpreter: &Interpreter, program: &Program) -> Result<Execution> {
        let [execution] = self.run_together(interpreter, [*program])?;
        Ok(execution)
    }

    pub fn run_pair(&self, interpreter: &Interpreter, harness: &str, candidate: &str) -> Result<PairExecution> {
        let programs = [harness, candidate].map(|source| Program { source, hash_seed: HashSeed::First });
        let [harness, candidate] = self.run_together(interpreter, programs)?;
        Ok(PairExecution { harness, candidate })
    }

    /// Runs one program or a pair, again if what went wrong may not have been the program's doing.
    fn run_together<const N: usize>(&self, python: &Interpreter, programs: [Program; N]) -> Result<[Execution; N]> {
        let _job = self.take_job();
        let mut was_killed_before = false;
        let mut deaths = 0;
        loop {
            match self.attempt(python, &programs) {
                // The kernel, short of memory, or a user may have sent these. If it was the program, it will again.
                Ok((_, true)) if !was_killed_before => was_killed_before = true,
                Ok((executions, _)) => return Ok(executions.try_into().expect("one execution a program")),
                Err(error) if !error.is::<WorkerDied>() => return Err(error),
                Err(error) => {
                    deaths += 1;
                    if deaths == ATTEMPTS {
                        let hint = "something keeps killing it: the machine may be short of memory, or with \
                                    --sandbox off the program itself may be";
                        return Err(hinted(format!("{error}, {ATTEMPTS} times in a row"), hint));
                    }
                }
            }
        }
    }

    /// Also says whether a program died of a signal that others commonly send, and we did not.
    fn attempt(&self, interpreter: &Interpreter, programs: &[Program]) -> Result<(Vec<Execution>, bool)> {
        let mut channels = if programs.len() == 2 { <[_; 2]>::from(UnixStream::pair()?).into() } else { Vec::new() };
        let mut running = Vec::new();
        for program in programs {
            running.push(self.spawn(interpreter, program, channels.pop().as_ref().map(AsFd::as_fd))?);
        }
        watch(&mut running, self.launcher.limits)?;
        let was_killed = running.iter().any(Running::was_killed_by_another);
        let finish = |(running, program): (Running, &Program)| {
            let (worker, ended) = running.finish();
            output::execution(ended, program.source, interpreter, &worker.scratch.path)
        };
        Ok((running.into_iter().zip(programs).map(finish).collect(), was_killed))
    }

    fn spawn(&self, interpreter: &Interpreter, program: &Program, channel: Option<BorrowedFd>) -> Result<Running> {
        let mut scratch = self.root.scratch().context("cannot make a scratch folder")?;
        scratch.install(program.source.as_bytes()).context("cannot write to the scratch folder")?;
        let (streams, output) = Streams::new()?;
        let hash_seed = program.hash_seed;
        let launch = Launch { interpreter, hash_seed, scratch: &scratch.path, output, channel, variables: &[] };
        let group = self.launcher.launch(launch)?;
        Ok(Running::new(Worker { group, control: None, scratch, preamble: Default::default() }, streams))
    }

    fn take_job(&self) -> Job<'_> {
        let (free, changed) = &self.free_jobs;
        *changed.wait_while(lock(free), |free| *free == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
        Job(self)
    }
}

/// One of the `--jobs` places to run in.
struct Job<'a>(&'a Local);

impl Drop for Job<'_> {
    fn drop(&mut self) {
        *lock(&self.0.free_jobs.0) += 1;
        self.0.free_jobs.1.notify_one();
    }
}
