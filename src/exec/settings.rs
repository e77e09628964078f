//! What an executor is started with.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::conditions::{Limits, RunConditions, SandboxProfile};
use super::mutex::lock;
use super::toolchain::ToolchainChoice;

pub const SANDBOX_OFF_HINT: &str = "if you trust these programs, or have isolated this machine, pass --sandbox off";

/// Shows the user a warning.
pub type Warn = Arc<dyn Fn(&str) + Send + Sync>;

/// A `Warn` that only keeps its warnings, and the list that it adds them to.
pub fn collect_warnings() -> (Warn, Arc<Mutex<Vec<String>>>) {
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let sink = warnings.clone();
    (Arc::new(move |warning: &str| lock(&sink).push(warning.to_owned())), warnings)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EngineChoice {
    /// Warm interpreters, and one fresh forked process a program.
    Fork,
    /// A fresh interpreter for each program: the reference.
    Spawn,
    /// Fork engines on the workers of a Dask cluster.
    Dask { scheduler: String },
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub engine: EngineChoice,
    /// For runs that name no profile of their own.
    pub sandbox: SandboxProfile,
    /// For runs that name no limits of their own.
    pub limits: Limits,
    pub jobs: usize,
    pub python: Option<PathBuf>,
    /// By language.
    pub toolchains: BTreeMap<String, ToolchainChoice>,
    /// The cache's folder, or `None` for no cache.
    pub cache: Option<PathBuf>,
}

impl Settings {
    pub(super) fn default_conditions(&self) -> RunConditions {
        RunConditions { limits: self.limits, sandbox: self.sandbox, wall_seconds: None }
    }
}

/// The most that the sandbox may use of the kernel. Tests lower it to stand in for an older one.
#[derive(Clone, Copy, Debug)]
pub struct KernelFeatures {
    pub landlock_abi: i32,
    pub seccomp_listener: bool,
}

impl Default for KernelFeatures {
    fn default() -> Self {
        KernelFeatures { landlock_abi: i32::MAX, seccomp_listener: true }
    }
}
