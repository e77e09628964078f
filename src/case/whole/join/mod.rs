//! Makes a whole program of code and test code, with its sections marked so that they are never guessed apart.

mod assertions;
mod program;

pub use program::{StageCode, TestCode};
