//! Says which files of an output folder are a dataset's, so that a build replaces those and nothing else.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::layout::{Format, Table, TableFile, names};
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

/// Whether `path` is the folder of a format, or of a table in one.
fn is_table_folder(path: &str) -> bool {
    let is_format = |name: &str| Format::ALL.iter().any(|format| format.name() == name);
    match path.split_once('/') {
        Some((format, name)) => is_format(format) && Table::ALL.iter().any(|table| table.name() == name),
        None => is_format(path),
    }
}

fn inventory(folder: &Path) -> Result<OutputInventory> {
    let mut inventory = OutputInventory { owns_folders: true, ..OutputInventory::default() };
    if !folder.join(names::MANIFEST).exists() {
        return Ok(inventory);
    }
    let listed = match Dataset::open(folder) {
        Ok(old) => old.manifest.files,
        // Its files are no longer known, but a newer format must not be mistaken for a stranger's folder.
        Err(error) if crate::ingest::is_dataset(folder) => return Err(error),
        Err(_) => return Ok(inventory),
    };
    if !listed.is_empty() {
        inventory.files.extend([names::MANIFEST, names::SUMS].map(String::from));
    }
    for entry in listed {
        // The card is the one file that people edit by hand.
        if entry.path == names::CARD
            && let Ok(card) = std::fs::read(folder.join(names::CARD))
            && Digest::of(card).to_string() != entry.sha256
        {
            inventory.edited = Some(names::CARD);
        }
        inventory.files.insert(entry.path);
    }
    Ok(inventory)
}
