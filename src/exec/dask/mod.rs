//! The Dask engine. Dask schedules and retries; each of its worker threads feeds a warm fork engine of ours.
//!
//! ```text
//! caseforge ── bridge.py ── scheduler ── Dask worker (node.py) ── caseforge worker ── fork servers
//! ```

mod bridge;
mod engine;
mod protocol;
mod worker;

pub use engine::DaskEngine;
pub use worker::serve;
