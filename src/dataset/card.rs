//! The Hugging Face dataset card.

use super::Manifest;
use super::summary::Summary;

/// `manifest` lists the tables' files, and not yet the card itself.
pub fn render(manifest: &Manifest, _summary: &Summary) -> String {
    format!("# Verified bug cases\n\nDataset digest: `{}`\n", manifest.dataset_sha256)
}
