//! Owns the folders that commands write: finds, locks and guards them, and publishes into them by rename.
//!
//! It does not know what a dataset or a report holds. An [`OutputKind`] tells it which files are ours.
//!
//! ```text
//! let output = OutputFolder::claim(out, &REPORT, progress)?;
//! fs::write(output.begin()?.join("index.html"), page)?;
//! output.publish()?; // Dropping it instead leaves the old output as it was.
//! ```

mod folder;
mod kind;
mod lock;
mod place;

pub use folder::OutputFolder;
pub use kind::{OutputInventory, OutputKind, PublishOrder};
pub use place::{make_link_target, refuse_inside_dataset};
