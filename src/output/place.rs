//! Where an `--out` really is, and whether a command may write there.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;

use crate::error::hinted;
use crate::files::real_path;

/// Refuses a file or a folder that would become part of `dataset`.
pub fn refuse_inside_dataset(out: &Path, dataset: &Path) -> Result<()> {
    if real_out(out)?.starts_with(fs::canonicalize(dataset)?) {
        let message = format!("{} is inside the dataset, which would then fail its audit", out.display());
        return Err(hinted(message, "choose an --out beside the dataset"));
    }
    Ok(())
}

/// If `out` is a link to a folder that does not exist yet, makes that folder.
pub fn make_link_target(out: &Path) -> Result<()> {
    if out.is_symlink() && !out.exists() {
        fs::create_dir_all(out.with_file_name(fs::read_link(out)?))?;
    }
    Ok(())
}

/// The real place of an output folder, so that a link to it stays a link and two spellings share one lock.
pub(super) fn resolve_folder(out: &Path) -> Result<PathBuf> {
    let resolved = real_out(out)?;
    // Every link that leads somewhere has been followed by now.
    if let Some(link) = resolved.ancestors().find(|part| part.is_symlink()) {
        let message = format!("{} is a link that leads nowhere", link.display());
        return Err(hinted(message, "make the folder that it names"));
    }
    if resolved.exists() && !resolved.is_dir() {
        return Err(hinted(format!("{} is a file, not a folder", out.display()), "choose another --out"));
    }
    Ok(resolved)
}

fn real_out(out: &Path) -> Result<PathBuf> {
    real_path(out).with_context(|| format!("cannot use {:?} as the output", out.as_os_str()))
}

/// Exchanging such a folder would leave the user's shell in one that is deleted.
pub(super) fn holds_working_folder(folder: &Path) -> bool {
    folder.parent().is_none() || std::env::current_dir().is_ok_and(|current| current.starts_with(folder))
}

/// Whether we can make a folder beside this one, and rename files from there into it.
pub(super) fn can_work_beside(folder: &Path) -> bool {
    let Some(parent) = folder.parent() else { return false };
    let (Ok(inner), Ok(outer)) = (folder.metadata(), parent.metadata()) else {
        // The folder is still to be made, which needs the same rights.
        return true;
    };
    inner.dev() == outer.dev()
        && !is_mount_point(folder)
        && rustix::fs::access(parent, rustix::fs::Access::WRITE_OK).is_ok()
}

/// A folder that is mounted from the same disk has the device number of its parent, so the kernel must be asked.
#[cfg(target_os = "linux")]
fn is_mount_point(folder: &Path) -> bool {
    use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
    statx(CWD, folder, AtFlags::empty(), StatxFlags::empty())
        .is_ok_and(|status| status.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

#[cfg(not(target_os = "linux"))]
fn is_mount_point(_: &Path) -> bool {
    false
}
