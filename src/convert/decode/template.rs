//! The fast path for text formats: where every record has its fields in the same places, a row is
//! a fixed series of literals and values. It gives up on a record with anything unusual in it, and
//! the format's general code then writes that record.

use crate::codec::spans::{self, AsciiTable, Kernel, SPAN, Task};
use crate::codec::{Numeral, SPELLING_BYTES};
use crate::convert::Schema;
use crate::convert::formula::needs_guard;
use crate::convert::schema::Cell;
use crate::copybook::{Class, ItemId};

/// The longest row. A longer one is likely to hold something unusual, and be written twice.
const ROW_BYTES: usize = 16 << 10;

enum RowPart {
    Literal([u8; SPAN], usize),
    Text { offset: usize, len: usize },
    Number { offset: usize, numeral: Numeral },
    Treated { offset: usize, item: ItemId },
}

pub struct Template<'a> {
    schema: &'a Schema,
    /// The parts of a row, each with one literal byte to follow it, or 0.
    parts: Vec<(RowPart, u8)>,
    table: AsciiTable,
    /// Text with the table's marked character gets quotes, and a formula is not written.
    is_csv: bool,
    record_len: usize,
    most_bytes: usize,
}

impl<'a> Template<'a> {
    /// An empty template: for CSV with this `delimiter`, or else for JSON.
    pub fn new(schema: &'a Schema, delimiter: Option<u8>) -> Option<Self> {
        let codepage = &schema.dialect.codepage;
        let table = AsciiTable::new(
            codepage,
            if delimiter.is_some() { b"\"" } else { b"\"\\" },
            delimiter.unwrap_or(b'"'),
        );
        let record_len = schema.constant.as_ref()?.len;
        Some(Self {
            schema,
            parts: Vec::new(),
            table,
            is_csv: delimiter.is_some(),
            record_len,
            most_bytes: 2 * SPAN,
        })
    }

    pub fn literal(&mut self, text: &[u8]) {
        self.most_bytes += text.len();
        for &byte in text {
            match self.parts.last_mut() {
                Some((RowPart::Literal(bytes, len @ ..SPAN), _)) => {
                    bytes[*len] = byte;
                    *len += 1;
                }
                Some((_, after @ 0)) => *after = byte,
                _ => self.parts.push((RowPart::Literal([byte; SPAN], 1), 0)),
            }
        }
    }

    /// Adds the cell's value; `None` if a template cannot write it.
    pub fn field(&mut self, cell: Cell) -> Option<()> {
        let schema = self.schema;
        let item = &schema.layout[cell.item];
        let offset = schema.constant.as_ref()?.offset(cell.slot)?;
        if schema.facts[cell.item].treatment.is_some() {
            self.parts.push((RowPart::Treated { offset, item: cell.item }, 0));
            self.most_bytes += 4 * item.entry_len + SPELLING_BYTES;
            return (self.most_bytes <= ROW_BYTES).then_some(());
        }
        let part = match item.class {
            Class::Text { .. } => RowPart::Text { offset, len: item.entry_len },
            Class::Number(kind) if schema.facts[cell.item].max_count.is_none() => RowPart::Number {
                offset,
                numeral: Numeral::new(kind, schema.dialect.codepage.digits())?,
            },
            _ => return None,
        };
        let quote: &[u8] = if item.class.is_text() && !self.is_csv { b"\"" } else { b"" };
        self.literal(quote);
        self.parts.push((part, 0));
        self.literal(quote);
        self.most_bytes += item.entry_len + SPELLING_BYTES;
        (self.most_bytes <= ROW_BYTES).then_some(())
    }

    /// The row for the first of `records`, unless something in it is unusual, or too little
    /// follows it to read a span past its end.
    #[inline]
    pub fn fill<'r>(&self, records: &[u8], row: &'r mut Vec<u8>) -> Option<&'r [u8]> {
        row.resize(self.most_bytes, 0);
        let record = records.get(..self.record_len + SPAN)?;
        spans::run(Filling { template: self, record, row }).map(|len| &row[..len])
    }
}

/// The task of writing one record's row.
struct Filling<'a> {
    template: &'a Template<'a>,
    record: &'a [u8],
    row: &'a mut [u8],
}

impl Task for Filling<'_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run(self, kernel: impl Kernel) -> Option<usize> {
        let Self { template, record, row } = self;
        let mut end = 0;
        let mut scratch = Vec::new();
        for (part, after) in &template.parts {
            let out = &mut row[end..];
            end += match *part {
                RowPart::Literal(bytes, len) => {
                    *out.first_chunk_mut()? = bytes;
                    len
                }
                RowPart::Text { offset, len } => {
                    text(template, kernel, &record[offset..], len, out)?
                }
                RowPart::Treated { offset, item } => {
                    treated(template, item, record, offset, &mut scratch, out)?
                }
                RowPart::Number { offset, ref numeral } => {
                    numeral.spell(kernel, &record[offset..], out.first_chunk_mut()?)?
                }
            };
            row[end] = *after;
            end += usize::from(*after != 0);
        }
        Some(end)
    }
}

/// Writes the first `len` of `bytes` without their padding, and returns how many that makes.
#[inline(always)]
fn text(
    template: &Template,
    kernel: impl Kernel,
    bytes: &[u8],
    len: usize,
    out: &mut [u8],
) -> Option<usize> {
    let mut kept = 0;
    let mut first_odd = usize::MAX;
    let mut marked = 0;
    let mut start = 0;
    while start < len {
        let masks = kernel.translate(
            &template.table,
            bytes[start..].first_chunk()?,
            out[start..].first_chunk_mut()?,
        );
        let own = u32::MAX >> (start + SPAN).saturating_sub(len);
        let content = masks.content & own;
        let odd = masks.odd & own;
        kept = if content == 0 { kept } else { start + SPAN - content.leading_zeros() as usize };
        first_odd =
            if odd == 0 { first_odd } else { first_odd.min(start + odd.trailing_zeros() as usize) };
        marked |= masks.marked & own;
        start += SPAN;
    }
    if first_odd < kept || template.is_csv && out[0] <= b'@' && needs_guard(&out[..kept]) {
        return None;
    } else if marked == 0 {
        return Some(kept);
    }
    out.copy_within(..kept, 1);
    out[0] = b'"';
    out[kept + 1] = b'"';
    Some(kept + 2)
}

/// Writes a field that has a treatment, unless its text needs quotes or escapes. Returns how many bytes that makes.
#[inline(never)]
fn treated(
    template: &Template,
    item: ItemId,
    record: &[u8],
    offset: usize,
    text: &mut Vec<u8>,
    mut out: &mut [u8],
) -> Option<usize> {
    text.clear();
    text.reserve(SPELLING_BYTES);
    template.schema.read_treated(item, record, offset, text)?;
    if needs_guard(text)
        || text.iter().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\' | b',' | b';' | b'|'))
    {
        return None;
    }
    let parts: [&[u8]; 3] = match text[..] {
        _ if template.is_csv => [b"", text, b""],
        [] => [b"", b"null", b""],
        _ => [b"\"", text, b"\""],
    };
    parts.into_iter().try_fold(0, |len, part| {
        out.split_off_mut(..part.len())
            .map(|room| room.copy_from_slice(part))
            .map(|()| len + part.len())
    })
}
