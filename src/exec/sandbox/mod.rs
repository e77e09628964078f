//! Confines an interpreter before it starts. Landlock guards files, seccomp all else, and the gate rules on
//! the system calls that a filter cannot judge alone. Forked programs inherit all three.

pub mod calls;
pub mod confine;
mod filter;
pub mod gate;
mod metadata;
mod paths;
pub mod request;
pub mod shared_memory;
mod sockets;
