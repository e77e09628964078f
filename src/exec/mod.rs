//! Runs Python programs. Knows no records.
//!
//! What a program did is data, an [`Execution`]. An `Err` means that we failed, and is never cached.

pub mod cache;
#[cfg(target_os = "linux")]
mod census;
#[cfg_attr(not(target_os = "linux"), path = "fork/unsupported.rs")]
mod fork;
mod group;
mod local;
mod output;
mod python;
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

use cache::Cache;
use local::Local;
pub use python::Interpreter;
use python::Interpreters;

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

pub struct Executor {
    interpreters: Interpreters,
    local: Local,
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
        Ok(Executor {
            interpreters: Interpreters::new(settings.python.as_deref(), warn.clone())?,
            local: Local::start(&settings, kernel, &warn)?,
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
        self.local.concurrency()
    }

    /// Runs the programs that the cache does not hold, and gives every result in order.
    pub fn run(&self, interpreter: &Interpreter, programs: &[Program]) -> Result<Vec<Execution>> {
        let one = |program: &Program| {
            let slot = self.cache.as_ref().map(|cache| (cache, cache::key(&self.local.identity(interpreter), program)));
            if let Some(execution) = slot.and_then(|(cache, key)| cache.get(&key)) {
                self.cached.fetch_add(1, Ordering::Relaxed);
                return Ok(execution);
            }
            let execution = self.local.run(interpreter, program)?;
            self.run.fetch_add(1, Ordering::Relaxed);
            if let Some((cache, key)) = slot {
                cache.put(key, &execution);
            }
            Ok(execution)
        };
        programs.iter().map(one).collect()
    }

    /// Runs two programs at once, each in its own sandbox, joined by a socket that is descriptor 3 in both.
    /// When one ends the other reads end of file, and a candidate that outlives the harness is killed.
    pub fn run_pair(&self, interpreter: &Interpreter, harness: &str, candidate: &str) -> Result<PairExecution> {
        let pair = self.local.run_pair(interpreter, harness, candidate)?;
        self.run.fetch_add(2, Ordering::Relaxed);
        Ok(pair)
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
