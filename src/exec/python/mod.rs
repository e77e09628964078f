//! Python interpreters: finding them, asking them what they are, and knowing their files.

pub mod choose;
mod contents;
pub mod installation;
pub mod interpreter;
mod libraries;
pub mod packages;
