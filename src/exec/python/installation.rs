//! Which files belong to an interpreter: to open them to programs, to notice a change, and to hide their paths.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use super::contents::Contents;

/// What `probe.py` prints.
#[derive(Debug, Deserialize)]
pub struct Installation {
    pub(super) implementation: String,
    pub(super) version: (u32, u32, u32),
    build: String,
    pub(super) is_free_threaded: bool,
    /// Where `zoneinfo` looks.
    time_zones: Vec<PathBuf>,
    pub(super) executable: PathBuf,
    prefixes: Vec<PathBuf>,
    stdlib: PathBuf,
    path: Vec<PathBuf>,
    pub(super) user_base: Option<PathBuf>,
    /// Modules and shared libraries that are loaded at start-up.
    loaded: Vec<PathBuf>,
    editable: Vec<PathBuf>,
}

impl Installation {
    pub(super) fn full_version(&self) -> String {
        let (major, minor, patch) = self.version;
        format!("{major}.{minor}.{patch}{}", if self.is_free_threaded { "t" } else { "" })
    }

    /// Entries of `sys.path` that a `.pth` file added for a project under development.
    pub fn projects(&self) -> impl Iterator<Item = &PathBuf> {
        self.path.iter().filter(|entry| entry.is_dir() && !self.is_installed(entry))
    }

    fn is_installed(&self, entry: &Path) -> bool {
        entry.starts_with(&self.stdlib)
            || entry.ends_with("lib-dynload")
            || entry.extension().is_some_and(|extension| extension == "egg")
            || entry.iter().any(|part| part == "site-packages" || part == "dist-packages")
    }

    fn is_standard(&self, entry: &Path) -> bool {
        entry == self.stdlib || entry.ends_with("lib-dynload")
    }

    /// The names of the standard library's top-level files and folders, without their extensions.
    pub(super) fn standard_modules(&self) -> Vec<String> {
        let mut names = Vec::new();
        for folder in self.path.iter().filter(|entry| self.is_standard(entry)) {
            for path in children(folder) {
                names.push(path.file_prefix().unwrap_or_default().to_string_lossy().into_owned());
            }
        }
        names
    }

    pub(super) fn folders_of_packages(&self) -> impl Iterator<Item = &Path> {
        self.path.iter().filter(|entry| !self.is_standard(entry)).map(PathBuf::as_path)
    }

    /// Files and folders that hold packages other than the standard library's.
    /// Of a project, only what can be imported counts: its data and secrets are none of the interpreter's.
    fn packages(&self) -> Vec<PathBuf> {
        let installed =
            self.path.iter().filter(|entry| !self.is_standard(entry) && (self.is_installed(entry) || entry.is_file()));
        let developed = self.projects().flat_map(|project| children(project)).filter(|path| is_importable(path));
        installed.cloned().chain(developed).chain(self.editable.iter().cloned()).collect()
    }

    pub(super) fn contents(&self) -> Contents {
        let mut roots = self.packages();
        roots.extend(self.path.iter().filter(|entry| entry.ends_with("lib-dynload")).cloned());
        // The standard library is large, and is made of links only in a view such as Spack's.
        if self.stdlib.join("os.py").is_symlink() {
            roots.push(self.stdlib.clone());
        }
        let mut contents = Contents::default();
        for root in roots {
            contents.add(&root, self.is_installed(&root));
        }
        contents
    }

    /// The files and folders that it names itself, and that a program may read.
    #[cfg(target_os = "linux")]
    pub(super) fn readable(&self) -> Vec<PathBuf> {
        let packages = self.packages();
        let linked = packages.iter().flat_map(|folder| children(folder)).filter(|path| path.is_symlink());
        let names = ["lib", "lib64", "pyvenv.cfg", "ssl/openssl.cnf", "ssl/cert.pem"];
        let in_prefixes = self.prefixes.iter().flat_map(|prefix| names.map(|name| prefix.join(name)));
        let mut paths = vec![self.executable.clone(), self.stdlib.clone()];
        paths.extend(linked.chain(in_prefixes));
        paths.extend(self.path.iter().filter(|entry| self.is_installed(entry)).chain(&self.loaded).cloned());
        paths.extend(packages);
        paths.extend(self.time_zones.iter().filter(|folder| folder.is_absolute()).cloned());
        // These stores are public and immutable, and each library is in a folder of its own.
        let stores = ["/nix/store", "/gnu/store"].map(PathBuf::from);
        paths.extend(stores.into_iter().filter(|store| self.stdlib.starts_with(store)));
        paths
    }

    pub(super) fn fingerprint(&self, libraries: &BTreeSet<PathBuf>) -> [u8; 32] {
        let mut digest = Sha256::new();
        digest.update(&self.build);
        let roots = [vec![self.executable.clone()], self.loaded.clone(), self.packages()].concat();
        for root in roots.iter().chain(libraries) {
            let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(|entry| entry.file_name() != "__pycache__").flatten() {
                digest.update(entry.path().as_os_str().as_encoded_bytes());
                digest.update([0]);
                // A folder's own time changes when Python first writes its `__pycache__`.
                if let Some(file) = entry.metadata().ok().filter(|metadata| metadata.is_file()) {
                    digest.update([file.len() as i64, file.mtime(), file.mtime_nsec()].map(i64::to_le_bytes).concat());
                }
            }
        }
        digest.finalize().into()
    }

    /// Longest path first, since one may hold another.
    pub(super) fn placeholders(&self) -> Vec<(String, String)> {
        let roots: Vec<&PathBuf> = self.prefixes.iter().chain(&self.user_base).collect();
        // A program may well print `/usr/share` without meaning the interpreter.
        let own = roots.iter().copied().filter(|root| !["/", "/usr", "/usr/local"].iter().any(|shared| root == shared));
        let mut placeholders: Vec<(String, String)> = own
            .chain(&self.path)
            .chain(&self.editable)
            .chain([&self.executable])
            .map(|path| {
                let below =
                    roots.iter().filter_map(|root| path.strip_prefix(root).ok()).min_by_key(|p| p.iter().count());
                let below = below.map_or(path.file_name().unwrap_or_default(), Path::as_os_str);
                let separator = if below.is_empty() { "" } else { "/" };
                (path.display().to_string(), format!("<python>{separator}{}", below.display()))
            })
            .collect();
        placeholders.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then_with(|| a.cmp(b)));
        placeholders.dedup();
        placeholders
    }
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|e| e.path()).collect();
    paths.sort();
    paths
}

fn is_importable(path: &Path) -> bool {
    let has_extension = |path: &Path, any: &[&str]| path.extension().is_some_and(|e| any.iter().any(|x| e == *x));
    let is_module = |path: &Path| has_extension(path, &["py", "so"]);
    let is_name =
        |name: &OsStr| name.to_str().is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
    if is_module(path) || has_extension(path, &["egg-info", "dist-info"]) {
        return true;
    }
    // A namespace package has no modules of its own, only packages.
    path.file_name().is_some_and(is_name)
        && children(path).iter().any(|child| is_module(child) || child.join("__init__.py").exists())
}
