//! Says which files of an output folder are a dataset's, so that a build replaces those and nothing else.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::layout::{TableFile, is_table_folder, names};
use super::read::Dataset;
use crate::digest::Digest;
use crate::output::{OutputFolder, OutputInventory, OutputKind, make_link_target};
use crate::progress::Progress;

const DATASET: OutputKind = OutputKind {
    command: "build",
    foreign_files: "caseforge did not write",
    // A reader must never see the tables of two builds together.
    file_by_file: None,
    could_be_own_file: |path| names::ALL.contains(&path) || TableFile::parse(path).is_some(),
    could_be_own_folder: is_table_folder,
    inventory,
};

/// A dataset on its way into an output folder. Dropping it removes the partial dataset.
pub struct Staging(OutputFolder);

impl Staging {
    /// Waits for any other build into `out`, finishes what a killed one left, and refuses a folder that is not ours.
    pub fn beside(out: &Path, progress: &dyn Progress) -> Result<Self> {
        make_link_target(out)?;
        Ok(Self(OutputFolder::claim(out, &DATASET, progress)?))
    }

    /// A folder for temporary files, on the output's disk.
    pub fn scratch(&self) -> &Path {
        self.0.scratch()
    }

    /// Makes the empty folder to write the new dataset into.
    pub fn begin(&self) -> Result<PathBuf> {
        self.0.begin()
    }

    pub fn publish(self) -> Result<()> {
        self.0.publish()
    }
}

fn inventory(folder: &Path) -> Result<OutputInventory> {
    let mut inventory = OutputInventory { owns_folders: true, ..OutputInventory::default() };
    if !folder.join(names::MANIFEST).exists() {
        return Ok(inventory);
    }
    let manifest = match Dataset::open(folder) {
        Ok(old) => old.manifest,
        // Its files are no longer known, but a newer format must not be mistaken for a stranger's folder.
        Err(error) if crate::ingest::is_dataset(folder) => return Err(error),
        Err(_) => return Ok(inventory),
    };
    if !manifest.files.is_empty() {
        inventory.files.extend([names::MANIFEST, names::SUMS].map(String::from));
    }
    if manifest.dataset.check().is_ok() {
        inventory.named_by_user.extend(manifest.dataset.files);
    }
    for entry in manifest.files {
        // These are the files that people edit by hand.
        if (entry.path == names::CARD || inventory.named_by_user.contains(&entry.path))
            && let Ok(bytes) = std::fs::read(folder.join(&entry.path))
            && Digest::of(bytes).to_string() != entry.sha256
        {
            inventory.edited = Some(entry.path.clone());
        }
        inventory.files.insert(entry.path);
    }
    Ok(inventory)
}
