//! Running programs: engines, limits, the sandbox and the cache.

mod cache;
mod cli;
mod dask;
mod fidelity;
mod installations;
mod limits;
mod logging;
mod machine;
mod ordinary;
mod pair;
mod runs;
mod sandbox;
pub mod support;
