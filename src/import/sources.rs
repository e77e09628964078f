//! Finds the tables and the exercises among the paths that the user gave.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use walkdir::WalkDir;

use super::exercism;
use super::split_names::split_of;
use crate::error::hinted;
use crate::files;
use crate::ingest::{extension, is_dataset};
use crate::progress::Progress;
use crate::pyjson::Value;
use crate::text::{counted, some_of};

const TABLE_EXTENSIONS: [&str; 8] = ["parquet", "arrow", "feather", "jsonl", "ndjson", "jsonlines", "csv", "tsv"];

/// What `datasets` and the Hub keep beside the rows.
const METADATA: [&str; 5] =
    ["dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json", "croissant.json"];

pub struct Source {
    pub path: PathBuf,
    /// The name of the file or folder that the user gave.
    pub origin: String,
    pub kind: Kind,
}

pub enum Kind {
    Exercise,
    /// With the split that its name or its folder gives.
    Table(Option<String>),
}

/// `out` is never among them, so that an import can be repeated into the folder that it reads.
pub fn list(paths: &[PathBuf], out: &Path, progress: &dyn Progress) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for path in paths {
        if files::is_same(path, out) {
            return Err(hinted("--out is the file being imported", "write the records to another file"));
        }
        if path.is_dir() {
            sources.extend(in_folder(path, out, progress)?);
        } else {
            let origin = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            sources.push(Source { path: path.clone(), origin, kind: Kind::Table(split_of(path, None)) });
        }
    }
    Ok(sources)
}

fn in_folder(root: &Path, out: &Path, progress: &dyn Progress) -> Result<Vec<Source>> {
    if is_dataset(root) {
        return Err(hinted(format!("{} is a built dataset", root.display()), "give it to `caseforge build`"));
    }
    let origin = fs_err::canonicalize(root)?.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let source = |path, kind| Source { path, origin: origin.clone(), kind };
    let exercises = exercism::folders(root)?;
    if !exercises.is_empty() {
        return Ok(exercises.into_iter().map(|path| source(path, Kind::Exercise)).collect());
    }
    let (mut tables, mut passed_over) = (Vec::new(), Vec::new());
    let files = files_below(root, out)?;
    let is_table = |path: &PathBuf| TABLE_EXTENSIONS.contains(&extension(path).as_str());
    // Beside other tables, a JSON file is usually settings or statistics.
    let takes_json = !files.iter().any(is_table);
    for path in files {
        let split = split_of(&path, Some(root));
        let is_split_file = || split_of(Path::new(path.file_name().unwrap_or_default()), None).is_some();
        if is_table(&path) || extension(&path) == "json" && (takes_json || is_split_file()) {
            tables.push(source(path, Kind::Table(split)));
        } else {
            passed_over.push(path.to_string_lossy().into_owned());
        }
    }
    if tables.is_empty() {
        return Err(hinted(
            format!("no tables and no exercises in {}", root.display()),
            "give JSONL, JSON, CSV, TSV, Parquet or Arrow files, or folders in Exercism's layout",
        ));
    }
    if !passed_over.is_empty() {
        progress.note(&format!("passed over {}: {}", counted(passed_over.len(), "file"), some_of(&passed_over, 5)));
    }
    Ok(tables)
}

/// Follows links, of which a Hub snapshot consists. One that leads nowhere is an error, since it may stand for rows.
fn files_below(root: &Path, out: &Path) -> Result<Vec<PathBuf>> {
    let is_shown = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".") || entry.file_name() == "__MACOSX";
        entry.depth() == 0 || !is_hidden && !is_dataset(entry.path())
    };
    let mut found = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
        let entry = entry.with_context(|| format!("cannot read all of {}", root.display()))?;
        let name = entry.file_name().to_string_lossy();
        // `Dataset.map` leaves its results beside the rows that were saved.
        let is_cache = name.starts_with("cache-") && name.ends_with(".arrow");
        if entry.file_type().is_file() && !is_cache && !METADATA.contains(&&*name) && !files::is_same(entry.path(), out)
        {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}

/// The columns that a partitioned table keeps in the names of a file's folders, as in `family=dates/`.
pub fn partition_columns(file: &Path) -> Vec<(String, Value)> {
    let mut columns = Vec::new();
    for folder in file.ancestors().skip(1) {
        let Some((column, text)) = folder.file_name().and_then(|name| name.to_str()?.split_once('=')) else { break };
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let value = if text == "__HIVE_DEFAULT_PARTITION__" { Value::Null } else { decoded(text).into() };
        columns.insert(0, (decoded(column), value));
    }
    columns
}
