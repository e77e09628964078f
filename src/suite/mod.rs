//! Runs one suite of tests on one set of files. Verifying, replaying and grading all do that here, so they agree.
//!
//! ```text
//! let runner = SuiteRunner { executor, python: &python, parts: &case.parts, entry_point, hash_seed, author };
//! let run = runner.run(&case.parts.suites[0], &case.files_of(stage))?;
//! ```
//!
//! `stdio` and `calls` are judged outside the code's process, which never holds an expected value. `code` and `files`
//! run in that process.

mod built;
mod built_tests;
mod calls;
mod checker;
mod collection;
mod kinds;
mod output;
mod result;
mod runner;
mod scripts;
mod stdio;
mod tests;
mod toolchain;

pub use collection::{packages_of_runner, uses_pytest};
pub use result::{ENDED_EARLY, SuiteRun, outcome_at_limit};
pub use runner::{Author, SuiteRunner};
pub use scripts::{CHANNEL, LITERALS, RECORDING, definitions};
pub use toolchain::{refusal_in, toolchain_of};
