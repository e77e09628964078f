//! What a user says about splits in terms of records' fields: which records to keep, which split each belongs in, and
//! which fields link them. A build and an audit both ask this module, so they cannot disagree. Does no I/O.

mod condition;
mod date;
mod field;
mod rules;

pub use condition::Condition;
pub use date::is_iso_date;
pub use field::FieldPath;
pub use rules::{AssignRule, Claim, ClaimSource, Rules};
