//! Writes JSON Lines.

use super::form::{Column, Entry};
use super::template::Template;
use super::writer::{TEXT_BATCH_BYTES, TEXT_PIECE_BYTES, WriteError, Writer};
use crate::codec::{Decimal, Value};
use crate::convert::Schema;
use crate::convert::row::Row;
use crate::convert::schema::Cell;
use crate::convert::table::RECORD_NUMBER;
use crate::convert::tree::{Member, TreeValue};
use crate::error::Result;
use crate::record::Sink;

pub struct JsonWriter<'a> {
    columns: Vec<Column>,
    members: Vec<Member>,
    /// Each record's slot and members, if `--when` picks one. They then replace `members`.
    records: Vec<(usize, Vec<Member>)>,
    template: Option<Template<'a>>,
}

impl<'a> JsonWriter<'a> {
    pub fn new(schema: &'a Schema, columns: Vec<Column>) -> Self {
        let picks_records =
            schema.rules_for(schema.layout.top[0]).next().is_some() && schema.flat.is_none();
        let members = schema.members();
        let template = Template::new(schema, None).and_then(|mut template| {
            object(schema, &members, 0, &mut template)?;
            template.literal(b"\n");
            Some(template)
        });
        Self {
            columns,
            members,
            template,
            records: if picks_records { schema.records() } else { Vec::new() },
        }
    }

    /// Writes each member of a record, with a comma after it.
    #[inline]
    fn record(&self, row: &mut Row, out: &mut Vec<u8>) {
        let picked = self.records.iter().find(|(slot, _)| row.has(*slot));
        members(picked.map_or(&self.members, |(_, members)| members), 0, row, out);
    }

    fn entry(&self, entry: &mut Entry, out: &mut Vec<u8>) {
        let written = match entry {
            Entry::Record(Some(row)) => {
                out.push(b'{');
                self.record(row, out);
                return close(b'}', out);
            }
            Entry::Record(None) => serde_json::to_writer(out, &()),
            Entry::Text(text) => serde_json::to_writer(out, text),
            Entry::Date(date) => serde_json::to_writer(out, &date.map(|date| date.to_string())),
            Entry::Number(number) => serde_json::to_writer(out, number),
            Entry::Flag(flag) => serde_json::to_writer(out, flag),
            Entry::Names(names) => serde_json::to_writer(out, names),
        };
        written.expect("a vector takes any bytes");
    }
}

/// Adds to `template` what [`members`] would write for any record, in braces.
fn object(
    schema: &Schema,
    members: &[Member],
    shift: usize,
    template: &mut Template,
) -> Option<()> {
    template.literal(b"{");
    for (at, member) in members.iter().enumerate() {
        member.slot.map_or(Some(0), |slot| schema.constant.as_ref()?.offset(slot + shift))?;
        template
            .literal(format!("{}\"{}\":", if at == 0 { "" } else { "," }, member.name).as_bytes());
        shaped(schema, &member.shape, shift, template)?;
    }
    template.literal(b"}");
    Some(())
}

fn shaped(schema: &Schema, shape: &TreeValue, shift: usize, template: &mut Template) -> Option<()> {
    match shape {
        TreeValue::Field(cell) => template.field(Cell { slot: cell.slot + shift, ..*cell }),
        TreeValue::Object { members, .. } => object(schema, members, shift, template),
        TreeValue::Array { table, element } => {
            template.literal(b"[");
            for entry in 0..schema.layout[table.item].entries() {
                template.literal(if entry == 0 { b"" } else { b"," });
                shaped(
                    schema,
                    element,
                    shift + entry * schema.facts[table.item].entry_slots,
                    template,
                )?;
            }
            template.literal(b"]");
            Some(())
        }
    }
}

/// Writes each member with a comma after it. Names need no escapes: a copybook's cannot have any.
fn members(members: &[Member], shift: usize, row: &mut Row, out: &mut Vec<u8>) {
    for member in members {
        if member.slot.is_none_or(|slot| row.has(slot + shift)) {
            out.push(b'"');
            out.extend_from_slice(member.name.as_bytes());
            out.extend_from_slice(b"\":");
            match member.shape {
                TreeValue::Field(cell) => field(Cell { slot: cell.slot + shift, ..cell }, row, out),
                _ => value(&member.shape, shift, row, out),
            }
            out.push(b',');
        }
    }
}

fn value(shape: &TreeValue, shift: usize, row: &mut Row, out: &mut Vec<u8>) {
    match shape {
        TreeValue::Field(cell) => field(Cell { slot: cell.slot + shift, ..*cell }, row, out),
        TreeValue::Object { slot, .. } if !row.has(slot + shift) => out.extend_from_slice(b"null"),
        TreeValue::Object { members: inner, .. } => {
            out.push(b'{');
            members(inner, shift, row, out);
            close(b'}', out);
        }
        TreeValue::Array { table, element } => {
            out.push(b'[');
            for shift in row.entries(*table, shift) {
                value(element, shift, row, out);
                out.push(b',');
            }
            close(b']', out);
        }
    }
}

#[inline(always)]
fn field(cell: Cell, row: &mut Row, out: &mut Vec<u8>) {
    let start = out.len();
    out.push(b'"');
    row.with_value(
        cell,
        out,
        #[inline(always)]
        |value, out| match value {
            Value::Text { plain }
                if plain
                    || !out[start + 1..]
                        .iter()
                        .any(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) =>
            {
                out.push(b'"')
            }
            Value::Text { .. } => {
                let text = out.split_off(start);
                serde_json::to_writer(out, &String::from_utf8_lossy(&text[1..]))
                    .expect("a vector takes any bytes");
            }
            other => {
                out.pop();
                if other == Value::Null {
                    out.extend_from_slice(b"null")
                } else {
                    other.append_number(out)
                }
            }
        },
    )
}

#[inline]
fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

impl Writer for JsonWriter<'_> {
    type Piece = Vec<u8>;

    fn batch_bytes(&self) -> usize {
        TEXT_BATCH_BYTES
    }

    fn thread_bytes(&self) -> usize {
        4 * TEXT_PIECE_BYTES
    }

    fn begin(&self, _: &mut dyn Sink) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn push(&self, entries: &mut [Entry], out: &mut Vec<u8>) -> Result<u64, WriteError> {
        out.push(b'{');
        for (Column { name, .. }, entry) in self.columns.iter().zip(entries) {
            if !name.is_empty() {
                out.extend([b"\"", name.as_bytes(), b"\":"].into_iter().flatten());
                self.entry(entry, out);
                out.push(b',');
            } else if let Entry::Record(Some(row)) = entry {
                self.record(row, out);
            }
        }
        close(b'}', out);
        out.push(b'\n');
        Ok(0)
    }

    #[inline]
    fn push_by_template(
        &self,
        records: &[u8],
        number: Option<u64>,
        room: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> bool {
        let row = self.template.as_ref().and_then(|template| template.fill(records, room));
        let Some([b'{', members @ ..]) = row else { return false };
        out.push(b'{');
        if let Some(number) = number {
            out.extend([b"\"", RECORD_NUMBER.as_bytes(), b"\":"].into_iter().flatten());
            Decimal { units: number.into(), scale: 0 }.append(out);
            out.push(b',');
        }
        out.extend_from_slice(members);
        true
    }

    fn is_full(&self, piece: &Vec<u8>) -> bool {
        piece.len() > TEXT_PIECE_BYTES
    }

    fn take_bytes(&self, piece: &mut Vec<u8>, bytes: &mut Vec<u8>) -> Result<()> {
        std::mem::swap(piece, bytes);
        Ok(())
    }
}
