//! What we know about one installed Python, learnt by asking it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};

use super::installation::Installation;
use super::libraries::LinkedLibraries;
use super::packages::Packages;
use crate::text::last_line;

/// A major and a minor version.
pub type MinorVersion = (u32, u32);

pub const OLDEST: MinorVersion = (3, 9);

/// A free-threaded build's allocator otherwise claims 1 GiB as it starts, all of which counts toward `--memory`.
const LAZY_COMMIT: [&str; 2] = ["MIMALLOC_ARENA_EAGER_COMMIT", "MIMALLOC_EAGER_COMMIT"];

#[derive(Debug)]
pub struct Interpreter {
    /// As in `3.12.1`, or `3.14.0t` for a free-threaded build.
    pub version: String,
    pub(crate) installation: Installation,
    /// The few variables without which it cannot start or find its packages.
    pub(crate) environment: Vec<(&'static str, OsString)>,
    /// Paths that name this installation, each with the text that stands for it in stored output.
    pub(crate) placeholders: Vec<(String, String)>,
    /// The libraries that it links from other prefixes, and the targets of installed links.
    linked: BTreeSet<PathBuf>,
    fingerprint: OnceLock<[u8; 32]>,
    packages: OnceLock<Packages>,
    standard_modules: OnceLock<Vec<String>>,
}

impl Interpreter {
    /// Asks `command`, which may be a shim, what it is.
    pub(crate) fn probe(command: &Path) -> Result<Interpreter> {
        let executable = one_name(if is_native(command) { command.to_owned() } else { behind_wrapper(command)? });
        let mut environment = Vec::new();
        let mut installation = match (ask(&executable, &environment), std::env::var_os("LD_LIBRARY_PATH")) {
            // Interpreters from cluster module systems often need it to find libpython.
            (Err(_), Some(libraries)) => {
                environment.push(("LD_LIBRARY_PATH", libraries));
                ask(&executable, &environment)?
            }
            (installation, _) => installation?,
        };
        let (major, minor, _) = installation.version;
        let version = installation.full_version();
        ensure!(installation.implementation == "cpython", "it is {}, not CPython", installation.implementation);
        ensure!((major, minor) >= OLDEST, "it is Python {version}, which is older than {}.{}", OLDEST.0, OLDEST.1);
        let contents = installation.contents();
        let libraries = LinkedLibraries::of(&installation.executable, contents.extensions);
        if let Some(search_path) = libraries.search_path
            && environment.is_empty()
        {
            // Without it, the interpreter may have started on the system's copy of a library.
            environment.push(("LD_LIBRARY_PATH", search_path));
            installation = ask(&executable, &environment)?;
        }
        let mut linked = libraries.files;
        linked.extend(contents.link_targets);
        if installation.is_free_threaded {
            environment.extend(LAZY_COMMIT.map(|name| (name, "0".into())));
        }
        if let Some(base) = &installation.user_base {
            environment.push(("PYTHONUSERBASE", base.into()));
        }
        let version = installation.full_version();
        let placeholders = installation.placeholders();
        Ok(Interpreter {
            version,
            installation,
            environment,
            placeholders,
            linked,
            fingerprint: OnceLock::new(),
            packages: OnceLock::new(),
            standard_modules: OnceLock::new(),
        })
    }

    pub fn executable(&self) -> &Path {
        &self.installation.executable
    }

    pub fn packages(&self) -> &Packages {
        self.packages.get_or_init(|| Packages::in_folders(self.installation.folders_of_packages()))
    }

    pub(crate) fn minor(&self) -> MinorVersion {
        (self.installation.version.0, self.installation.version.1)
    }

    pub(crate) fn has_standard_module(&self, name: &str) -> bool {
        self.standard_modules.get_or_init(|| self.installation.standard_modules()).iter().any(|known| known == name)
    }

    pub(crate) fn is_free_threaded(&self) -> bool {
        self.installation.is_free_threaded
    }

    /// Everything of the interpreter's that a program may read.
    #[cfg(target_os = "linux")]
    pub(crate) fn readable(&self) -> Vec<PathBuf> {
        self.installation.readable().into_iter().chain(self.linked.iter().cloned()).collect()
    }

    /// A digest that changes with the interpreter and with any file of its installed packages.
    pub(crate) fn fingerprint(&self) -> &[u8; 32] {
        self.fingerprint.get_or_init(|| self.installation.fingerprint(&self.linked))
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
        let usual = folder.join("python");
        return if usual.is_file() { usual } else { executable };
    }
    if real.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python")) { real } else { executable }
}

pub fn is_shim(command: &Path) -> bool {
    command.parent().is_some_and(|folder| folder.ends_with("shims"))
}

/// A wrapper needs the user's environment to make its choice, so it is asked only for that choice.
fn behind_wrapper(command: &Path) -> Result<PathBuf> {
    let script = "import sys; print('\\ncaseforge-probe ' + sys.executable)";
    Ok(answer(Command::new(command).args(["-E", "-c", script]))?.into())
}

fn ask(executable: &Path, environment: &[(&str, OsString)]) -> Result<Installation> {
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
