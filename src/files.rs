//! Replaces a file so that no reader and no crash sees half of it.

use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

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

/// Whether `path`, which need not exist, is `folder` or lies below it.
pub fn is_inside(path: &Path, folder: &Path) -> bool {
    let real = |path: &Path| std::fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    let folder = real(folder);
    folder.is_some() && path.ancestors().any(|ancestor| real(ancestor) == folder)
}

/// Whether two paths lead to one file that exists.
pub fn is_same(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
