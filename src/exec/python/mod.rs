//! What we know about one installed Python, learnt by asking it.

mod choose;
mod files;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::text::last_line;
pub(super) use choose::{Interpreters, commands};

/// A major and a minor version.
pub(super) type Minor = (u32, u32);

const OLDEST: Minor = (3, 9);

#[derive(Debug)]
pub struct Interpreter {
    /// As in `3.12.1`.
    pub version: String,
    pub(super) facts: Facts,
    /// The few variables without which it cannot start or find its packages.
    pub(super) environment: Vec<(&'static str, OsString)>,
    /// Paths that name this installation, each with the text that stands for it in stored output.
    pub(super) placeholders: Vec<(String, String)>,
    fingerprint: OnceLock<[u8; 32]>,
}

/// What `probe.py` prints.
#[derive(Debug, Deserialize)]
pub(super) struct Facts {
    implementation: String,
    version: (u32, u32, u32),
    build: String,
    executable: PathBuf,
    prefixes: Vec<PathBuf>,
    stdlib: PathBuf,
    path: Vec<PathBuf>,
    user_base: Option<PathBuf>,
    /// Modules and shared libraries that are loaded at start-up.
    loaded: Vec<PathBuf>,
    editable: Vec<PathBuf>,
}

impl Interpreter {
    /// Asks `command`, which may be a shim, what it is.
    pub(super) fn probe(command: &Path) -> Result<Interpreter> {
        let executable = one_name(if is_native(command) { command.to_owned() } else { behind_wrapper(command)? });
        let mut environment = Vec::new();
        let facts = match (ask(&executable, &environment), std::env::var_os("LD_LIBRARY_PATH")) {
            // Interpreters from cluster module systems often need it to find libpython.
            (Err(_), Some(libraries)) => {
                environment.push(("LD_LIBRARY_PATH", libraries));
                ask(&executable, &environment)?
            }
            (facts, _) => facts?,
        };
        let (major, minor, patch) = facts.version;
        let version = format!("{major}.{minor}.{patch}");
        ensure!(facts.implementation == "cpython", "it is {}, not CPython", facts.implementation);
        ensure!((major, minor) >= OLDEST, "it is Python {version}, which is older than {}.{}", OLDEST.0, OLDEST.1);
        if let Some(base) = &facts.user_base {
            environment.push(("PYTHONUSERBASE", base.into()));
        }
        let placeholders = facts.placeholders();
        Ok(Interpreter { version, facts, environment, placeholders, fingerprint: OnceLock::new() })
    }

    pub fn executable(&self) -> &Path {
        &self.facts.executable
    }

    pub(super) fn minor(&self) -> Minor {
        (self.facts.version.0, self.facts.version.1)
    }

    /// A digest that changes with the interpreter and with any file of its installed packages.
    pub(super) fn fingerprint(&self) -> &[u8; 32] {
        self.fingerprint.get_or_init(|| self.facts.fingerprint())
    }
}

/// Whether `command` is a compiled program, rather than a script such as a pyenv shim.
fn is_native(command: &Path) -> bool {
    let mut start = [0; 2];
    let read = std::fs::File::open(command).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start));
    read.is_ok() && &start != b"#!" && !is_shim(command)
}

/// An interpreter has several names, and programs and the cache must see the same one whichever was used.
fn one_name(executable: PathBuf) -> PathBuf {
    let Ok(real) = executable.canonicalize() else { return executable };
    let folder = executable.parent().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
    // A virtual environment is known by where its link is, not by what it points to.
    if folder.ancestors().take(2).any(|root| root.join("pyvenv.cfg").is_file()) {
        return Some(folder.join("python")).filter(|path| path.is_file()).unwrap_or(executable);
    }
    if real.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python")) { real } else { executable }
}

fn is_shim(command: &Path) -> bool {
    command.parent().is_some_and(|folder| folder.ends_with("shims"))
}

/// A wrapper needs the user's environment to make its choice, so it is asked only for that choice.
fn behind_wrapper(command: &Path) -> Result<PathBuf> {
    let script = "import sys; print('\\ncaseforge-probe ' + sys.executable)";
    Ok(answer(Command::new(command).args(["-E", "-c", script]))?.into())
}

fn ask(executable: &Path, environment: &[(&str, OsString)]) -> Result<Facts> {
    let mut command = Command::new(std::path::absolute(executable)?);
    // These three decide whether the user's own site-packages count as installed.
    let kept = ["HOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE"].map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(kept.into_iter().flatten()).envs(environment.iter().cloned());
    command.env("PYTHONUTF8", "1").current_dir("/").args(["-c", include_str!("probe.py")]);
    serde_json::from_str(&answer(&mut command)?).context("its paths are not valid Unicode")
}

fn answer(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output()?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    if let Some(answer) = stdout.lines().find_map(|line| line.strip_prefix("caseforge-probe ")) {
        return Ok(answer.to_owned());
    }
    match last_line(&String::from_utf8_lossy(&output.stderr)) {
        Some(line) => bail!("it did not answer as Python 3 does: {}", line.trim()),
        None => bail!("it did not answer as Python 3 does ({})", output.status),
    }
}
