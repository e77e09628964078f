//! Lists what a case's folder holds, and follows no link that leaves it.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::fault::{Fault, malformed};
use super::layout;
use crate::record::{Defect, Reason};

/// Also bounds links to folders, a few dozen of which can spell billions of paths.
pub(super) const MAX_PATHS: usize = 20_000;

/// Paths are relative to the case's folder, with `/` between their parts.
#[derive(Default)]
pub(super) struct Tree {
    /// The files and folders at the top, in order of name.
    pub top: Vec<TopEntry>,
    /// Every file, with where it really lies.
    pub files: BTreeMap<String, PathBuf>,
    /// Dot files below the top. They are not read, but a program may miss one.
    pub dot_files: Vec<String>,
}

pub(super) struct TopEntry {
    pub name: String,
    pub is_folder: bool,
}

impl Tree {
    pub fn of(folder: &Path) -> Result<Self, Fault> {
        let root = fs_err::canonicalize(folder)?;
        let mut lister = Lister { root: &root, tree: Self::default(), ancestors: Vec::new(), paths: 0 };
        lister.list(&root, "")?;
        Ok(lister.tree)
    }

    /// The paths of the files below a folder at the top.
    pub fn below(&self, name: &str) -> Vec<&str> {
        let prefix = format!("{name}/");
        let paths = self.files.range(prefix.clone()..).map(|(path, _)| path.as_str());
        paths.take_while(|path| path.starts_with(&prefix)).collect()
    }
}

struct Lister<'a> {
    root: &'a Path,
    tree: Tree,
    /// The real paths of the folders that are being listed.
    ancestors: Vec<PathBuf>,
    paths: usize,
}

impl Lister<'_> {
    fn list(&mut self, folder: &Path, prefix: &str) -> Result<(), Fault> {
        self.ancestors.push(folder.to_owned());
        let mut entries = fs_err::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
        entries.sort_by_key(fs_err::DirEntry::file_name);
        for entry in entries {
            self.add(&entry, prefix)?;
        }
        self.ancestors.pop();
        Ok(())
    }

    fn add(&mut self, entry: &fs_err::DirEntry, prefix: &str) -> Result<(), Fault> {
        let file_name = entry.file_name();
        let name = file_name.to_string_lossy();
        let path = format!("{prefix}{name}");
        let is_at_top = prefix.is_empty();
        if layout::is_litter(&name) || is_at_top && layout::is_beside_the_case(&name) {
            return Ok(());
        }
        if name.starts_with('.') {
            if !is_at_top {
                self.tree.dot_files.push(path);
            }
            return Ok(());
        }
        if file_name.to_str().is_none() {
            return Err(malformed(format!("the name of `{path}` is not UTF-8"), "rename it").into());
        }
        self.paths += 1;
        if self.paths > MAX_PATHS {
            let message = format!("the case has more than {MAX_PATHS} files and folders");
            return Err(Defect::new(Reason::TooLarge, message).hint("keep only what its tests need").into());
        }
        let real = if entry.file_type()?.is_symlink() { self.follow(&entry.path(), &path)? } else { entry.path() };
        let metadata = fs_err::metadata(&real)?;
        if is_at_top {
            self.tree.top.push(TopEntry { name: name.into_owned(), is_folder: metadata.is_dir() });
        }
        if self.ancestors.contains(&real) {
            return Err(cycle(&path).into());
        }
        if metadata.is_dir() {
            return self.list(&real, &format!("{path}/"));
        }
        if !metadata.is_file() {
            let message = format!("`{path}` is a pipe, a socket or a device, not a file");
            return Err(malformed(message, "replace it with a plain file, or delete it").into());
        }
        self.tree.files.insert(path, real);
        Ok(())
    }

    fn follow(&self, link: &Path, path: &str) -> Result<PathBuf, Fault> {
        // The target may be an absolute path, which no dataset may hold.
        let target = format!("it leads to {}", fs_err::read_link(link)?.display());
        let defect = match link.canonicalize() {
            Ok(real) if real.starts_with(self.root) => return Ok(real),
            Ok(_) => malformed(
                format!("the link `{path}` points outside the case's folder"),
                "a case must hold all that it needs: replace the link with a copy",
            ),
            Err(error) if error.raw_os_error() == Some(libc::ELOOP) => cycle(path),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => malformed(
                format!("the link `{path}` points to nothing"),
                "replace the link with the file that it stands for, or delete it",
            ),
            Err(error) => return Err(error.into()),
        };
        Err(defect.detail(target).into())
    }
}

fn cycle(path: &str) -> Defect {
    malformed(format!("`{path}` is part of a cycle of links"), "delete the link, or replace it with a copy")
}
