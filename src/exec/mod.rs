//! Runs Python programs. Knows no records.
//!
//! What a program did is data, an [`Execution`]. An `Err` means that we failed, and is never cached.

pub mod cache;
#[cfg(target_os = "linux")]
mod census;
mod dask;
#[cfg_attr(not(target_os = "linux"), path = "fork/unsupported.rs")]
mod fork;
mod group;
mod local;
mod output;
mod python;
mod resident;
#[cfg(target_os = "linux")]
mod sandbox;
mod scratch;
mod watch;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use cache::{Cache, Identity};
use dask::Cluster;
pub use dask::serve as serve_worker;
use local::Local;
pub use python::Interpreter;
use python::Interpreters;
pub use resident::Resident;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Warm interpreters, and one fresh forked process a program.
    Fork,
    /// A fresh interpreter for each program: the reference.
    Spawn,
    /// Fork engines on the workers of a Dask cluster.
    Dask { scheduler: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub cpu_seconds: f64,
    pub memory_mib: u64,
}

impl Limits {
    fn memory_bytes(self) -> u64 {
        self.memory_mib.saturating_mul(1 << 20)
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub engine: Engine,
    pub sandbox: bool,
    pub limits: Limits,
    pub jobs: usize,
    pub python: Option<PathBuf>,
    /// The cache's folder, or `None` for no cache.
    pub cache: Option<PathBuf>,
}

/// The most that the sandbox may use of the kernel. Tests lower it to stand in for an older one.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    pub landlock_abi: i32,
    pub seccomp_listener: bool,
}

impl Default for Kernel {
    fn default() -> Self {
        Kernel { landlock_abi: i32::MAX, seccomp_listener: true }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HashSeed {
    First,
    Second,
}

impl HashSeed {
    /// The value of `PYTHONHASHSEED`. The second reorders more small sets of strings than its neighbours do.
    pub fn value(self) -> &'static str {
        match self {
            HashSeed::First => "0",
            HashSeed::Second => "47",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    pub source: &'a str,
    pub hash_seed: HashSeed,
}

pub type Run<'a> = Program<'a>;

impl<'a> Run<'a> {
    /// Runs `source` as `python program.py`, with nothing on standard input.
    pub fn script(source: &'a str, hash_seed: HashSeed) -> Self {
        Self { source, hash_seed }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Time,
    Memory,
    Output,
}

/// The exit code of every program that a limit ended, however it happened to die.
pub const EXIT_CODE_AT_LIMIT: i64 = -9;

#[derive(Clone, Debug, PartialEq)]
pub struct Execution {
    pub limit: Option<Limit>,
    /// `-N` for signal `N`.
    pub exit_code: i64,
    /// Empty at a limit. Paths are already replaced by `<python>` and `<scratch>`.
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub elapsed_ms: f64,
}

#[derive(Clone, Debug)]
pub struct PairExecution {
    pub harness: Execution,
    pub candidate: Execution,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub run: u64,
    pub cached: u64,
}

type Warn = Arc<dyn Fn(&str) + Send + Sync>;

enum Backend {
    Local(Box<Local>),
    Cluster(Box<Cluster>),
}

pub struct Executor {
    interpreters: Interpreters,
    backend: Backend,
    cache: Option<Cache>,
    run: AtomicU64,
    cached: AtomicU64,
}

impl Executor {
    pub fn start(settings: Settings, warn: Box<dyn Fn(&str) + Send + Sync>) -> Result<Executor> {
        Executor::start_on(Kernel::default(), settings, warn)
    }

    pub fn start_on(kernel: Kernel, settings: Settings, warn: Box<dyn Fn(&str) + Send + Sync>) -> Result<Executor> {
        let warn: Warn = warn.into();
        let interpreters = Interpreters::new(settings.python.as_deref(), warn.clone())?;
        let backend = match &settings.engine {
            Engine::Fork | Engine::Spawn => Backend::Local(Local::start(&settings, kernel, &warn)?.into()),
            Engine::Dask { scheduler } => {
                let named = interpreters.named().map(Interpreter::executable);
                Backend::Cluster(Cluster::connect(scheduler, &settings, named, &warn)?.into())
            }
        };
        Ok(Executor {
            interpreters,
            backend,
            cache: settings.cache.as_deref().and_then(|folder| Cache::open(folder, warn)),
            run: AtomicU64::new(0),
            cached: AtomicU64::new(0),
        })
    }

    /// The interpreter for a record whose block says that version `recorded` ran it. The text may be junk.
    pub fn interpreter(&self, recorded: Option<&str>) -> Result<Arc<Interpreter>> {
        self.interpreters.choose(recorded)
    }

    /// How many threads should call [`run`](Self::run) to keep the engine full.
    pub fn concurrency(&self) -> usize {
        match &self.backend {
            Backend::Local(local) => local.concurrency(),
            Backend::Cluster(cluster) => cluster.concurrency(),
        }
    }

    /// Runs the programs that the cache does not hold, and gives every result in order.
    pub fn run(&self, interpreter: &Interpreter, programs: &[Program]) -> Result<Vec<Execution>> {
        let identities = self.identities(interpreter)?;
        let look_up = |program| {
            let cache = self.cache.as_ref()?;
            identities.iter().find_map(|identity| cache.get(&cache::key(identity, program)))
        };
        let cached: Vec<Option<Execution>> = programs.iter().map(look_up).collect();
        let missing: Vec<Program> =
            programs.iter().zip(&cached).filter(|(_, hit)| hit.is_none()).map(|(p, _)| *p).collect();
        self.cached.fetch_add((programs.len() - missing.len()) as u64, Ordering::Relaxed);

        let keep = |identity: Option<&Identity>, program: &Program, execution: Execution| {
            self.run.fetch_add(1, Ordering::Relaxed);
            if let Some((cache, identity)) = self.cache.as_ref().zip(identity) {
                cache.put(cache::key(identity, program), &execution);
            }
            execution
        };
        let fresh: Vec<Execution> = match &self.backend {
            _ if missing.is_empty() => Vec::new(),
            Backend::Local(local) => missing
                .iter()
                .map(|program| Ok(keep(identities.first(), program, local.run(interpreter, program)?)))
                .collect::<Result<_>>()?,
            Backend::Cluster(cluster) => {
                let (identity, executions) = cluster.run(interpreter, &missing, false)?;
                missing.iter().zip(executions).map(|(program, ran)| keep(Some(&identity), program, ran)).collect()
            }
        };
        let mut fresh = fresh.into_iter();
        Ok(cached.into_iter().filter_map(|hit| hit.or_else(|| fresh.next())).collect())
    }

    /// Runs two programs at once, each in its own sandbox, joined by a socket that is descriptor 3 in both.
    /// When one ends the other reads end of file, and a candidate that outlives the harness is killed.
    pub fn run_pair(&self, interpreter: &Interpreter, harness: &str, candidate: &str) -> Result<PairExecution> {
        Ok(self.run_fresh_pair(interpreter, [harness, candidate])?.1)
    }

    /// As [`run_pair`](Self::run_pair), but through the cache.
    pub fn run_known_pair(&self, interpreter: &Interpreter, harness: &str, candidate: &str) -> Result<PairExecution> {
        let Some(cache) = &self.cache else { return self.run_pair(interpreter, harness, candidate) };
        let identities = self.identities(interpreter)?;
        let look_up = |identity| {
            let [harness, candidate] = cache::pair_keys(identity, [harness, candidate]).map(|key| cache.get(&key));
            Some(PairExecution { harness: harness?, candidate: candidate? })
        };
        if let Some(pair) = identities.iter().find_map(look_up) {
            self.cached.fetch_add(2, Ordering::Relaxed);
            return Ok(pair);
        }
        let (identity, pair) = self.run_fresh_pair(interpreter, [harness, candidate])?;
        let keys = cache::pair_keys(&identity.unwrap_or_else(|| identities[0]), [harness, candidate]);
        keys.into_iter().zip([&pair.harness, &pair.candidate]).for_each(|(key, ran)| cache.put(key, ran));
        Ok(pair)
    }

    /// Also gives the identity of a cluster's worker that ran it.
    fn run_fresh_pair(&self, python: &Interpreter, sources: [&str; 2]) -> Result<(Option<Identity>, PairExecution)> {
        let programs = sources.map(|source| Program { source, hash_seed: HashSeed::First });
        let (identity, [harness, candidate]) = match &self.backend {
            Backend::Local(local) => (None, local.run_together(python, programs)?),
            Backend::Cluster(cluster) => {
                cluster.identities(python)?;
                let (identity, executions) = cluster.run(python, &programs, true)?;
                (Some(identity), executions.try_into().expect("one execution a program"))
            }
        };
        self.run.fetch_add(2, Ordering::Relaxed);
        Ok((identity, PairExecution { harness, candidate }))
    }

    /// Those under which the cache may hold results. A local one is not worked out without a cache.
    fn identities(&self, interpreter: &Interpreter) -> Result<Vec<Identity>> {
        match &self.backend {
            Backend::Local(local) => Ok(self.cache.iter().map(|_| local.identity(interpreter)).collect()),
            Backend::Cluster(cluster) => cluster.identities(interpreter),
        }
    }

    pub fn counts(&self) -> Counts {
        Counts { run: self.run.load(Ordering::Relaxed), cached: self.cached.load(Ordering::Relaxed) }
    }

    /// Flushes the cache and stops every interpreter.
    pub fn finish(self) -> Result<()> {
        drop(self);
        Ok(())
    }
}

/// Locks a mutex whose data stays valid if a holder panics, as all of this module's does.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
