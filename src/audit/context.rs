//! What every step of an audit works with.

use super::finding::{Log, Reason};
use super::folder::Folder;
use super::rules::Rules;
use crate::dataset::Manifest;
use crate::progress::Progress;
use crate::text::counted;

pub(super) struct Context<'a> {
    pub folder: &'a Folder,
    pub manifest: &'a Manifest,
    pub rules: Rules,
    pub log: &'a Log,
    pub progress: &'a dyn Progress,
}

impl Context<'_> {
    /// Holds the number of rows that a file has against the manifest.
    pub fn check_rows(&self, path: &str, rows: usize) {
        let files = &self.manifest.files;
        let entry = files.binary_search_by(|entry| entry.path.as_str().cmp(path)).map(|index| &files[index]);
        if let Some(entry) = entry.ok().filter(|entry| entry.rows != rows as u64) {
            let message = format!("it has {}, but manifest.json says {}", counted(rows, "row"), entry.rows);
            self.log.about_file(Reason::CountMismatch, path, message);
        }
    }
}
