//! Finds a dataset's cases in training data.
//!
//! ```text
//! case ── traces ── passages ── index ─┐
//!                                      ├─ align ── evidence ── findings
//! corpus ── documents ── tokens ───────┘
//! ```
//!
//! A *trace* is something by which a case can be recognised: a stage's code, its contract or its fixtures. `run` finds
//! what no text can show, by running a document's functions on the case's checks.

mod align;
mod cluster;
mod corpus;
mod evidence;
mod findings;
mod index;
mod indexing;
mod lines;
mod passage;
mod run;
mod scanner;
mod scanning;
mod targets;
mod tokens;
mod traces;
mod weights;

pub use cluster::ScanWorker;
pub use findings::{Evidence, Finding, Reason};
pub use run::{Profile, Shortlist, Trials, Unproven, Wanted};
pub use scanning::{Options, Summary, scan};
pub use targets::Search;
