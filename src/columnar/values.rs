//! Spells a value of any Arrow type in JSON, so that no column can refuse its file.

use arrow_array::cast::AsArray;
use arrow_array::{Array, downcast_integer_array, downcast_temporal_array, types};
use arrow_schema::{DataType, TimeUnit};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::digest::hex;

const UUID_BYTES: i32 = 16;

pub fn value(array: &dyn Array, row: usize) -> Value {
    if array.is_null(row) {
        return Value::Null;
    }
    downcast_integer_array!(
        array => array.value(row).into(),
        DataType::Null => Value::Null,
        DataType::Boolean => array.as_boolean().value(row).into(),
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::LargeUtf8 => array.as_string::<i64>().value(row).into(),
        DataType::Utf8View => array.as_string_view().value(row).into(),
        DataType::Float16 => array.as_primitive::<types::Float16Type>().value(row).to_f64().into(),
        DataType::Float32 => array.as_primitive::<types::Float32Type>().value(row).into(),
        DataType::Float64 => array.as_primitive::<types::Float64Type>().value(row).into(),
        DataType::Decimal32(..) => decimal(array.as_primitive::<types::Decimal32Type>().value_as_string(row)),
        DataType::Decimal64(..) => decimal(array.as_primitive::<types::Decimal64Type>().value_as_string(row)),
        DataType::Decimal128(..) => decimal(array.as_primitive::<types::Decimal128Type>().value_as_string(row)),
        DataType::Decimal256(..) => decimal(array.as_primitive::<types::Decimal256Type>().value_as_string(row)),
        DataType::Binary => bytes(array.as_binary::<i32>().value(row)),
        DataType::LargeBinary => bytes(array.as_binary::<i64>().value(row)),
        DataType::BinaryView => bytes(array.as_binary_view().value(row)),
        DataType::FixedSizeBinary(UUID_BYTES) => uuid(array.as_fixed_size_binary().value(row)),
        DataType::FixedSizeBinary(_) => bytes(array.as_fixed_size_binary().value(row)),
        DataType::List(_) => list(&array.as_list::<i32>().value(row)),
        DataType::LargeList(_) => list(&array.as_list::<i64>().value(row)),
        DataType::FixedSizeList(..) => list(&array.as_fixed_size_list().value(row)),
        DataType::Struct(fields) => {
            let fields = fields.iter().zip(array.as_struct().columns());
            fields.map(|(field, column)| (field.name().clone(), value(column, row))).collect()
        }
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let key = |entry| match value(entries.column(0), entry) {
                Value::String(text) => text,
                other => other.to_string(),
            };
            (0..entries.len()).map(|entry| (key(entry), value(entries.column(1), entry))).collect()
        }
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            value(dictionary.keys(), row).as_u64().map_or(Value::Null, |key| value(dictionary.values(), key as usize))
        }
        // A duration is its count of units, as it is when it comes from Parquet.
        DataType::Duration(TimeUnit::Second) => array.as_primitive::<types::DurationSecondType>().value(row).into(),
        DataType::Duration(TimeUnit::Millisecond) => array.as_primitive::<types::DurationMillisecondType>().value(row).into(),
        DataType::Duration(TimeUnit::Microsecond) => array.as_primitive::<types::DurationMicrosecondType>().value(row).into(),
        DataType::Duration(TimeUnit::Nanosecond) => array.as_primitive::<types::DurationNanosecondType>().value(row).into(),
        other => date_or_time(array, row).map_or_else(|| json!({"unread": other.to_string()}), Value::from),
    )
}

fn list(items: &dyn Array) -> Value {
    (0..items.len()).map(|item| value(items, item)).collect()
}

/// Stays text where a JSON number would lose digits.
fn decimal(digits: String) -> Value {
    if let Ok(whole) = digits.parse::<i64>() {
        return whole.into();
    }
    let significant = digits.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    match digits.parse::<f64>() {
        Ok(number) if digits.contains('.') && significant <= f64::DIGITS as usize => number.into(),
        _ => digits.into(),
    }
}

/// Bytes that are not text become an object, which no field of text will take for its value.
fn bytes(bytes: &[u8]) -> Value {
    str::from_utf8(bytes).map_or_else(|_| json!({"base64": BASE64_STANDARD.encode(bytes)}), Value::from)
}

fn uuid(bytes: &[u8]) -> Value {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-").into()
}

/// In ISO 8601. `None` for another type, and for a date beyond the calendar's range.
fn date_or_time(array: &dyn Array, row: usize) -> Option<String> {
    let data_type = array.data_type();
    let (moment, time) = downcast_temporal_array!(
        array => (array.value_as_datetime(row), array.value_as_time(row)),
        _ => return None,
    );
    Some(match data_type {
        DataType::Timestamp(_, None) => format!("{:?}", moment?),
        // Arrow stores these in UTC, whatever their zone.
        DataType::Timestamp(_, Some(_)) => format!("{:?}Z", moment?),
        DataType::Date32 | DataType::Date64 => moment?.date().to_string(),
        _ => time?.to_string(),
    })
}
