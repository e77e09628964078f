//! The crates to compile and start for each kind of suite.

use super::harness;
use super::installed::{CRATES, OPTIONS};
use super::tokens::DIALECT;
use crate::code::braced::Source;
use crate::code::edited;
use crate::exec::{Build, PREPARED, PRODUCTS, Shortcut, Step};
use crate::language::report::Assertions;
use crate::language::support::{Files, NoPlan, Plan, Sources, as_argument, step};
use crate::relative_path::file_name;

const DEFAULT_EDITION: &str = "2021";

pub fn program(sources: Sources) -> Plan {
    let files = sources.root.clone();
    let product = format!("{PRODUCTS}/program");
    let has_library = sources.main_file != "src/lib.rs" && files.contains_key("src/lib.rs");
    let mut steps = Vec::from_iter(has_library.then(|| library(sources, &files, "src/lib.rs")));
    let mut compile = compiling(sources, &files, sources.main_file, &["--crate-name", "program", "-o", &product]);
    compile.extend(has_library.then(|| with_library(sources)));
    steps.push(compile);
    let build = sources.build(files.clone(), steps);
    Plan { build, commands: vec![vec![product]], files, assertions: Vec::new() }
}

/// The tests are included at the end of the code's file, and so see what is private to it.
pub fn test_code(sources: Sources, tests: &str) -> Result<Plan, NoPlan> {
    let marks = sources.marks;
    let tests = harness::as_test(&Source::read(tests, &DIALECT), marks);
    let tests = Source::read(&tests, &DIALECT);
    if !harness::has_tests(&tests) {
        return Err(NoPlan::Unfit("no test ran: the tests have no `main` and no plain `#[test]`".to_owned()));
    }
    let mut assertions = Assertions::default();
    let mut files = code_without_tests(sources, &[]);
    let path = format!("{}.rs", marks.tests_name());
    let reporting = harness::reporting(&tests, marks, Some(&mut assertions));
    let code = files.entry(sources.main_file.to_owned()).or_default();
    *code = without_repeated_imports(code, &tests);
    *code += &format!("\n::std::include!(\"{path}\");\n{}", harness::ending(marks));
    files.insert(format!("{}{path}", folder_of(sources.main_file)), reporting);
    let (compile, command) = testing(sources, &files, sources.main_file, 0);
    let build = with_harness(sources, files, vec![compile]);
    Ok(Plan { build, commands: vec![command], files: sources.root.clone(), assertions: assertions.0 })
}

/// A file that names the code's crate is a crate of its own, as in Cargo's `tests`. Any other is a module of the code.
pub fn test_files(sources: Sources, tests: &Files) -> Result<Plan, NoPlan> {
    let marks = sources.marks;
    let root_file = if sources.root.contains_key("src/lib.rs") { "src/lib.rs" } else { sources.main_file };
    let crate_name = crate_name(sources);
    let is_module = |path: &&String| !path.starts_with("tests/");
    let mut files =
        code_without_tests(sources, &tests.keys().filter(is_module).map(|path| module_name(path)).collect::<Vec<_>>());
    let code = files.clone();
    let mut has_modules = false;
    files.extend(tests.clone());
    let read: Vec<_> = tests
        .iter()
        .filter(|(path, _)| path.ends_with(".rs"))
        .map(|(path, text)| (path, Source::read(text, &DIALECT)))
        .collect();
    let (mut crates, mut modules) = (Vec::new(), String::new());
    for (path, source) in read.iter().filter(|(_, source)| harness::has_tests(source) || source.mentions("mod")) {
        let mut text = harness::reporting(source, marks, None);
        let stem = module_name(path);
        let declares = |other: &Source| (0..other.tokens.len()).any(|at| other.has_at(at, &["mod", stem, ";"]));
        if read.iter().any(|(_, other)| declares(other)) {
            // It is compiled with the file that declares it.
        } else if is_module(path) && code.values().any(|text| declares(&Source::read(text, &DIALECT))) {
            has_modules = true;
        } else if source.mentions(&crate_name) || !(source.mentions("super") || source.mentions("crate")) {
            text += &harness::ending(marks);
            crates.push(path.as_str());
        } else {
            let name: String = stem.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '_' }).collect();
            let up = "../".repeat(root_file.matches('/').count());
            modules += &format!("\n#[cfg(test)] #[path = {:?}] mod r#{name};", format!("{up}{path}"));
        }
        files.insert((*path).clone(), text);
    }
    let (mut steps, mut commands) = (Vec::new(), Vec::new());
    if !crates.is_empty() {
        steps.push(library(sources, &files, root_file));
    }
    if has_modules || !modules.is_empty() {
        *files.entry(root_file.to_owned()).or_default() += &(modules + &harness::ending(marks));
        crates.insert(0, root_file);
    }
    for (number, path) in crates.into_iter().enumerate() {
        let (mut compile, command) = testing(sources, &files, path, number);
        compile.extend((path != root_file).then(|| with_library(sources)));
        steps.push(compile);
        commands.push(command);
    }
    if commands.is_empty() {
        return Err(NoPlan::Unfit("no test ran: no file has a `#[test]`".to_owned()));
    }
    let mut run_files = sources.root.clone();
    run_files.extend(tests.clone());
    Ok(Plan { build: with_harness(sources, files, steps), commands, files: run_files, assertions: Vec::new() })
}

/// A build whose steps can use the harness. Compiling that takes as long as a small program, so builds share it.
fn with_harness(sources: Sources, mut files: Files, steps: Vec<Step>) -> Build {
    let name = harness::CRATE_NAME;
    let (source, product) = (format!("{name}.rs"), format!("{PRODUCTS}/lib{name}.rlib"));
    let compile = step([&sources.executable(), "--edition=2021", "--crate-type=rlib", &source, "-o", &product]);
    let using = |folder: &str| {
        let option = [format!("--extern={name}={folder}/lib{name}.rlib")];
        steps.iter().map(|step| [step, &option[..]].concat()).collect::<Vec<_>>()
    };
    let own_files = Files::from([(source, harness::CRATE.to_owned())]);
    files.extend(own_files.clone());
    let shortcut = Shortcut::Prepared { files: own_files, preparation: vec![compile.clone()], steps: using(PREPARED) };
    Build { shortcut: Some(shortcut), ..sources.build(files, [vec![compile], using(PRODUCTS)].concat()) }
}

fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |at| at + 1)]
}

fn module_name(path: &str) -> &str {
    file_name(path.trim_end_matches("/mod.rs")).trim_end_matches(".rs")
}

fn code_without_tests(sources: Sources, supplied: &[&str]) -> Files {
    let without = |path: &str, text: &String| {
        if path.ends_with(".rs") { harness::without_tests(text, supplied) } else { text.clone() }
    };
    sources.root.iter().map(|(path, text)| (path.clone(), without(path, text))).collect()
}

/// The code and the tests share one module, which may import a name only once.
fn without_repeated_imports(code: &str, tests: &Source) -> String {
    let source = Source::read(code, &DIALECT);
    let of_tests: Vec<_> = tests.imports().map(|item| tests.on_one_line(item.tokens.clone())).collect();
    let repeated = source.imports().filter(|item| of_tests.contains(&source.on_one_line(item.tokens.clone())));
    edited(code, repeated.map(|item| source.blanked(item.tokens.clone())).collect())
}

/// A value of the case's `Cargo.toml`.
fn stated(sources: Sources, table: &str, key: &str) -> Option<String> {
    let manifest: toml::Table = sources.root.get("Cargo.toml")?.parse().ok()?;
    Some(manifest.get(table)?.get(key)?.as_str()?.to_owned())
}

fn crate_name(sources: Sources) -> String {
    let stated = stated(sources, "lib", "name").or_else(|| stated(sources, "package", "name"));
    let of_file = Some(file_name(sources.main_file).trim_end_matches(".rs")).filter(|it| !["lib", "main"].contains(it));
    stated.as_deref().or(of_file).unwrap_or("solution").replace('-', "_")
}

fn library(sources: Sources, files: &Files, path: &str) -> Step {
    let name = format!("--crate-name={}", crate_name(sources));
    compiling(sources, files, path, &["--crate-type=rlib", &name, "-o", &format!("{PRODUCTS}/libcode.rlib")])
}

fn with_library(sources: Sources) -> String {
    format!("--extern={}={PRODUCTS}/libcode.rlib", crate_name(sources))
}

/// The step that compiles the tests of the crate at `path`, and the command that runs them.
fn testing(sources: Sources, files: &Files, path: &str, number: usize) -> (Step, Step) {
    let product = format!("{PRODUCTS}/{number}");
    let compile = compiling(sources, files, path, &["--test", "--crate-name", "tests", "-o", &product]);
    (compile, step([&product, "--test-threads=1", "--color=never"]))
}

fn compiling(sources: Sources, files: &Files, path: &str, options: &[&str]) -> Step {
    let has_flag = |word: &str| sources.flags.iter().any(|flag| flag.contains(word));
    let mut command = step([&sources.executable(), "--error-format=short", "-Ccodegen-units=1", "-Cstrip=debuginfo"]);
    if !has_flag("--edition") {
        let edition = stated(sources, "package", "edition");
        command.push(format!("--edition={}", edition.as_deref().unwrap_or(DEFAULT_EDITION)));
    }
    if !has_flag("warnings") {
        command.push("-Awarnings".to_owned());
    }
    let is_mentioned = |name: &str| files.values().any(|text| text.contains(name));
    let crates = sources.toolchain.fact(CRATES).iter().filter(|it| it.split('=').next().is_some_and(is_mentioned));
    command.extend(crates.map(|named| format!("--extern={named}")));
    command.extend(sources.toolchain.fact(OPTIONS).iter().chain(sources.flags).cloned());
    command.extend(step(options.iter().copied()));
    command.push(as_argument(path));
    command
}
