//! Grades an answer to a case. The tests and the answer never share a process, and nothing that it sends is trusted.
//!
//! [`Grader::prepare`] tries the case's own stages in the answer's place, and so decides whether answers can be graded
//! at all. [`Grader::grade`] then takes any number of replies:
//!
//! ```text
//! let grader = Grader::prepare(&row.case(), Conditions::default(), &executor)?;
//! let grade = grader.unwrap().grade("def solve(x):\n    return x + 1", &executor)?;
//! ```

mod answer;
mod chat;
mod grader;
mod harness;
mod lent;
mod programs;
mod result;
mod split_harness;
mod trial;

pub use grader::{Conditions, Grader, Unscorable};
pub use result::{Grade, UNSCORABLE};
