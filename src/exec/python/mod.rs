//! Python interpreters: finding them, asking them what they are, and knowing their files.

pub mod choose;
pub mod installation;
pub mod interpreter;
