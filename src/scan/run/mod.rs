//! Finds code that solves a case in other words: takes the functions of a document, shortlists cases for each, and has
//! the grader try them.

mod candidates;
mod kinds;
mod proof;
mod shortlist;
mod trials;

pub use shortlist::{Attempt, Profile, Shortlist, Wanted};
pub use trials::{Trials, Unproven};
