//! Finds a toolchain's program, and the folders around it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::exec::ToolchainChoice;

/// The program that the user chose, or else the first of `names` on `PATH`. Links are not followed, because
/// compilers act by the name that they are called by.
pub fn program(choice: &ToolchainChoice, names: &[&str]) -> Result<PathBuf> {
    let folders: Vec<_> = match &choice.path {
        Some(path) if is_program(path) => return Ok(path.clone()),
        Some(path) if path.is_dir() => vec![path.join("bin"), path.clone()],
        Some(path) => bail!("{} is no program and no folder", path.display()),
        None => std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect(),
    };
    let candidates = names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    let place = choice.path.as_ref().map_or("on PATH".to_owned(), |path| format!("in {}", path.display()));
    candidates
        .filter(|path| path.is_absolute())
        .find(|path| is_program(path))
        .with_context(|| format!("there is no `{}` {place}", names[0]))
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Those of `paths` that exist, with links resolved, and without any that is inside another.
pub fn outermost(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<_> = paths.into_iter().filter_map(|path| path.canonicalize().ok()).collect();
    paths.sort();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    paths
}

/// The user's libraries, with links resolved.
pub fn libraries(choice: &ToolchainChoice) -> Result<Vec<PathBuf>> {
    let resolved =
        |path: &PathBuf| path.canonicalize().with_context(|| format!("cannot open the library {}", path.display()));
    choice.libraries.iter().map(resolved).collect()
}

/// The files in `folder` with this extension, in order.
pub fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> =
        entries.map(|it| it.path()).filter(|it| it.extension() == Some(extension.as_ref())).collect();
    files.sort();
    files
}

pub fn text_of(path: impl AsRef<Path>) -> String {
    path.as_ref().display().to_string()
}

/// What stands between the first `before` in `text` and the next `after`.
pub fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}
