//! The packages of a case, and the steps that compile them into one program.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::imports;
use super::installed::{self, COMPILER, Compiled, LINKER};
use super::tokens::DIALECT;
use crate::code::braced::{Source, WordList};
use crate::exec::{PRODUCTS, Step};
use crate::language::support::{Files, Sources, as_argument, step};
use crate::relative_path::file_name;

const OTHER_SYSTEMS: WordList =
    WordList("aix android darwin dragonfly freebsd illumos ios js netbsd openbsd plan9 solaris wasip1 wasm windows");

fn stated<'a>(files: &'a Files, word: &str) -> Option<&'a str> {
    let mut lines = files.get("go.mod")?.lines().map(str::split_whitespace);
    lines.find_map(|mut words| (words.next()? == word).then(|| words.next())?).map(|it| it.trim_matches('"'))
}

pub fn module_path(files: &Files) -> String {
    stated(files, "module").unwrap_or("solution").to_owned()
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The import path of the package that the file at `path` is in.
pub fn import_path(files: &Files, path: &str) -> String {
    format!("{}/{}", module_path(files), folder_of(path)).trim_end_matches('/').to_owned()
}

/// Whether `go build` would compile the file on this machine.
pub fn is_built(path: &str, text: &str) -> bool {
    let name = file_name(path);
    let last_word = name.trim_end_matches(".go").trim_end_matches("_test").rsplit_once('_').map(|(_, last)| last);
    let is_hidden = path.split('/').any(|part| part.starts_with(['.', '_']) || part == "testdata");
    let mut head = text.lines().take_while(|line| !line.starts_with("package "));
    let constraint = head.find_map(|line| line.strip_prefix("//go:build "));
    path.ends_with(".go")
        && !is_hidden
        && !last_word.is_some_and(|it| OTHER_SYSTEMS.has(it))
        && constraint.is_none_or(holds)
}

fn holds(constraint: &str) -> bool {
    if let Some((before, rest)) = constraint.rsplit_once('(')
        && let Some((inside, after)) = rest.split_once(')')
        && constraint.len() < 1000
    {
        return holds(&format!("{before}{}{after}", if holds(inside) { "gc" } else { "ignore" }));
    }
    let machine = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let is_set = |tag: &str| ["linux", "unix", "gc", machine].contains(&tag) || tag.starts_with("go1.");
    let term = |term: &str| term.trim().strip_prefix('!').map_or(is_set(term.trim()), |tag| !is_set(tag));
    constraint.split("||").any(|choice| choice.split("&&").all(term))
}

/// The files of each package, by its import path.
pub type Packages = BTreeMap<String, Vec<String>>;

/// Adds to `files` and `steps` what builds the package `main` of `packages`. `options` are for the linker.
/// Returns the program's path.
pub fn build(
    sources: Sources,
    packages: &Packages,
    files: &mut Files,
    steps: &mut Vec<Step>,
    options: &[&str],
) -> Result<String> {
    let product = format!("{PRODUCTS}/{}", steps.len());
    let mut order = Vec::new();
    let mut others = BTreeSet::from(["runtime".to_owned()]);
    visit("main", packages, files, &mut BTreeSet::new(), &mut order, &mut others);
    let mut compiled = Compiled::new();
    for path in &others {
        compiled.extend(installed::compiled(sources.toolchain, path)?);
    }
    compiled.extend(order.iter().enumerate().map(|(number, path)| (path.clone(), format!("{product}-{number}.a"))));
    let list = format!("{}-{}.importcfg", sources.marks.name, steps.len());
    // The version that a module states decides, among other things, whether each turn of a loop has its own variable.
    let version = stated(files, "go").and_then(installed::minor_version).map(|minor| format!("-lang=go1.{minor}"));
    for path in &order {
        let mut compile = sources.toolchain.fact(COMPILER).to_vec();
        compile.extend(step(["-p", path, "-complete", "-pack", "-dwarf=false", "-trimpath", "/proc/self/cwd"]));
        compile.extend(step(["-importcfg", &list, "-o", &compiled[path]]));
        compile.extend(version.iter().chain(sources.flags).cloned());
        compile.extend(packages[path].iter().map(|file| as_argument(file)));
        steps.push(compile);
    }
    let mut link = sources.toolchain.fact(LINKER).to_vec();
    link.extend(options.iter().map(|option| (*option).to_owned()));
    link.extend(step(["-s", "-w", "-buildmode=exe", "-importcfg", &list, "-o", &product, &compiled["main"]]));
    steps.push(link);
    files.insert(list, compiled.iter().map(|(path, file)| format!("packagefile {path}={file}\n")).collect());
    Ok(product)
}

/// Puts `path` into `order` after the case's packages that it imports, and its other imports into `others`.
fn visit(
    path: &str,
    packages: &Packages,
    files: &Files,
    seen: &mut BTreeSet<String>,
    order: &mut Vec<String>,
    others: &mut BTreeSet<String>,
) {
    let Some(own_files) = packages.get(path) else {
        others.insert(path.to_owned());
        return;
    };
    if !seen.insert(path.to_owned()) {
        return;
    }
    for file in own_files {
        for import in imports::of(&Source::read(&files[file], &DIALECT)) {
            visit(import.path, packages, files, seen, order, others);
        }
    }
    order.push(path.to_owned());
}
