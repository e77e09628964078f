//! Python's fast way to run `python FILE ARGUMENTS`: warm interpreters, and one fresh forked process a program.
//!
//! A server is confined exactly as a spawned program is, and its children inherit that. It has loaded only modules
//! that its programs import first thing, so they cannot tell that they were forked. Any other run is left to a spawn.

mod compiler;
mod helper;
mod idle;
mod key;
mod script;
mod servers;

pub use servers::{ForkPlan, ForkServers};
