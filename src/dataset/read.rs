//! Opens a published dataset and streams its rows.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use super::{CaseRow, FORMAT_VERSIONS, Format, Manifest, Table, names};
use crate::columnar::{self, Columnar, typed_row};
use crate::digest::Digest;
use crate::error::hinted;
use crate::ingest::{StoredCase, StoredFile};
use crate::parallel;
use crate::progress::Progress;
use crate::pyjson::Object;
use crate::record::{Links, SharedCode};

const DAMAGED: &str = "run `caseforge audit` on the dataset, or fetch it again";

pub struct Dataset {
    pub folder: PathBuf,
    pub manifest: Manifest,
}

pub struct CaseLinks {
    pub id: String,
    pub split: String,
    pub links: Links,
}

impl Dataset {
    /// Reads the manifest, and proves nothing: that is the audit's job.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(names::MANIFEST);
        if !path.is_file() {
            let cause = if folder.exists() { "is not a dataset: it has no manifest.json" } else { "does not exist" };
            return Err(hinted(
                format!("{} {cause}", folder.display()),
                "give the folder that `caseforge build` wrote",
            ));
        }
        let damaged = |error| hinted(format!("{} is damaged: {error}", path.display()), DAMAGED);
        let json: serde_json::Value = serde_json::from_slice(&fs_err::read(&path)?).map_err(damaged)?;
        let is_known = |version: &serde_json::Value| FORMAT_VERSIONS.into_iter().any(|known| *version == known);
        if let Some(version) = json.get("format_version").filter(|version| !is_known(version)) {
            let (path, newest) = (path.display(), FORMAT_VERSIONS.end());
            let message = format!("{path} has format_version {version}, and this caseforge reads those up to {newest}");
            return Err(hinted(message, "use a newer caseforge"));
        }
        Ok(Self { folder: folder.to_owned(), manifest: serde_json::from_value(json).map_err(damaged)? })
    }

    /// A table's rows from its Parquet files: split by split, in the order of their names, and by id within each.
    pub fn rows<Row: DeserializeOwned>(&self, table: Table) -> impl Iterator<Item = Result<Row>> {
        self.manifest.table_files(Format::Parquet, table).flat_map(|(file, _)| rows_in(self.folder.join(file.path())))
    }

    pub fn cases(&self) -> impl Iterator<Item = Result<CaseRow>> {
        self.rows(Table::Cases)
    }

    /// What links each case, from its row alone, in the order of [`Self::cases`].
    pub fn links(&self, progress: &dyn Progress) -> Result<Vec<CaseLinks>> {
        progress.begin("reading", Some(self.manifest.counts.kept));
        let shared = SharedCode::default();
        parallel::map(parallel::cores(), self.cases(), |case| {
            let case = case?;
            let links = shared.share(self.links_of(&case.to_record()?));
            progress.advance(1);
            Ok(CaseLinks { id: case.id, split: case.split, links })
        })
    }

    /// Also by the fields that the build was told to group by.
    pub fn links_of(&self, record: &Object) -> Links {
        let (options, mut links) = (&self.manifest.options, Links::of(record, None, &Default::default()));
        links.labels.extend(options.rules.shown_labels(record, options.tier));
        links
    }

    /// Its cases as the input of another build. A file that is not as the manifest says is an error.
    pub fn read_as_input(folder: &Path) -> Result<Vec<StoredFile>> {
        let dataset = Self::open(folder)?;
        let mut files = Vec::new();
        for (_, entry) in dataset.manifest.table_files(Format::Parquet, Table::Cases) {
            let path = folder.join(&entry.path);
            let sha256 = Digest::of_reader(columnar::open(&path)?)?;
            if sha256.to_string() != entry.sha256 {
                return Err(hinted(format!("{} does not match its hash in manifest.json", path.display()), DAMAGED));
            }
            let stored = |row: CaseRow| {
                Ok(StoredCase { record: row.to_record()?, split: row.split, split_group: row.split_group })
            };
            // Opened only when its turn comes, since a dataset may have more files than a process may hold open.
            let cases = [path].into_iter().flat_map(rows_in).map(move |row| stored(row?));
            files.push(StoredFile { path: entry.path.clone().into(), sha256, cases: Box::new(cases) });
        }
        Ok(files)
    }

    /// The rows of `sources.jsonl` or `rejected.jsonl`.
    pub fn lines<Row: DeserializeOwned>(&self, name: &str) -> Result<Vec<Row>> {
        let path = self.folder.join(name);
        let lines = BufReader::new(columnar::open(&path)?).lines().zip(1..);
        let row = |line: std::io::Result<String>| Ok::<_, anyhow::Error>(serde_json::from_str(&line?)?);
        lines
            .map(|(line, number)| row(line).with_context(|| format!("{}:{number} is damaged", path.display())))
            .collect()
    }
}

fn rows_in<Row: DeserializeOwned>(path: PathBuf) -> impl Iterator<Item = Result<Row>> {
    let rows = Columnar::Parquet.each_row(&path, |rows, row| Ok(typed_row(rows, row)?));
    let (rows, failure) = rows.map_or_else(|error| (None, Some(Err(error))), |rows| (Some(rows), None));
    rows.into_iter()
        .flatten()
        .chain(failure)
        .map(move |row| row.map_err(|error| hinted(format!("cannot read {}: {error:#}", path.display()), DAMAGED)))
}
