//! Carries out builds on this machine, in the sandbox and under limits, and keeps their products for the next run.

mod builder;
mod shelf;
mod tool;
mod warm;

pub use builder::Builder;
