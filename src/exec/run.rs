//! What to run. Callers describe a [`Run`]; engines take a [`CheckedRun`], which is safe to put on disk.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::conditions::{Limits, RunConditions, SandboxProfile};
use super::recipe::Build;
use crate::error::hinted;
use crate::relative_path::{fault_in_relative_path, folders_of};
use crate::text::excerpt;

/// The file that [`Run::script`] saves its source as.
pub const SCRIPT_NAME: &str = "program.py";

/// Every supported system starts a process with this much. A fork would take more, and so differ from a spawn.
const MAX_ARGV_BYTES: usize = 100 << 10;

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
pub struct RunFile<'a> {
    /// Relative to the scratch folder, with `/` between its parts.
    pub path: &'a str,
    pub contents: &'a [u8],
}

pub fn run_files(texts: &BTreeMap<String, String>) -> Vec<RunFile<'_>> {
    texts.iter().map(|(path, text)| RunFile { path, contents: text.as_bytes() }).collect()
}

#[derive(Clone, Debug)]
pub struct Run<'a> {
    /// All that the scratch folder, which is the working folder, holds at the start.
    pub files: Vec<RunFile<'a>>,
    /// What follows the interpreter's name, such as `["main.py", "--fast"]` or `["-m", "unittest"]`. With a build, the
    /// program and its arguments.
    pub argv: Vec<&'a str>,
    /// Sent through a pipe. With `None`, standard input is `/dev/null`.
    pub stdin: Option<&'a [u8]>,
    /// `None` for the executor's.
    pub limits: Option<Limits>,
    /// `None` for the executor's. A run cannot leave a sandbox that the user asked for.
    pub sandbox: Option<SandboxProfile>,
    /// With a build, the first has the same addresses in every run, where the system allows that.
    pub hash_seed: HashSeed,
    /// `None` for Python.
    pub build: Option<&'a Build>,
}

impl<'a> Run<'a> {
    /// Runs `source` as `python program.py`, with nothing on standard input.
    pub fn script(source: &'a str, hash_seed: HashSeed) -> Self {
        let files = vec![RunFile { path: SCRIPT_NAME, contents: source.as_bytes() }];
        Run { files, argv: vec![SCRIPT_NAME], stdin: None, limits: None, sandbox: None, hash_seed, build: None }
    }

    /// Fills in `defaults`, and refuses what no engine could run as it is described.
    pub(super) fn check(&self, defaults: RunConditions) -> Result<CheckedRun<'_>> {
        check_paths(&self.files)?;
        check_argv(&self.argv)?;
        if let Some(build) = self.build {
            check_paths(&run_files(&build.files))?;
            for step in &build.steps {
                check_argv(&step.iter().map(String::as_str).collect::<Vec<_>>())?;
            }
        }
        let limits = self.limits.unwrap_or(defaults.limits);
        if !(limits.cpu_seconds.is_finite() && limits.cpu_seconds > 0.0) {
            let message = format!("cannot run a program with a time limit of {} seconds", limits.cpu_seconds);
            return Err(hinted(message, "give a number of seconds above 0"));
        }
        let sandbox = self.sandbox.unwrap_or(defaults.sandbox);
        if sandbox == SandboxProfile::Off && defaults.sandbox != SandboxProfile::Off {
            return Err(hinted("a program cannot run outside the sandbox while that is on", "pass --sandbox off"));
        }
        Ok(CheckedRun {
            files: &self.files,
            argv: &self.argv,
            stdin: self.stdin,
            conditions: RunConditions { limits, sandbox, wall_seconds: defaults.wall_seconds },
            hash_seed: self.hash_seed,
            build: self.build,
        })
    }
}

/// A run whose paths stay inside the scratch folder, and whose conditions are settled.
#[derive(Clone, Copy)]
pub struct CheckedRun<'a> {
    pub files: &'a [RunFile<'a>],
    pub argv: &'a [&'a str],
    pub stdin: Option<&'a [u8]>,
    pub conditions: RunConditions,
    pub hash_seed: HashSeed,
    pub build: Option<&'a Build>,
}

impl CheckedRun<'_> {
    /// A digest of everything but the conditions.
    pub fn digest(&self) -> [u8; 32] {
        let mut digest = Sha256::new();
        // Counts and lengths keep one field from running into the next.
        for count in [self.files.len(), self.argv.len(), usize::from(self.stdin.is_some())] {
            digest.update((count as u64).to_le_bytes());
        }
        for text in self.texts().chain([self.hash_seed.value().as_bytes()]) {
            digest.update((text.len() as u64).to_le_bytes());
            digest.update(text);
        }
        if let Some(build) = self.build {
            digest.update(build.digest());
        }
        digest.finalize().into()
    }

    /// A short name that ties together the log's lines about one run.
    pub fn log_name(&self) -> String {
        self.digest()[..4].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Whether a file, an argument or the input holds `text`.
    pub fn spells_out(&self, text: &str) -> bool {
        let sources = self.build.into_iter().flat_map(|build| build.files.values().map(String::as_bytes));
        self.texts().chain(sources).any(|own| memmem::find(own, text.as_bytes()).is_some())
    }

    fn texts(&self) -> impl Iterator<Item = &[u8]> {
        let files = self.files.iter().flat_map(|file| [file.path.as_bytes(), file.contents]);
        files.chain(self.argv.iter().map(|argument| argument.as_bytes())).chain(self.stdin)
    }
}

pub(super) fn check_paths(files: &[RunFile]) -> Result<()> {
    let refusal = |path: &str, fault: &str| {
        let message = format!("cannot give a program the file {:?}: {fault}", excerpt(path, 80));
        hinted(message, "give each file a relative path of its own, such as `pkg/util.py`")
    };
    let mut paths = HashSet::new();
    for file in files {
        if let Some(fault) = fault_in_relative_path(file.path) {
            return Err(refusal(file.path, fault));
        }
        if !paths.insert(file.path) {
            return Err(refusal(file.path, "two files have that path"));
        }
    }
    for file in files {
        if let Some(folder) = folders_of(file.path).find(|folder| paths.contains(folder)) {
            return Err(refusal(file.path, &format!("{folder:?} is a file too")));
        }
    }
    Ok(())
}

fn check_argv(argv: &[&str]) -> Result<()> {
    let hint = "pass that data in a file or on standard input";
    if let Some(argument) = argv.iter().find(|argument| argument.contains('\0')) {
        let message = format!("cannot give a program the argument {:?}: it holds a NUL", excerpt(argument, 80));
        return Err(hinted(message, hint));
    }
    // The system also counts a NUL and a pointer for each.
    let bytes: usize = argv.iter().map(|argument| argument.len() + 1 + size_of::<u64>()).sum();
    if bytes > MAX_ARGV_BYTES {
        let message = format!("cannot give a program {bytes} bytes of arguments: the most is {MAX_ARGV_BYTES}");
        return Err(hinted(message, hint));
    }
    Ok(())
}
