//! Gathers rows into Arrow columns, straight from their `Serialize` implementations.

use std::sync::Arc;

use anyhow::{Result, bail};
use arrow_array::builder::{BooleanBuilder, Int64Builder, OffsetBufferBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, ListArray, RecordBatch, StructArray};
use arrow_schema::{DataType, FieldRef, Fields, SchemaRef};
use serde::Serialize;
use serde::de::value::Error;
use serde::ser::{Error as _, Impossible, SerializeSeq, SerializeStruct, Serializer};

pub struct Batch {
    schema: SchemaRef,
    columns: Column,
    rows: usize,
}

impl Batch {
    pub fn new(schema: SchemaRef) -> Result<Self> {
        Ok(Self { columns: Column::new(&DataType::Struct(schema.fields().clone()))?, schema, rows: 0 })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The row must have the schema's fields, in their order.
    pub fn push(&mut self, row: &impl Serialize) -> Result<()> {
        self.rows += 1;
        Ok(row.serialize(&mut self.columns)?)
    }

    /// Leaves it empty.
    pub fn take(&mut self) -> Result<RecordBatch> {
        self.rows = 0;
        Ok(RecordBatch::try_new(self.schema.clone(), self.columns.take()?.as_struct().columns().to_vec())?)
    }
}

enum Column {
    Text(StringBuilder),
    Number(Int64Builder),
    Flag(BooleanBuilder),
    List { item: FieldRef, lengths: Vec<usize>, items: Box<Column> },
    Record { fields: Fields, columns: Vec<Column> },
}

impl Column {
    fn new(data_type: &DataType) -> Result<Self> {
        Ok(match data_type {
            DataType::Utf8 => Self::Text(StringBuilder::new()),
            DataType::Int64 => Self::Number(Int64Builder::new()),
            DataType::Boolean => Self::Flag(BooleanBuilder::new()),
            DataType::List(item) => {
                Self::List { item: item.clone(), lengths: Vec::new(), items: Box::new(Self::new(item.data_type())?) }
            }
            DataType::Struct(fields) => {
                let columns = fields.iter().map(|field| Self::new(field.data_type())).collect::<Result<_>>()?;
                Self::Record { fields: fields.clone(), columns }
            }
            other => bail!("no table has a column of type {other}"),
        })
    }

    fn take(&mut self) -> Result<ArrayRef> {
        Ok(match self {
            Self::Text(texts) => {
                // The next batch will be about as large.
                let next =
                    StringBuilder::with_capacity(texts.offsets_slice().len(), texts.values_slice().len() * 9 / 8);
                Arc::new(std::mem::replace(texts, next).finish())
            }
            Self::Number(numbers) => Arc::new(numbers.finish()),
            Self::Flag(flags) => Arc::new(flags.finish()),
            Self::List { item, lengths, items } => {
                let mut offsets = OffsetBufferBuilder::new(lengths.len());
                lengths.drain(..).for_each(|length| offsets.push_length(length));
                Arc::new(ListArray::try_new(item.clone(), offsets.finish(), items.take()?, None)?)
            }
            Self::Record { fields, columns } => {
                let arrays = columns.iter_mut().map(Self::take).collect::<Result<_>>()?;
                Arc::new(StructArray::try_new(fields.clone(), arrays, None)?)
            }
        })
    }
}

fn misfit<T>() -> Result<T, Error> {
    Err(Error::custom("a row does not fit its table's columns"))
}

/// The methods for what no row holds.
macro_rules! refuse {
    ($($method:ident $(<$value:ident>)? ($($argument:ty),*) -> $result:ty;)*) => {$(
        fn $method $(<$value: Serialize + ?Sized>)? (self $(, _: $argument)*) -> Result<$result, Error> {
            misfit()
        }
    )*};
}

impl<'a> Serializer for &'a mut Column {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeStruct = Remaining<'a>;
    type SerializeTuple = Impossible<(), Error>;
    type SerializeTupleStruct = Impossible<(), Error>;
    type SerializeTupleVariant = Impossible<(), Error>;
    type SerializeMap = Impossible<(), Error>;
    type SerializeStructVariant = Impossible<(), Error>;

    fn serialize_str(self, text: &str) -> Result<(), Error> {
        let Column::Text(texts) = self else { return misfit() };
        texts.append_value(text);
        Ok(())
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, name: &'static str) -> Result<(), Error> {
        self.serialize_str(name)
    }

    fn serialize_i64(self, number: i64) -> Result<(), Error> {
        let Column::Number(numbers) = self else { return misfit() };
        numbers.append_value(number);
        Ok(())
    }

    fn serialize_bool(self, flag: bool) -> Result<(), Error> {
        let Column::Flag(flags) = self else { return misfit() };
        flags.append_value(flag);
        Ok(())
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<Self, Error> {
        let (Column::List { lengths, items, .. }, Some(length)) = (self, length) else { return misfit() };
        lengths.push(length);
        Ok(items)
    }

    fn serialize_struct(self, _: &'static str, length: usize) -> Result<Remaining<'a>, Error> {
        match self {
            Column::Record { fields, columns } if length == columns.len() => Ok(Remaining(fields.iter().zip(columns))),
            _ => misfit(),
        }
    }

    refuse! {
        serialize_i8(i8) -> (); serialize_i16(i16) -> (); serialize_i32(i32) -> (); serialize_u8(u8) -> ();
        serialize_u16(u16) -> (); serialize_u32(u32) -> (); serialize_u64(u64) -> (); serialize_f32(f32) -> ();
        serialize_f64(f64) -> (); serialize_char(char) -> (); serialize_bytes(&[u8]) -> (); serialize_none() -> ();
        serialize_some<T>(&T) -> (); serialize_unit() -> (); serialize_unit_struct(&'static str) -> ();
        serialize_newtype_struct<T>(&'static str, &T) -> ();
        serialize_newtype_variant<T>(&'static str, u32, &'static str, &T) -> ();
        serialize_tuple(usize) -> Self::SerializeTuple;
        serialize_tuple_struct(&'static str, usize) -> Self::SerializeTupleStruct;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Self::SerializeTupleVariant;
        serialize_map(Option<usize>) -> Self::SerializeMap;
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Self::SerializeStructVariant;
    }
}

impl SerializeSeq for &mut Column {
    type Ok = ();
    type Error = Error;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Error> {
        item.serialize(&mut **self)
    }

    fn end(self) -> Result<(), Error> {
        Ok(())
    }
}

/// The columns of a record that have yet to get their value.
struct Remaining<'a>(std::iter::Zip<std::slice::Iter<'a, FieldRef>, std::slice::IterMut<'a, Column>>);

impl SerializeStruct for Remaining<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<(), Error> {
        match self.0.next() {
            Some((field, column)) if field.name() == name => value.serialize(column),
            _ => misfit(),
        }
    }

    fn end(self) -> Result<(), Error> {
        Ok(())
    }
}
