//! Decides which files of a suite are tests, and whether they need pytest. Only the files have a say, and not what is
//! installed, so that a suite means the same on every machine.

use crate::case::{Files, Parts, Suite, Tests, is_python_file, python_sources};
use crate::code::{Module, Token, defined_name, imported_modules, lex, parameters};
use crate::relative_path::file_name;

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

/// Those that pytest or `unittest` collects, doctests in text files included.
pub(super) fn test_files(files: &Files) -> Vec<&str> {
    let is_test = |path: &&str| match is_python_file(path) {
        true => file_name(path).starts_with("test") || path.ends_with("_test.py"),
        false => file_name(path).starts_with("test") && path.ends_with(".txt") && files[*path].contains(">>> "),
    };
    files.keys().map(String::as_str).filter(is_test).collect()
}

/// Where a suite's files go in `root`. Those that were written as the package `tests` are put there, and their helpers
/// and data at the top too.
pub(super) fn as_placed(files: &Files, root: &Files) -> Files {
    let is_package =
        files.contains_key("__init__.py") || python_sources(files).any(|it| imported_modules(it).contains(&"tests"));
    let is_taken = root.keys().chain(files.keys()).any(|path| path.split(['/', '.']).next() == Some("tests"));
    if !is_package || is_taken {
        return files
            .iter()
            .filter(|(path, _)| *path != "__init__.py")
            .map(|(path, text)| (path.clone(), text.clone()))
            .collect();
    }
    let tests = test_files(files);
    let mut placed = files.clone();
    placed.retain(|path, _| {
        !tests.contains(&path.as_str()) && !["__init__.py", "conftest.py"].contains(&file_name(path))
    });
    placed.extend(files.iter().map(|(path, text)| (format!("tests/{path}"), text.clone())));
    placed
}

pub fn uses_pytest(files: &Files, shared: &Files) -> bool {
    let has_conftest = files.keys().chain(shared.keys()).any(|path| file_name(path) == "conftest.py");
    has_conftest
        || config(files, shared).is_some()
        || python_sources(files).any(|source| imported_modules(source).contains(&"pytest"))
        || test_files(files).into_iter().any(|path| !is_python_file(path) || needs_fixtures(&files[path]))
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
    // Each `@patch` may supply one argument.
    let needs = |lines: &[&[Token]], at: usize| {
        let Some(name) = defined_name(lines[at]).filter(|_| lines[at][0].text != "class") else { return false };
        let arguments = parameters(lines[at]).iter().filter(|name| !matches!(**name, "self" | "cls")).count();
        let decorators = lines[..at].iter().rev().take_while(|line| line[0].text == "@").count();
        PYTEST_HOOKS.contains(&name) || name.starts_with("test") && arguments > decorators
    };
    let defined: Vec<_> = module.statements.iter().filter_map(|statement| statement.defines).collect();
    let has_functions = defined.iter().any(|name| name.starts_with("test"));
    let has_fixtures = module.indices().any(|index| {
        let lines: Vec<_> = module.lines(index).map(|(_, line)| line).collect();
        match module.statements[index].defines {
            Some(name) if module.is_class(index) => {
                let is_plain = !module.header(index).iter().any(|token| token.text.ends_with("TestCase"));
                name.starts_with("Test") && is_plain && (0..lines.len()).any(|at| needs(&lines, at))
            }
            Some(_) => needs(&lines, module.decorators(index).count()),
            None => false,
        }
    });
    has_fixtures || has_functions && defined.contains(&"setUpModule")
}
