//! A record's fields, for people to read.

use super::Schema;
use super::place::Placement;
use super::schema::Cell;
use crate::error::Hex;

pub struct Inspected<'a> {
    /// Tells the field from all others in the record.
    pub slot: usize,
    pub name: String,
    pub is_filler: bool,
    pub offset: usize,
    pub bytes: &'a [u8],
    /// `None` if the bytes are invalid.
    pub value: Option<String>,
    pub is_text: bool,
}

impl Inspected<'_> {
    /// The value, or the bytes in hex where it has none or would not print.
    pub fn shown(&self) -> String {
        let printable = self.value.clone().filter(|value| !value.contains(char::is_control));
        printable.unwrap_or_else(|| format!("X'{}'", Hex(self.bytes)))
    }
}

/// Every elementary field that `record` has, in storage order, and any bytes after the last.
pub fn inspect<'a>(schema: &'a Schema, record: &'a [u8]) -> Vec<Inspected<'a>> {
    let mut placement = Placement::default();
    schema.place_record(record, &mut placement);
    let present = schema.cells.iter().filter_map(|&cell| {
        Some((cell, placement.offset(cell.slot).filter(|&at| at < record.len())?))
    });
    let describe = |(cell, offset): (Cell, usize)| {
        let item = &schema.layout[cell.item];
        Inspected {
            slot: cell.slot,
            name: schema.name(cell),
            is_filler: item.name.is_none(),
            offset,
            bytes: &record[offset..record.len().min(offset + item.entry_len)],
            value: schema.read_text(cell.item, record, offset),
            is_text: item.class.is_text(),
        }
    };
    let mut fields: Vec<_> = present.map(describe).collect();
    if let Some(bytes @ [_, ..]) = record.get(placement.len..) {
        let value = schema.dialect.codepage.printable(schema.dialect.codepage.trim(bytes));
        let name = "(after the last field)".to_owned();
        fields.push(Inspected {
            slot: schema.slots,
            name,
            is_filler: true,
            offset: placement.len,
            bytes,
            value,
            is_text: true,
        });
    }
    fields
}
