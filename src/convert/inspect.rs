//! A record's fields, for people to read.

use super::Schema;
use super::placement::Placement;
use super::schema::Cell;
use crate::codec::Notation;
use crate::copybook::ItemId;
use crate::error::Hex;

/// One field of a record.
pub struct Inspected<'a> {
    /// A number that tells the field from all others in the record.
    pub slot: usize,
    pub name: String,
    pub is_filler: bool,
    pub offset: usize,
    pub bytes: &'a [u8],
    /// The value as text; `None` if the bytes are invalid.
    pub value: Option<String>,
    pub is_text: bool,
    item: Option<ItemId>,
}

impl Inspected<'_> {
    /// A value as it is shown beside others: text in quotes.
    pub fn quoted(&self) -> String {
        match self.value.as_deref() {
            None => "invalid".into(),
            Some(text) if self.is_text => format!("{text:?}"),
            Some("") => "null".into(),
            Some(number) => number.into(),
        }
    }

    /// Whether writing its value would give its bytes.
    pub fn is_spelled_as_usual(&self, schema: &Schema) -> bool {
        let Some((item, value)) = self.item.zip(self.value.as_ref()) else { return false };
        let class = &schema.layout[item].class;
        let mut bytes = vec![0; schema.layout[item].entry_len];
        if value.is_empty() {
            schema.dialect.blank(class, &mut bytes);
        } else if schema
            .dialect
            .write(class, value, Notation::Plain, &mut bytes, &mut Vec::new())
            .is_err()
        {
            return false;
        }
        bytes == self.bytes
    }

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
            item: Some(cell.item),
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
            item: None,
        });
    }
    fields
}
