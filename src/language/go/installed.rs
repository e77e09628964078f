//! Finds Go, and has it compile the standard packages and the libraries that code imports.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};

use super::imports::is_of_library;
use crate::exec::{Toolchain, ToolchainChoice, answer_of};
use crate::language::finding::{self, text_of};

/// Facts.
pub const COMPILER: &str = "compiler";
pub const LINKER: &str = "linker";
const GO_COMMAND: &str = "go";
const CACHE: &str = "cache";

const OLDEST_MINOR_VERSION: u32 = 18;

/// The compiled file of each package, by its import path.
pub type Compiled = BTreeMap<String, String>;

/// By toolchain, libraries and import path. Asking `go` takes longer than compiling a case.
type Question = (PathBuf, Vec<PathBuf>, String);
static ANSWERS: Mutex<BTreeMap<Question, Compiled>> = Mutex::new(BTreeMap::new());

pub fn find(choice: &ToolchainChoice) -> Result<Toolchain> {
    let go = finding::program(choice, &["go"])?;
    let said = answer_of(offline(&go).args(["env", "GOROOT", "GOTOOLDIR", "GOCACHE", "GOVERSION"]))?;
    let [root, tools, cache, version] = said.lines().collect::<Vec<_>>()[..] else { bail!("`go env` says too little") };
    let version = version.trim_start_matches("go").split(' ').next().unwrap_or_default();
    if minor_version(version).is_some_and(|minor| minor < OLDEST_MINOR_VERSION) {
        bail!("{} is of version {version}", go.display());
    }
    std::fs::create_dir_all(cache)
        .ok()
        .filter(|()| cache.starts_with('/'))
        .context("Go has no build cache; set GOCACHE")?;
    let tool = |name: &str| Path::new(tools).join(name);
    let mut toolchain = Toolchain::introduced(tool("compile"), &["-V"])?;
    toolchain.version = format!("go {version}");
    toolchain.installed = finding::outermost([root, tools].map(PathBuf::from));
    toolchain.libraries = finding::libraries(choice)?;
    toolchain.for_compiler = vec![PathBuf::from(cache)];
    toolchain.out_of_memory = ["out of memory", "cannot allocate memory"].map(str::to_owned).into();
    // A traceback holds addresses. With this `PWD`, the compiler writes the same paths whatever its folder is.
    let environment = [("GOTRACEBACK", "none"), ("GOROOT", root), ("PWD", "/proc/self/cwd")];
    toolchain.environment = environment.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    toolchain.note(COMPILER, [text_of(tool("compile"))]);
    toolchain.note(LINKER, [text_of(tool("link"))]);
    toolchain.note(GO_COMMAND, [text_of(go)]);
    toolchain.note(CACHE, [cache]);
    Ok(toolchain)
}

/// The 21 of `1.21.3`.
pub fn minor_version(version: &str) -> Option<u32> {
    version.strip_prefix("1.")?.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
}

/// `go`, which neither downloads anything nor heeds settings that would change what it compiles.
fn offline(go: &Path) -> Command {
    let mut command = Command::new(go);
    command.current_dir("/").envs([
        ("GOPROXY", "off"),
        ("GOTOOLCHAIN", "local"),
        ("GOWORK", "off"),
        ("GOSUMDB", "off"),
    ]);
    command.envs([("CGO_ENABLED", "0"), ("GOFLAGS", "-buildvcs=false"), ("GOVCS", "*:off")]);
    for name in ["GOOS", "GOARCH", "GOEXPERIMENT", "GOAMD64"] {
        command.env_remove(name);
    }
    command
}

/// The package at `path` and all that it imports. Empty if there is no such package, which the compiler then reports.
pub fn compiled(toolchain: &Toolchain, path: &str) -> Result<Compiled> {
    // `go` runs outside the sandbox, so a case may only name a package: no folder, file, pattern or option.
    let is_element = |element: &str| {
        element.starts_with(|it: char| it.is_ascii_alphanumeric())
            && element.chars().all(|it| it.is_ascii_alphanumeric() || "-._~".contains(it))
    };
    let is_pattern = path.contains("...") || ["all", "std", "cmd", "tool", "work"].contains(&path);
    if !path.split('/').all(is_element) || is_pattern || path.ends_with(".go") || path.len() > 200 {
        return Ok(Compiled::new());
    }
    let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    let question = (toolchain.executable.clone(), toolchain.libraries.clone(), path.to_owned());
    if let Some(known) = answers.get(&question) {
        return Ok(known.clone());
    }
    let mut found = if is_of_library(path) { Compiled::new() } else { listed(toolchain, None, path)? };
    for library in &toolchain.libraries {
        if found.is_empty() {
            found = listed(toolchain, Some(library), path)?;
        }
    }
    answers.insert(question, found.clone());
    Ok(found)
}

fn listed(toolchain: &Toolchain, library: Option<&Path>, path: &str) -> Result<Compiled> {
    let go = toolchain.fact(GO_COMMAND).first().context("Go was not found")?;
    let mut command = offline(Path::new(go));
    command.envs(toolchain.fact(CACHE).iter().map(|cache| ("GOCACHE", cache)));
    match library {
        Some(module) if module.join("go.mod").exists() => command.current_dir(module).env("GO111MODULE", "on"),
        _ => command.env("GO111MODULE", "off").env("GOPATH", library.unwrap_or(Path::new("/nonexistent"))),
    };
    let format = "package\t{{.ImportPath}}\t{{.Export}}\t{{.Standard}}";
    let said = answer_of(command.args(["list", "-e", "-export", "-deps", "-f", format, "--", path]))?;
    let mut compiled = Compiled::new();
    for line in said.lines() {
        match line.split('\t').collect::<Vec<_>>()[..] {
            ["package", "unsafe", ..] => {}
            ["package", "runtime", "", _] => bail!("Go cannot compile its own runtime"),
            ["package", _, "", _] => return Ok(Compiled::new()),
            ["package", name, file, _] => drop(compiled.insert(name.to_owned(), file.to_owned())),
            _ => {}
        }
    }
    Ok(compiled)
}
