//! Writes files with their hashes: one shard of a table in both formats, and the files beside the tables.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use arrow_schema::SchemaRef;
use fs_err::File;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::{CdcOptions, WriterProperties};
use serde::Serialize;

use super::{FileEntry, Format, TableFile, arrow};
use crate::digest::Hashing;

/// Fixed, because Parquet's bytes change with the size of the batches written.
const ROWS_PER_BATCH: usize = 1024;
const BYTES_PER_BATCH: usize = 4 << 20;

/// Uncompressed, as the Hugging Face Hub advises.
const BYTES_PER_ROW_GROUP: usize = 100 << 20;

/// Higher levels gain a few percent on programs, at several times the cost.
const ZSTD_LEVEL: i32 = 3;

/// Line separators to Python's `splitlines`, and so to some JSONL readers.
const ESCAPED_IN_JSONL: [(&str, &str); 3] = [("\u{85}", "\\u0085"), ("\u{2028}", "\\u2028"), ("\u{2029}", "\\u2029")];

/// A new file of the dataset.
pub struct Output {
    path: String,
    writer: BufWriter<Hashing<File>>,
    rows: u64,
}

impl Output {
    pub fn create(folder: &Path, path: &str) -> Result<Self> {
        let full_path = folder.join(path);
        fs_err::create_dir_all(full_path.parent().unwrap_or(folder))?;
        let writer = BufWriter::with_capacity(256 << 10, Hashing::new(File::create(full_path)?));
        Ok(Self { path: path.to_owned(), writer, rows: 0 })
    }

    pub fn whole(folder: &Path, path: &str, text: &str) -> Result<FileEntry> {
        let mut output = Self::create(folder, path)?;
        output.writer.write_all(text.as_bytes())?;
        output.finish()
    }

    /// Returns the line's length.
    pub fn line(&mut self, row: &impl Serialize) -> Result<usize> {
        let mut line = serde_json::to_string(row)?;
        if !line.is_ascii() {
            line = ESCAPED_IN_JSONL.iter().fold(line, |line, (raw, escaped)| line.replace(raw, escaped));
        }
        line.push('\n');
        self.writer.write_all(line.as_bytes())?;
        self.rows += 1;
        Ok(line.len())
    }

    pub fn finish(self) -> Result<FileEntry> {
        let (file, sha256) = self.writer.into_inner().map_err(|error| error.into_error())?.finish();
        // Some file systems report a full disk only now.
        file.sync_all()?;
        Ok(FileEntry { path: self.path, rows: self.rows, bytes: file.metadata()?.len(), sha256: sha256.to_string() })
    }
}

pub struct Shard {
    jsonl: Output,
    parquet_path: String,
    parquet: ArrowWriter<BufWriter<Hashing<File>>>,
    schema: SchemaRef,
    batch: Vec<serde_json::Value>,
    batch_bytes: usize,
    row_group_bytes: usize,
}

impl Shard {
    /// Writes `file` in both formats, whichever it names.
    pub fn create(folder: &Path, file: &TableFile, format_version: u32) -> Result<Self> {
        let output = |format| Output::create(folder, &TableFile { format, ..file.clone() }.path());
        let (jsonl, parquet) = (output(Format::Jsonl)?, output(Format::Parquet)?);
        let properties = WriterProperties::builder()
            .set_created_by("caseforge".into())
            .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL)?))
            .set_content_defined_chunking(Some(CdcOptions::default()))
            .build();
        let schema = arrow::schema(file.table, format_version);
        Ok(Self {
            jsonl,
            parquet_path: parquet.path,
            parquet: ArrowWriter::try_new(parquet.writer, schema.clone(), Some(properties))?,
            schema,
            batch: Vec::new(),
            batch_bytes: 0,
            row_group_bytes: 0,
        })
    }

    /// Returns the length of the row's JSONL line.
    pub fn push(&mut self, row: &impl Serialize) -> Result<usize> {
        let bytes = self.jsonl.line(row)?;
        self.batch.push(serde_json::to_value(row)?);
        self.batch_bytes += bytes;
        if self.batch.len() == ROWS_PER_BATCH || self.batch_bytes >= BYTES_PER_BATCH {
            self.write_batch()?;
        }
        Ok(bytes)
    }

    fn write_batch(&mut self) -> Result<()> {
        self.parquet.write(&arrow::batch(&self.schema, &self.batch)?)?;
        self.batch.clear();
        self.row_group_bytes += std::mem::take(&mut self.batch_bytes);
        if self.row_group_bytes >= BYTES_PER_ROW_GROUP {
            self.parquet.flush()?;
            self.row_group_bytes = 0;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<[FileEntry; 2]> {
        self.write_batch()?;
        let parquet = Output { path: self.parquet_path, writer: self.parquet.into_inner()?, rows: self.jsonl.rows };
        Ok([parquet.finish()?, self.jsonl.finish()?])
    }
}
