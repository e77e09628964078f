//! Running programs: engines, limits, the sandbox and the cache.

mod cache;
mod cli;
mod fidelity;
mod limits;
mod pair;
mod sandbox;
mod support;
