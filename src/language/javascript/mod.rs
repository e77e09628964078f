//! JavaScript, on Node.js.

mod harness;
mod node;
mod plan;
mod tokens;

use anyhow::Result;

use super::support::Language;
use super::support::{Files, NoPlan, Plan, Sources, Starter, Support};
use crate::code::braced::{Dialect, Source, WordList};
use crate::exec::{Toolchain, ToolchainChoice};
use tokens::DIALECT;

pub static JAVASCRIPT: Language = Language {
    id: "javascript",
    name: "JavaScript",
    spellings: &["js", "node", "nodejs", "node.js", "ecmascript"],
    extensions: &["js", "mjs", "cjs"],
    header_extensions: &[],
    main_modules: &["solution", "main", "index"],
    support: Some(&JavaScript),
};

/// The language defines every result, so chance or the machine can only enter through one of these.
const SOURCES_OF_CHANCE: WordList = WordList(
    "random Date performance process crypto require import setTimeout setInterval setImmediate WeakRef \
     FinalizationRegistry Atomics eval Function constructor globalThis global module arguments Intl fetch navigator \
     Temporal __dirname __filename",
);

struct JavaScript;

impl Support for JavaScript {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn tool_name(&self) -> &'static str {
        "node"
    }

    fn install_hint(&self) -> &'static str {
        "install Node.js 18.15 or later, as with `apt install nodejs`"
    }

    fn library_hint(&self) -> &'static str {
        "the `node_modules` that holds it"
    }

    fn find_toolchain(&self, choice: &ToolchainChoice) -> Result<Toolchain> {
        node::find(choice)
    }

    fn empty_program(&self) -> &'static str {
        "console.log();\n"
    }

    fn starter(&self) -> Starter {
        Starter {
            entry_point: "isLeapYear",
            code: "function isLeapYear(year) {\n  return RULE;\n}\n",
            tests: "assert.equal(isLeapYear(2024), true);\nassert.equal(isLeapYear(2023), false);\n\
                    assert.equal(isLeapYear(1900), false);\nassert.equal(isLeapYear(2000), true);\n",
        }
    }

    fn program(&self, sources: Sources) -> Result<Plan, NoPlan> {
        Ok(plan::program(sources))
    }

    fn test_code(&self, sources: Sources, tests: &str) -> Result<Plan, NoPlan> {
        Ok(plan::test_code(sources, tests))
    }

    fn test_framework(&self) -> Option<&'static str> {
        Some("node --test")
    }

    fn test_files(&self, sources: Sources, tests: &Files) -> Result<Plan, NoPlan> {
        plan::test_files(sources, tests)
    }

    fn missing_library(&self, errors: &str, files: &Files) -> Option<String> {
        node::missing_package(errors, files)
    }

    fn is_syntax_error(&self, errors: &str) -> bool {
        // One that running code throws, as `JSON.parse` does, has that code at the top of its stack.
        let mut lines = errors.lines().skip_while(|line| !line.starts_with("SyntaxError: ")).peekable();
        lines.peek().is_some() && lines.find(|line| line.starts_with("    at ")).is_none_or(|top| top.contains("node:"))
    }

    fn tidied(&self, errors: &str) -> String {
        let is_noise = |line: &&str| {
            let is_frame = line.starts_with("    at ") && (line.contains("node:") || line.contains("harness.cjs"));
            is_frame || line.starts_with("Node.js v") || line.starts_with("(node:")
        };
        let kept: String = errors.split_inclusive('\n').filter(|line| !is_noise(line)).collect();
        if kept.trim().is_empty() { String::new() } else { format!("{}\n", kept.trim_end()) }
    }

    fn may_vary(&self, source: &str) -> bool {
        let source = Source::read(source, &DIALECT);
        let picks_by_text = (0..source.tokens.len()).any(|at| source.word(at) == "Math" && source.word(at + 1) != ".");
        picks_by_text || source.names_in(0..source.tokens.len()).iter().any(|name| SOURCES_OF_CHANCE.has(name))
    }
}
