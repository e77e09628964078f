//! The Croissant description of a dataset.

use super::Manifest;
use super::summary::Summary;

/// `manifest` lists the tables' files, and not yet this one.
pub fn render(manifest: &Manifest, _summary: &Summary) -> String {
    format!("{:#}\n", serde_json::json!({"identifier": manifest.dataset_sha256}))
}
