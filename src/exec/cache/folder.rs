//! The cache's folder as the user sees it: where it is, how large, and emptying it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::store::{self, is_damage};
use crate::error::hinted;

pub fn default_folder() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    Some(named.or_else(|| Some(std::env::home_dir()?.join(in_home)))?.join("caseforge"))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheUsage {
    pub entries: u64,
    pub bytes: u64,
}

pub fn usage(folder: &Path) -> Result<CacheUsage> {
    let entries = store::count(folder).map_err(|error| {
        let message = format!("cannot read the cache in {}: {error:#}", folder.display());
        if is_damage(&error) {
            hinted(message, "clear it; it holds nothing that cannot be run again")
        } else {
            anyhow::anyhow!(message)
        }
    })?;
    Ok(CacheUsage { entries, bytes: store::bytes(folder) })
}

/// Empties the cache, and says what it held. Other files in the folder are left alone.
pub fn clear(folder: &Path) -> Result<CacheUsage> {
    let before = CacheUsage { entries: store::count(folder).unwrap_or(0), bytes: store::bytes(folder) };
    store::remove(folder).with_context(|| format!("cannot clear the cache in {}", folder.display()))?;
    Ok(before)
}
