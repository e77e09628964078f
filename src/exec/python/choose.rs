//! Finds the interpreter that programs should run under, and logs why it was chosen.

use std::collections::{HashMap, HashSet};
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once};

use anyhow::Result;
use tracing::{debug, info};

use super::interpreter::{Interpreter, MinorVersion, OLDEST, is_shim};
use crate::error::hinted;
use crate::exec::mutex::lock;
use crate::exec::settings::Warn;

/// A version, and whether the build is to be free-threaded.
type WantedBuild = (MinorVersion, bool);

pub struct Interpreters {
    named: Option<Arc<Interpreter>>,
    installed: Mutex<HashMap<WantedBuild, Option<Arc<Interpreter>>>>,
    default: Mutex<Option<Arc<Interpreter>>>,
    /// The recorded versions whose choice is in the log. `None` stands for programs that name no version.
    logged: Mutex<HashSet<Option<MinorVersion>>>,
    warned: Once,
    warn: Warn,
}

impl Interpreters {
    /// `named` is the value of `--python`, which overrides every record.
    pub fn new(named: Option<&Path>, warn: Warn) -> Result<Interpreters> {
        let named = match named {
            Some(path) => Some(Arc::new(probe_named(path)?)),
            None => None,
        };
        let (installed, default, logged) = Default::default();
        Ok(Interpreters { named, installed, default, logged, warned: Once::new(), warn })
    }

    pub fn named(&self) -> Option<&Interpreter> {
        self.named.as_deref()
    }

    /// Also gives the recorded version if another has to stand in, for [`Self::warn_of_missing`].
    pub fn choose(&self, recorded: Option<&str>) -> Result<(Arc<Interpreter>, Option<MinorVersion>)> {
        if let Some(named) = &self.named {
            self.log_choice(None, named, format_args!("--python names it"));
            return Ok((named.clone(), None));
        }
        let Some(wanted) = recorded.and_then(parse_minor) else {
            let default = self.default()?;
            self.log_choice(None, &default, format_args!("no version is recorded, and it is the first `python3`"));
            return Ok((default, None));
        };
        let (major, minor) = wanted;
        if let Some(installed) = self.installed(wanted, recorded.is_some_and(names_free_threading)) {
            self.log_choice(Some(wanted), &installed, format_args!("{major}.{minor} is the recorded version"));
            return Ok((installed, None));
        }
        let default = self.default()?;
        let fault = fault_of(wanted);
        let reason = format_args!("the recorded {major}.{minor} {fault}, and it is the first `python3`");
        self.log_choice(Some(wanted), &default, reason);
        Ok((default, Some(wanted)))
    }

    /// Only the first time.
    pub fn warn_of_missing(&self, missing: MinorVersion) -> Result<()> {
        let ((major, minor), fault, default) = (missing, fault_of(missing), self.default()?);
        self.warned.call_once(|| {
            (self.warn)(&format!(
                "some blocks were recorded with Python {major}.{minor}, which {fault}; using Python {} instead, so \
                 results may drift (choose an interpreter with --python)",
                default.version
            ));
        });
        Ok(())
    }

    /// Logs once for each recorded version.
    fn log_choice(&self, recorded: Option<MinorVersion>, python: &Interpreter, reason: std::fmt::Arguments) {
        if lock(&self.logged).insert(recorded) {
            info!("chose the interpreter {} (Python {}): {reason}", python.executable().display(), python.version);
        }
    }

    /// The other kind of build is taken only if no build of the wanted kind is installed.
    pub fn installed(&self, minor: MinorVersion, is_free_threaded: bool) -> Option<Arc<Interpreter>> {
        if minor < OLDEST {
            return None;
        }
        lock(&self.installed)
            .entry((minor, is_free_threaded))
            .or_insert_with(|| self.find(minor, is_free_threaded))
            .clone()
    }

    fn find(&self, minor: MinorVersion, is_free_threaded: bool) -> Option<Arc<Interpreter>> {
        let name = format!("python{}.{}", minor.0, minor.1);
        let mut paths = if is_free_threaded { candidates(&format!("{name}t")) } else { Vec::new() };
        paths.extend(candidates(&name));
        let mut other_kind = None;
        for path in paths {
            match Interpreter::probe(&path) {
                Ok(python) if python.minor() == minor => {
                    if python.is_free_threaded() == is_free_threaded {
                        return Some(Arc::new(python));
                    }
                    other_kind.get_or_insert(Arc::new(python));
                }
                Ok(python) => debug!("passed over {}: it is Python {}", path.display(), python.version),
                Err(error) => debug!("passed over {}: {error:#}", path.display()),
            }
        }
        // `python3` need not have a sibling that is named for its version.
        match self.default() {
            Ok(python) if python.minor() == minor && python.is_free_threaded() == is_free_threaded => Some(python),
            Ok(python) if python.minor() == minor => other_kind.or(Some(python)),
            _ => other_kind,
        }
    }

    fn default(&self) -> Result<Arc<Interpreter>> {
        let mut default = lock(&self.default);
        if let Some(default) = &*default {
            return Ok(default.clone());
        }
        let mut first_fault = None;
        for path in commands("python3") {
            match Interpreter::probe(&path) {
                Ok(python) => return Ok(default.insert(Arc::new(python)).clone()),
                Err(error) => {
                    debug!("passed over {}: {error:#}", path.display());
                    first_fault.get_or_insert(format!("cannot use {}: {error:#}", path.display()));
                }
            }
        }
        let message = first_fault.unwrap_or_else(|| "found no `python3` on PATH".into());
        Err(hinted(message, "install CPython 3.9 or later, or name an interpreter with --python"))
    }
}

fn fault_of(missing: MinorVersion) -> &'static str {
    if missing < OLDEST { "is not supported" } else { "is not installed" }
}

fn probe_named(named: &Path) -> Result<Interpreter> {
    let is_bare_name = named.components().count() == 1 && !named.is_file();
    let on_path = if is_bare_name { commands(named).into_iter().next() } else { None };
    let path = match on_path {
        Some(found) => found,
        None if named.is_dir() => named.join("bin/python3"),
        None => Path::new(".").join(named),
    };
    Interpreter::probe(&path).map_err(|error| {
        let message = format!("cannot use {} as the interpreter: {error:#}", named.display());
        hinted(message, "give --python the path of CPython 3.9 or later")
    })
}

/// The version in `3.12`, `3.12.14`, `Python 3.12.1 (main)` or `cpython-3.12.1-linux`, with its patch number.
fn parse_version(text: &str) -> Option<(MinorVersion, u32)> {
    let mut parts = text.trim_start_matches(|c: char| !c.is_ascii_digit()).split('.');
    let major = parts.next()?.parse::<u8>().ok()?;
    let mut number = || parts.next()?.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u8>().ok();
    Some(((major.into(), number()?.into()), number().unwrap_or(0).into()))
}

fn parse_minor(text: &str) -> Option<MinorVersion> {
    parse_version(text).map(|(minor, _)| minor).filter(|(major, _)| matches!(major, 2 | 3))
}

/// As in `3.14t`, `3.14.0t` or `3.14.0 free-threading build`.
fn names_free_threading(version: &str) -> bool {
    let has_suffix =
        |word: &str| word.strip_suffix('t').is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_digit()));
    version.contains("free-thread") || version.split(' ').any(has_suffix)
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Each file of that name in the active environment and on PATH.
pub fn commands(name: impl AsRef<Path>) -> Vec<PathBuf> {
    let active = variable("VIRTUAL_ENV").map(|root| root.join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = active.into_iter().chain(env::split_paths(&path));
    folders.map(|folder| folder.join(&name)).filter(|path| path.is_file()).collect()
}

fn candidates(name: &str) -> Vec<PathBuf> {
    let in_home = |path: &str| Some(variable("HOME")?.join(path));
    let pyenv_root = variable("PYENV_ROOT").or_else(|| in_home(".pyenv"));
    let pyenv = managed(pyenv_root.as_ref().map(|root| root.join("versions")), name);
    let data = variable("XDG_DATA_HOME").or_else(|| in_home(".local/share"));
    let uv = managed(variable("UV_PYTHON_INSTALL_DIR").or_else(|| Some(data?.join("uv/python"))), name);
    // A shim is slow to ask, and has no choice to make when pyenv holds one such version.
    let without_shim = |path: PathBuf| match &pyenv[..] {
        [only] if is_shim(&path) && pyenv_root.as_ref().is_some_and(|root| path.starts_with(root)) => only.clone(),
        _ => path,
    };
    let on_path: Vec<_> = commands(name).into_iter().map(without_shim).collect();
    [on_path, pyenv, uv].concat()
}

/// The interpreters called `name` in a version manager's folder, newest first.
fn managed(versions: Option<PathBuf>, name: &str) -> Vec<PathBuf> {
    let entries = versions.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .map(|entry| (parse_version(&entry.file_name().to_string_lossy()), entry.path().join("bin").join(name)))
        .filter(|(_, path)| path.is_file())
        .collect();
    found.sort();
    found.into_iter().rev().map(|(_, path)| path).collect()
}

#[cfg(test)]
mod tests {
    use super::parse_minor;

    #[test]
    fn reads_the_minor_version_from_what_blocks_hold() {
        for text in ["3.12", "3.12.14", "Python 3.12.1 (main, Jan 1 2026)", "CPython 3.12.0rc1", "3.12+"] {
            assert_eq!(parse_minor(text), Some((3, 12)), "{text}");
        }
        for junk in ["", "3", "three", "3.", "3.x", "../../bin/sh", "3.99999999999", "٣.١٢", "7.3.1"] {
            assert_eq!(parse_minor(junk), None, "{junk}");
        }
    }
}
