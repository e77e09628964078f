//! Carries a row's tier marks into its record. As in `build`, every doubt is resolved by showing less or by refusing.

use anyhow::Result;

use super::mapping::{Mapping, Place};
use crate::error::hinted;
use crate::pyjson::{Object, Value};
use crate::record::near_misses;

/// Holds the columns that no field takes. They may give the repair away, so a public dataset leaves them out.
pub const UNMAPPED: &str = "upstream";

const VISIBILITY: &str = "visibility";
const MEMBER_ONLY: &str = "member_only";

/// Sets `visibility`, `member_only` and the unmapped columns of `record`.
pub fn carry_over(row: &Object, mapping: &Mapping, record: &mut Object) -> Result<()> {
    if let Some((found, meant)) =
        near_misses(row).find(|(column, meant)| meant.is_tier && !mapping.takes(meant.name, column, row))
    {
        let remedy =
            if meant.name == VISIBILITY { format!(", or add --map visibility={found}") } else { String::new() };
        return Err(hinted(
            format!("the column `{found}` looks like a misspelling of `{}`", meant.name),
            format!("rename it to `{}`, or to something clearly different{remedy}", meant.name),
        ));
    }
    set_visibility(row, mapping, record)?;

    let mut unmapped = row.without(&[MEMBER_ONLY]);
    unmapped.retain(|column, _| !mapping.uses(&column.escaped(), row));
    let mut withheld = match row.get(MEMBER_ONLY) {
        None | Some(Value::Null) => Object::default(),
        Some(Value::Object(withheld)) => withheld.clone(),
        // The record's own check refuses it.
        Some(other) => {
            record.set(MEMBER_ONLY, other.clone());
            return Ok(());
        }
    };
    withheld.retain(|_, value| !matches!(value, Value::Null));
    refuse_column_names(&withheld, row, mapping)?;
    if !unmapped.is_empty() {
        record.set(UNMAPPED, unmapped);
        if let Some(fields) = withheld.get("fields").map_or(Some(&[][..]), Value::as_array) {
            withheld.set("fields", Value::Array([fields, &[UNMAPPED.into()]].concat()));
        }
    }
    if !withheld.is_empty() {
        record.set(MEMBER_ONLY, withheld);
    }
    Ok(())
}

/// Only null and `public` leave a row public. Blank text and NaN are no text to `Mapping`, but they withhold a record.
fn set_visibility(row: &Object, mapping: &Mapping, record: &mut Object) -> Result<()> {
    let withholds = |value: &Value| !matches!(value, Value::Null) && value.as_str() != Some("public");
    if record.get(VISIBILITY).is_some_and(withholds) {
        return Ok(());
    }
    if mapping.cells(VISIBILITY, row).iter().any(|cell| withholds(&cell.value)) {
        record.set(VISIBILITY, "");
    } else if row.get(VISIBILITY).is_some_and(withholds) {
        return Err(hinted(
            "the row's `visibility` is not `public`, but --map or --set would publish it",
            "leave `visibility` out of both, or rename the column if it means something else",
        ));
    }
    Ok(())
}

/// `member_only` names a record's stages, suites and fields. The name of a column that becomes another would withhold
/// nothing.
fn refuse_column_names(withheld: &Object, row: &Object, mapping: &Mapping) -> Result<()> {
    let listed =
        |key: &str| withheld.get(key).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    for column in ["stages", "suites", "fields"].into_iter().flat_map(listed) {
        for place in mapping.places_of(column, row) {
            let (key, name) = match &place {
                Place::Stage(name) => ("stages", *name),
                Place::Suite(name) => ("suites", *name),
                Place::Field(path) => ("fields", path.as_str()),
                Place::EveryProgram => {
                    let message = format!("`member_only` names the column `{column}`, which cannot be withheld alone");
                    return Err(hinted(message, "it is part of every program; withhold the row with `visibility`"));
                }
            };
            if !listed(key).any(|it| it == name) {
                let message = format!("`member_only` names the column `{column}`, which becomes `{name}`");
                return Err(hinted(message, format!("write `{name}` under `member_only.{key}`")));
            }
        }
    }
    Ok(())
}
