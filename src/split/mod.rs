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
mod upgrade;

pub use assign::{Assignment, assign};
pub use chain::{Link, LinkKind};
pub use graph::Graph;
pub use lock::{LINK_RULES_VERSION, Lock, Pin, PinKind};
pub use member::{Member, Standing};
pub use options::{Options, Similarity, Split, Weights};
pub use upgrade::assign_from_older_lock;
