//! Flags that several commands share.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::{PathBufValueParser, TypedValueParser};

use super::{Terminal, config};
use crate::dataset::BuildOptions;
use crate::error::hinted;
use crate::exec::{Counts, EngineChoice, Executor, Limits, SandboxProfile, Settings, cache};
use crate::grade::{GradingRules, IsolationChoice};
use crate::parallel;
use crate::progress::Progress;
use crate::select::FieldPath;
use crate::split::Similarity;
use crate::strength::Sampling;

const USUAL_LIMITS: Limits = Limits { cpu_seconds: 10.0, memory_mib: 1024 };

#[derive(clap::Args)]
pub struct Records {
    /// Files and folders of records; `-` reads standard input
    #[arg(value_name = "PATH", default_value = "records")]
    pub paths: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Linking {
    /// How alike code must be to link two cases, above 0 and up to 1; `off` links only identical code
    #[arg(long, value_name = "X|off", default_value = "0.7")]
    pub similarity: Similarity,
}

#[derive(clap::Args)]
pub struct Grouping {
    /// Also link the cases that share a value of this field, such as a repository or an author; may be repeated
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub group_by: Vec<FieldPath>,
}

#[derive(clap::Args)]
pub struct SamplingFlags {
    /// Chooses among the mutants of a large case, and among generated inputs
    #[arg(long, value_name = "N", default_value_t = Sampling::default().seed)]
    seed: u64,

    /// The most mutants of one case
    #[arg(long, value_name = "N", default_value_t = Sampling::default().most_mutants, value_parser = clap::value_parser!(u32).range(1..))]
    max_mutants: u32,
}

impl SamplingFlags {
    pub fn chosen(&self) -> Sampling {
        Sampling { seed: self.seed, most_mutants: self.max_mutants }
    }
}

#[derive(clap::Args)]
pub struct Grading {
    /// Grade by these suites alone [default: all that the dataset holds]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    suites: Vec<String>,

    /// How far an answer is kept from its tests [default: separate; for `score` on cases in parts, best]
    #[arg(long)]
    isolation: Option<IsolationChoice>,

    /// Run each answer as it stands: take no code out of it, and lend it none of the task's
    #[arg(long)]
    verbatim: bool,

    /// Go on after a failure, and give each result `checks_passed` and `checks_total`
    #[arg(long)]
    partial: bool,

    /// Time on the clock for all the runs of one answer [default: 60 for `serve`; none for `score`]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    deadline: Option<f64>,
}

impl Grading {
    pub fn rules(&self) -> GradingRules {
        GradingRules {
            isolation: self.isolation,
            suites: self.suites.clone(),
            is_verbatim: self.verbatim,
            is_partial: self.partial,
            deadline_seconds: self.deadline,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Execution")]
pub struct RunFlags {
    /// Programs to run at once [default: the number of cores]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,

    /// The interpreter [default: the version that recorded each block, else python3]
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,

    /// A file of settings, which may name toolchains [default: caseforge.toml, which may not]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// CPU time for one program [default: 10; for `score` and `serve`, what the dataset was built with; for `--run`, 2]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<f64>,

    /// Memory for one program [default: 1024; for `score` and `serve`, what the dataset was built with]
    #[arg(long, value_name = "MIB", value_parser = mebibytes)]
    memory: Option<u64>,

    /// How programs are run
    #[arg(long, default_value = "fork")]
    engine: EngineName,

    /// The Dask scheduler, such as tcp://127.0.0.1:8786
    #[arg(long, value_name = "ADDRESS", required_if_eq("engine", "dask"))]
    scheduler: Option<String>,

    /// Isolate programs from files, the network and other processes
    #[arg(long, default_value = "on")]
    sandbox: Switch,

    /// Where results are remembered [default: the user's cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,

    /// Run everything, and remember nothing
    #[arg(long)]
    pub no_cache: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum EngineName {
    /// A fresh fork of a warm interpreter for each program
    Fork,
    /// A fresh interpreter for each program; slower, and the reference
    Spawn,
    /// The workers of a Dask cluster
    Dask,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Switch {
    On,
    Off,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds| (0.001..=1e6).contains(seconds))
        .ok_or("give a number of seconds from 0.001 to 1000000")
}

fn mebibytes(text: &str) -> Result<u64, &'static str> {
    text.parse()
        .ok()
        .filter(|count| (32..=1 << 30).contains(count))
        .ok_or("give a number of MiB from 32 up, such as 2048")
}

/// For an output that cannot be `-`, because the command's own result goes to standard output.
pub fn output_file() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| {
        if path.as_os_str() == "-" { Err("name a file; standard output is for the summary") } else { Ok(path) }
    })
}

impl RunFlags {
    pub fn limits(&self) -> Limits {
        Limits {
            cpu_seconds: self.timeout.unwrap_or(USUAL_LIMITS.cpu_seconds),
            memory_mib: self.memory.unwrap_or(USUAL_LIMITS.memory_mib),
        }
    }

    /// Takes each limit that no flag gave from the options of a dataset, and holds it to the flag's own range.
    pub fn default_to_limits_of(&mut self, built: &BuildOptions) -> Result<()> {
        let refusal = |flag: &str, value: String| {
            hinted(
                format!("the dataset's manifest gives {flag} {value}, which no build can have"),
                format!("pass {flag}"),
            )
        };
        if self.timeout.is_none() {
            let text = built.timeout_seconds.to_string();
            self.timeout = Some(seconds(&text).map_err(|_| refusal("--timeout", text))?);
        }
        if self.memory.is_none() {
            let text = built.memory_mib.to_string();
            self.memory = Some(mebibytes(&text).map_err(|_| refusal("--memory", text))?);
        }
        Ok(())
    }

    /// For code that is only tried on a case, and as a rule has nothing to do with it.
    pub fn seconds_for_strangers(&self) -> f64 {
        self.timeout.unwrap_or(2.0)
    }

    pub fn jobs(&self) -> usize {
        self.jobs.map_or_else(parallel::cores, usize::from)
    }

    pub fn is_on_cluster(&self) -> bool {
        matches!(self.engine, EngineName::Dask) || self.scheduler.is_some()
    }

    pub fn is_sandboxed(&self) -> bool {
        self.sandbox == Switch::On
    }

    pub fn settings(&self) -> Result<Settings> {
        let engine = match (self.engine, self.scheduler.clone()) {
            (EngineName::Dask, scheduler) => EngineChoice::Dask { scheduler: scheduler.unwrap_or_default() },
            (_, Some(_)) => return Err(hinted("--scheduler is for the Dask engine", "add --engine dask")),
            (EngineName::Fork, None) => EngineChoice::Fork,
            (EngineName::Spawn, None) => EngineChoice::Spawn,
        };
        Ok(Settings {
            engine,
            sandbox: if self.is_sandboxed() { SandboxProfile::Isolated } else { SandboxProfile::Off },
            limits: self.limits(),
            jobs: self.jobs(),
            python: self.python.clone(),
            toolchains: config::toolchains(self.config.as_deref())?,
            cache: if self.no_cache { None } else { self.cache.clone().or_else(cache::default_folder) },
        })
    }

    /// Lends `work` an executor, and saves its cache afterwards, also if the work fails.
    pub fn run<T>(&self, terminal: &Arc<Terminal>, work: impl FnOnce(&Executor) -> Result<T>) -> Result<(T, Counts)> {
        let terminal = terminal.clone();
        let executor = Executor::start(self.settings()?, Box::new(move |warning| terminal.warn(warning)))?;
        let result = work(&executor)?;
        Ok((result, executor.counts()))
    }
}
