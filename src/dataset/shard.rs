//! Writes files with their hashes: one shard of a table in both formats, and the files beside the tables.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use arrow_array::RecordBatch;
use fs_err::File;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::{CdcOptions, WriterProperties};
use serde::Serialize;

use super::batch::Batch;
use super::{FileEntry, Format, TableFile, arrow, json_of, line_of};
use crate::digest::Hashing;
use crate::parallel;

/// Fixed, because Parquet's bytes change with the size of the batches written.
const ROWS_PER_BATCH: usize = 1024;
const BYTES_PER_BATCH: usize = 4 << 20;

/// Uncompressed, as the Hugging Face Hub advises.
const BYTES_PER_ROW_GROUP: usize = 100 << 20;

/// Higher levels gain a few percent on programs, at several times the cost.
const ZSTD_LEVEL: i32 = 3;

/// A new file of the dataset.
pub struct Output {
    path: String,
    writer: BufWriter<Hashing<File>>,
    /// Only for a compressed file: takes its lines, and hands what it has made of them to `writer`.
    packer: Option<zstd::Encoder<'static, Vec<u8>>>,
    rows: u64,
}

impl Output {
    pub fn create(folder: &Path, path: &str) -> Result<Self> {
        let full_path = folder.join(path);
        fs_err::create_dir_all(full_path.parent().unwrap_or(folder))?;
        let writer = BufWriter::with_capacity(256 << 10, Hashing::new(File::create(full_path)?));
        Ok(Self { path: path.to_owned(), writer, packer: None, rows: 0 })
    }

    pub fn copy(folder: &Path, path: &str, source: &Path) -> Result<FileEntry> {
        let mut output = Self::create(folder, path)?;
        std::io::copy(&mut File::open(source)?, &mut output.writer)?;
        output.finish()
    }

    pub fn whole(folder: &Path, path: &str, text: &str) -> Result<FileEntry> {
        let mut output = Self::create(folder, path)?;
        output.writer.write_all(text.as_bytes())?;
        output.finish()
    }

    pub fn line(&mut self, row: &impl Serialize) -> Result<()> {
        self.line_of_json(&json_of(row)?).map(drop)
    }

    /// Returns the line's length.
    fn line_of_json(&mut self, json: &[u8]) -> Result<usize> {
        let line = line_of(json);
        match &mut self.packer {
            Some(packer) => {
                packer.write_all(&line)?;
                packer.write_all(b"\n")?;
                self.writer.write_all(packer.get_ref())?;
                packer.get_mut().clear();
            }
            None => {
                self.writer.write_all(&line)?;
                self.writer.write_all(b"\n")?;
            }
        }
        self.rows += 1;
        Ok(line.len() + 1)
    }

    /// Has the disk begin on what is written so far, so that [`Self::finish`] has less to wait for.
    fn start_saving(&self) {
        #[cfg(target_os = "linux")]
        {
            let file = std::os::fd::AsRawFd::as_raw_fd(self.writer.get_ref().inner());
            // SAFETY: the call takes only numbers, and the file is open. If it fails, `finish` still saves everything.
            unsafe { libc::sync_file_range(file, 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
        }
    }

    pub fn finish(mut self) -> Result<FileEntry> {
        if let Some(packer) = self.packer {
            self.writer.write_all(&packer.finish()?)?;
        }
        let (file, sha256) = self.writer.into_inner().map_err(|error| error.into_error())?.finish();
        // Some file systems report a full disk only now.
        file.sync_all()?;
        Ok(FileEntry { path: self.path, rows: self.rows, bytes: file.metadata()?.len(), sha256: sha256.to_string() })
    }
}

/// Takes the rows of one shard.
pub struct Shard<'a> {
    jsonl: &'a mut Output,
    batch: Batch,
    batch_bytes: usize,
    /// Hands a batch, with the bytes of its JSONL, to the thread that encodes Parquet. False once that has failed.
    send: &'a mut dyn FnMut((RecordBatch, usize)) -> bool,
}

/// Writes `file`, which is a JSONL copy, and its Parquet file, with the rows that `fill` gives.
pub fn write(
    folder: &Path,
    file: &TableFile,
    format_version: u32,
    fill: impl FnOnce(&mut Shard) -> Result<()>,
) -> Result<[FileEntry; 2]> {
    let output = |format| Output::create(folder, &TableFile { format, ..file.clone() }.path());
    let (mut jsonl, parquet) = (output(file.format)?, output(Format::Parquet)?);
    if file.format == Format::CompressedJsonl {
        jsonl.packer = Some(zstd::Encoder::new(Vec::new(), ZSTD_LEVEL)?);
    }
    let properties = WriterProperties::builder()
        .set_created_by("caseforge".into())
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL)?))
        .set_content_defined_chunking(Some(CdcOptions::default()))
        .build();
    let schema = arrow::schema(file.table, format_version);
    let mut encoder = ArrowWriter::try_new(parquet.writer, schema.clone(), Some(properties))?;
    let make_batches = |send: &mut dyn FnMut(_) -> bool| {
        let mut shard = Shard { jsonl: &mut jsonl, batch: Batch::new(schema)?, batch_bytes: 0, send };
        fill(&mut shard)?;
        shard.write_batch()
    };
    let mut row_group_bytes = 0;
    // Most of a dataset is often in one shard, which would else keep only one core busy.
    parallel::stream_in_order(1, make_batches, Ok, |(batch, bytes)| {
        encoder.write(&batch)?;
        row_group_bytes += bytes;
        if row_group_bytes >= BYTES_PER_ROW_GROUP {
            encoder.flush()?;
            row_group_bytes = 0;
        }
        Ok(())
    })?;
    let parquet = Output { path: parquet.path, writer: encoder.into_inner()?, packer: None, rows: jsonl.rows };
    Ok([parquet.finish()?, jsonl.finish()?])
}

impl Shard<'_> {
    /// Returns the length of the row's JSONL line.
    pub fn push(&mut self, row: &impl Serialize) -> Result<usize> {
        self.push_with_json(row, &json_of(row)?)
    }

    /// The same, for a caller that has what [`json_of`] gives for the row.
    pub fn push_with_json(&mut self, row: &impl Serialize, json: &[u8]) -> Result<usize> {
        let bytes = self.jsonl.line_of_json(json)?;
        self.batch.push(row)?;
        self.batch_bytes += bytes;
        if self.batch.rows() == ROWS_PER_BATCH || self.batch_bytes >= BYTES_PER_BATCH {
            self.write_batch()?;
        }
        Ok(bytes)
    }

    fn write_batch(&mut self) -> Result<()> {
        self.jsonl.start_saving();
        let is_taken = (self.send)((self.batch.take()?, std::mem::take(&mut self.batch_bytes)));
        ensure!(is_taken, "the Parquet file could not be written");
        Ok(())
    }
}
