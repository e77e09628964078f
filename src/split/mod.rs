//! Links records into groups, deals the groups into splits, and pins them in a lock.
//! Sees no file, clock or thread count.

mod assign;
mod chain;
mod deal;
mod graph;
mod lock;
mod member;
mod options;
mod pins;
mod similar;
mod union;

pub use assign::{Assignment, assign};
pub use chain::{Link, LinkKind};
pub use graph::Graph;
pub use lock::{Lock, Pin, PinKind};
pub use member::{Member, Standing};
pub use options::{Options, Similarity, Split, Weights};

/// Names the rules by which records are linked: `record::Links`, `code::Fingerprint` and this module's similarity.
/// Datasets and locks record it. A change to those rules takes a new number, and audits keep the old ones.
pub const LINK_RULES_VERSION: u32 = 1;
