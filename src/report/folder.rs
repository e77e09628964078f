//! The files of the site. A marker file lists them, so that the next report replaces those and nothing else.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use crate::ingest::OUTPUT_MARKER;
use crate::output::{OutputFolder, OutputInventory, OutputKind, PublishOrder};
use crate::relative_path::file_name;

pub const OVERVIEW: &str = "index.html";
pub const CASES: &str = "cases";
pub const LIST: &str = "list";
pub const PACKS: &str = "packs";
const FOLDERS: [&str; 3] = [CASES, LIST, PACKS];

const MARKER_HEADING: &str = "caseforge report: the next report replaces the files listed below";

pub const REPORT: OutputKind = OutputKind {
    command: "report",
    foreign_files: "are not part of a caseforge report",
    file_by_file: Some(PublishOrder { listing: OUTPUT_MARKER, front_page: OVERVIEW }),
    could_be_own_file: is_site_file,
    could_be_own_folder: |path| FOLDERS.contains(&path),
    inventory,
};

/// The folder that a new site is written to, before it is published.
pub struct NewSite(PathBuf);

impl NewSite {
    /// Starts a site that is to hold `files`.
    pub fn begin(output: &OutputFolder, files: impl Iterator<Item = String>) -> Result<Self> {
        let site = Self(output.begin()?);
        let mut marker = format!("{MARKER_HEADING}\n");
        for file in files {
            marker += &file;
            marker.push('\n');
        }
        site.write(OUTPUT_MARKER, &marker)?;
        for folder in FOLDERS {
            fs::create_dir(site.0.join(folder))?;
        }
        Ok(site)
    }

    pub fn write(&self, relative: &str, text: &str) -> Result<()> {
        let mut file = fs::File::create_new(self.0.join(relative))?;
        file.write_all(text.as_bytes())?;
        // Without its marker, what a power cut left of a site would be taken for the user's files.
        if relative == OUTPUT_MARKER {
            file.sync_all()?;
        }
        Ok(())
    }
}

fn is_site_file(path: &str) -> bool {
    let name = file_name(path);
    let has_our_extension = [".html", ".css", ".js"].iter().any(|extension| name.ends_with(extension));
    path == OUTPUT_MARKER || (has_our_extension && !name.starts_with('.'))
}

fn inventory(folder: &Path) -> Result<OutputInventory> {
    let marker = folder.join(OUTPUT_MARKER);
    if !marker.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Ok(OutputInventory::default());
    }
    let bytes = fs::read(&marker)?;
    let text = String::from_utf8_lossy(&bytes);
    let mut lines = text.lines();
    if lines.next() != Some(MARKER_HEADING) {
        return Ok(OutputInventory::default());
    }
    let files = lines.chain([OUTPUT_MARKER]).map(String::from).collect();
    Ok(OutputInventory { files, owns_folders: true, ..OutputInventory::default() })
}
