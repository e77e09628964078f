//! Imports point one way: down the table of the architecture page between modules, and never in a circle inside one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::common::ROOT;

/// A module's path below `crate`, such as `["audit", "case"]`.
type ModulePath = Vec<String>;

/// The text of each source file, without comments.
fn sources() -> BTreeMap<ModulePath, String> {
    let root = Path::new(ROOT).join("src");
    let mut sources = BTreeMap::new();
    for path in walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
        let Some(relative) = path.strip_prefix(&root).unwrap().to_str().unwrap().strip_suffix(".rs") else { continue };
        let text = fs::read_to_string(&path).unwrap();
        let code =
            text.split("#[cfg(test)]\nmod ").next().unwrap().lines().filter(|line| !line.trim().starts_with("//"));
        // The Rust language quotes this of a case's own tests.
        let code = code.filter(|line| !line.contains("\"use super::*;\""));
        let module = relative.trim_end_matches("/mod").split('/').map(String::from).collect();
        sources.insert(module, code.collect::<Vec<_>>().join("\n"));
    }
    sources.retain(|module: &ModulePath, _| module[0] != "lib" && module[0] != "main");
    sources
}

/// Every path of the tree at the start of `text`, such as `a::{b, c::{self, D}}`, and the text after it.
fn expand(text: &str) -> (Vec<ModulePath>, &str) {
    let text = text.trim_start();
    if let Some(mut rest) = text.strip_prefix('{') {
        let mut paths = Vec::new();
        loop {
            rest = rest.trim_start_matches(|it: char| it.is_whitespace() || it == ',');
            if let Some(after) = rest.strip_prefix('}') {
                return (paths, after);
            }
            let (inner, after) = expand(rest);
            paths.extend(inner);
            // This passes over `as Alias` and `*`.
            rest = &after[after.find([',', '}']).unwrap()..];
        }
    }
    let (name, rest) = text.split_at(text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len()));
    let Some(rest) = rest.strip_prefix("::") else { return (vec![vec![name.to_owned()]], rest) };
    let (inner, rest) = expand(rest);
    (inner.into_iter().map(|path| [vec![name.to_owned()], path].concat()).collect(), rest)
}

/// The paths that a module's text names through `crate`, `super` or one of its `children`, each from `crate` on.
fn named_paths(module: &[String], text: &str, children: &[&str]) -> Vec<ModulePath> {
    let mut named = Vec::new();
    for root in ["crate", "super"].iter().chain(children) {
        for (at, _) in text.match_indices(&format!("{root}::")) {
            if text[..at].ends_with(|it: char| it.is_alphanumeric() || it == '_' || it == ':') {
                continue;
            }
            for path in expand(&text[at..]).0 {
                let mut full = module.to_vec();
                for name in path {
                    match name.as_str() {
                        "crate" => full.clear(),
                        "super" => _ = full.pop(),
                        "self" => {}
                        _ => full.push(name),
                    }
                }
                named.push(full);
            }
        }
    }
    named
}

/// For each file, the files that define what it names.
fn imports() -> BTreeMap<ModulePath, BTreeSet<ModulePath>> {
    let sources = sources();
    let paths_in = |module: &ModulePath| {
        let children = sources.keys().filter(|other| other.len() == module.len() + 1 && other.starts_with(module));
        named_paths(module, &sources[module], &children.map(|child| child.last().unwrap().as_str()).collect::<Vec<_>>())
    };
    let named: BTreeMap<_, _> = sources.keys().map(|module| (module, paths_in(module))).collect();
    let file_of =
        |path: &ModulePath| (1..=path.len()).rev().map(|end| path[..end].to_vec()).find(|it| sources.contains_key(it));
    let defining_file = |path: &ModulePath| {
        let file = file_of(path)?;
        // A parent may only pass on what one of its children defines.
        let is_passed_on = |other: &&ModulePath| other.starts_with(&file) && other.last() == path.get(file.len());
        Some(named[&file].iter().find(is_passed_on).and_then(file_of).unwrap_or(file))
    };
    let of = |(module, paths): (&&ModulePath, &Vec<ModulePath>)| {
        ((*module).clone(), paths.iter().filter_map(defining_file).filter(|file| file != *module).collect())
    };
    named.iter().map(of).collect()
}

#[test]
fn every_form_of_import_is_seen() {
    let text =
        "use crate::{a, b::{self, C as D}};\nuse super::e::*;\nfn f() { crate::g::h(); child::i(); other::child::j() }";
    let paths = named_paths(&["top".into(), "own".into()], text, &["child"]);
    let paths: Vec<_> = paths.iter().map(|path| path.join("::")).collect();
    assert_eq!(paths, ["a", "b", "b::C", "g::h", "top::e::", "top::own::child::i"]);
}

#[test]
fn the_architecture_page_names_every_module_and_imports_point_down() {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let listed: Vec<_> =
        page.lines().filter_map(|line| line.strip_prefix("| `src/")?.split(['/', '.']).next()).collect();
    let imports = imports();
    let present: BTreeSet<_> = imports.keys().map(|module| module[0].as_str()).collect();
    assert_eq!(listed.iter().copied().collect::<BTreeSet<_>>(), present);
    let level = |module: &ModulePath| listed.iter().position(|name| *name == module[0]);
    for (module, used) in &imports {
        for other in used {
            assert!(level(module) <= level(other), "{module:?} imports {other:?}, which is above it");
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let checked = [
        "attest", "audit", "case", "code", "exec", "grade", "ingest", "language", "output", "pipeline", "record",
        "scan", "score", "select", "suite", "verify",
    ];
    let mut imports = imports();
    imports.retain(|module, _| checked.contains(&module[0].as_str()));
    assert!(imports[&vec!["audit".to_owned(), "steps".to_owned()]].len() > 10);
    // What is left once every file that imports nothing is taken away, again and again, lies on or above a circle.
    while let Some(leaf) =
        imports.iter().find(|(_, used)| used.iter().all(|it| !imports.contains_key(it))).map(|it| it.0.clone())
    {
        imports.remove(&leaf);
    }
    assert!(imports.is_empty(), "{:?}", imports.keys().map(|module| module.join("::")).collect::<Vec<_>>());
}
