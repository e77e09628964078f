//! Finds GCC or Clang, and asks it where its files are.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::family::Family;
use crate::exec::{Toolchain, ToolchainChoice, answer_of};
use crate::language::finding::{self, between, text_of};

/// Facts: what every compile step and every link step is given.
pub const COMPILE_OPTIONS: &str = "compile options";
pub const LINK_OPTIONS: &str = "link options";

/// Links C++ several times faster than the default linker.
const FAST_LINKER: &str = "-fuse-ld=gold";

pub fn find(family: &Family, choice: &ToolchainChoice) -> Result<Toolchain> {
    let arguments = ["-x", family.compiler_language, "-fsyntax-only", "-v", "/dev/null"];
    let mut toolchain = Toolchain::introduced(finding::program(choice, family.compilers)?, &arguments)?;
    let said = toolchain.introduction.1.clone();
    let version = |name: &str| {
        let rest = said.split_once(&format!("{name} version "))?.1;
        Some(format!("{name} {}", rest.split_whitespace().next()?))
    };
    toolchain.version = version("clang")
        .or_else(|| version("gcc"))
        .with_context(|| format!("{} is neither GCC nor Clang", toolchain.executable.display()))?;
    toolchain.installed = folders(&toolchain.executable, &said);
    toolchain.out_of_memory = vec!["std::bad_alloc".to_owned()];
    toolchain.libraries = finding::libraries(choice)?;
    for library in toolchain.libraries.clone() {
        let inside = |name: &str| text_of(Some(library.join(name)).filter(|it| it.is_dir()).unwrap_or(library.clone()));
        toolchain.note(COMPILE_OPTIONS, ["-isystem".to_owned(), inside("include")]);
        toolchain.note(LINK_OPTIONS, ["-L", &inside("lib"), "-Xlinker", "-rpath", "-Xlinker", &inside("lib")]);
    }
    if can_link_with(&toolchain.executable, FAST_LINKER) {
        toolchain.note(LINK_OPTIONS, [FAST_LINKER]);
    }
    Ok(toolchain)
}

/// Where the compiler has `said` that it looks for headers, for its own programs and for libraries.
fn folders(executable: &Path, said: &str) -> Vec<PathBuf> {
    let headers = between(said, "#include <...> search starts here:", "End of search list").unwrap_or_default();
    let listed = |name: &str| between(said, name, "\n").unwrap_or_default().split(':');
    let named = headers.lines().chain(listed("COMPILER_PATH=")).chain(listed("LIBRARY_PATH="));
    let mut folders: Vec<_> = named.map(|folder| PathBuf::from(folder.trim())).filter(|it| it.is_absolute()).collect();
    // A compiler that is not the system's has its assembler, its linker and their libraries beside it.
    let real = executable.canonicalize().unwrap_or_else(|_| executable.to_owned());
    if let Some(prefix) = real.ancestors().nth(2).filter(|prefix| folders.iter().any(|it| it.starts_with(prefix))) {
        folders.extend([prefix.join("bin"), prefix.join("lib")]);
    }
    finding::outermost(folders.into_iter().chain([real]))
}

fn can_link_with(executable: &Path, option: &str) -> bool {
    let Ok(folder) = tempfile::tempdir() else { return false };
    let mut command = Command::new(executable);
    command.args([option, "-shared", "-x", "c", "/dev/null", "-o", "probe"]).current_dir(folder.path());
    answer_of(command.env_clear().env("PATH", "/usr/bin:/bin").env("TMPDIR", folder.path())).is_ok()
}
