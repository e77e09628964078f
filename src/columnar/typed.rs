//! Fills a typed row straight from Arrow arrays, as if from the JSON that `values` spells.

use arrow_array::cast::AsArray;
use arrow_array::{Array, StructArray};
use arrow_schema::DataType;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::Error;

use super::values::value;

pub fn typed_row<Row: DeserializeOwned>(rows: &StructArray, row: usize) -> Result<Row, Error> {
    Row::deserialize(Cell { array: rows, row })
}

struct Cell<'a> {
    array: &'a dyn Array,
    row: usize,
}

impl IntoDeserializer<'_, Error> for Cell<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Cell<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Self { array, row } = self;
        match array.data_type() {
            _ if array.is_null(row) => visitor.visit_unit(),
            DataType::Utf8 => visitor.visit_str(array.as_string::<i32>().value(row)),
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                let items = list.value_offsets()[row] as usize..list.value_offsets()[row + 1] as usize;
                SeqDeserializer::new(items.map(|row| Cell { array: list.values(), row })).deserialize_any(visitor)
            }
            DataType::Struct(fields) => {
                let cells = array.as_struct().columns().iter().map(|column| Cell { array: column, row });
                MapDeserializer::new(fields.iter().map(|field| field.name().as_str()).zip(cells))
                    .deserialize_any(visitor)
            }
            _ => value(array, row).deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        value(self.array, self.row).deserialize_option(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        value(self.array, self.row).deserialize_enum(name, variants, visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
