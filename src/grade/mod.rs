//! Grades an answer to a case. Nothing that the answer prints or sends is trusted.
//!
//! [`Grader::prepare`] tries the case's own stages in the answer's place, and so decides for each suite whether and
//! with what isolation answers can be graded. [`Grader::grade`] then takes any number of replies:
//!
//! ```text
//! let grader = Grader::prepare(&row.case(), Conditions::default(), &GradingRules::default(), &executor)?;
//! let verdict = grader.unwrap().grade("def solve(x):\n    return x + 1", &executor)?;
//! ```

mod credit;
mod grader;
mod harness;
mod harness_grader;
mod joined;
mod judges;
mod lent;
mod programs;
mod reply;
mod result;
mod rules;
mod screening;
mod split_harness;
mod together;
mod transcript;
mod trial;
mod watching;

pub use grader::Grader;
pub use reply::Flaw;
pub use result::{Credit, Verdict};
pub use rules::{Conditions, GradingRules, Isolation, IsolationChoice, Unscorable};
pub use trial::USUAL_SETS;
