//! Rust. `rustc` is started directly, so a case's build script or Cargo settings never run.

mod harness;
mod installed;
mod output;
mod plan;
mod tokens;

use anyhow::Result;

use super::report::Report;
use super::support::Language;
use super::support::{Files, NoPlan, Plan, Sources, Starter, Support};
use crate::code::braced::{Dialect, Source};
use crate::exec::{Toolchain, ToolchainChoice};
use tokens::DIALECT;

pub static RUST: Language = Language {
    id: "rust",
    name: "Rust",
    spellings: &["rs"],
    extensions: &["rs"],
    header_extensions: &[],
    main_modules: &["solution", "main", "src/main", "lib", "src/lib"],
    support: Some(&Rust),
};

struct Rust;

impl Support for Rust {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn tool_name(&self) -> &'static str {
        "rustc"
    }

    fn install_hint(&self) -> &'static str {
        "install Rust and a C compiler to link with, as with `apt install rustc gcc`"
    }

    fn library_hint(&self) -> &'static str {
        "a Cargo project that depends on it, after `cargo fetch`"
    }

    fn find_toolchain(&self, choice: &ToolchainChoice) -> Result<Toolchain> {
        installed::find(choice)
    }

    fn empty_program(&self) -> &'static str {
        "fn main() {}\n"
    }

    fn starter(&self) -> Starter {
        Starter {
            entry_point: "is_leap_year",
            code: "pub fn is_leap_year(year: u32) -> bool {\n    RULE\n}\n",
            tests: "#[test]\nfn leap_years() {\n    assert!(is_leap_year(2024));\n    assert!(!is_leap_year(2023));\n    \
                    assert!(!is_leap_year(1900));\n    assert!(is_leap_year(2000));\n}\n",
        }
    }

    fn program(&self, sources: Sources) -> Result<Plan, NoPlan> {
        Ok(plan::program(sources))
    }

    fn test_code(&self, sources: Sources, tests: &str) -> Result<Plan, NoPlan> {
        plan::test_code(sources, tests)
    }

    fn test_framework(&self) -> Option<&'static str> {
        Some("#[test]")
    }

    fn test_files(&self, sources: Sources, tests: &Files) -> Result<Plan, NoPlan> {
        plan::test_files(sources, tests)
    }

    fn refine(&self, report: &mut Report, stdout: &str) {
        output::refine(report, stdout);
    }

    fn missing_library(&self, errors: &str, files: &Files) -> Option<String> {
        output::missing_crate(errors, files)
    }

    fn with_imports_of(&self, code: &Source, tests: &str) -> String {
        const OF_CODE: &str = "use super::*;";
        let read = Source::read(tests, &DIALECT);
        // A trait is used without its name, so the sign is that the tests name its crate.
        let is_relied_on = |root: &str| root != "std" && read.mentions(root) && !tests.contains(&format!("use {root}"));
        let imports = code.imports().filter(|item| is_relied_on(code.word(item.tokens.start + 1)));
        let added: String = imports.map(|item| format!("\n    {}", code.on_one_line(item.tokens.clone()))).collect();
        tests.replacen(OF_CODE, &format!("{OF_CODE}{added}"), 1)
    }

    fn was_thrown(&self, errors: &str) -> bool {
        errors.contains(" panicked at ")
    }

    fn tidied(&self, errors: &str) -> String {
        output::tidied(errors)
    }
}
