//! Makes a whole program of code and test code, with its sections marked so that they are never guessed apart.

mod assertions;
mod program;
mod test_code;

pub use program::StageCode;
pub use test_code::TestCode;
