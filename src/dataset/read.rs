//! Opens a published dataset and streams its rows.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;

use super::{CaseRow, FORMAT_VERSIONS, Format, Manifest, Table, names, read_parquet};
use crate::error::hinted;
use crate::parallel;
use crate::progress::Progress;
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
        self.manifest.table_files(Format::Parquet, table).flat_map(|(file, _)| {
            let path = self.folder.join(file.path());
            let (rows, failure) =
                read_parquet(&path).map_or_else(|error| (None, Some(Err(error))), |rows| (Some(rows), None));
            rows.into_iter().flatten().chain(failure).map(move |row| {
                let row = row.and_then(|row| serde_json::from_value(row).map_err(|error| anyhow!(error)));
                row.map_err(|error| hinted(format!("cannot read {}: {error:#}", path.display()), DAMAGED))
            })
        })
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
            let links = shared.share(Links::of(&case.to_record()?));
            progress.advance(1);
            Ok(CaseLinks { id: case.id, split: case.split, links })
        })
    }

    /// The rows of `sources.jsonl` or `rejected.jsonl`.
    pub fn lines<Row: DeserializeOwned>(&self, name: &str) -> Result<Vec<Row>> {
        let path = self.folder.join(name);
        let lines = BufReader::new(super::arrow::open(&path)?).lines().zip(1..);
        let row = |line: std::io::Result<String>| Ok::<_, anyhow::Error>(serde_json::from_str(&line?)?);
        lines
            .map(|(line, number)| row(line).with_context(|| format!("{}:{number} is damaged", path.display())))
            .collect()
    }
}
