//! What one command's output folder holds, and so which entries in it are someone else's.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

/// Paths here are relative to the output folder.
pub struct OutputKind {
    /// The command that writes it, such as `build`.
    pub command: &'static str,
    /// Completes "DIR holds files that …".
    pub foreign_files: &'static str,
    /// How to publish into a folder that cannot be exchanged whole, such as a mount point. `None` refuses one.
    pub file_by_file: Option<PublishOrder>,
    /// Whether the command could have written a file with this path.
    pub could_be_own_file: fn(&str) -> bool,
    pub could_be_own_folder: fn(&str) -> bool,
    /// Reads what the output in a folder says about its own files.
    pub inventory: fn(&Path) -> Result<OutputInventory>,
}

pub struct PublishOrder {
    /// The file that lists the others. It arrives first, so that they are known as ours even after a kill.
    pub listing: &'static str,
    /// The file that readers start from. It leaves first and arrives last, so that it never leads to a missing one.
    pub front_page: &'static str,
}

#[derive(Default)]
pub struct OutputInventory {
    pub files: HashSet<String>,
    /// Whether folders with our names count as ours.
    pub owns_folders: bool,
    /// Those of `files` that cannot be known by their names, since the user chose them.
    pub named_by_user: HashSet<String>,
    /// A file of ours that someone has changed since.
    pub edited: Option<String>,
}

#[derive(Default)]
pub(super) struct SortedEntries {
    pub own_files: Vec<PathBuf>,
    /// Files, links and whole folders.
    pub foreign: Vec<PathBuf>,
}

impl OutputKind {
    /// Sorts what `folder` holds by its inventory or, with none, by names alone. It follows no link.
    pub(super) fn sort_entries(&self, folder: &Path, inventory: Option<&OutputInventory>) -> Result<SortedEntries> {
        let owns_folders = inventory.is_none_or(|inventory| inventory.owns_folders);
        let is_listed = |name: &str| inventory.is_none_or(|inventory| inventory.files.contains(name));
        let named_by_user = match inventory {
            Some(inventory) => inventory.named_by_user.clone(),
            None => (self.inventory)(folder).unwrap_or_default().named_by_user,
        };
        let could_be_own = |name: &str| (self.could_be_own_file)(name) || named_by_user.contains(name);
        let mut sorted = SortedEntries::default();
        let mut walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry?;
            let relative = entry.path().strip_prefix(folder)?;
            let name = relative.to_str().unwrap_or_default();
            if entry.file_type().is_dir() {
                if !(owns_folders && (self.could_be_own_folder)(name)) {
                    sorted.foreign.push(relative.to_owned());
                    walk.skip_current_dir();
                }
            } else if entry.file_type().is_file() && is_listed(name) && could_be_own(name) {
                sorted.own_files.push(relative.to_owned());
            } else {
                sorted.foreign.push(relative.to_owned());
            }
        }
        Ok(sorted)
    }

    /// Whether a foreign entry may stay beside our files: a dot entry such as `.git`, unless we need its name.
    pub(super) fn tolerates(&self, relative: &Path) -> bool {
        let is_hidden = relative.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".");
        is_hidden && !relative.to_str().is_some_and(self.could_be_own_file)
    }
}
