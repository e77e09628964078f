//! Looks through installed packages for extension modules and for files that are symbolic links.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

#[derive(Default)]
pub struct Contents {
    pub extensions: Vec<PathBuf>,
    /// Where the files are that were installed as symbolic links.
    pub link_targets: BTreeSet<PathBuf>,
}

impl Contents {
    /// `is_installed` is false for a project under development, whose links may lead to its data.
    pub fn add(&mut self, root: &Path, is_installed: bool) {
        let listed = self.add_listed(root);
        let mut walk = WalkDir::new(root).follow_links(true).into_iter();
        while let Some(entry) = walk.next() {
            let Ok(entry) = entry else { continue };
            let is_listed = entry.depth() == 1 && entry.file_name().to_str().is_some_and(|name| listed.contains(name));
            if entry.file_type().is_dir() && (is_listed || entry.file_name() == "__pycache__") {
                walk.skip_current_dir();
                continue;
            }
            if is_installed && entry.depth() > 0 && entry.path_is_symlink() {
                self.link_targets.extend(package_behind(entry.path(), entry.depth()));
            }
            if entry.path().extension().is_some_and(|extension| extension == "so") {
                self.extensions.push(entry.into_path());
            }
        }
    }

    /// Takes the extensions that pip's `RECORD` files list, which is far quicker than walking every package.
    /// Gives the folders that then need no walk.
    fn add_listed(&mut self, root: &Path) -> HashSet<String> {
        let mut copied = HashSet::new();
        let mut linked = HashSet::new();
        for entry in root.read_dir().into_iter().flatten().flatten() {
            if entry.path().extension().is_none_or(|extension| extension != "dist-info") {
                continue;
            }
            let record = std::fs::read_to_string(entry.path().join("RECORD")).unwrap_or_default();
            let mut sampled = HashSet::new();
            for line in record.lines() {
                let file = line.split_once(',').map_or(line, |(file, _)| file);
                let Some((folder, _)) = file.split_once('/') else { continue };
                if file.ends_with(".so") {
                    self.extensions.push(root.join(file));
                }
                // An installer links every file of a package or none, bar the bytecode that is written later.
                if !file.ends_with(".pyc") && sampled.insert(folder) {
                    let names = if root.join(file).is_symlink() { &mut linked } else { &mut copied };
                    names.insert(folder.to_owned());
                }
            }
        }
        &copied - &linked
    }
}

/// The target of a link that lies `depth` levels inside a folder of packages. Installers that link each file mirror a
/// whole package, and then this gives that package, since thousands of rules would slow every start.
fn package_behind(link: &Path, depth: usize) -> Option<PathBuf> {
    let target = link.canonicalize().ok()?;
    let is_mirror = link.iter().rev().take(depth).eq(target.iter().rev().take(depth));
    if is_mirror { target.ancestors().nth(depth - 1).map(Path::to_owned) } else { Some(target) }
}
