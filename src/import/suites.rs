//! Makes a row's suites, apart from the one that its `tests` become.

use anyhow::{Context, Result};

use super::code::{RowCode, test_block};
use super::fields::{CALLS, STDIO, TESTS};
use super::literal::nested_value;
use super::mapping::{Mapping, SuiteSource};
use super::{calls, evalplus, parts, stdio};
use crate::error::hinted;
use crate::pyjson::{self, Object, Rules, Value};

/// A column that is blank in this row gives no suite.
pub fn of_row(row: &Object, mapping: &Mapping, code: &RowCode) -> Result<Object> {
    let mut suites = Object::default();
    for source in mapping.suite_sources(row) {
        let suite = match source.field {
            TESTS => test_suite(&source, code)?,
            _ => suite_of_checks(&source, row, mapping, code)?,
        };
        if let Some(suite) = suite {
            suites.set(source.name, suite);
        }
    }
    Ok(suites)
}

fn test_suite(source: &SuiteSource, code: &RowCode) -> Result<Option<Object>> {
    let mut pieces = Vec::new();
    for cell in &source.cells {
        pieces.extend(cell.pieces(TESTS)?);
    }
    if pieces.is_empty() {
        return Ok(None);
    }
    Ok(Some(parts::test_suite(code, &test_block(&pieces))?))
}

fn suite_of_checks(source: &SuiteSource, row: &Object, mapping: &Mapping, code: &RowCode) -> Result<Option<Object>> {
    let field = source.field;
    let read = if field == STDIO { stdio::checks } else { calls::checks };
    let mut checks = Vec::new();
    for cell in source.cells.iter().filter(|cell| !is_blank(&cell.value)) {
        // Spreadsheets, and many tables on the Hub, hold a nested value as its text.
        let parsed =
            cell.value.as_str().and_then(|text| nested_value(text).or_else(|| pyjson::parse(text, Rules::Python).ok()));
        let found = read(parsed.as_ref().unwrap_or(&cell.value));
        checks.extend(found.with_context(|| format!("the column `{}` cannot be `{field}`", cell.column))?);
    }
    if checks.is_empty() {
        return Ok(None);
    }
    let mut suite = Object::from([(field, Value::Array(checks))]);
    if field == STDIO
        && let Some(compare) = mapping.text("compare", row)?
    {
        suite.set("compare", compare);
    }
    let tolerance = tolerance(row, mapping)?;
    if field == CALLS && mapping.is_evalplus {
        for (key, value) in &evalplus::options(code.entry_point.as_deref(), tolerance) {
            suite.set(&key.escaped(), value.clone());
        }
    } else if let Some(tolerance) = tolerance {
        suite.set("tolerance", Value::Float(tolerance));
    }
    Ok(Some(suite))
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Float(number) => number.is_nan(),
        other => other.as_str().is_some_and(|text| text.trim().is_empty()),
    }
}

fn tolerance(row: &Object, mapping: &Mapping) -> Result<Option<f64>> {
    let Some(text) = mapping.text("tolerance", row)? else { return Ok(None) };
    match text.trim().parse::<f64>() {
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(Some(number)),
        _ => Err(hinted(format!("the tolerance {text:?} is not a number of 0 or more"), "write it as in 1e-6")),
    }
}
