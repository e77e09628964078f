//! Measures how strong a case's checks are, and makes stronger ones. Every verdict comes from the one grader.
//!
//! A *mutant* is `fixed` with one small fault. The checks *kill* it if they fail it, and otherwise it *survives*.
//!
//! ```text
//! let study = Study { verified, suites, sampling, executor, threads };
//! let measured = study.measure()??;                    // mutants, killed, survivors
//! let suite = study.harden(&measured, &Inputs { .. })??; // calls that kill survivors, and many others
//! ```

mod budget;
mod calls;
mod harden;
mod leniency;
mod measure;
mod mutants;
mod scripts;
mod study;
mod tokens;
mod wrapping;

pub use harden::{Disputed, Hardening, Inputs};
pub use measure::{Measured, Strength};
pub use study::{Sampling, Skipped, Study, sharing_key};
