//! What a file's fields hold, and the flags that this suggests.

mod field;
mod types;

pub use field::FieldProfile;
use field::FieldStatistics;
use types::RecordTypes;

use super::Description;
use super::placement::Placement;
use super::row::Row;
use crate::error::Result;
use crate::record::{Batch, InputFile, Part};

const BATCH_BYTES: usize = 256 << 10;

/// What a file's fields hold.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Profile {
    /// The number of its records.
    pub records: u64,
    /// Each named elementary field. The entries of a table are counted together.
    pub fields: Vec<FieldProfile>,
    /// Rules of the form `FIELD=VALUE:GROUP` that fit every record.
    pub when: Vec<String>,
    /// Rules of the form `FIELD=PATTERN` that fit every value.
    pub as_date: Vec<String>,
}

pub fn profile(description: &Description, file: &mut InputFile) -> Result<Profile> {
    let schema = &description.schema;
    let cells = schema.columns();
    let mut fields: Vec<_> =
        (0..schema.layout.items.len()).map(|id| FieldStatistics::new(&schema.layout, id)).collect();
    let mut types = RecordTypes::new(schema);
    let mut placement = Placement::default();
    let mut batch = Batch::default();
    let mut text = Vec::new();
    let mut deframer = description.deframer(file, false);
    let mut records = 0;
    let mut misfits = Vec::new();
    while deframer.next_batch(&mut batch, BATCH_BYTES)? {
        for (_, record) in batch.iter().filter(|(frame, _)| frame.part == Part::Data) {
            let row = Row::new(schema, record, &mut placement);
            misfits.clear();
            for cell in &cells {
                let Some(offset) = row.placement.offset(cell.slot) else { continue };
                text.clear();
                let value = schema.read(cell.item, record, offset, &mut text);
                if value.is_none() || text.iter().any(u8::is_ascii_control) {
                    misfits.push(cell.item);
                }
                fields[cell.item].add(value, &mut text);
            }
            types.add(record, &misfits);
            records += 1;
        }
    }
    let items = || {
        cells
            .iter()
            .filter(|cell| cell.slot == schema.facts[cell.item].slot)
            .map(|cell| (&schema.facts[cell.item].column, &fields[cell.item]))
    };
    Ok(Profile {
        records,
        fields: items().map(|(name, field)| field.summary(name)).collect(),
        when: types.rules(),
        as_date: items()
            .filter_map(|(name, field)| Some(format!("{name}={}", field.date_pattern()?)))
            .collect(),
    })
}
