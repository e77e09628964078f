//! The way in: chooses interpreters, checks runs, hands them to an engine, and counts and logs what comes back.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};
use tracing::{debug, info};

use super::cache::{CachingEngine, SavedOnlyEngine};
use super::conditions::{Limits, RunConditions, SandboxProfile};
use super::dask::DaskEngine;
use super::dialogue::Transcript;
use super::engine::{Engine, FinishedRun, PairReuse, ResultOrigin};
use super::execution::{Execution, Limit, PairExecution};
use super::local::LocalEngine;
use super::mutex::lock;
use super::python::choose::Interpreters;
use super::python::interpreter::{Interpreter, MinorVersion};
use super::run::{CheckedRun, HashSeed, Run};
use super::settings::{EngineChoice, KernelFeatures, Settings, Warn};
use super::toolchain::{Toolchain, ToolchainChoice, Toolchains};
use crate::text::excerpt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub run: u64,
    pub cached: u64,
}

/// What a [`saved_only`](Executor::saved_only) handle did, which is worth telling only if its results are used.
#[derive(Clone, Copy, Default)]
pub struct Unreported {
    cached: u32,
    missing_python: Option<MinorVersion>,
}

/// Dropping the last handle saves the cache and stops every interpreter.
pub struct Executor {
    machinery: Arc<Machinery>,
    engine: Arc<dyn Engine>,
    counters: Arc<Counters>,
    /// Those of a run that names none.
    defaults: RunConditions,
    /// Only for the handle of one answer: the seconds that its runs may still take together.
    seconds_left: Option<Mutex<f64>>,
}

struct Machinery {
    interpreters: Interpreters,
    toolchains: Toolchains,
    /// `None` if the cache is off.
    saved_only: Option<Arc<dyn Engine>>,
}

#[derive(Default)]
struct Counters {
    run: AtomicU64,
    cached: AtomicU64,
    /// Only for a handle that holds back its warning: a recorded version for which another stood in.
    missing_python: Option<OnceLock<MinorVersion>>,
}

impl Executor {
    pub fn start(settings: Settings, warn: Box<dyn Fn(&str) + Send + Sync>) -> Result<Executor> {
        Executor::start_on(KernelFeatures::default(), settings, warn)
    }

    pub fn start_on(
        kernel: KernelFeatures,
        settings: Settings,
        warn: Box<dyn Fn(&str) + Send + Sync>,
    ) -> Result<Executor> {
        let warn: Warn = warn.into();
        let find_interpreters = || Interpreters::new(settings.python.as_deref(), warn.clone());
        let (interpreters, engine): (_, Box<dyn Engine>) = match &settings.engine {
            EngineChoice::Fork | EngineChoice::Spawn => {
                // The engine comes first, as it names an inherited limit that would make a sound interpreter fail.
                let engine = LocalEngine::start(&settings, kernel, &warn)?;
                (find_interpreters()?, Box::new(engine))
            }
            EngineChoice::Dask { scheduler } => {
                let interpreters = find_interpreters()?;
                let named = interpreters.named().map(Interpreter::executable);
                let engine = DaskEngine::connect(scheduler, &settings, named, &warn)?;
                (interpreters, Box::new(engine))
            }
        };
        let (engine, saved_only): (Arc<dyn Engine>, Option<Arc<dyn Engine>>) = match &settings.cache {
            Some(folder) => {
                let caching = Arc::new(CachingEngine::around(engine, folder, warn)?);
                (caching.clone(), Some(Arc::new(SavedOnlyEngine(caching))))
            }
            None => {
                info!("the cache is off, so every program runs");
                (engine.into(), None)
            }
        };
        let defaults = settings.default_conditions();
        let toolchains = Toolchains::new(settings.toolchains);
        let machinery = Arc::new(Machinery { interpreters, toolchains, saved_only });
        Ok(Executor { machinery, engine, counters: Arc::default(), defaults, seconds_left: None })
    }

    /// A handle that starts no program, and fails with [`super::cache::NotSaved`] where the cache has no result. It
    /// keeps its counts and warnings to itself. `None` if the cache is off.
    pub fn saved_only(&self) -> Option<Executor> {
        let engine = self.machinery.saved_only.clone()?;
        let counters = Arc::new(Counters { missing_python: Some(OnceLock::new()), ..Counters::default() });
        Some(Executor { engine, counters, ..self.with_deadline(None) })
    }

    /// Of a [`saved_only`](Self::saved_only) handle.
    pub fn unreported(&self) -> Unreported {
        let missing_python = self.counters.missing_python.as_ref().and_then(OnceLock::get).copied();
        Unreported { cached: self.counts().cached as u32, missing_python }
    }

    /// Counts and warns as if this handle had done it.
    pub fn report(&self, Unreported { cached, missing_python }: Unreported) -> Result<()> {
        self.counters.cached.fetch_add(cached.into(), Ordering::Relaxed);
        missing_python.map_or(Ok(()), |missing| self.machinery.interpreters.warn_of_missing(missing))
    }

    /// A handle whose uncached runs may take this long on the clock in all. Waiting for a free job does not count, so
    /// other answers cannot use it up.
    pub fn with_deadline(&self, seconds: Option<f64>) -> Executor {
        Executor {
            machinery: self.machinery.clone(),
            engine: self.engine.clone(),
            counters: self.counters.clone(),
            defaults: self.defaults,
            seconds_left: seconds.map(Mutex::new),
        }
    }

    /// A handle whose runs have these limits, unless they name their own.
    pub fn with_limits(&self, limits: Limits) -> Executor {
        Executor { defaults: RunConditions { limits, ..self.defaults }, ..self.with_deadline(None) }
    }

    pub fn is_past_deadline(&self) -> bool {
        self.seconds_left.as_ref().is_some_and(|left| *lock(left) <= 0.0)
    }

    /// The interpreter for programs that were recorded under version `recorded`. The text may be junk.
    pub fn interpreter(&self, recorded: Option<&str>) -> Result<Arc<Interpreter>> {
        let (python, missing) = self.machinery.interpreters.choose(recorded)?;
        match (missing, &self.counters.missing_python) {
            (Some(missing), Some(held_back)) => _ = held_back.set(missing),
            (Some(missing), None) => self.machinery.interpreters.warn_of_missing(missing)?,
            (None, _) => {}
        }
        Ok(python)
    }

    /// The toolchain of a language. `find` is called only the first time.
    pub fn toolchain(
        &self,
        language: &str,
        find: impl FnOnce(&ToolchainChoice) -> Result<Toolchain>,
    ) -> Result<Arc<Toolchain>> {
        self.machinery.toolchains.get(language, find)
    }

    /// How many threads should call [`run`](Self::run) to keep the engine full.
    pub fn concurrency(&self) -> usize {
        self.engine.concurrency()
    }

    /// Gives the result of each run, in order.
    pub fn run(&self, python: &Interpreter, runs: &[Run]) -> Result<Vec<Execution>> {
        self.run_on(&*self.engine, python, runs, self.defaults)
    }

    /// For code that is unlikely to be seen again, and would only fill the cache.
    pub fn run_uncached(&self, python: &Interpreter, run: Run) -> Result<Execution> {
        if self.is_past_deadline() {
            return Ok(Execution::at_limit(Limit::Time, 0.0));
        }
        let execution = self.run_on(self.uncached_engine(), python, &[run], self.timed_conditions())?.remove(0);
        self.spend(&execution);
        Ok(execution)
    }

    fn run_on(
        &self,
        engine: &dyn Engine,
        python: &Interpreter,
        runs: &[Run],
        defaults: RunConditions,
    ) -> Result<Vec<Execution>> {
        let runs = runs.iter().map(|run| run.check(defaults)).collect::<Result<Vec<_>>>()?;
        let mut executions = vec![None; runs.len()];
        engine.run(python, &runs, &mut |position, finished| {
            executions[position] = Some(self.count_and_log(python, &runs[position], finished));
        })?;
        executions.into_iter().collect::<Option<_>>().context("the engine left a program without a result")
    }

    /// Runs two scripts at once, each in its own sandbox, joined by a socket that is descriptor 3 in both.
    /// When one ends the other reads end of file, and a candidate that outlives the harness is killed.
    pub fn run_pair(&self, python: &Interpreter, harness: &str, candidate: &str) -> Result<PairExecution> {
        self.run_scripts_together(python, [harness, candidate], PairReuse::Never)
    }

    /// As [`run_pair`](Self::run_pair), but through the cache.
    pub fn run_known_pair(&self, python: &Interpreter, harness: &str, candidate: &str) -> Result<PairExecution> {
        self.run_scripts_together(python, [harness, candidate], PairReuse::Allowed)
    }

    /// As [`run_pair`](Self::run_pair), but the harness starts only once the candidate departs from `transcript`. It then
    /// finds the conversation so far on its standard input. `None` if it never had to start.
    pub fn run_pair_by_transcript(
        &self,
        python: &Interpreter,
        [harness, candidate]: [&str; 2],
        transcript: &Transcript,
    ) -> Result<Option<PairExecution>> {
        if self.is_past_deadline() {
            return self.run_pair(python, harness, candidate).map(Some);
        }
        let scripts = [
            Run { stdin: Some(b""), ..Run::script(harness, HashSeed::First) },
            Run::script(candidate, HashSeed::First),
        ];
        let runs = [scripts[0].check(self.timed_conditions())?, scripts[1].check(self.timed_conditions())?];
        let (harness, candidate) = self.uncached_engine().run_pair_by_transcript(python, runs, transcript)?;
        let candidate = self.count_and_log(python, &runs[1], candidate);
        self.spend(&candidate);
        Ok(harness.map(|harness| PairExecution { harness: self.count_and_log(python, &runs[0], harness), candidate }))
    }

    /// Starts processes for more pairs like the last ones, for as long as `is_paused` holds. No result depends on it.
    pub fn use_pause(&self, python: &Interpreter, is_paused: &dyn Fn() -> bool) {
        self.uncached_engine().use_pause(python, is_paused);
    }

    /// Gives a job to the function that `caseforge worker` was started with, on any worker of the cluster.
    pub fn delegate(&self, job: &str) -> Result<String> {
        self.uncached_engine().delegate(job)
    }

    fn uncached_engine(&self) -> &dyn Engine {
        self.engine.without_cache().unwrap_or(&*self.engine)
    }

    fn timed_conditions(&self) -> RunConditions {
        RunConditions { wall_seconds: self.seconds_left.as_ref().map(|left| *lock(left)), ..self.defaults }
    }

    fn spend(&self, execution: &Execution) {
        if let Some(left) = &self.seconds_left {
            *lock(left) -= execution.elapsed_ms / 1000.0;
        }
    }

    /// Whether programs run in the sandbox, unless they ask for it themselves.
    pub fn is_sandboxed(&self) -> bool {
        self.defaults.sandbox == SandboxProfile::Isolated
    }

    /// Those of a run that names none.
    pub fn limits(&self) -> Limits {
        self.defaults.limits
    }

    pub fn counts(&self) -> Counts {
        Counts { run: self.counters.run.load(Ordering::Relaxed), cached: self.counters.cached.load(Ordering::Relaxed) }
    }

    fn run_scripts_together(
        &self,
        python: &Interpreter,
        sources: [&str; 2],
        reuse: PairReuse,
    ) -> Result<PairExecution> {
        if reuse == PairReuse::Never && self.is_past_deadline() {
            let ended = Execution::at_limit(Limit::Time, 0.0);
            return Ok(PairExecution { harness: ended.clone(), candidate: ended });
        }
        let conditions = if reuse == PairReuse::Never { self.timed_conditions() } else { self.defaults };
        let scripts = sources.map(|source| Run::script(source, HashSeed::First));
        let runs = [scripts[0].check(conditions)?, scripts[1].check(conditions)?];
        let [harness, candidate] = self.engine.run_pair(python, runs, reuse)?;
        let harness = self.count_and_log(python, &runs[0], harness);
        self.spend(&harness);
        Ok(PairExecution { harness, candidate: self.count_and_log(python, &runs[1], candidate) })
    }

    fn count_and_log(&self, python: &Interpreter, run: &CheckedRun, finished: FinishedRun) -> Execution {
        let FinishedRun { execution, origin } = finished;
        let place = match origin {
            ResultOrigin::ThisMachine => "",
            ResultOrigin::DaskWorker(_) => " on a Dask worker",
            ResultOrigin::Cache => {
                self.counters.cached.fetch_add(1, Ordering::Relaxed);
                debug!(run = %run.log_name(), "cache hit for `{}`: {}", command_line(run), ending(&execution));
                return execution;
            }
        };
        self.counters.run.fetch_add(1, Ordering::Relaxed);
        info!(
            run = %run.log_name(),
            python = %python.version,
            hash_seed = %run.hash_seed.value(),
            "ran `{}`{place}: {} after {:.1} ms",
            command_line(run),
            ending(&execution),
            execution.elapsed_ms,
        );
        execution
    }
}

fn command_line(run: &CheckedRun) -> String {
    format!("{}{}", if run.build.is_none() { "python " } else { "" }, excerpt(&run.argv.join(" "), 200))
}

fn ending(execution: &Execution) -> String {
    match execution.limit {
        Some(Limit::Time) => "time limit".into(),
        Some(Limit::Memory) => "memory limit".into(),
        Some(Limit::Output) => "output limit".into(),
        None => format!("exit code {}", execution.exit_code),
    }
}
