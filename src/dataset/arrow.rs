//! The tables' Arrow schemas.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};

use super::{FORMAT_WITH_SUITES, Table};
use crate::columnar::{contained, open};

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
