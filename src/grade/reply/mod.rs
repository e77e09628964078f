//! Takes the code out of a reply, as models write them. Runs nothing.
//!
//! A [`Reader`] holds what one task showed. Each reply goes through these, in time linear in its length:
//!
//! 1. `marks` and `chat` leave out thoughts and what follows an end token, and find the blocks of code.
//! 2. `reading` applies a diff (`patch`) or decides which block is which file (`choice`, `task_files`).
//! 3. `mending` gives a body its opening (`body`) and a method its class (`methods`), and drops what is no part of the
//!    answer (`tail`, `examples`).
//!
//! `braced` does the last two for every language but Python.
//!
//! No step may make a wrong answer right, so where one is in doubt it leaves the code as it is.

mod body;
mod braced;
mod chat;
mod choice;
mod examples;
mod marks;
mod mending;
mod methods;
mod notes;
mod patch;
mod reading;
mod shown;
mod syntax;
mod tail;
mod task_files;
#[cfg(test)]
mod tests;

pub use notes::{Flaw, Steps};
pub use reading::{Answer, Reader, code_of};
