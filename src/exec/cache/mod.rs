//! Remembers executions between runs. The cache is an aid: when it fails, we say so once and go on without it.

mod engine;
mod folder;
mod key;
mod saved;
mod saved_only;
mod store;

pub(super) use engine::CachingEngine;
pub use folder::{CacheUsage, clear, default_folder, usage};
pub use saved_only::NotSaved;
pub(super) use saved_only::SavedOnlyEngine;
