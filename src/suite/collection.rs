//! Decides which files of a suite are tests, and whether they need pytest. Only the files have a say, and not what is
//! installed, so that a suite means the same on every machine.

use crate::case::{Files, Parts, Suite, Tests, is_python_file, python_sources};
use crate::code::{Module, Token, defined_name, imported_modules, lex, parameters};

/// In the order in which pytest prefers them, each with the section that it must have.
const CONFIGS: [(&str, &str); 6] = [
    ("pytest.toml", ""),
    ("pytest.ini", ""),
    (".pytest.ini", ""),
    ("pyproject.toml", "[tool.pytest"),
    ("tox.ini", "[pytest]"),
    ("setup.cfg", "[tool:pytest]"),
];

/// Words by which tests ask for a plugin, each with its module.
const PLUGINS: [(&str, &str); 3] =
    [("mocker", "pytest_mock"), ("mark.asyncio", "pytest_asyncio.plugin"), ("mark.anyio", "anyio.pytest_plugin")];

const PYTEST_HOOKS: [&str; 8] = [
    "setup_module",
    "setup_function",
    "setup_class",
    "setup_method",
    "teardown_module",
    "teardown_function",
    "teardown_class",
    "teardown_method",
];

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Those that pytest collects, and without it also those that `unittest` does.
pub(super) fn test_files(files: &Files, uses_pytest: bool) -> Vec<&str> {
    let start = if uses_pytest { "test_" } else { "test" };
    let is_test =
        |path: &&str| is_python_file(path) && (file_name(path).starts_with(start) || path.ends_with("_test.py"));
    files.keys().map(String::as_str).filter(is_test).collect()
}

pub fn uses_pytest(files: &Files, shared: &Files) -> bool {
    let has_conftest = files.keys().chain(shared.keys()).any(|path| file_name(path) == "conftest.py");
    has_conftest
        || config(files, shared).is_some()
        || python_sources(files).any(|source| imported_modules(source).contains(&"pytest"))
        || test_files(files, true).into_iter().any(|path| needs_fixtures(&files[path]))
}

pub(super) fn config(files: &Files, shared: &Files) -> Option<&'static str> {
    let has =
        |(path, section): &(&str, &str)| files.get(*path).or(shared.get(*path)).is_some_and(|it| it.contains(section));
    CONFIGS.into_iter().find(has).map(|(path, _)| path)
}

pub(super) fn plugins(files: &Files, shared: &Files) -> Vec<&'static str> {
    let sources = || python_sources(files).chain(python_sources(shared));
    let is_used = |word: &str| {
        let mentions = |source: &str| match word.split_once('.') {
            Some(_) => source.contains(word),
            None => lex(source).tokens.windows(2).any(|it| matches!(it[0].text, "(" | ",") && it[1].text == word),
        };
        sources().any(mentions) && !sources().any(|source| source.contains(&format!("def {word}(")))
    };
    PLUGINS.into_iter().filter(|(word, _)| is_used(word)).map(|(_, module)| module).collect()
}

/// The modules that running the suite needs, beyond those that it imports.
pub fn packages_of_runner(suite: &Suite, parts: &Parts) -> Vec<&'static str> {
    match &suite.tests {
        Tests::Files(files) if uses_pytest(files, &parts.shared) => {
            let plugins = plugins(files, &parts.shared).into_iter().filter_map(|module| module.split('.').next());
            plugins.chain(["pytest"]).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether a test outside a `unittest` class takes arguments that no decorator can supply, or relies on pytest's setup.
fn needs_fixtures(source: &str) -> bool {
    let module = Module::parse(source);
    let needs = |header: &[Token], is_decorated: bool| {
        let Some(name) = defined_name(header).filter(|_| header[0].text != "class") else { return false };
        let takes_arguments = parameters(header).iter().any(|name| !matches!(*name, "self" | "cls"));
        PYTEST_HOOKS.contains(&name) || name.starts_with("test") && takes_arguments && !is_decorated
    };
    module.indices().any(|index| {
        let is_test_class = module.statements[index].defines.is_some_and(|name| name.starts_with("Test"));
        let lines: Vec<_> = module.lines(index).map(|(_, line)| line).collect();
        match module.is_class(index) {
            true => is_test_class && (1..lines.len()).any(|at| needs(lines[at], lines[at - 1][0].text == "@")),
            false => needs(module.header(index), module.decorators(index).next().is_some()),
        }
    })
}
