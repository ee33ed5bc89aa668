//! A file's sample, read under one description.

use crate::convert::Description;
use crate::convert::place::RecordFault;
use crate::convert::placement::Placement;
use crate::convert::row::Row;
use crate::record::{Batch, Part, Sample};

pub struct Trial {
    pub batch: Batch,
    /// The framing accounts for all the sample's bytes.
    pub framed: bool,
    /// For each data record, what is first invalid in it.
    pub faults: Vec<Option<RecordFault>>,
    pub blanks: u64,
}

impl Trial {
    pub fn new(description: &Description, sample: &Sample) -> Self {
        let (mut batch, framed) = sample.records(&description.framing, description.measure());
        batch.frames.retain(|frame| frame.part == Part::Data);
        let columns = description.schema.columns();
        let mut placement = Placement::default();
        let mut scratch = Vec::new();
        batch.frames.truncate(1 + (4 << 20) / description.schema.slots);
        let mut blanks = 0;
        let fault_of = |(_, record)| {
            let mut row = Row::new(&description.schema, record, &mut placement);
            blanks += row.check(&columns, &mut scratch);
            row.fault
        };
        Self { faults: batch.iter().map(fault_of).collect(), batch, framed, blanks }
    }

    pub fn records(&self) -> usize {
        self.faults.len()
    }

    pub fn invalid(&self) -> usize {
        self.faults.iter().flatten().count()
    }

    pub fn is_clean(&self) -> bool {
        self.framed && self.records() > 0 && self.invalid() == 0
    }
}
