//! The names of a dataset's files.

/// The files beside the tables.
pub mod names {
    pub const MANIFEST: &str = "manifest.json";
    pub const SUMS: &str = "SHA256SUMS";
    pub const LOCK: &str = "splits.lock";
    pub const SOURCES: &str = "sources.jsonl";
    pub const REJECTED: &str = "rejected.jsonl";
    pub const CARD: &str = "README.md";
    pub const CROISSANT: &str = "croissant.json";

    pub const ALL: [&str; 7] = [MANIFEST, SUMS, LOCK, SOURCES, REJECTED, CARD, CROISSANT];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Table {
    Cases,
    Checks,
    Tasks,
}

impl Table {
    pub const ALL: [Self; 3] = [Self::Cases, Self::Checks, Self::Tasks];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cases => "cases",
            Self::Checks => "checks",
            Self::Tasks => "tasks",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Format {
    Parquet,
    Jsonl,
    CompressedJsonl,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Parquet, Self::Jsonl, Self::CompressedJsonl];

    pub fn folder(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Jsonl | Self::CompressedJsonl => "jsonl",
        }
    }

    pub fn extension(self) -> &'static str {
        if self == Self::CompressedJsonl { "jsonl.zst" } else { self.folder() }
    }
}

/// One shard of one split of one table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TableFile {
    pub format: Format,
    pub table: Table,
    pub split: String,
    pub shard: usize,
    pub shards: usize,
}

impl TableFile {
    /// Relative to the dataset.
    pub fn path(&self) -> String {
        let (folder, table, extension) = (self.format.folder(), self.table.name(), self.format.extension());
        format!("{folder}/{table}/{}-{:05}-of-{:05}.{extension}", self.split, self.shard, self.shards)
    }

    /// `None` for any path that [`Self::path`] does not give, so a parsed path stays inside the dataset.
    pub fn parse(path: &str) -> Option<Self> {
        let [_, table, name] = path.split('/').collect::<Vec<_>>()[..] else { return None };
        let (stem, extension) = name.split_once('.')?;
        let [split, shard, "of", shards] = stem.split('-').collect::<Vec<_>>()[..] else {
            return None;
        };
        let file = Self {
            format: Format::ALL.into_iter().find(|known| known.extension() == extension)?,
            table: Table::ALL.into_iter().find(|known| known.name() == table)?,
            split: split.to_owned(),
            shard: shard.parse().ok()?,
            shards: shards.parse().ok()?,
        };
        (file.path() == path && !split.is_empty()).then_some(file)
    }
}

/// Whether `path` is the folder of a format, or of a table in one.
pub fn is_table_folder(path: &str) -> bool {
    let is_format = |name: &str| Format::ALL.iter().any(|format| format.folder() == name);
    match path.split_once('/') {
        Some((format, name)) => is_format(format) && Table::ALL.iter().any(|table| table.name() == name),
        None => is_format(path),
    }
}
