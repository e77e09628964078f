//! Each table's columns with their meanings, taken from the documentation of the row types.

use arrow_schema::{DataType, Fields};
use serde_json::Value;

use super::{CaseRow, CheckRow, Table, TaskRow, arrow};

pub struct Column {
    /// Dotted for a field inside another column.
    pub name: String,
    /// `string`, `int64`, `bool`, `list` or `struct`.
    pub kind: &'static str,
    pub meaning: String,
}

pub fn purpose(table: Table) -> &'static str {
    match table {
        Table::Cases => "One row a case: its description, its programs and what running them gave.",
        Table::Checks => "One row for each check that a case's programs reported.",
        Table::Tasks => "What a model is shown: one prompt a row, with the repair where the dataset includes it.",
    }
}

/// In the table's order, each followed by the fields inside it.
pub fn of(table: Table, format_version: u32) -> Vec<Column> {
    let generator =
        schemars::generate::SchemaSettings::default().with(|it| it.inline_subschemas = true).into_generator();
    let documented = match table {
        Table::Cases => generator.into_root_schema_for::<CaseRow>(),
        Table::Checks => generator.into_root_schema_for::<CheckRow>(),
        Table::Tasks => generator.into_root_schema_for::<TaskRow>(),
    };
    within(arrow::schema(table, format_version).fields(), documented.as_value(), "")
}

fn within(fields: &Fields, documented: &Value, prefix: &str) -> Vec<Column> {
    let mut columns = Vec::new();
    for field in fields {
        let (name, documented) = (format!("{prefix}{}", field.name()), &documented["properties"][field.name()]);
        let (kind, inner, inner_documented) = match field.data_type() {
            DataType::List(item) => ("list", item.data_type(), &documented["items"]),
            inner @ DataType::Struct(_) => ("struct", inner, documented),
            inner @ DataType::Int64 => ("int64", inner, documented),
            inner @ DataType::Boolean => ("bool", inner, documented),
            inner => ("string", inner, documented),
        };
        let meaning = documented["description"].as_str().unwrap_or_default().replace('\n', " ");
        let meaning = meaning.trim_end_matches(" From format 2.").to_owned();
        columns.push(Column { name: name.clone(), kind, meaning });
        if let DataType::Struct(inner) = inner {
            columns.extend(within(inner, inner_documented, &format!("{name}.")));
        }
    }
    columns
}
