//! Streams the rows of a file.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use arrow_array::{Array, RecordBatchReader, StructArray};
use arrow_ipc::reader::{FileReader, StreamReader};
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::RowGroupMetaData;
use serde_json::Value;

use super::values::value;

/// Parquet is read in batches of about this size, or row by row where those are larger.
const BYTES_PER_READ: i64 = 256 << 10;
const MOST_ROWS_PER_READ: i64 = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Columnar {
    Parquet,
    /// Also called Feather.
    ArrowFile,
    /// What `datasets` saves.
    ArrowStream,
}

impl Columnar {
    /// By its first bytes. `None` for a pipe, which can be read only once.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let mut head = Vec::new();
        if path.is_file() {
            fs_err::File::open(path)?.take(6).read_to_end(&mut head)?;
        }
        Ok(match head[..] {
            [b'P', b'A', b'R', b'1', ..] => Some(Self::Parquet),
            [b'A', b'R', b'R', b'O', b'W', b'1'] => Some(Self::ArrowFile),
            [0xFF, 0xFF, 0xFF, 0xFF, ..] => Some(Self::ArrowStream),
            _ => None,
        })
    }

    /// The batches end at the first error.
    pub fn batches(self, path: &Path) -> Result<impl Iterator<Item = Result<StructArray>> + use<>> {
        let file = open(path)?;
        let mut reader = Some(contained(|| self.reader(file))?);
        Ok(std::iter::from_fn(move || {
            let batch = contained(|| Ok(reader.as_mut().and_then(Iterator::next).transpose()?.map(StructArray::from)));
            reader.take_if(|_| batch.is_err());
            batch.transpose()
        }))
    }

    /// Each row as a JSON object. The rows end at the first error.
    pub fn rows(self, path: &Path) -> Result<impl Iterator<Item = Result<Value>> + use<>> {
        self.each_row(path, |rows, row| Ok(value(rows, row)))
    }

    /// What `read` makes of each row.
    pub fn each_row<Row>(
        self,
        path: &Path,
        read: fn(&StructArray, usize) -> Result<Row>,
    ) -> Result<impl Iterator<Item = Result<Row>> + use<Row>> {
        Ok(self.batches(path)?.flat_map(move |batch| {
            let (rows, failure) = batch.map_or_else(|error| (None, Some(Err(error))), |rows| (Some(rows), None));
            rows.into_iter().flat_map(move |rows| (0..rows.len()).map(move |row| read(&rows, row))).chain(failure)
        }))
    }

    fn reader(self, file: File) -> Result<Box<dyn RecordBatchReader>> {
        Ok(match self {
            Self::Parquet => {
                let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
                let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options)?;
                let row_bytes = builder.metadata().row_groups().iter().map(mean_row_bytes).max().unwrap_or(0);
                let rows = (BYTES_PER_READ / row_bytes.max(1)).clamp(1, MOST_ROWS_PER_READ);
                Box::new(builder.with_batch_size(rows as usize).build()?)
            }
            Self::ArrowFile => Box::new(FileReader::try_new(BufReader::new(file), None)?),
            Self::ArrowStream => Box::new(StreamReader::try_new(BufReader::new(file), None)?),
        })
    }
}

/// Once decoded, as far as the file tells.
fn mean_row_bytes(group: &RowGroupMetaData) -> i64 {
    let columns =
        group.columns().iter().map(|it| it.unencoded_byte_array_data_bytes().unwrap_or(it.uncompressed_size()));
    columns.fold(0, |sum, bytes| bytes.max(0).saturating_add(sum)) / group.num_rows().max(1)
}

pub fn read_parquet(path: &Path) -> Result<impl Iterator<Item = Result<Value>> + use<>> {
    Columnar::Parquet.rows(path)
}

/// Opening a pipe would wait for ever.
pub fn open(path: &Path) -> Result<File> {
    let cannot_open = || format!("cannot open {}", path.display());
    if !path.metadata().with_context(cannot_open)?.is_file() {
        bail!("{} is not a regular file", path.display());
    }
    File::open(path).with_context(cannot_open)
}

/// The Parquet and Arrow readers panic on some damaged files.
pub fn contained<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    crate::error::catch_panic(read).unwrap_or_else(|| Err(anyhow!("the data is damaged")))
}
