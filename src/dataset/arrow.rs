//! The tables' Arrow schemas, and rows to and from Arrow as JSON values.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use arrow_array::builder::{OffsetBufferBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, Int64Array, ListArray, RecordBatch, StructArray, downcast_integer_array, types,
};
use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use serde_json::Value;

use super::{FORMAT_WITH_SUITES, Table};

/// Small, because one row can hold several programs.
const ROWS_PER_READ: usize = 128;

pub(super) fn schema(table: Table, format_version: u32) -> SchemaRef {
    use DataType::{Boolean, Int64, Utf8};
    let typed = |names: &str, data_type: DataType| -> Vec<Field> {
        names.split(' ').map(|name| Field::new(name, data_type.clone(), false)).collect()
    };
    let record = |parts: &[Vec<Field>]| DataType::Struct(parts.concat().into());
    // `element` is the name that Parquet's own specification gives a list's items.
    let list = |item| DataType::List(Arc::new(Field::new("element", item, false)));
    let mut parts = match table {
        Table::Cases => {
            let stage = record(&[
                typed("stage source source_sha256 outcome", Utf8),
                typed("exit_code checks_passed checks_total", Int64),
                typed("stdout stderr", Utf8),
            ]);
            vec![
                typed("id split split_group evaluation_group family", Utf8),
                typed("variant", Int64),
                typed("category title abstract contract root_cause failed_approach license fixed_status", Utf8),
                typed("stages", list(stage)),
                typed("extra_json content_sha256", Utf8),
            ]
        }
        Table::Checks => vec![
            typed("id split stage", Utf8),
            typed("check_index", Int64),
            typed("name actual_json expected_json", Utf8),
            typed("passed", Boolean),
        ],
        Table::Tasks => vec![
            typed("id split input target", Utf8),
            typed(
                "metadata",
                record(&[typed("evaluation_group category entry_point", Utf8), typed("case_ids", list(Utf8))]),
            ),
            typed("content_sha256", Utf8),
        ],
    };
    // New columns come last, so that the others keep their positions too.
    match table {
        _ if format_version < FORMAT_WITH_SUITES => {}
        Table::Cases => {
            let suite = typed("suite kind code checks_json returned_json compare tolerance_json checker", Utf8);
            let run = [typed("stage suite", Utf8), typed("passed", Boolean), typed("outcome", Utf8)];
            parts.extend([
                typed("language", Utf8),
                typed("files", list(record(&[typed("role owner path text", Utf8)]))),
                typed("suites", list(record(&[suite]))),
                typed("suite_runs", list(record(&run))),
            ]);
        }
        Table::Checks => parts.push(typed("suite", Utf8)),
        Table::Tasks => parts.push(typed("language", Utf8)),
    }
    Arc::new(Schema::new(parts.concat()))
}

pub(super) fn batch(schema: &SchemaRef, rows: &[Value]) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new(schema.clone(), columns(schema.fields(), &rows.iter().collect::<Vec<_>>())?)?)
}

fn columns(fields: &Fields, rows: &[&Value]) -> Result<Vec<ArrayRef>> {
    let column =
        |field: &Field| array(field.data_type(), &rows.iter().map(|row| &row[field.name()]).collect::<Vec<_>>());
    fields.iter().map(|field| column(field)).collect()
}

/// A value of the wrong type becomes a null, which the schema then refuses.
fn array(data_type: &DataType, values: &[&Value]) -> Result<ArrayRef> {
    Ok(match data_type {
        DataType::Utf8 => {
            let bytes = values.iter().filter_map(|value| value.as_str()).map(str::len).sum();
            let mut builder = StringBuilder::with_capacity(values.len(), bytes);
            builder.extend(values.iter().map(|value| value.as_str()));
            Arc::new(builder.finish())
        }
        DataType::Int64 => Arc::new(Int64Array::from_iter(values.iter().map(|value| value.as_i64()))),
        DataType::Boolean => Arc::new(BooleanArray::from_iter(values.iter().map(|value| value.as_bool()))),
        DataType::Struct(fields) => Arc::new(StructArray::try_new(fields.clone(), columns(fields, values)?, None)?),
        DataType::List(item) => {
            let mut offsets = OffsetBufferBuilder::new(values.len());
            let mut items = Vec::new();
            for list in values {
                let list = list.as_array().context("a list column holds something else")?;
                offsets.push_length(list.len());
                items.extend(list);
            }
            Arc::new(ListArray::try_new(item.clone(), offsets.finish(), array(item.data_type(), &items)?, None)?)
        }
        other => bail!("no table has a column of type {other}"),
    })
}

/// The rows of any Parquet file, each as a JSON object. Columns of other types than JSON has are an error.
pub fn read_parquet(path: &Path) -> Result<impl Iterator<Item = Result<Value>> + use<>> {
    read_rows(path, |rows, row| value(rows, row))
}

/// As [`read_parquet`], but leaves out columns of other types, such as the timestamps of a harness.
pub fn read_parquet_leniently(path: &Path) -> Result<impl Iterator<Item = Result<Value>> + use<>> {
    read_rows(path, |rows, row| {
        let mut fields = serde_json::Map::new();
        for (field, column) in rows.fields().iter().zip(rows.columns()) {
            if let Ok(value) = value(column, row) {
                fields.insert(field.name().clone(), value);
            }
        }
        Ok(fields.into())
    })
}

fn read_rows(
    path: &Path,
    convert: fn(&StructArray, usize) -> Result<Value>,
) -> Result<impl Iterator<Item = Result<Value>> + use<>> {
    let file = open(path)?;
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let builder = move || ParquetRecordBatchReaderBuilder::try_new_with_options(file, options);
    let mut reader = Some(contained(|| Ok(builder()?.with_batch_size(ROWS_PER_READ).build()?))?);
    let batches = std::iter::from_fn(move || {
        let batch = contained(|| Ok(reader.as_mut().and_then(Iterator::next).transpose()?));
        reader.take_if(|_| batch.is_err());
        batch.transpose()
    });
    Ok(batches.flat_map(move |batch| {
        let (rows, failure) = batch.map_or_else(|error| (None, Some(Err(error))), |rows| (Some(rows), None));
        let rows = rows.into_iter().map(StructArray::from);
        rows.flat_map(move |rows| (0..rows.len()).map(move |row| convert(&rows, row))).chain(failure)
    }))
}

/// How a Parquet file's schema differs from the table's, if it does. Readers take types from the Parquet schema, from
/// the Arrow schema stored beside it, and from metadata such as that of pandas, so all three count.
pub fn schema_difference(path: &Path, table: Table, format_version: u32) -> Result<Option<String>> {
    let wanted = schema(table, format_version);
    for skips_arrow_schema in [true, false] {
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(skips_arrow_schema);
        let file = open(path)?;
        let found = contained(|| Ok(ArrowReaderMetadata::load(&file, options)?.schema().clone()))?;
        let names = |schema: &Schema| schema.fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>();
        if names(&found) != names(&wanted) {
            return Ok(Some(format!("its columns are {}, not {}", names(&found).join(" "), names(&wanted).join(" "))));
        }
        if let Some((found, wanted)) = found.fields().iter().zip(wanted.fields()).find(|(found, it)| found != it) {
            let nullable = if found.is_nullable() { "nullable " } else { "" };
            let (name, found, wanted) = (found.name(), found.data_type(), wanted.data_type());
            return Ok(Some(format!("the column `{name}` is {nullable}{found}, not {wanted}")));
        }
        if let Some(key) = found.metadata().keys().min() {
            return Ok(Some(format!("it has the metadata {key:?}, which can change how it loads")));
        }
    }
    Ok(None)
}

/// Opening a pipe would wait for ever.
pub(super) fn open(path: &Path) -> Result<File> {
    let cannot_open = || format!("cannot open {}", path.display());
    if !path.metadata().with_context(cannot_open)?.is_file() {
        bail!("{} is not a regular file", path.display());
    }
    File::open(path).with_context(cannot_open)
}

/// The Parquet reader panics on some damaged files.
fn contained<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    crate::error::catch_panic(read).unwrap_or_else(|| Err(anyhow!("the Parquet data is damaged")))
}

fn value(array: &dyn Array, row: usize) -> Result<Value> {
    if array.is_null(row) {
        return Ok(Value::Null);
    }
    Ok(downcast_integer_array!(
        array => array.value(row).into(),
        DataType::Null => Value::Null,
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::Boolean => array.as_boolean().value(row).into(),
        DataType::Float32 => array.as_primitive::<types::Float32Type>().value(row).into(),
        DataType::Float64 => array.as_primitive::<types::Float64Type>().value(row).into(),
        DataType::List(_) => {
            let items = array.as_list::<i32>().value(row);
            (0..items.len()).map(|item| value(&items, item)).collect::<Result<_>>()?
        }
        DataType::Struct(fields) => {
            let fields = fields.iter().zip(array.as_struct().columns());
            Value::Object(fields.map(|(field, column)| Ok((field.name().clone(), value(column, row)?))).collect::<Result<_>>()?)
        }
        other => bail!("a column has the type {other}, which JSON lacks"),
    ))
}
