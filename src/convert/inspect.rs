//! One record's fields, with their names and typed values.

use std::fmt;

use super::Schema;
use super::placement::Placement;
use super::schema::Cell;
use crate::codec::{Decimal, Dialect, Notation, Value};
use crate::copybook::{Item, ItemId};
use crate::error::{Error, Result};

/// What a field holds. It is displayed as `keyroll show` prints it, with text in quotes.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum FieldValue {
    /// Text, without its trailing spaces and low-values.
    Text(String),
    /// A zoned, packed, binary or edited number, with the scale of its picture.
    Decimal(Decimal),
    /// A COMP-1 in IEEE format.
    Single(f32),
    /// Any other floating-point number.
    Double(f64),
    /// A numeric field of spaces or low-values.
    Blank,
    /// Bytes that the field's type does not allow.
    Invalid,
    /// This record lacks the field: it lies beyond the record's end or its table's size, or in a
    /// branch that the `when` rules did not pick.
    Absent,
}

impl FieldValue {
    fn read(schema: &Schema, item: ItemId, record: &[u8], offset: usize) -> Self {
        let mut text = Vec::new();
        match schema.read(item, record, offset, &mut text) {
            Some(Value::Text { .. }) => String::from_utf8(text).map_or(Self::Invalid, Self::Text),
            Some(Value::Number(number)) => Self::Decimal(number),
            Some(Value::Single(number)) => Self::Single(number),
            Some(Value::Double(number)) => Self::Double(number),
            Some(Value::Null) => Self::Blank,
            None => Self::Invalid,
        }
    }

    /// The text, if it is text.
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The number, if it is an exact one.
    pub fn as_decimal(&self) -> Option<Decimal> {
        if let Self::Decimal(number) = self { Some(*number) } else { None }
    }
}

impl fmt::Display for FieldValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Decimal(number) => write!(f, "{number}"),
            Self::Single(number) => write!(f, "{number:?}"),
            Self::Double(number) => write!(f, "{number:?}"),
            Self::Blank => f.write_str("null"),
            Self::Invalid => f.write_str("invalid"),
            Self::Absent => f.write_str("absent"),
        }
    }
}

/// One elementary field of a record.
#[derive(Clone)]
#[non_exhaustive]
pub struct Field<'a> {
    /// Its name as a CSV column, such as `NAME`, `GROUP.NAME` or `NAME(2,1)`.
    pub name: String,
    /// It is a FILLER, or the bytes after the last field.
    pub is_filler: bool,
    /// Its offset in this record, from 0.
    pub offset: usize,
    /// Its bytes, as far as the record has them.
    pub bytes: &'a [u8],
    /// Its value.
    pub value: FieldValue,
    /// A number that tells the field from all others, in any record of its type.
    pub(crate) slot: usize,
    /// `None` for the bytes after the last field.
    item: Option<&'a Item>,
    dialect: &'a Dialect,
}

impl Field<'_> {
    /// Whether writing its value would give the same bytes. A positive number with the sign `F`
    /// in a signed field, or text padded with low-values, would not.
    pub fn is_canonical(&self) -> bool {
        let Some(item) = self.item else { return false };
        let text = match &self.value {
            FieldValue::Invalid | FieldValue::Absent => return false,
            FieldValue::Blank => String::new(),
            FieldValue::Text(text) => text.clone(),
            number => number.to_string(),
        };
        let mut bytes = vec![0; item.entry_len];
        if text.is_empty() {
            self.dialect.blank(&item.class, &mut bytes);
            return bytes == self.bytes;
        }
        let written =
            self.dialect.write(&item.class, &text, Notation::Plain, &mut bytes, &mut Vec::new());
        written.is_ok() && bytes == self.bytes
    }
}

impl fmt::Debug for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Field")
            .field("name", &self.name)
            .field("offset", &self.offset)
            .field("bytes", &self.bytes)
            .field("value", &self.value)
            .finish_non_exhaustive()
    }
}

fn place<'a>(schema: &'a Schema, record: &[u8], scratch: &'a mut Placement) -> &'a Placement {
    schema.constant.as_ref().unwrap_or_else(|| {
        schema.place_record(record, scratch);
        scratch
    })
}

/// Every elementary field that `record` has, in storage order, and any bytes after the last.
pub fn inspect<'a>(schema: &'a Schema, record: &'a [u8]) -> Vec<Field<'a>> {
    let mut scratch = Placement::default();
    let placement = place(schema, record, &mut scratch);
    let dialect = &schema.dialect;
    let field = |&cell: &Cell| {
        let offset = placement.offset(cell.slot).filter(|&at| at < record.len())?;
        let item = &schema.layout[cell.item];
        Some(Field {
            name: schema.name(cell),
            is_filler: item.name.is_none(),
            offset,
            bytes: &record[offset..record.len().min(offset + item.entry_len)],
            value: FieldValue::read(schema, cell.item, record, offset),
            slot: cell.slot,
            item: Some(item),
            dialect,
        })
    };
    let mut fields: Vec<_> = schema.cells.iter().filter_map(field).collect();
    if let Some(bytes @ [_, ..]) = record.get(placement.len..) {
        let text = dialect.codepage.printable(dialect.codepage.trim(bytes));
        fields.push(Field {
            name: "(after the last field)".to_owned(),
            is_filler: true,
            offset: placement.len,
            bytes,
            value: text.map_or(FieldValue::Invalid, FieldValue::Text),
            slot: schema.slots,
            item: None,
            dialect,
        });
    }
    fields
}

/// The value in `record` of the elementary field that `name` means in COBOL, or as a CSV column.
pub fn named_value(schema: &Schema, record: &[u8], name: &str) -> Result<FieldValue> {
    let cell = named_cell(schema, name).or_else(|error| {
        let is_column = |cell: &Cell| {
            schema.layout[cell.item].name.is_some() && schema.name(*cell).eq_ignore_ascii_case(name)
        };
        schema.cells.iter().copied().find(is_column).ok_or(error)
    })?;
    let offset = place(schema, record, &mut Placement::default()).offset(cell.slot);
    Ok(match offset.filter(|&at| at < record.len()) {
        Some(offset) => FieldValue::read(schema, cell.item, record, offset),
        None => FieldValue::Absent,
    })
}

fn named_cell(schema: &Schema, name: &str) -> Result<Cell> {
    let layout = &schema.layout;
    let (item, subscripts) = layout.lookup(name)?;
    if layout[item].is_alias() || !layout[item].children.is_empty() {
        return Err(Error::refused(format!("`{name}` is not an elementary field"), None));
    }
    let tables = layout.tables(item);
    let entries = || tables.iter().zip(&subscripts);
    let is_within = |(&table, entry)| (1..=layout[table].entries()).contains(entry);
    if subscripts.len() != tables.len() || !entries().all(is_within) {
        let ranges: Vec<_> =
            tables.iter().map(|&table| format!("1 to {}", layout[table].entries())).collect();
        let wanted = if ranges.is_empty() {
            "no subscripts".to_owned()
        } else {
            format!("the subscripts ({})", ranges.join(", "))
        };
        let reason = format!("`{name}` names no field: {} takes {wanted}", layout[item].label());
        return Err(Error::refused(reason, None));
    }
    let shifts = entries().map(|(&table, entry)| (entry - 1) * schema.facts[table].entry_slots);
    Ok(Cell { item, slot: schema.facts[item].slot + shifts.sum::<usize>() })
}
