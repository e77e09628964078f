//! The programs to build and start for each kind of suite.

use std::collections::BTreeSet;

use super::harness::{self, TestMain};
use super::imports;
use super::packages::{self, Packages, folder_of, import_path, is_built};
use super::tokens::DIALECT;
use crate::code::braced::{ItemKind, Source};
use crate::code::edited;
use crate::language::loose::Loose;
use crate::language::report::Assertions;
use crate::language::support::{Files, NoPlan, Plan, Sources};

const TEST_SUFFIX: &str = "_test.go";

pub fn program(sources: Sources) -> Result<Plan, NoPlan> {
    let (mut files, mut steps) = (sources.root.clone(), Vec::new());
    let mut packages = packages_of_code(sources);
    let main = packages.remove(&import_path(&files, sources.main_file));
    packages.insert("main".to_owned(), main.unwrap_or_else(|| vec![sources.main_file.to_owned()]));
    let program = packages::build(sources, &packages, &mut files, &mut steps, &[])?;
    let build = sources.build(files, steps);
    Ok(Plan { build, commands: vec![vec![program]], files: sources.root.clone(), assertions: Vec::new() })
}

/// The tests are a file of the code's package. They define `Test…` functions, or a `main`, or are bare statements.
pub fn test_code(sources: Sources, tests: &str) -> Result<Plan, NoPlan> {
    let code = Source::read(sources.main_text(), &DIALECT);
    let package = imports::package_name(&code).unwrap_or("main");
    let Loose { declarations, statements } = Loose::of(&Source::read(tests, &DIALECT));
    let tests =
        statements.map_or(tests.to_owned(), |it| format!("{}\nfunc main() {{{it}\n}}\n", declarations.trim_end()));
    let tests = imports::completed(&tests, package);
    let read = Source::read(&tests, &DIALECT);
    let is_external = read.word(1) == format!("{package}_test");
    let tests = if is_external { tests.clone() } else { edited(&tests, vec![(read.span(1..2), package.to_owned())]) };
    let folder = &sources.main_file[..sources.main_file.rfind('/').map_or(0, |at| at + 1)];
    let tests = Files::from([(format!("{folder}{}{TEST_SUFFIX}", sources.marks.tests_name()), tests)]);
    let mut assertions = Assertions::default();
    let plan = test_plan(sources, &tests, Some(&mut assertions))?;
    Ok(Plan { assertions: assertions.0, ..plan })
}

pub fn test_files(sources: Sources, tests: &Files) -> Result<Plan, NoPlan> {
    let mut root = sources.root.clone();
    root.extend(tests.clone());
    test_plan(Sources { root: &root, ..sources }, tests, None)
}

/// Tests among the code's own files are left out: whoever wrote the code could have written them to pass.
fn packages_of_code(sources: Sources) -> Packages {
    let mut packages = Packages::new();
    for (path, _) in sources.root.iter().filter(|(path, text)| is_built(path, text) && !path.ends_with(TEST_SUFFIX)) {
        packages.entry(import_path(sources.root, path)).or_default().push(path.clone());
    }
    packages
}

/// One program for each folder that has tests.
fn test_plan(sources: Sources, tests: &Files, mut assertions: Option<&mut Assertions>) -> Result<Plan, NoPlan> {
    let marks = sources.marks;
    let tests: Vec<_> =
        tests.iter().filter(|(path, text)| path.ends_with(TEST_SUFFIX) && is_built(path, text)).collect();
    let (mut files, mut steps, mut commands) = (sources.root.clone(), Vec::new(), Vec::new());
    for folder in tests.iter().map(|(path, _)| folder_of(path)).collect::<BTreeSet<_>>() {
        let mut packages = packages_of_code(sources);
        let mut test_main = TestMain::default();
        let mut calling_main = None;
        for (path, text) in tests.iter().filter(|(path, _)| folder_of(path) == folder) {
            let source = Source::read(text, &DIALECT);
            let package = imports::package_name(&source).unwrap_or("main");
            let own_path = import_path(sources.root, path) + if package.ends_with("_test") { "_test" } else { "" };
            let mut text = harness::reporting(&source, marks, assertions.as_deref_mut());
            let own_files = packages.entry(own_path.clone()).or_default();
            if assertions.is_some() {
                drop_what_tests_define(&source, own_files, &mut files);
            }
            test_main.add(&source, &own_path);
            if test_main.is_empty() && assertions.is_some() && source.definition("main").is_some() {
                let (program, addition) = harness::calling_main(marks, &own_path);
                calling_main = Some(program);
                text += &addition;
            }
            let helpers = format!("{}-{}-{}.go", marks.name, steps.len(), own_path.len());
            if files.insert(helpers.clone(), harness::helpers(marks, package)).is_none() {
                own_files.push(helpers);
            }
            own_files.push((*path).clone());
            files.insert((*path).clone(), text);
        }
        if test_main.is_empty() && calling_main.is_none() {
            continue;
        }
        let main_file = format!("{}-{}.go", marks.name, steps.len());
        files.insert(main_file.clone(), calling_main.unwrap_or_else(|| test_main.source(marks)));
        packages.insert("main".to_owned(), vec![main_file]);
        commands.push(vec![
            packages::build(sources, &packages, &mut files, &mut steps, &["-X=testing.testBinary=1"])?,
            format!("./{folder}"),
        ]);
    }
    if commands.is_empty() {
        return Err(NoPlan::Unfit("no test ran: there is no `Test…` function in a file named `…_test.go`".to_owned()));
    }
    Ok(Plan { build: sources.build(files, steps), commands, files: sources.root.clone(), assertions: Vec::new() })
}

/// Renames the code's `main` and `Test…` functions that the tests define too. Removing them could leave an import
/// unused, which Go does not allow.
fn drop_what_tests_define(tests: &Source, paths: &[String], files: &mut Files) {
    for (_, text) in files.iter_mut().filter(|(path, _)| paths.contains(path)) {
        let code = Source::read(text, &DIALECT);
        let clashing = code.items.iter().filter(|item| {
            let is_start = item.name == "main" || item.name.starts_with("Test");
            item.kind == ItemKind::Function && is_start && tests.definition(item.name).is_some()
        });
        let name_of = |start: usize| code.span(start + 1..start + 2);
        *text = edited(text, clashing.map(|item| (name_of(item.tokens.start), "_".to_owned())).collect());
    }
}
