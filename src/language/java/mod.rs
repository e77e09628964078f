//! Java.

mod harness;
mod jdk;
mod plan;
mod tokens;

use anyhow::Result;

use super::finding::between;
use super::support::Language;
use super::support::{Files, NoPlan, Plan, Sources, Starter, Support, after_imports_of};
use crate::code::braced::{Dialect, Source};
use crate::exec::{Toolchain, ToolchainChoice};
use tokens::DIALECT;

pub static JAVA: Language = Language {
    id: "java",
    name: "Java",
    spellings: &[],
    extensions: &["java"],
    header_extensions: &[],
    main_modules: &["Solution", "Main"],
    support: Some(&Java),
};

struct Java;

impl Support for Java {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn tool_name(&self) -> &'static str {
        "java"
    }

    fn install_hint(&self) -> &'static str {
        "install a JDK of version 11 or later, as with `apt install default-jdk-headless`"
    }

    fn library_hint(&self) -> &'static str {
        "its jar, or a folder of jars"
    }

    fn find_toolchain(&self, choice: &ToolchainChoice) -> Result<Toolchain> {
        jdk::find(choice)
    }

    fn empty_program(&self) -> &'static str {
        "class Solution { public static void main(String[] arguments) {} }\n"
    }

    fn starter(&self) -> Starter {
        Starter {
            entry_point: "isLeapYear",
            code: "class Solution {\n    static boolean isLeapYear(int year) {\n        return RULE;\n    }\n}\n",
            tests: "public class Main {\n    public static void main(String[] arguments) {\n        \
                    assert Solution.isLeapYear(2024);\n        assert !Solution.isLeapYear(2023);\n        \
                    assert !Solution.isLeapYear(1900);\n        assert Solution.isLeapYear(2000);\n    }\n}\n",
        }
    }

    fn program(&self, sources: Sources) -> Result<Plan, NoPlan> {
        Ok(plan::program(sources))
    }

    fn test_code(&self, sources: Sources, tests: &str) -> Result<Plan, NoPlan> {
        plan::test_code(sources, tests)
    }

    fn missing_library(&self, errors: &str, files: &Files) -> Option<String> {
        // The compiler says the same of `Sytem.out.println`, so only an import counts.
        let lines: Vec<_> = errors.lines().collect();
        let at_imports = lines.windows(2).filter(|pair| pair[1].trim_start().starts_with("import "));
        let mut packages = at_imports.filter_map(|pair| between(pair[0], "error: package ", " does not exist"));
        let is_own = |name: &str| files.values().any(|text| text.contains(&format!("package {name}")));
        let is_library = |name: &&str| name.contains('.') && !name.starts_with("java.") && !is_own(name);
        packages.find(is_library).map(str::to_owned)
    }

    fn with_imports_of(&self, code: &Source, tests: &str) -> String {
        if Source::read(tests, &DIALECT).word(0) == "package" {
            tests.to_owned()
        } else {
            after_imports_of(code, tests)
        }
    }

    fn was_thrown(&self, errors: &str) -> bool {
        errors.lines().any(|line| line.starts_with("Exception in thread \"main\" "))
    }

    fn tidied(&self, errors: &str) -> String {
        let is_of_harness = |line: &&str| line.starts_with("\tat ") && line.contains("harness.main(");
        errors.split_inclusive('\n').filter(|line| !is_of_harness(line)).collect()
    }
}
