//! A case as a folder of plain files. [`read`] turns a folder into its record's JSON, and [`plan`] turns a record
//! into the files of a folder. Whether the record is sound is for `record` to say.
//!
//! ```text
//! LEAP-1/case.toml              {"id": "LEAP-1", "contract": "…",
//! LEAP-1/broken.py               "implementations": {"broken": {"code": "…"},
//! LEAP-1/fixed/leap.py                               "fixed": {"files": {"leap.py": "…"}}},
//! LEAP-1/tests/1.in, 1.out       "suites": {"tests": {"stdio": [{"name": "1", "input": "…", "output": "…"}]}}}
//! ```

mod assemble;
mod fault;
mod keys;
mod layout;
mod new_suite;
mod plan;
mod read;
mod suite;
mod text;
mod toml_values;
mod tree;

pub use fault::Fault;
pub use layout::{CASE_FILE, VERIFICATION_FILE, is_case_folder, looks_like_case};
pub use new_suite::add_suite;
pub use plan::{as_a_folder_holds_it, plan, verification_file};
pub use read::{CaseFolder, Files, name_of, read};
