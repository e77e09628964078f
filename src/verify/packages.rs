//! Finds the third-party packages that a case uses.

use std::collections::BTreeSet;

use crate::case::{Case, Suite, Tests, python_sources};
use crate::code::imported_modules;
use crate::exec::Interpreter;
use crate::suite::packages_of_runner;

/// As `name==version`, ascending: those that its code and its tests import by name, and its test runner.
pub fn packages_of(case: &Case, python: &Interpreter) -> Vec<String> {
    let parts = &case.parts;
    let mut modules = BTreeSet::new();
    let sources =
        |suite| if parts.language.is_python() { Suite::test_sources(suite, parts.language) } else { Vec::new() };
    for stage in &case.stages {
        modules.extend(stage.module.imported_modules());
    }
    modules.extend(python_sources(&parts.shared).flat_map(imported_modules));
    let mut own_paths: Vec<_> = parts.stages.values().chain([&parts.shared]).flat_map(|files| files.keys()).collect();
    for suite in &parts.suites {
        modules.extend(sources(suite).into_iter().chain(suite.checker()).flat_map(imported_modules));
        modules.extend(packages_of_runner(suite, parts).into_iter().filter(|_| parts.language.is_python()));
        if let Tests::Files(files) = &suite.tests {
            own_paths.extend(files.keys());
        }
    }
    modules.retain(|module| !own_paths.iter().any(|path| path.split(['/', '.']).next() == Some(module)));
    // These come first on the import path, whatever is installed under their names.
    modules.retain(|module| *module != "sys" && !python.has_standard_module(module));
    let packages: BTreeSet<_> = modules.into_iter().flat_map(|module| python.packages().providing(module)).collect();
    packages.into_iter().collect()
}
