//! C, and all that C++ shares with it.

mod compiler;
mod family;
mod harness;
mod headers;
mod plan;

use anyhow::Result;

pub(super) use family::Family;

use super::support::Language;
use super::support::{Files, NoPlan, Plan, Sources, Starter, Support, after_imports_of};
use crate::code::braced::{Dialect, Source, WordList};
use crate::exec::{Toolchain, ToolchainChoice};

pub static C: Language = Language {
    id: "c",
    name: "C",
    spellings: &[],
    extensions: &["c"],
    header_extensions: &["h"],
    main_modules: &["solution", "main"],
    support: Some(&Family {
        tool_name: "cc",
        dialect: &DIALECT,
        compilers: &["gcc", "cc", "clang"],
        compiler_language: "c",
        install_hint: "install GCC or Clang, as with `apt install gcc`",
    }),
};

pub(super) const DIALECT: Dialect = Dialect {
    keywords: WordList(
        "auto bool break case char const continue default do double else enum extern false float for goto if inline \
         int long register restrict return short signed sizeof static struct switch true typedef union unsigned void \
         volatile while NULL _Bool",
    ),
    modifiers: WordList("static extern inline"),
    import_words: WordList(""),
    type_words: WordList("struct union enum typedef"),
    function_words: WordList(""),
    variable_words: WordList(""),
    has_directives: true,
    has_optional_semicolons: false,
    has_nested_comments: false,
    string_fields: None,
    special_token: |_, _| None,
};

impl Support for Family {
    fn dialect(&self) -> &'static Dialect {
        self.dialect
    }

    fn tool_name(&self) -> &'static str {
        self.tool_name
    }

    fn install_hint(&self) -> &'static str {
        self.install_hint
    }

    fn library_hint(&self) -> &'static str {
        "the folder that holds its `include` and `lib`, unless it is a package of the system"
    }

    fn find_toolchain(&self, choice: &ToolchainChoice) -> Result<Toolchain> {
        compiler::find(self, choice)
    }

    fn empty_program(&self) -> &'static str {
        "#include <stdio.h>\n\nint main(void) { return 0; }\n"
    }

    fn starter(&self) -> Starter {
        Starter {
            entry_point: "is_leap_year",
            code: "#include <stdbool.h>\n\nbool is_leap_year(int year) {\n    return RULE;\n}\n",
            tests: "#include <assert.h>\n\nint main(void) {\n    assert(is_leap_year(2024));\n    \
                    assert(!is_leap_year(2023));\n    assert(!is_leap_year(1900));\n    \
                    assert(is_leap_year(2000));\n}\n",
        }
    }

    fn program(&self, sources: Sources) -> Result<Plan, NoPlan> {
        Ok(plan::program(self, sources))
    }

    fn test_code(&self, sources: Sources, tests: &str) -> Result<Plan, NoPlan> {
        plan::test_code(self, sources, tests)
    }

    fn missing_library(&self, errors: &str, files: &Files) -> Option<String> {
        headers::missing_library(errors, files)
    }

    fn with_imports_of(&self, code: &Source, tests: &str) -> String {
        after_imports_of(code, tests)
    }

    fn was_thrown(&self, errors: &str) -> bool {
        let is_assertion = |line: &str| line.contains(": Assertion `") && line.ends_with("' failed.");
        errors.lines().any(|line| is_assertion(line) || line.starts_with("terminate called after throwing"))
    }
}
