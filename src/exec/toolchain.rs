//! What we know about the installed compiler or runtime of a language other than Python.
//!
//! Each language finds its own and describes it here. Nothing in this module knows one language from another.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use super::mutex::lock;
use crate::text::{excerpt, last_line};

/// Installing or upgrading a package of the system changes a folder this near the top.
const DEPTH_OF_SYSTEM_FOLDERS: usize = 2;

/// What the user says of one language's toolchain.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolchainChoice {
    /// Its main program, or the folder that it is installed in.
    pub path: Option<PathBuf>,
    #[serde(default)]
    pub libraries: Vec<PathBuf>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Toolchain {
    /// As in `gcc 12.2.0`.
    pub version: String,
    /// The compiler, or the runtime of a language that has none.
    pub executable: PathBuf,
    /// The arguments with which it states its version, and all that it then printed.
    pub introduction: (Vec<String>, String),
    pub environment: Vec<(String, String)>,
    /// Its own files, which the compiler and programs may read.
    pub installed: Vec<PathBuf>,
    /// The user's libraries, which both may read too.
    pub libraries: Vec<PathBuf>,
    /// What only the compiler may read.
    pub for_compiler: Vec<PathBuf>,
    /// What it prints last when it has no memory left.
    pub out_of_memory: Vec<String>,
    /// What the language has found out, and needs for its commands.
    pub facts: BTreeMap<String, Vec<String>>,
    #[serde(skip)]
    pub found_later: FoundLater,
}

#[derive(Debug, Default)]
pub struct FoundLater {
    fingerprint: OnceLock<[u8; 32]>,
    /// Whether a program that is known to be sound has been built and run.
    pub has_worked: AtomicBool,
}

impl Toolchain {
    /// Asks `executable` for its version. The caller fills in the rest.
    pub fn introduced(executable: PathBuf, arguments: &[&str]) -> Result<Toolchain> {
        let answer = answer_of(Command::new(&executable).args(arguments).env_clear().current_dir("/"))?;
        let introduction = (arguments.iter().map(|&argument| argument.to_owned()).collect(), answer);
        Ok(Toolchain { executable, introduction, ..Toolchain::default() })
    }

    /// The values of a fact, or none.
    pub fn fact(&self, name: &str) -> &[String] {
        self.facts.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn note(&mut self, name: &str, values: impl IntoIterator<Item = impl Into<String>>) {
        self.facts.entry(name.to_owned()).or_default().extend(values.into_iter().map(Into::into));
    }

    /// For a toolchain that was found on another machine: fails unless this one has the same at the same paths.
    pub(super) fn check_is_here(&self) -> Result<()> {
        let arguments: Vec<_> = self.introduction.0.iter().map(String::as_str).collect();
        if Toolchain::introduced(self.executable.clone(), &arguments)?.introduction != self.introduction {
            bail!("its {} is not {}", self.executable.display(), self.version);
        }
        match self.libraries.iter().find(|path| !path.exists()) {
            Some(path) => bail!("it has no {}", path.display()),
            None => Ok(()),
        }
    }

    /// A digest that changes with the toolchain, and with any file of the user's libraries.
    pub(super) fn fingerprint(&self) -> &[u8; 32] {
        self.found_later.fingerprint.get_or_init(|| {
            let mut digest = Sha256::new();
            digest.update(serde_json::to_vec(self).unwrap_or_default());
            let own = self.installed.iter().chain([&self.executable]).map(|root| (root, DEPTH_OF_SYSTEM_FOLDERS));
            for (root, depth) in own.chain(self.libraries.iter().map(|root| (root, usize::MAX))) {
                for entry in
                    WalkDir::new(root).follow_links(true).max_depth(depth).sort_by_file_name().into_iter().flatten()
                {
                    let Ok(file) = entry.metadata() else { continue };
                    digest.update(entry.path().as_os_str().as_encoded_bytes());
                    digest
                        .update([0, file.len() as i64, file.mtime(), file.mtime_nsec()].map(i64::to_le_bytes).concat());
                }
            }
            digest.finalize().into()
        })
    }

    /// Paths that name this installation, longest first, each with the text that stands for it in stored output.
    pub(super) fn placeholders(&self) -> Vec<(String, String)> {
        let own = self.installed.iter().chain([&self.executable]).map(|path| (path, "<toolchain>"));
        let all = own.chain(self.libraries.iter().map(|path| (path, "<library>")));
        let mut placeholders: Vec<_> = all.map(|(path, text)| (path.display().to_string(), text.to_owned())).collect();
        placeholders.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        placeholders
    }
}

/// What a tool of the user's prints, on standard output or else on standard error. It runs outside the sandbox, so
/// it must never be given a case's code.
pub fn answer_of(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot start {name}"))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    if !output.status.success() {
        let first_error = stderr.lines().find(|line| line.starts_with("error"));
        let cause = first_error
            .or(last_line(&stderr))
            .map_or(output.status.to_string(), |line| excerpt(line.trim(), 300).into_owned());
        bail!("{name} fails: {cause}");
    }
    Ok(if stdout.trim().is_empty() { stderr } else { stdout })
}

/// The toolchains that have been looked for, by language.
pub(super) struct Toolchains {
    choices: BTreeMap<String, ToolchainChoice>,
    found: Mutex<HashMap<String, Arc<Toolchain>>>,
}

impl Toolchains {
    pub fn new(choices: BTreeMap<String, ToolchainChoice>) -> Toolchains {
        Toolchains { choices, found: Mutex::default() }
    }

    pub fn get(
        &self,
        language: &str,
        find: impl FnOnce(&ToolchainChoice) -> Result<Toolchain>,
    ) -> Result<Arc<Toolchain>> {
        let mut found = lock(&self.found);
        if let Some(toolchain) = found.get(language) {
            return Ok(toolchain.clone());
        }
        let toolchain = Arc::new(find(&self.choices.get(language).cloned().unwrap_or_default())?);
        found.insert(language.to_owned(), toolchain.clone());
        Ok(toolchain)
    }
}
