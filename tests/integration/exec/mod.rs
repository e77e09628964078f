//! Running programs: engines, limits, the sandbox and the cache.

mod cache;
mod cli;
mod dask;
mod fidelity;
mod limits;
mod logging;
mod pair;
mod runs;
mod sandbox;
pub mod support;
