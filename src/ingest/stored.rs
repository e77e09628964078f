//! A built dataset as input. Its format is known only above this module, so the caller brings the reader.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::digest::Digest;
use crate::pyjson::Object;

/// The files of cases of the dataset in a folder.
pub type DatasetReader = fn(&Path) -> Result<Vec<StoredFile>>;

pub struct StoredFile {
    /// Relative to the dataset.
    pub path: PathBuf,
    pub sha256: Digest,
    pub cases: Box<dyn Iterator<Item = Result<StoredCase>>>,
}

pub struct StoredCase {
    pub record: Object,
    pub split: String,
    pub split_group: String,
}
