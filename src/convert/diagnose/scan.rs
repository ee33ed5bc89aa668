//! Checks every record of a file.

use crate::convert::Description;
use crate::convert::placement::Placement;
use crate::convert::row::Row;
use crate::error::Result;
use crate::record::{Batch, InputFile, Part};

const SCAN_BATCH_BYTES: usize = 256 << 10;

/// Reads the whole file, and returns its number of records unless something in it is invalid.
pub fn scan(description: &Description, file: &mut InputFile) -> Result<u64> {
    let name = file.name().to_owned();
    let schema = &description.schema;
    let columns = schema.columns();
    let mut placement = Placement::default();
    let mut scratch = Vec::new();
    let mut deframer = description.deframer(file, false);
    let mut batch = Batch::default();
    let mut records = 0;
    while deframer.next_batch(&mut batch, SCAN_BATCH_BYTES)? {
        for (frame, record) in batch.iter().filter(|(frame, _)| frame.part == Part::Data) {
            let mut row = Row::new(schema, record, &mut placement);
            row.check(&columns, &mut scratch);
            if let Some(fault) = row.fault {
                return Err(row.error(fault, &name, frame).into());
            }
            records += 1;
        }
    }
    Ok(records)
}
