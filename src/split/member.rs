//! A record, as far as splitting knows it.

use crate::record::Links;
use crate::select::Claim;

/// The same for every tier, so that public and member builds get the same splits.
/// Records that join in an earlier standing are not blamed for a conflict with a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// Links others, but is in no split.
    Rejected,
    Withheld,
    Public,
}

pub struct Member<'a> {
    pub id: &'a str,
    pub category: &'a str,
    pub links: &'a Links,
    pub standing: Standing,
    /// The splits that it is assigned to, each one of the options'.
    pub claims: &'a [Claim],
}
