//! What Node.js is given for each kind of suite.

use serde_json::{Value, json};

use super::harness;
use super::tokens::DIALECT;
use crate::code::braced::Source;
use crate::exec::Step;
use crate::language::support::{Files, NoPlan, Plan, Sources, as_argument, step};
use crate::relative_path::file_name;

pub fn program(sources: Sources) -> Plan {
    plan(sources, sources.root.clone(), vec![step([as_argument(sources.main_file).as_str()])], Vec::new())
}

pub fn test_code(sources: Sources, tests: &str) -> Plan {
    let marks = sources.marks;
    let (tests, assertions) = harness::after_code(&Source::read(tests, &DIALECT), marks);
    let source = format!("{}{tests}", sources.main_text());
    let mut files = sources.root.clone();
    // Only a module has to be in a file.
    let job = if is_module(sources.main_file, sources.main_text()) {
        let folder = &sources.main_file[..sources.main_file.rfind('/').map_or(0, |at| at + 1)];
        let path = format!("{folder}{}.mjs", marks.tests_name());
        files.insert(path.clone(), source);
        json!({"path": path, "isModule": true})
    } else {
        json!({"path": sources.main_file, "source": source})
    };
    let harness = format!("{}.cjs", marks.name);
    files.insert(harness.clone(), harness::source(marks, &job));
    plan(sources, files, vec![vec![harness]], assertions)
}

/// Each test file has a process of its own, as with `node --test`.
pub fn test_files(sources: Sources, tests: &Files) -> Result<Plan, NoPlan> {
    let scripts: Vec<_> = tests.iter().filter(|(path, _)| sources.language.is_source(path)).collect();
    let named: Vec<_> =
        scripts.iter().copied().filter(|(path, text)| is_test(path) || text.contains("node:test")).collect();
    let started = if named.is_empty() { scripts } else { named };
    if started.is_empty() {
        return Err(NoPlan::Unfit("no test ran: the suite has no JavaScript file".to_owned()));
    }
    let harness = format!("{}.cjs", sources.marks.name);
    let (preload, reporter) = (format!("--require=./{harness}"), format!("--test-reporter=./{harness}"));
    let commands = started.iter().map(|(path, _)| step([&preload, &reporter, as_argument(path).as_str()])).collect();
    let mut files = sources.root.clone();
    files.extend(tests.clone());
    files.insert(harness, harness::source(sources.marks, &Value::Null));
    Ok(plan(sources, files, commands, Vec::new()))
}

/// By the patterns of `node --test`.
fn is_test(path: &str) -> bool {
    let stem = file_name(path).rsplit_once('.').map_or("", |(stem, _)| stem);
    let has_suffix = [".test", "-test", "_test"].iter().any(|suffix| stem.ends_with(suffix));
    has_suffix || stem == "test" || stem.starts_with("test-") || path.split('/').any(|folder| folder == "test")
}

fn is_module(path: &str, text: &str) -> bool {
    let source = Source::read(text, &DIALECT);
    let has_module_syntax = source.items.iter().any(|item| match source.word(item.tokens.start) {
        "import" => source.word(item.tokens.start + 1) != "(",
        first => first == "export",
    });
    path.ends_with(".mjs") || path.ends_with(".js") && has_module_syntax
}

fn plan(sources: Sources, mut files: Files, arguments: Vec<Step>, assertions: Vec<String>) -> Plan {
    // Newer versions of Node.js see this for themselves.
    if files.iter().any(|(path, text)| path.ends_with(".js") && is_module(path, text)) {
        files.entry("package.json".to_owned()).or_insert_with(|| r#"{"type": "module"}"#.to_owned());
    }
    let node = [&[sources.executable()], sources.flags].concat();
    let commands = arguments.into_iter().map(|arguments| [node.clone(), arguments].concat()).collect();
    Plan { build: sources.build(Files::new(), Vec::new()), commands, files, assertions }
}
