//! Go. Its compiler and linker are started directly, because `go` itself needs a cache that it can write to.

mod harness;
mod imports;
mod installed;
mod output;
mod packages;
mod plan;
mod tokens;

use anyhow::Result;

use super::report::Report;
use super::support::Language;
use super::support::{Files, NoPlan, Plan, Sources, Starter, Support};
use crate::code::braced::{Dialect, Source};
use crate::exec::{Toolchain, ToolchainChoice};
use tokens::DIALECT;

pub static GO: Language = Language {
    id: "go",
    name: "Go",
    spellings: &["golang"],
    extensions: &["go"],
    header_extensions: &[],
    main_modules: &["solution", "main"],
    support: Some(&Go),
};

struct Go;

impl Support for Go {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn tool_name(&self) -> &'static str {
        "go"
    }

    fn install_hint(&self) -> &'static str {
        "install Go 1.18 or later, as with `apt install golang-go`"
    }

    fn library_hint(&self) -> &'static str {
        "a module that requires it, after `go mod download`, or a GOPATH that holds it"
    }

    fn find_toolchain(&self, choice: &ToolchainChoice) -> Result<Toolchain> {
        installed::find(choice)
    }

    fn empty_program(&self) -> &'static str {
        "package main\n\nfunc main() {}\n"
    }

    fn starter(&self) -> Starter {
        Starter {
            entry_point: "IsLeapYear",
            code: "package main\n\nfunc IsLeapYear(year int) bool {\n\treturn RULE\n}\n",
            tests: "package main\n\nimport \"testing\"\n\nfunc TestLeapYears(t *testing.T) {\n\t\
                    if !IsLeapYear(2024) || !IsLeapYear(2000) {\n\t\tt.Error(\"2024 and 2000 are leap years\")\n\t}\n}\n\n\
                    func TestCommonYears(t *testing.T) {\n\tif IsLeapYear(2023) || IsLeapYear(1900) {\n\t\t\
                    t.Error(\"2023 and 1900 are no leap years\")\n\t}\n}\n",
        }
    }

    fn program(&self, sources: Sources) -> Result<Plan, NoPlan> {
        plan::program(sources)
    }

    fn test_code(&self, sources: Sources, tests: &str) -> Result<Plan, NoPlan> {
        plan::test_code(sources, tests)
    }

    fn test_framework(&self) -> Option<&'static str> {
        Some("go test")
    }

    fn test_files(&self, sources: Sources, tests: &Files) -> Result<Plan, NoPlan> {
        plan::test_files(sources, tests)
    }

    fn refine(&self, report: &mut Report, stdout: &str) {
        output::refine(report, stdout);
    }

    fn missing_library(&self, errors: &str, files: &Files) -> Option<String> {
        let module = packages::module_path(files);
        errors.lines().find_map(|line| {
            let (path, cause) = line.split_once("could not import ")?.1.split_once(' ')?;
            let path = path.trim_matches('"');
            let is_library = imports::is_of_library(path) && !path.starts_with(&module);
            // It was compiled and is gone: the build cache was cleaned, or this is another machine.
            let has_vanished = cause.starts_with("(open /");
            (is_library || has_vanished).then(|| path.to_owned())
        })
    }

    fn was_thrown(&self, errors: &str) -> bool {
        errors.lines().any(|line| line.starts_with("panic: "))
    }

    /// Go allows no import that is not used.
    fn with_imports_of(&self, code: &Source, tests: &str) -> String {
        imports::settled(tests, imports::package_name(code).unwrap_or("main"))
    }

    fn as_file(&self, code: &str) -> String {
        imports::settled(code, "main")
    }
}
