//! A record's shape as Arrow types, and columns of those types being filled.

use std::mem::take;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float32Array, Float64Array, Int32Array,
    Int64Array, ListArray, StringArray, StructArray, TimestampMicrosecondArray,
};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};
use jiff::civil::{DateTime, date};

use crate::codec::Value;
use crate::convert::Schema;
use crate::convert::column_type::ColumnType;
use crate::convert::decode::form::Entry;
use crate::convert::row::Row;
use crate::convert::schema::Cell;
use crate::convert::tree::{Member, TreeValue};

const DAY_MICROSECONDS: i64 = 24 * 3600 * 1_000_000;

/// The microseconds from Arrow's epoch to `moment`.
fn since_1970(moment: DateTime) -> i64 {
    moment.duration_since(date(1970, 1, 1).into()).as_micros() as i64
}

pub fn fields(schema: &Schema, members: &[Member]) -> Vec<Field> {
    members
        .iter()
        .map(|member| Field::new(&member.name, data_type(schema, &member.shape), true))
        .collect()
}

pub fn list_of(element: DataType) -> DataType {
    DataType::List(Arc::new(Field::new("element", element, true)))
}

/// Adds each member's value in `row` to its column.
#[inline]
pub fn push_members(
    columns: &mut [ColumnBuilder],
    members: &[Member],
    shift: usize,
    mut row: Option<&mut Row>,
) -> Result<(), String> {
    let mut pairs = columns.iter_mut().zip(members);
    pairs.try_for_each(|(column, member)| column.push(&member.shape, shift, row.as_deref_mut()))
}

fn data_type(schema: &Schema, shape: &TreeValue) -> DataType {
    match shape {
        TreeValue::Object { members, .. } => DataType::Struct(fields(schema, members).into()),
        TreeValue::Array { element, .. } => list_of(data_type(schema, element)),
        TreeValue::Field(cell) => match schema.column_type(cell.item) {
            ColumnType::Text => DataType::Utf8,
            ColumnType::Int32 => DataType::Int32,
            ColumnType::Int64 => DataType::Int64,
            ColumnType::Decimal { precision, scale } => DataType::Decimal128(precision, scale),
            ColumnType::Float32 => DataType::Float32,
            ColumnType::Float64 => DataType::Float64,
            ColumnType::Date => DataType::Date32,
            ColumnType::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        },
    }
}

pub struct ColumnBuilder {
    present: NullBufferBuilder,
    /// Where each text or list ends.
    ends: Vec<i32>,
    text: Vec<u8>,
    units: Vec<i128>,
    floats: Vec<f64>,
    inner: Vec<ColumnBuilder>,
    kind: ColumnKind,
}

#[derive(Clone, Copy)]
enum ColumnKind {
    Text,
    Exact,
    Float,
    /// A date or a timestamp, whose unit has this many microseconds.
    Moment(i64),
    Nested,
}

impl ColumnBuilder {
    pub fn new(data_type: &DataType) -> Self {
        let (kind, inner) = match data_type {
            DataType::Utf8 => (ColumnKind::Text, Vec::new()),
            DataType::Float32 | DataType::Float64 => (ColumnKind::Float, Vec::new()),
            DataType::Date32 => (ColumnKind::Moment(DAY_MICROSECONDS), Vec::new()),
            DataType::Timestamp(..) => (ColumnKind::Moment(1), Vec::new()),
            DataType::Struct(fields) => (
                ColumnKind::Nested,
                fields.iter().map(|field| Self::new(field.data_type())).collect(),
            ),
            DataType::List(element) => (ColumnKind::Nested, vec![Self::new(element.data_type())]),
            _ => (ColumnKind::Exact, Vec::new()),
        };
        Self {
            present: NullBufferBuilder::new(0),
            ends: vec![0],
            text: Vec::new(),
            units: Vec::new(),
            floats: Vec::new(),
            inner,
            kind,
        }
    }

    /// Adds what a row has in a column with a name. A record has these `members`.
    pub fn push_entry(&mut self, entry: &mut Entry, members: &[Member]) -> Result<(), String> {
        match entry {
            Entry::Record(row) => {
                self.present.append(row.is_some());
                push_members(&mut self.inner, members, 0, row.as_deref_mut())?;
            }
            Entry::Text(text) => self.push_text(text),
            Entry::Date(day) => {
                self.push_units(day.map(|day| since_1970(day.date().into()) / DAY_MICROSECONDS));
            }
            Entry::Number(number) => self.push_units(Some(*number as i64)),
            Entry::Flag(flag) => self.push_units(Some((*flag).into())),
            Entry::Names(names) => {
                names.iter().for_each(|name| self.inner[0].push_text(name));
                self.ends.push(self.inner[0].present.len() as i32);
                self.present.append_non_null();
            }
        }
        Ok(())
    }

    fn push_units(&mut self, units: Option<i64>) {
        self.units.push(units.unwrap_or_default().into());
        self.present.append(units.is_some());
    }

    fn push_text(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
        self.ends.push(self.text.len() as i32);
        self.present.append_non_null();
    }

    /// Adds the value that `shape` has in `row`; null without a row.
    #[inline]
    pub fn push(
        &mut self,
        shape: &TreeValue,
        shift: usize,
        row: Option<&mut Row>,
    ) -> Result<(), String> {
        let TreeValue::Field(cell) = shape else { return self.push_nested(shape, shift, row) };
        let cell = Cell { slot: cell.slot + shift, ..*cell };
        if let ColumnKind::Moment(unit) = self.kind {
            let moment = row.and_then(|row| row.moment(cell, &mut self.text));
            self.push_units(moment.map(|moment| since_1970(moment).div_euclid(unit)));
            return Ok(());
        }
        let Some(row) = row else { return self.push_value(Value::Null, self.text.len()) };
        let mut text = take(&mut self.text);
        let pushed = row.with_value(
            cell,
            &mut text,
            #[inline(always)]
            |value, text| self.push_value(value, text.len()),
        );
        self.text = text;
        pushed
    }

    /// If `value` is text, it has been appended already, and ends at `text_end`.
    #[inline(always)]
    fn push_value(&mut self, value: Value, text_end: usize) -> Result<(), String> {
        self.present.append(!matches!(value, Value::Null));
        match (self.kind, value) {
            (ColumnKind::Exact, Value::Number(number)) if number.scale < 0 => {
                let units =
                    number.units_at(0).filter(|units| units.unsigned_abs() < 10_u128.pow(38));
                self.units.push(
                    units.ok_or("a number has more than the 38 digits that Parquet can hold")?,
                );
            }
            (ColumnKind::Exact, Value::Number(number)) => self.units.push(number.units),
            (ColumnKind::Exact | ColumnKind::Moment(_), _) => self.units.push(0),
            (ColumnKind::Float, Value::Single(number)) => self.floats.push(number.into()),
            (ColumnKind::Float, Value::Double(number)) => self.floats.push(number),
            (ColumnKind::Float, _) => self.floats.push(0.0),
            (ColumnKind::Text | ColumnKind::Nested, _) => self.ends.push(text_end as i32),
        }
        Ok(())
    }

    fn push_nested(
        &mut self,
        shape: &TreeValue,
        shift: usize,
        mut row: Option<&mut Row>,
    ) -> Result<(), String> {
        match shape {
            TreeValue::Field(_) => unreachable!("a field is not nested"),
            TreeValue::Object { slot, members } => {
                row = row.filter(|row| row.has(slot + shift));
                push_members(&mut self.inner, members, shift, row.as_deref_mut())?;
            }
            TreeValue::Array { table, element } => {
                if let Some(row) = &mut row {
                    row.entries(*table, shift)
                        .try_for_each(|shift| self.inner[0].push(element, shift, Some(row)))?;
                }
                self.ends.push(self.inner[0].present.len() as i32);
            }
        }
        self.present.append(row.is_some());
        Ok(())
    }

    /// The values so far, leaving the column empty.
    pub fn take(&mut self, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
        let nulls = self.present.finish();
        let mut offsets = || OffsetBuffer::new(std::mem::replace(&mut self.ends, vec![0]).into());
        Ok(match data_type {
            DataType::Utf8 => {
                Arc::new(StringArray::try_new(offsets(), take(&mut self.text).into(), nulls)?)
            }
            DataType::Int32 => Arc::new(Int32Array::try_new(
                self.units.drain(..).map(|units| units as i32).collect(),
                nulls,
            )?),
            DataType::Date32 => Arc::new(Date32Array::try_new(
                self.units.drain(..).map(|days| days as i32).collect(),
                nulls,
            )?),
            DataType::Timestamp(..) => Arc::new(TimestampMicrosecondArray::try_new(
                self.units.drain(..).map(|units| units as i64).collect(),
                nulls,
            )?),
            DataType::Boolean => Arc::new(BooleanArray::new(
                self.units.drain(..).map(|flag| flag != 0).collect(),
                nulls,
            )),
            DataType::Int64 => Arc::new(Int64Array::try_new(
                self.units.drain(..).map(|units| units as i64).collect(),
                nulls,
            )?),
            DataType::Float32 => Arc::new(Float32Array::try_new(
                self.floats.drain(..).map(|number| number as f32).collect(),
                nulls,
            )?),
            DataType::Float64 => {
                Arc::new(Float64Array::try_new(take(&mut self.floats).into(), nulls)?)
            }
            DataType::List(element) => {
                let offsets = offsets();
                Arc::new(ListArray::try_new(
                    Arc::clone(element),
                    offsets,
                    self.inner[0].take(element.data_type())?,
                    nulls,
                )?)
            }
            DataType::Struct(fields) => {
                let arrays = self
                    .inner
                    .iter_mut()
                    .zip(fields)
                    .map(|(column, field)| column.take(field.data_type()));
                Arc::new(StructArray::try_new(
                    fields.clone(),
                    arrays.collect::<Result<_, _>>()?,
                    nulls,
                )?)
            }
            decimal => Arc::new(
                Decimal128Array::try_new(take(&mut self.units).into(), nulls)?
                    .with_data_type(decimal.clone()),
            ),
        })
    }
}
