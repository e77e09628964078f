//! Signed statements about a dataset: in-toto's, in a DSSE envelope, with an Ed25519 key. Proves nothing about the
//! dataset itself, which is the audit's job.

mod envelope;
mod keys;
mod statement;

pub use envelope::{open, seal};
pub use keys::{PublicKey, read_private_key, read_public_key};
pub use statement::Statement;
