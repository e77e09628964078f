//! Lists the files below the paths that the user gave.

use std::collections::HashSet;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use super::folder::{self, CASE_FILE};
use super::sniff::{STANDARD_INPUT, is_named_json};
use crate::error::hinted;

/// A file that marks its folder as caseforge's own output, such as a report.
pub const OUTPUT_MARKER: &str = ".caseforge-output";

#[derive(Clone, Debug)]
pub struct Input {
    /// As the user would type it.
    pub path: PathBuf,
    /// Relative to the path given, so that it is the same from any working folder.
    pub relative: String,
    /// For a `case.toml`, its folder.
    pub case_folder: Option<PathBuf>,
}

impl Input {
    /// `relative` is the folder's.
    fn of_case(folder: &Path, relative: &str) -> Self {
        Self {
            path: folder.join(CASE_FILE),
            relative: format!("{relative}/{CASE_FILE}"),
            case_folder: Some(folder.to_owned()),
        }
    }
}

#[derive(Default)]
pub struct Listing {
    pub inputs: Vec<Input>,
    pub passed_over: Vec<PathBuf>,
    /// Folders that have the files of a case, but no `case.toml`.
    pub unmarked_cases: Vec<PathBuf>,
}

pub fn list(paths: &[PathBuf]) -> Result<Listing> {
    let mut listing = Listing::default();
    for path in paths {
        let missing = |error: std::io::Error| match error.kind() {
            ErrorKind::NotFound => hinted(
                format!("{} does not exist", path.display()),
                "give the files or folders that hold your records; `caseforge new ID` writes a first one",
            ),
            _ => anyhow::Error::new(error).context(format!("cannot read {}", path.display())),
        };
        if path != Path::new(STANDARD_INPUT) && std::fs::metadata(path).map_err(missing)?.is_dir() {
            list_folder(path, &mut listing)?;
        } else if path.ends_with(CASE_FILE) {
            let folder = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
            listing.inputs.push(Input::of_case(folder, &folder::name_of(folder)));
        } else {
            let relative = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            listing.inputs.push(Input { path: path.clone(), relative, case_folder: None });
        }
    }
    Ok(listing)
}

fn list_folder(root: &Path, listing: &mut Listing) -> Result<()> {
    let mut visited = HashSet::new();
    let mut walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let input = |path: &Path| Input {
            path: path.to_owned(),
            relative: path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned(),
            case_folder: None,
        };
        let entry = match entry {
            Ok(entry) => entry,
            // A link that leads in a circle or nowhere. If it is named like records, reading it will say so.
            Err(error) if error.path().is_some_and(|path| path.is_symlink() || is_hidden(path)) => {
                let path = error.path().unwrap_or(root);
                if error.loop_ancestor().is_none() && !is_hidden(path) && is_named_json(path) {
                    listing.inputs.push(input(path));
                } else {
                    listing.passed_over.push(path.to_owned());
                }
                continue;
            }
            Err(error) => return Err(error).with_context(|| format!("cannot read all of {}", root.display())),
        };
        let is_hidden = entry.depth() > 0 && is_hidden(entry.path());
        if entry.file_type().is_dir() {
            let identity = entry.metadata().map(|metadata| (metadata.dev(), metadata.ino()))?;
            let path = entry.path();
            if is_hidden || !visited.insert(identity) || is_our_output(path) {
                walk.skip_current_dir();
            } else if folder::is_case_folder(path) {
                walk.skip_current_dir();
                let relative = if entry.depth() == 0 { folder::name_of(path) } else { input(path).relative };
                listing.inputs.push(Input::of_case(path, &relative));
                continue;
            } else {
                if folder::looks_like_case(path) {
                    listing.unmarked_cases.push(path.to_owned());
                }
                continue;
            }
        } else if entry.file_type().is_file() && !is_hidden {
            listing.inputs.push(input(entry.path()));
            continue;
        }
        listing.passed_over.push(entry.into_path());
    }
    Ok(())
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_our_output(folder: &Path) -> bool {
    is_dataset(folder) || folder.join(OUTPUT_MARKER).exists()
}

/// Whether the folder holds a caseforge manifest, of any version.
pub fn is_dataset(folder: &Path) -> bool {
    let manifest = folder.join("manifest.json");
    let mut head = Vec::new();
    manifest.is_file()
        && std::fs::File::open(&manifest).and_then(|file| file.take(1 << 20).read_to_end(&mut head)).is_ok()
        && [&b"\"format_version\""[..], b"\"dataset_sha256\""]
            .iter()
            .all(|key| memchr::memmem::find(&head, key).is_some())
}
