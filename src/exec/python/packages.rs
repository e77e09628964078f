//! The third-party packages of an interpreter, read from what their installers recorded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

#[derive(Debug, Default)]
pub struct Packages {
    /// By name, as the package index normalises it.
    versions: BTreeMap<String, String>,
    /// By top-level module. Several packages may share a namespace.
    providers: BTreeMap<String, BTreeSet<String>>,
}

impl Packages {
    /// `folders` are on the import path, in its order.
    pub(super) fn in_folders<'a>(folders: impl Iterator<Item = &'a Path>) -> Self {
        let mut packages = Self::default();
        for folder in folders {
            let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
            entries.sort();
            for entry in entries {
                packages.add(&entry);
            }
        }
        packages
    }

    fn add(&mut self, info: &Path) {
        let metadata = match info.extension().and_then(|extension| extension.to_str()) {
            Some("dist-info") => "METADATA",
            Some("egg-info") => "PKG-INFO",
            _ => return,
        };
        let read = |name: &str| std::fs::read_to_string(info.join(name)).unwrap_or_default();
        let metadata = read(metadata);
        let field = |name: &str| metadata.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let (Some(name), Some(version)) = (field("Name:"), field("Version:")) else { return };
        let name = name.to_lowercase().replace(['_', '.'], "-");
        if self.versions.contains_key(&name) {
            return;
        }
        self.versions.insert(name.clone(), version.to_owned());
        let (record, top_level) = (read("RECORD"), read("top_level.txt"));
        let files = record.lines().filter_map(|line| line.split(',').next());
        let modules = files.filter(|file| file.ends_with(".py") || file.ends_with(".so"));
        let modules: BTreeSet<_> =
            modules.filter_map(|file| file.split(['/', '.']).next()).chain(top_level.lines()).collect();
        for module in modules {
            self.providers.entry(module.to_owned()).or_default().insert(name.clone());
        }
    }

    /// Each package that provides this top-level module, as `name==version`.
    pub fn providing(&self, module: &str) -> impl Iterator<Item = String> {
        self.providers.get(module).into_iter().flatten().map(|name| format!("{name}=={}", self.versions[name]))
    }

    /// How these differ from `wanted`, which are as [`Self::providing`] gives them.
    pub fn differences(&self, wanted: &[String]) -> PackageDifferences {
        let mut differences = PackageDifferences::default();
        for package in wanted {
            let (name, version) = package.split_once("==").unwrap_or((package, ""));
            match self.versions.get(name) {
                None => _ = differences.missing.insert(package.clone()),
                Some(found) if found != version => {
                    _ = differences.other.insert(format!("{name} {found} in place of {version}"))
                }
                Some(_) => {}
            }
        }
        differences
    }
}

#[derive(Clone, Default)]
pub struct PackageDifferences {
    /// As `name==version`.
    pub missing: BTreeSet<String>,
    /// In words.
    pub other: BTreeSet<String>,
}

impl PackageDifferences {
    pub fn merge(&mut self, more: Self) {
        self.missing.extend(more.missing);
        self.other.extend(more.other);
    }
}
