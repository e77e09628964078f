//! The engines that run programs on this machine.

use std::collections::HashSet;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, PoisonError};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit};
use sha2::{Digest, Sha256};

use super::cache::Identity;
use super::fork::{self, Fork, Plan};
use super::group::{Launch, Launcher};
use super::scratch::Root;
use super::watch::{Running, Streams, Worker, WorkerDied, watch};
use super::{Engine, Execution, HashSeed, Interpreter, Kernel, Limit, Program, Settings, Warn, lock, output};
use crate::error::hinted;
use crate::text::last_line;

pub const SANDBOX_OFF_HINT: &str = "if you trust these programs, or have isolated this machine, pass --sandbox off";

/// Raise it with any change that can alter what a program does, so that older results are not reused.
const RUNNER_REVISION: u32 = 2;
const ATTEMPTS: usize = 3;

/// Names the code that runs programs.
pub fn runner_version() -> String {
    let mut helpers = flate2::Crc::new();
    fork::HELPERS.iter().for_each(|source| helpers.update(source.as_bytes()));
    format!("{} (runner {RUNNER_REVISION}.{:08x})", env!("CARGO_PKG_VERSION"), helpers.sum())
}

/// Where and how interpreters are started.
pub struct Host {
    pub launcher: Launcher,
    pub root: Root,
}

/// The order matters: processes must die before their folders go.
pub struct Local {
    fork: Option<Fork>,
    host: Host,
    jobs: usize,
    free_jobs: (Mutex<usize>, Condvar),
    /// Interpreters that have been seen to start under these limits and guards.
    working: Mutex<HashSet<PathBuf>>,
    /// All that can change a result, bar the program and the interpreter.
    conditions: String,
}

impl Local {
    pub fn start(settings: &Settings, kernel: Kernel, warn: &Warn) -> Result<Local> {
        #[cfg(target_os = "linux")]
        let (launcher, guards, can_fork) = {
            let sandbox = settings.sandbox.then(|| super::sandbox::Sandbox::new(kernel, warn)).transpose()?;
            let guards = sandbox.as_ref().map(|sandbox| sandbox.profile());
            // Only the gate keeps a program's signals from its server.
            let can_fork = sandbox.as_ref().is_none_or(|sandbox| sandbox.has_gate());
            (Launcher { limits: settings.limits, sandbox }, guards, can_fork)
        };
        #[cfg(not(target_os = "linux"))]
        let (launcher, guards, can_fork) = {
            let _ = kernel;
            anyhow::ensure!(!settings.sandbox, hinted("the sandbox needs Linux", SANDBOX_OFF_HINT));
            (Launcher { limits: settings.limits }, None::<String>, false)
        };
        // Each warm interpreter holds a few descriptors, and many jobs need more than the usual 1,024.
        let maximum = rustix::process::getrlimit(Resource::Nofile).maximum;
        let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
        let jobs = settings.jobs.max(1);
        let limits = settings.limits;
        Ok(Local {
            fork: (can_fork && settings.engine != Engine::Spawn).then(|| Fork::new(jobs, warn.clone())),
            host: Host { launcher, root: Root::create()? },
            jobs,
            free_jobs: (Mutex::new(jobs), Condvar::new()),
            working: Mutex::default(),
            conditions: format!("{} {} {} {guards:?}", runner_version(), limits.cpu_seconds, limits.memory_mib),
        })
    }

    pub fn concurrency(&self) -> usize {
        // Spare threads have the next programs compiled while these run.
        if self.fork.is_some() { 2 * self.jobs } else { self.jobs }
    }

    pub fn identity(&self, interpreter: &Interpreter) -> Identity {
        Sha256::new().chain_update(interpreter.fingerprint()).chain_update(&self.conditions).finalize().into()
    }

    pub fn run(&self, interpreter: &Interpreter, program: &Program) -> Result<Execution> {
        let [execution] = self.run_together(interpreter, [*program])?;
        Ok(execution)
    }

    /// Runs one program or a pair, again if what went wrong may not have been the program's doing.
    pub fn run_together<const N: usize>(&self, python: &Interpreter, programs: [Program; N]) -> Result<[Execution; N]> {
        self.check_start(python)?;
        let plans = programs.map(|program| self.fork.as_ref()?.plan(&self.host, python, &program, N == 2));
        let _job = self.take_job();
        self.run_planned(python, programs, plans)
    }

    /// An interpreter that cannot start would look like a crash of every program.
    fn check_start(&self, python: &Interpreter) -> Result<()> {
        let mut working = lock(&self.working);
        if working.contains(python.executable()) {
            return Ok(());
        }
        let program = Program { source: "import json, math", hash_seed: HashSeed::First };
        let [trial] = self.run_planned(python, [program], [None])?;
        if trial.exit_code == 0 || trial.limit == Some(Limit::Time) {
            working.insert(python.executable().to_owned());
            return Ok(());
        }
        let stderr = String::from_utf8_lossy(&trial.stderr);
        let reason = match trial.limit {
            Some(_) => "it is over a limit already",
            None => last_line(&stderr).unwrap_or("it ended at once"),
        };
        Err(hinted(
            format!("{} cannot start as programs would run it: {reason}", python.executable().display()),
            "it may need a higher --memory, or files that the sandbox keeps closed (see --sandbox off)",
        ))
    }

    fn run_planned<const N: usize>(
        &self,
        python: &Interpreter,
        programs: [Program; N],
        plans: [Option<Plan>; N],
    ) -> Result<[Execution; N]> {
        let mut was_killed_before = false;
        let mut deaths = 0;
        loop {
            match self.attempt(python, &programs, &plans) {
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
    fn attempt(
        &self,
        interpreter: &Interpreter,
        programs: &[Program],
        plans: &[Option<Plan>],
    ) -> Result<(Vec<Execution>, bool)> {
        let mut sockets = if programs.len() == 2 { <[_; 2]>::from(UnixStream::pair()?).into() } else { Vec::new() };
        let mut running = Vec::new();
        for (program, plan) in programs.iter().zip(plans) {
            let socket = sockets.pop();
            let channel = socket.as_ref().map(AsFd::as_fd);
            let forked = match self.fork.as_ref().zip(plan.as_ref()) {
                Some((fork, plan)) => fork.start(&self.host, interpreter, plan, program.source, channel)?,
                None => None,
            };
            running.push(forked.map_or_else(|| self.spawn(interpreter, program, channel), Ok)?);
        }
        watch(&mut running, self.host.launcher.limits)?;
        let was_killed = running.iter().any(Running::was_killed_by_another);
        let mut executions = Vec::new();
        for ((running, program), plan) in running.into_iter().zip(programs).zip(plans) {
            let (worker, ended) = running.finish();
            executions.push(output::execution(ended, program.source, interpreter, &worker.scratch.path));
            if let Some((fork, plan)) = self.fork.as_ref().zip(plan.as_ref()) {
                fork.release(plan, worker);
            }
        }
        Ok((executions, was_killed))
    }

    fn spawn(&self, interpreter: &Interpreter, program: &Program, channel: Option<BorrowedFd>) -> Result<Running> {
        let mut scratch = self.host.root.scratch().context("cannot make a scratch folder")?;
        scratch.install(program.source.as_bytes()).context("cannot write to the scratch folder")?;
        let (streams, output) = Streams::new()?;
        let hash_seed = program.hash_seed;
        let launch = Launch {
            interpreter,
            hash_seed,
            scratch: &scratch.path,
            output,
            channel,
            is_helper: false,
            variables: &[],
        };
        let group = self.host.launcher.launch(launch)?;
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
