//! Replaces a file so that no reader and no crash sees half of it, and tells where a path really leads.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use crate::janitor::Janitor;

pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, |file| Ok(file.write_all(bytes)?))
}

/// Lets `write` fill a file beside `path`, and renames that over it. On an error `path` is as it was.
pub fn replace_with<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let cannot_write = || format!("cannot write {}", path.display());
    let old = std::fs::metadata(path).ok();
    // A pipe or a device, such as /dev/stdout, must be written to and not replaced.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        let file = File::options().write(true).open(path).with_context(cannot_write)?;
        return write(&mut NamedWriter { file: &file, path });
    }
    let target = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path)).with_context(cannot_write)?;
    let folder = target.parent().unwrap_or(&target);
    std::fs::create_dir_all(folder).with_context(cannot_write)?;
    let draft = Draft::begin(folder).with_context(cannot_write)?;
    if let Some(old) = &old {
        // Some file systems have no modes.
        _ = draft.file.set_permissions(old.permissions());
    }
    let mut writer = BufWriter::new(NamedWriter { file: &draft.file, path });
    let result = write(&mut writer)?;
    writer.flush()?;
    drop(writer);
    // Only where a power cut could otherwise lose what was there before; syncing is slow.
    if old.is_some() {
        draft.file.sync_all().with_context(cannot_write)?;
    }
    draft.become_file(&target).with_context(cannot_write)?;
    Ok(result)
}

/// A file that is being written. Where the system allows, it has no name until it is whole, so a kill leaves nothing.
struct Draft {
    file: File,
    /// Otherwise it has a name from the start.
    name: Option<TemporaryName>,
}

impl Draft {
    fn begin(folder: &Path) -> io::Result<Draft> {
        if let Some(file) = nameless_file(folder) {
            return Ok(Draft { file, name: None });
        }
        let name = TemporaryName::inside(folder);
        Ok(Draft { file: File::create_new(&name.path)?, name: Some(name) })
    }

    fn become_file(self, target: &Path) -> io::Result<()> {
        if let Some(name) = &self.name {
            return std::fs::rename(&name.path, target);
        }
        let link_as = |path: &Path| {
            use rustix::fs::{AtFlags, CWD, linkat};
            linkat(CWD, path_of_descriptor(&self.file), CWD, path, AtFlags::SYMLINK_FOLLOW)
        };
        if link_as(target).is_ok() {
            return Ok(());
        }
        // A link replaces nothing, so the file needs another name for an instant.
        let name = TemporaryName::inside(target.parent().unwrap_or(target));
        link_as(&name.path)?;
        std::fs::rename(&name.path, target)
    }
}

#[cfg(target_os = "linux")]
fn nameless_file(folder: &Path) -> Option<File> {
    use rustix::fs::{Mode, OFlags};
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
    // Without `/proc` it could never be given a name.
    if path_of_descriptor(&file).exists() { Some(file) } else { None }
}

#[cfg(not(target_os = "linux"))]
fn nameless_file(_: &Path) -> Option<File> {
    None
}

/// A hidden name that is removed when this is dropped, or when caseforge dies.
struct TemporaryName {
    path: PathBuf,
    _janitor: Janitor,
}

impl TemporaryName {
    fn inside(folder: &Path) -> TemporaryName {
        use std::hash::{BuildHasher, RandomState};
        let path = folder.join(format!(".caseforge-{:016x}", RandomState::new().hash_one(std::process::id())));
        TemporaryName { _janitor: Janitor::of(&path), path }
    }
}

impl Drop for TemporaryName {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.path);
    }
}

/// Names the file in its errors, which reach the user through code that does not know it.
struct NamedWriter<'a> {
    file: &'a File,
    path: &'a Path,
}

impl Write for NamedWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes);
        written.map_err(|error| io::Error::new(error.kind(), format!("cannot write {}: {error}", self.path.display())))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// On Linux, a path that leads to an open file whatever has become of its name.
pub fn path_of_descriptor(file: &impl std::os::fd::AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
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
