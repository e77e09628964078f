//! Recognises a whole table in one JSON object, as pandas' `to_json` writes it.

use anyhow::Result;

use crate::error::hinted;
use crate::pyjson::{Object, Value};

pub const USE_RECORDS: &str =
    r#"each row needs named columns; in pandas, save it with to_json(orient="records", lines=True)"#;

/// The column that a row's label goes in, unless it is only the row's number.
const INDEX: &str = "index";

/// The rows of the default form, `{column: {label: value}}`. `None` if the object is no table, and an error if it is one
/// in another form.
pub fn rows(table: &Object, has_id: impl Fn(&Object) -> bool) -> Result<Option<Vec<Value>>> {
    let refusal = |form: &str| Err(hinted(format!("this is a whole table, {form}"), USE_RECORDS));
    if table.iter().count() > 1 && table.iter().all(|(_, value)| value.as_array().is_some()) {
        let is_split = table.has_key("columns") && table.has_key("data");
        return refusal(if is_split {
            r#"as pandas writes it with orient="split""#
        } else {
            "with a list for each column"
        });
    }
    let columns: Option<Vec<_>> = table.iter().map(|(name, cells)| Some((name, cells.as_object()?))).collect();
    let Some(columns @ [(_, first), ..]) = columns.as_deref() else { return Ok(None) };
    let labels = || first.iter().map(|(label, _)| label);
    if first.is_empty() || !columns.iter().all(|(_, cells)| cells.iter().map(|(label, _)| label).eq(labels())) {
        return Ok(None);
    }
    let has_numbered_rows = labels().all(|label| is_number(&label.escaped()));
    let has_numbered_columns = columns.iter().all(|(name, _)| is_number(&name.escaped()));
    if !has_id(table) && !has_numbered_rows && (has_id(first) || has_numbered_columns) {
        return refusal(r#"as pandas writes it with orient="index""#);
    }
    let mut rows: Vec<Object> = labels().map(|_| Object::default()).collect();
    for (name, cells) in columns {
        for (row, (_, cell)) in rows.iter_mut().zip(cells.iter()) {
            row.push((*name).clone(), cell.clone());
        }
    }
    let are_positions = labels().zip(0..).all(|(label, position)| label.escaped().parse() == Ok(position));
    if !has_id(table) && !are_positions && !table.has_key(INDEX) {
        for (row, label) in rows.iter_mut().zip(labels()) {
            row.set(INDEX, Value::Text(label.clone()));
        }
    }
    Ok(Some(rows.into_iter().map(Value::from).collect()))
}

fn is_number(label: &str) -> bool {
    label.parse::<i64>().is_ok()
}
