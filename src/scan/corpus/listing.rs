//! Walks the paths of a corpus.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use crate::error::hinted;

/// They hold a tool's own copies, packed so that no reader of the corpus would see them.
const TOOL_FOLDERS: [&str; 3] = [".git", ".hg", ".svn"];

pub struct CorpusFile {
    /// As the user would type it.
    pub path: PathBuf,
    /// Where it goes in a copy of the corpus.
    pub relative: PathBuf,
    pub bytes: u64,
    /// Why it cannot be read, if the walk has shown that.
    pub fault: Option<String>,
}

/// In the order of their names. Links are followed.
pub fn list(paths: &[PathBuf]) -> Result<impl Iterator<Item = CorpusFile>> {
    if let Some(missing) = paths.iter().find(|path| !path.exists()) {
        let hint = "give folders of source or Markdown files, or JSONL or Parquet files";
        return Err(hinted(format!("{} does not exist", missing.display()), hint));
    }
    Ok(paths.iter().flat_map(move |root| {
        let own_name = std::path::absolute(root).ok().and_then(|root| root.file_name().map(PathBuf::from));
        let prefix = own_name.filter(|_| paths.len() > 1 || !root.is_dir()).unwrap_or_default();
        let is_content =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !TOOL_FOLDERS.iter().any(|it| entry.file_name() == *it);
        let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_content);
        walk.filter_map(move |entry| {
            let file = |path: &Path, bytes, fault| {
                let relative = prefix.iter().chain(path.strip_prefix(root).unwrap_or(path)).collect();
                CorpusFile { path: path.to_owned(), relative, bytes, fault }
            };
            match entry {
                // A pipe counts only where it was named, since reading one that nobody writes to would never end.
                Ok(entry) if entry.file_type().is_file() || entry.depth() == 0 && !entry.file_type().is_dir() => {
                    let size = entry.metadata().ok().filter(|status| status.is_file()).map(|status| status.len());
                    Some(file(entry.path(), size.unwrap_or(u64::MAX), None))
                }
                Ok(_) => None,
                Err(error) if error.loop_ancestor().is_some() => None,
                Err(error) => {
                    let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                    Some(file(error.path().unwrap_or(root), 0, Some(cause)))
                }
            }
        })
    }))
}
