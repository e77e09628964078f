//! Finds the shared libraries that an interpreter and its extension modules link outside the system's folders.
//!
//! It reads their ELF headers and searches as the dynamic linker does. Nothing is loaded, so no package's code runs.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use elf::ElfStream;
use elf::abi::{DT_NEEDED, DT_RPATH, DT_RUNPATH, SHT_DYNAMIC};
use elf::endian::AnyEndian;

#[derive(Debug, Default)]
pub struct LinkedLibraries {
    pub files: BTreeSet<PathBuf>,
    /// The folders of the user's `LD_LIBRARY_PATH` that supply one of them, in the user's order.
    pub search_path: Option<OsString>,
}

/// What one file asks of the dynamic linker.
#[derive(Default)]
struct Links {
    needed: Vec<String>,
    /// Searched before `LD_LIBRARY_PATH`, and also for the libraries that this file brings in.
    rpath: Vec<PathBuf>,
    /// Searched after it.
    runpath: Vec<PathBuf>,
}

impl LinkedLibraries {
    pub fn of(executable: &Path, extensions: Vec<PathBuf>) -> LinkedLibraries {
        let variable = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        // A relative entry would mean the scratch folder to a program.
        let user_folders: Vec<_> =
            std::env::split_paths(&variable).filter_map(|folder| std::path::absolute(folder).ok()).collect();
        let configured_folders = configured_folders();
        let executable = executable.canonicalize().unwrap_or_else(|_| executable.to_owned());
        let executables_rpath = links_of(&executable).unwrap_or_default().rpath;

        let mut pending = vec![(executable, Vec::new())];
        pending.extend(extensions.into_iter().map(|extension| (extension, executables_rpath.clone())));
        let mut files = BTreeSet::new();
        let mut seen = HashSet::new();
        let mut used_folders = HashSet::new();
        while let Some((file, inherited_rpath)) = pending.pop() {
            let Some(Links { needed, mut rpath, runpath }) = links_of(&file) else { continue };
            rpath.extend(inherited_rpath);
            let first = if runpath.is_empty() { &rpath[..] } else { &[] };
            for name in needed {
                let holds_it = |folder: &&PathBuf| folder.join(&name).is_file();
                let found = if name.starts_with('/') {
                    PathBuf::from(&name)
                } else if let Some(folder) = first.iter().find(holds_it) {
                    folder.join(&name)
                } else if let Some(folder) = user_folders.iter().find(holds_it) {
                    used_folders.insert(folder);
                    folder.join(&name)
                } else if let Some(folder) = runpath.iter().chain(&configured_folders).find(holds_it) {
                    folder.join(&name)
                } else {
                    continue;
                };
                if seen.insert(found.clone()) && found.canonicalize().is_ok_and(|real| files.insert(real)) {
                    pending.push((found, rpath.clone()));
                }
            }
        }
        let used = user_folders.iter().filter(|folder| used_folders.contains(folder));
        let search_path = if used_folders.is_empty() { None } else { std::env::join_paths(used).ok() };
        LinkedLibraries { files, search_path }
    }
}

/// The folders that an administrator has added to the linker's cache, such as `/opt/cuda/lib64`.
fn configured_folders() -> Vec<PathBuf> {
    let included = std::fs::read_dir("/etc/ld.so.conf.d").into_iter().flatten().flatten().map(|entry| entry.path());
    let files: BTreeSet<_> = included.chain(["/etc/ld.so.conf".into()]).collect();
    let is_usual = |line: &str| ["/lib", "/usr/lib", "/usr/local/lib"].iter().any(|usual| line.starts_with(usual));
    let mut folders = Vec::new();
    for file in files {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        let lines = text.lines().map(str::trim);
        folders.extend(lines.filter(|line| line.starts_with('/') && !is_usual(line)).map(PathBuf::from));
    }
    folders
}

/// `None` if it is not a dynamically linked ELF file.
fn links_of(path: &Path) -> Option<Links> {
    let mut file = ElfStream::<AnyEndian, _>::open_stream(File::open(path).ok()?).ok()?;
    let dynamic = file.section_headers().iter().find(|section| section.sh_type == SHT_DYNAMIC)?;
    let strings = *file.section_headers().get(dynamic.sh_link as usize)?;
    let entries: Vec<_> = file.dynamic().ok()??.iter().collect();
    let strings = file.section_data_as_strtab(&strings).ok()?;
    let origin = path.parent()?.to_str()?;
    let folders = |list: &str| -> Vec<PathBuf> {
        let list = list.replace("${ORIGIN}", origin).replace("$ORIGIN", origin);
        std::env::split_paths(&list).filter(|folder| folder.is_absolute()).collect()
    };
    let mut links = Links::default();
    for entry in entries {
        let text = || strings.get(entry.d_val() as usize).ok();
        match entry.d_tag {
            DT_NEEDED => links.needed.push(text()?.to_owned()),
            DT_RPATH => links.rpath = folders(text()?),
            DT_RUNPATH => links.runpath = folders(text()?),
            _ => {}
        }
    }
    Some(links)
}
