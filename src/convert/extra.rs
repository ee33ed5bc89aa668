//! `_bytes`: whatever `encode` would not make again from a record's values.
//!
//! It is words between spaces. `12:F1C0` puts bytes at an offset, and `length:60` gives the
//! record's length. `sizes:2,0` gives the tables' sizes for which the offsets hold.
//! `record:HEX` is a whole header or trailer, and `loose:HEX` is bytes outside any
//! record. The remaining words are about framing, and belong to the `record` module.

use super::place::{Guide, Pick};
use super::placement::Placement;
use super::schema::{Cell, Schema};
use crate::copybook::{ItemId, MAX_RECORD_BYTES};
use crate::error::{shortened, unhex};
use crate::record::Part;

/// The name of the column, or of the JSON member.
pub const NAME: &str = "_bytes";

/// One row's `_bytes`, parsed.
#[derive(Debug, Default)]
pub struct Extra {
    /// Bytes to put into the record, each after its offset.
    pub patches: Vec<(usize, Vec<u8>)>,
    pub len: Option<usize>,
    pub sizes: Option<Vec<usize>>,
    /// The bytes that the row stands for, if it is not a data record.
    pub whole: Option<(Part, Vec<u8>)>,
    /// The words about framing.
    pub framing: String,
}

impl Extra {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut extra = Self::default();
        for word in text.split_whitespace() {
            extra.add(word).ok_or_else(|| {
                format!("`{}` is not as `decode --lossless` wrote it", shortened(word))
            })?;
        }
        Ok(extra)
    }

    fn add(&mut self, word: &str) -> Option<()> {
        let within_limit =
            |text: &str| text.parse().ok().filter(|number| *number <= MAX_RECORD_BYTES);
        match word.split_once(':')? {
            ("length", len) => self.len = Some(within_limit(len)?),
            ("sizes", list) => {
                self.sizes = Some(list.split(',').map(within_limit).collect::<Option<_>>()?)
            }
            ("record", hex) => self.whole = Some((Part::Skipped, unhex(hex)?)),
            ("loose", hex) => self.whole = Some((Part::Loose, unhex(hex)?)),
            (offset, hex) if offset.starts_with(|c: char| c.is_ascii_digit()) => {
                self.patches.push((within_limit(offset)?, unhex(hex)?))
            }
            _ => self.framing += &format!("{word} "),
        }
        Some(())
    }

    /// The same patches for a record whose tables have been given other sizes, and which is now
    /// placed as `new`. Each field takes its bytes along; those of no field are dropped.
    pub fn moved(&self, schema: &Schema, old_sizes: &[usize], new: &Placement) -> Self {
        let mut old = Placement::default();
        schema.place(&mut KnownSizes { schema, sizes: old_sizes.iter() }, &mut old);
        let mut patches = Vec::new();
        for cell in &schema.cells {
            let (Some(from), Some(to)) = (old.offset(cell.slot), new.offset(cell.slot)) else {
                continue;
            };
            for (offset, bytes) in &self.patches {
                let start = from.max(*offset);
                let end = (from + schema.layout[cell.item].entry_len).min(offset + bytes.len());
                patches
                    .extend((start < end).then(|| {
                        (to + start - from, bytes[start - offset..end - offset].to_vec())
                    }));
            }
        }
        Self { patches, ..Self::default() }
    }
}

/// A guide that places every branch, with tables of known sizes.
struct KnownSizes<'a> {
    schema: &'a Schema,
    sizes: std::slice::Iter<'a, usize>,
}

impl Guide for KnownSizes<'_> {
    fn count(&mut self, table: Cell, _: Cell, _: Option<usize>) -> Option<usize> {
        Some(
            self.sizes.next().map_or(0, |&size| size.min(self.schema.layout[table.item].entries())),
        )
    }

    fn pick(&mut self, _: &[ItemId], _: usize) -> Pick {
        Pick::All
    }
}
