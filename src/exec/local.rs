//! The engine that runs programs on this machine: by a fork where that gives the same result, or else by a spawn.

use std::collections::HashSet;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Mutex;

use anyhow::{Context, Result};
use tracing::debug;

use super::build::Builder;
use super::conditions::{Metering, RunConditions, SandboxProfile};
use super::dialogue::{Dialogue, Transcript};
use super::engine::{Engine, FinishedRun, PairReuse, ResultOrigin};
use super::execution::{Execution, Limit};
use super::fork::{ForkPlan, ForkServers};
use super::identity::{RUNNER_VERSION, RunnerIdentity, short_digest};
use super::launch::{Launch, LaunchKey, Launcher};
use super::launched::Launched;
use super::mutex::lock;
use super::pipes::{InputPipe, OutputPipes};
use super::python::interpreter::Interpreter;
use super::run::{CheckedRun, HashSeed, Run};
use super::settings::{EngineChoice, KernelFeatures, Settings, Warn};
use super::slots::JobSlots;
use super::watch::{ConfinedProcess, HelperDied, RunningProgram, watch};
use super::{inherited, normalize};
use crate::error::hinted;
use crate::text::last_line;
use crate::ulimit::Ulimit;

/// How often in a row a helper of ours may die under one program before we give up.
const MAX_HELPER_DEATHS: usize = 3;

/// The order matters: the servers and the warm compilers must die before the launcher removes their folders.
pub struct LocalEngine {
    servers: Option<ForkServers>,
    builder: Builder,
    launcher: Launcher,
    concurrency: usize,
    slots: JobSlots,
    /// Interpreters that have been seen to start, each with the conditions that it started under.
    working: Mutex<HashSet<LaunchKey>>,
}

/// One program, or a harness and its candidate.
#[derive(Clone, Copy)]
struct Job<'a> {
    runs: &'a [CheckedRun<'a>],
    /// For a pair: what may be said in the harness's place.
    transcript: Option<&'a Transcript>,
}

/// One try at running a program or a pair.
struct RunAttempt {
    executions: Vec<Execution>,
    /// A program died of a signal that others commonly send, and we did not send it.
    was_killed_by_another: bool,
    came_near_memory_limit: bool,
}

impl RunAttempt {
    fn has_limit(&self, limit: Limit) -> bool {
        self.executions.iter().any(|execution| execution.limit == Some(limit))
    }

    /// Whether a program reports a call that a signal interrupted, which few do but those that wait at the gate.
    fn was_interrupted(&self) -> bool {
        let mut outputs = self.executions.iter().flat_map(|execution| [&execution.stdout, &execution.stderr]);
        outputs.any(|output| memchr::memmem::find(output, b"InterruptedError").is_some())
    }
}

impl LocalEngine {
    pub fn start(settings: &Settings, kernel: KernelFeatures, warn: &Warn) -> Result<LocalEngine> {
        let jobs = settings.jobs.clamp(1, inherited::most_jobs());
        inherited::check(settings.limits, jobs)?;
        if jobs < settings.jobs {
            let limit = Ulimit::OpenFiles.describe();
            warn(&format!("running {jobs} programs at once, not {}, to stay under {limit}", settings.jobs));
        }
        // Each warm interpreter holds a few descriptors, and many jobs need more than the usual 1,024.
        Ulimit::OpenFiles.lift();
        let launcher = Launcher::new(kernel, warn)?;
        // This also fails at once if the machine has no sandbox.
        let can_fork = launcher.guards(settings.sandbox)?.can_fork;
        let (servers, concurrency) = if can_fork && settings.engine != EngineChoice::Spawn {
            // Spare threads have the next programs compiled while these run.
            (Some(ForkServers::new(jobs, warn.clone())), 2 * jobs)
        } else {
            (None, jobs)
        };
        Ok(LocalEngine {
            servers,
            builder: Builder::new(jobs),
            launcher,
            concurrency,
            slots: JobSlots::new(jobs),
            working: Mutex::default(),
        })
    }

    pub fn identity(&self, python: &Interpreter, sandbox: SandboxProfile) -> Result<RunnerIdentity> {
        Ok(RunnerIdentity {
            interpreter: short_digest(python.fingerprint()),
            sandbox: short_digest(self.launcher.guards(sandbox)?.description.as_bytes()),
            runner_version: short_digest(RUNNER_VERSION.as_bytes()),
        })
    }

    /// Runs one program, or a pair.
    fn run_together<const N: usize>(&self, python: &Interpreter, runs: [CheckedRun; N]) -> Result<[FinishedRun; N]> {
        let finished = self.run_job(python, Job { runs: &runs, transcript: None })?;
        Ok(finished.try_into().ok().expect("one execution a program"))
    }

    /// The results are those of the last of its runs, as many as had to start.
    fn run_job(&self, python: &Interpreter, job: Job) -> Result<Vec<FinishedRun>> {
        let runs = job.runs;
        inherited::check_for_one_program(runs[0].conditions.limits)?;
        self.check_start(python, RunConditions { wall_seconds: None, ..runs[0].conditions })?;
        let plans: Vec<_> = runs.iter().map(|run| self.plan_fork(python, run, runs.len() == 2)).collect();
        let _slot = self.slots.take();
        let mut attempt = self.run_with_retries(python, job, &plans, Metering::Usual)?;
        // A fork server has its filter already, so other metering needs fresh interpreters.
        let fresh = [None, None];
        if runs[0].conditions.sandbox == SandboxProfile::Isolated && attempt.was_interrupted() {
            debug!(run = %runs[0].log_name(), "running again, in case a signal interrupted a call at the gate");
            attempt = self.run_with_retries(python, job, &fresh, Metering::Light)?;
        } else if attempt.came_near_memory_limit && !attempt.has_limit(Limit::Memory) {
            debug!(run = %runs[0].log_name(), "running again, to measure the memory of its processes closely");
            let closer = self.run_with_retries(python, job, &fresh, Metering::Thorough)?;
            if closer.has_limit(Limit::Memory) {
                attempt = closer;
            }
        }
        Ok(attempt
            .executions
            .into_iter()
            .map(|execution| FinishedRun { execution, origin: ResultOrigin::ThisMachine })
            .collect())
    }

    fn plan_fork(&self, python: &Interpreter, run: &CheckedRun, is_in_pair: bool) -> Option<ForkPlan> {
        match self.servers.as_ref()?.plan(&self.launcher, python, run, is_in_pair) {
            Ok(plan) => Some(plan),
            Err(reason) => {
                debug!(run = %run.log_name(), "needs a fresh interpreter: {reason}");
                None
            }
        }
    }

    /// An interpreter that cannot start would look like a crash of every program.
    fn check_start(&self, python: &Interpreter, conditions: RunConditions) -> Result<()> {
        let key = LaunchKey::new(python, conditions);
        let mut working = lock(&self.working);
        if working.contains(&key) {
            return Ok(());
        }
        let script = Run::script("import json, math", HashSeed::First);
        let trial = self
            .run_with_retries(
                python,
                Job { runs: &[script.check(conditions)?], transcript: None },
                &[None],
                Metering::Usual,
            )?
            .executions
            .remove(0);
        if trial.exit_code == 0 || trial.limit == Some(Limit::Time) {
            working.insert(key);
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

    /// Runs the programs again if what went wrong may not have been their doing.
    fn run_with_retries(
        &self,
        python: &Interpreter,
        job: Job,
        plans: &[Option<ForkPlan>],
        metering: Metering,
    ) -> Result<RunAttempt> {
        let runs = job.runs;
        let mut was_killed_before = false;
        let mut deaths = 0;
        loop {
            match self.attempt(python, job, plans, metering) {
                // A user or the kernel may have sent the signal. If the program sent it, it will do so again.
                Ok(attempt) if attempt.was_killed_by_another && !was_killed_before => {
                    debug!(run = %runs[0].log_name(), "running again, in case the fatal signal came from outside");
                    was_killed_before = true;
                }
                Ok(attempt) => return Ok(attempt),
                Err(error) if !error.is::<HelperDied>() => return Err(error),
                Err(error) => {
                    deaths += 1;
                    if deaths == MAX_HELPER_DEATHS {
                        let hint = "something keeps killing it: the machine may be short of memory, or with \
                                    --sandbox off the program itself may be";
                        return Err(hinted(format!("{error}, {MAX_HELPER_DEATHS} times in a row"), hint));
                    }
                    debug!(run = %runs[0].log_name(), "running again, because {error}");
                }
            }
        }
    }

    fn attempt(
        &self,
        python: &Interpreter,
        Job { runs, transcript }: Job,
        plans: &[Option<ForkPlan>],
        metering: Metering,
    ) -> Result<RunAttempt> {
        let conditions = runs[0].conditions;
        let so_far;
        let start = |index: usize, run, socket: Option<&UnixStream>| {
            self.start_program(python, run, plans[index].as_ref(), metering, socket.map(AsFd::as_fd))
        };
        let mut running = Vec::new();
        if runs.len() == 1 {
            running.push(start(0, runs[0], None)?);
        } else if let Some(transcript) = transcript {
            let (ours, theirs) = UnixStream::pair()?;
            let mut candidate = start(1, runs[1], Some(&theirs))?;
            drop(theirs);
            let dialogue = candidate.converse(Dialogue::new(ours, transcript), conditions)?;
            if !dialogue.is_complete() || candidate.has_met_limit() {
                so_far = dialogue.so_far();
                running.push(start(0, CheckedRun { stdin: Some(&so_far), ..runs[0] }, Some(&dialogue.socket))?);
            }
            running.push(candidate);
        } else {
            let (one, other) = UnixStream::pair()?;
            running = vec![start(0, runs[0], Some(&one))?, start(1, runs[1], Some(&other))?];
        }
        watch(&mut running, conditions)?;
        let (limits, first) = (conditions.limits, runs.len() - running.len());
        let came_near_memory_limit = running.iter().any(|program| program.came_near_memory_limit(limits));
        let was_killed_by_another = running.iter().any(RunningProgram::was_killed_by_another);
        let mut executions = Vec::new();
        for ((program, run), plan) in running.into_iter().zip(&runs[first..]).zip(&plans[first..]) {
            let (process, raw) = program.finish();
            inherited::check_raising(run, &raw.output)?;
            // A program that has written too much may have filled the disk itself.
            if raw.limit != Some(Limit::Output) {
                process.scratch.check_room()?;
            }
            executions.push(normalize::execution(raw, run, python, &process.scratch.path));
            if let (Some(servers), Some(plan)) = (&self.servers, plan) {
                servers.release(plan, process);
            }
        }
        Ok(RunAttempt { executions, was_killed_by_another, came_near_memory_limit })
    }

    fn start_program<'a>(
        &self,
        python: &Interpreter,
        run: CheckedRun<'a>,
        plan: Option<&ForkPlan>,
        metering: Metering,
        channel: Option<BorrowedFd>,
    ) -> Result<RunningProgram<'a>> {
        if let (Some(servers), Some(plan)) = (&self.servers, plan)
            && let Some(forked) = servers.start(&self.launcher, python, plan, &run, channel)?
        {
            return Ok(forked);
        }
        let mut scratch = self.launcher.scratch().context("cannot make a scratch folder")?;
        scratch.install(run.files)?;
        let (input, stdin) = InputPipe::open(run.stdin)?;
        let (output, writers) = OutputPipes::new()?;
        let group = self.launcher.launch(Launch {
            launched: Launched::Python(python),
            argv: run.argv,
            conditions: run.conditions,
            metering,
            hash_seed: run.hash_seed,
            scratch: &scratch,
            stdin,
            output: writers,
            channel,
            is_helper: false,
            variables: &[],
        })?;
        let process = ConfinedProcess { group, control: None, scratch, preamble: Default::default() };
        Ok(RunningProgram::new(process, input, output))
    }
}

impl Engine for LocalEngine {
    fn concurrency(&self) -> usize {
        self.concurrency
    }

    fn identities(&self, python: &Interpreter, sandbox: SandboxProfile) -> Result<Vec<RunnerIdentity>> {
        Ok(vec![self.identity(python, sandbox)?])
    }

    fn run(
        &self,
        python: &Interpreter,
        runs: &[CheckedRun],
        deliver: &mut dyn FnMut(usize, FinishedRun),
    ) -> Result<()> {
        for (position, run) in runs.iter().enumerate() {
            let [finished] = match run.build {
                Some(build) => {
                    let execution = self.builder.run(&self.launcher, &self.slots, build, run)?;
                    [FinishedRun { execution, origin: ResultOrigin::ThisMachine }]
                }
                None => self.run_together(python, [*run])?,
            };
            deliver(position, finished);
        }
        Ok(())
    }

    fn use_pause(&self, python: &Interpreter, is_paused: &dyn Fn() -> bool) {
        if let Some(servers) = &self.servers {
            servers.fork_ahead(&self.launcher, python, is_paused);
        }
    }

    fn run_pair(&self, python: &Interpreter, runs: [CheckedRun; 2], _: PairReuse) -> Result<[FinishedRun; 2]> {
        self.run_together(python, runs)
    }

    fn run_pair_by_transcript(
        &self,
        python: &Interpreter,
        runs: [CheckedRun; 2],
        transcript: &Transcript,
    ) -> Result<(Option<FinishedRun>, FinishedRun)> {
        let mut finished = self.run_job(python, Job { runs: &runs, transcript: Some(transcript) })?;
        let candidate = finished.pop().context("the candidate has no result")?;
        Ok((finished.pop(), candidate))
    }
}
