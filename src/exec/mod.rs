//! Runs files, arguments and standard input under limits and a sandbox profile. Knows no case.
//!
//! A [`Run`] says what to run, and an [`Execution`] is what it did. That is data even if the program crashed. An `Err`
//! means that we failed, and is never cached. The [`Executor`] chooses interpreters and hands runs to an engine: the
//! local one or a Dask cluster, usually wrapped in the cache. A run in another language than Python has a [`Build`],
//! which says how a [`Toolchain`] makes its program.
//!
//! ```text
//! let python = executor.interpreter(Some("3.12"))?;
//! let run = Run { stdin: Some(b"2 3\n"), ..Run::script("print(sum(map(int, input().split())))", HashSeed::First) };
//! let executions = executor.run(&python, &[run])?;
//! ```

mod build;
pub mod cache;
mod checkup;
mod conditions;
mod dask;
mod dialogue;
mod disk;
mod engine;
mod errno;
mod execution;
mod executor;
#[cfg_attr(not(target_os = "linux"), path = "fork/unsupported.rs")]
mod fork;
mod identity;
mod inherited;
mod launch;
mod launched;
mod local;
mod message;
#[cfg(target_os = "linux")]
mod meter;
mod mutex;
mod normalize;
mod pipes;
mod process_group;
#[cfg(target_os = "linux")]
mod procfs;
mod python;
mod recipe;
mod refusal;
mod resident;
mod run;
#[cfg(target_os = "linux")]
mod sandbox;
mod scratch;
mod settings;
mod slots;
mod toolchain;
mod waiting;
mod watch;
mod wire;

pub use checkup::{Checked, Health, check_machine};
pub use conditions::{Limits, SandboxProfile};
pub use dask::serve as serve_worker;
pub use execution::{EXIT_CODE_AT_LIMIT, Execution, Limit, PairExecution};
pub use executor::{Counts, Executor, Unreported};
pub use python::interpreter::Interpreter;
pub use python::packages::PackageDifferences;
pub use recipe::{Build, PREPARED, PRODUCTS, Shortcut, Step};
pub use refusal::{refusal_in_other_language, sandbox_refusal};
pub use resident::{RUNNER_SCRIPT, Resident};
pub use run::{HashSeed, Run, RunFile, run_files};
pub use settings::{EngineChoice, KernelFeatures, Settings};
pub use toolchain::{Toolchain, ToolchainChoice, answer_of};
