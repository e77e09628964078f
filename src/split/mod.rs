//! Links records into groups, deals the groups into splits, and pins them in a lock.
//! Sees no file, clock or thread count.

mod assign;
mod chain;
mod claims;
mod deal;
mod graph;
mod lists;
mod lock;
mod member;
mod options;
mod pin_table;
mod pins;
mod prefixes;
mod similar;
mod size_bands;
mod terms;
mod union;
mod upgrade;

pub use assign::{Assignment, assign};
pub use chain::{Chain, Link, LinkKind};
pub use graph::Graph;
pub use lock::{LINK_RULES_VERSION, Lock, Pin, PinKind};
pub use member::{Member, Standing};
pub use options::{Options, Similarity, Split, Weights};
pub use upgrade::assign_from_older_lock;
