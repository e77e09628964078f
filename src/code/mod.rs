//! Reads Python source without an interpreter: tokens, the code under test, fixture sets and fingerprints.
//! Accepts any text, also code that does not parse. Knows no records.
//!
//! What this module returns shapes prompts and links, which datasets record by version. A change in its results
//! needs a new version of those rules, with the old one kept for audits.

mod fingerprint;
mod fixtures;
pub mod lexer;
mod names;
mod outline;

pub use fingerprint::Fingerprint;
pub use fixtures::FixtureSets;
pub use outline::{DEFAULT_ENTRY_POINT, Outline, Role, Statement};
