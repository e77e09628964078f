//! Copies a file without some of its rows, with the same schema, metadata and compression.

use std::collections::BTreeSet;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowWriter};
use parquet::file::properties::WriterProperties;

use super::read::{Columnar, contained, open};

/// The writer holds a row group in memory.
const BYTES_PER_ROW_GROUP: usize = 100 << 20;

impl Columnar {
    /// `dropped` are numbers of rows, from 1.
    pub fn copy_without(self, source: &Path, target: &Path, dropped: &BTreeSet<u64>) -> Result<()> {
        let (file, mut out) = (open(source)?, BufWriter::new(fs_err::File::create(target)?));
        contained(|| match self {
            Self::Parquet => {
                let builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
                let metadata = builder.metadata();
                let mut notes = metadata.file_metadata().key_value_metadata().cloned();
                notes.iter_mut().for_each(|notes| notes.retain(|note| note.key != ARROW_SCHEMA_META_KEY));
                let mut properties = WriterProperties::builder().set_key_value_metadata(notes);
                for column in metadata.row_groups().iter().take(1).flat_map(|group| group.columns()) {
                    properties = properties.set_compression(column.compression());
                }
                let mut writer = ArrowWriter::try_new(&mut out, builder.schema().clone(), Some(properties.build()))?;
                copy_rows(builder.build()?, dropped, |rows| {
                    writer.write(rows)?;
                    if writer.in_progress_size() > BYTES_PER_ROW_GROUP { Ok(writer.flush()?) } else { Ok(()) }
                })?;
                Ok(_ = writer.close()?)
            }
            Self::ArrowFile => {
                let reader = FileReader::try_new(BufReader::new(file), None)?;
                let mut writer = FileWriter::try_new(&mut out, &reader.schema())?;
                copy_rows(reader, dropped, |rows| Ok(writer.write(rows)?))?;
                Ok(writer.finish()?)
            }
            Self::ArrowStream => {
                let reader = StreamReader::try_new(BufReader::new(file), None)?;
                let mut writer = StreamWriter::try_new(&mut out, &reader.schema())?;
                copy_rows(reader, dropped, |rows| Ok(writer.write(rows)?))?;
                Ok(writer.finish()?)
            }
        })?;
        Ok(out.flush()?)
    }
}

fn copy_rows(
    reader: impl RecordBatchReader,
    dropped: &BTreeSet<u64>,
    mut write: impl FnMut(&RecordBatch) -> Result<()>,
) -> Result<()> {
    let mut first = 1;
    for batch in reader {
        let batch = batch?;
        let (mut start, next) = (0, first + batch.num_rows() as u64);
        for end in dropped.range(first..next).chain([&next]).map(|number| (number - first) as usize) {
            if end > start {
                write(&batch.slice(start, end - start))?;
            }
            start = end + 1;
        }
        first = next;
    }
    Ok(())
}
