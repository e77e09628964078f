//! Replaces a file so that no reader and no crash sees half of it, and tells where a path really leads.

use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, |file| Ok(file.write_all(bytes)?))
}

/// Lets `write` fill a file beside `path`, and renames that over it. On an error `path` is as it was.
pub fn replace_with<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let cannot_write = || format!("cannot write {}", path.display());
    let old = std::fs::metadata(path).ok();
    // A pipe or a device, such as /dev/stdout, must be written to and not replaced.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return write(&mut std::fs::OpenOptions::new().write(true).open(path).with_context(cannot_write)?);
    }
    let target = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path)).with_context(cannot_write)?;
    let folder = target.parent().unwrap_or(&target);
    std::fs::create_dir_all(folder).with_context(cannot_write)?;
    let permissions = old.as_ref().map_or(PermissionsExt::from_mode(0o666), |old| old.permissions());
    let file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder).with_context(cannot_write)?;
    let mut writer = BufWriter::new(file);
    let result = write(&mut writer)?;
    let finish = || -> io::Result<()> {
        let file = writer.into_inner()?;
        // Only where a power cut could otherwise lose what was there before; syncing is slow.
        if old.is_some() {
            file.as_file().sync_all()?;
        }
        Ok(file.persist(&target).map(drop)?)
    };
    finish().with_context(cannot_write)?;
    Ok(result)
}

/// Where `path` leads, though its last parts may not exist yet. A link that leads nowhere is kept as it is.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
        if let Ok(existing) = real.canonicalize() {
            real = existing;
        }
    }
    Ok(real)
}

/// Whether `path`, which need not exist, is `folder` or lies below it. A link in the folder counts, wherever it leads.
pub fn is_inside(path: &Path, folder: &Path) -> bool {
    let (Ok(path), Ok(folder)) = (std::path::absolute(path), real_path(folder)) else { return false };
    for ancestor in path.ancestors() {
        if real_path(ancestor).is_ok_and(|real| real.starts_with(&folder)) {
            return true;
        }
        // What comes before a `..` is not on the way to the path.
        if ancestor.ends_with("..") {
            break;
        }
    }
    false
}

/// Whether two paths lead to one file that exists.
pub fn is_same(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
