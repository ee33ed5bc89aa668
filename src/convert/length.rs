//! The length of a record that has no length word.

use super::Schema;
use super::place::RecordFault;
use super::placement::Placement;
use super::rule::FieldTest;
use crate::codec::Value;
use crate::copybook::{Layout, MAX_RECORD_BYTES, Place};
use crate::error::{Error, Hex, Result};

/// How a record's length follows from its bytes.
#[derive(Debug, Clone)]
pub enum LengthRule {
    /// The length is a field's value, plus `extra`.
    Field { field: Place, extra: i128 },
    /// The length is that of the first test that the record passes.
    Codes(Vec<(FieldTest, usize)>),
    /// The record ends where its items do, by DEPENDING ON and `--when`.
    Layout,
}

impl LengthRule {
    /// Parses `NAME`, `NAME+4` or `NAME+-4`. A minus alone would be part of the name.
    pub fn field(text: &str, layout: &Layout) -> Result<Self> {
        let (name, extra) = text.split_once('+').unwrap_or((text, "0"));
        let field = layout.find(name)?;
        match (layout[field.item].class.precision(), extra.parse::<i32>()) {
            (Some((_, 0)), Ok(extra)) => Ok(Self::Field { field, extra: extra.into() }),
            _ => Err(Error::refused(
                format!("`{text}` is not a whole-number field, with perhaps +N after it"),
                None,
            )),
        }
    }

    /// Parses several `FIELD=VALUE:BYTES`.
    pub fn codes(texts: &[String], layout: &Layout) -> Result<Self> {
        let first_record = layout[layout.top[0]].name.as_deref();
        let code = |text: &String| {
            let malformed =
                || Error::refused(format!("`{text}` is not of the form FIELD=VALUE:BYTES"), None);
            let (test, len) = text.rsplit_once(':').ok_or_else(malformed)?;
            Ok((
                FieldTest::parse(test, layout, first_record)?.ok_or_else(malformed)?,
                len.parse().map_err(|_| malformed())?,
            ))
        };
        texts.iter().map(code).collect::<Result<_>>().map(Self::Codes)
    }

    /// The length of the record that `start` begins with.
    pub(super) fn measure(
        &self,
        schema: &Schema,
        start: &[u8],
        placement: &mut Placement,
    ) -> Result<usize, String> {
        let holding = |field: &Place| {
            format!(
                "{} holds X'{}'",
                field.name,
                Hex(start.get(field.bytes.clone()).unwrap_or_default())
            )
        };
        let unknown = |why: String| format!("the record's length is unknown: {why}");
        let (len, least) = match self {
            Self::Field { field, extra } => {
                match schema.read(field.item, start, field.bytes.start, &mut Vec::new()) {
                    Some(Value::Number(len)) => (len.units + extra, field.bytes.end),
                    _ => return Err(unknown(format!("{}, which is not a number", holding(field)))),
                }
            }
            Self::Codes(codes) => match codes.iter().find(|(test, _)| test.holds(schema, start)) {
                Some((test, len)) => (*len as i128, test.field.bytes.end),
                None => {
                    return Err(unknown(format!(
                        "{}, which no --length-when names",
                        holding(&codes[0].0.field)
                    )));
                }
            },
            Self::Layout => match schema.place_record(start, placement) {
                None => (placement.len as i128, 1),
                Some(RecordFault::Unmatched(original)) => {
                    return Err(unknown(format!(
                        "{}, which no --when names",
                        holding(schema.tested(original).0)
                    )));
                }
                Some(RecordFault::Invalid { cell, offset }) => {
                    let field = Place {
                        item: cell.item,
                        name: schema.name(cell),
                        bytes: offset..offset + schema.layout[cell.item].entry_len,
                    };
                    return Err(unknown(format!(
                        "{}, which is not {}",
                        holding(&field),
                        schema.expectation(cell.item)
                    )));
                }
            },
        };
        let possible =
            usize::try_from(len).ok().filter(|len| (least..=MAX_RECORD_BYTES).contains(len));
        possible.ok_or_else(|| format!("the record's length would be {len}, which is not from {least} to {MAX_RECORD_BYTES}"))
    }
}
