//! A partition read as a stream, which is how a shard reads the plan's copy of a feed.

use std::ops::Range;
use std::sync::Mutex;

use super::Partition;
use crate::error::Result;
use crate::parallel::lock;
use crate::record::{Block, Origin, Reader, Records, Supply, split_off_front};

impl Partition<'_> {
    /// The records of its window, which messages trace back to `origin`.
    pub fn stream(&self, origin: Origin) -> impl Records + '_ {
        let window = self.window.start as u64..self.window.end as u64;
        let origin = origin.after(window.start);
        Reader::new(Streamed { partition: self, origin, unclaimed: Mutex::new(window) })
    }
}

struct Streamed<'a> {
    partition: &'a Partition<'a>,
    origin: Origin,
    unclaimed: Mutex<Range<u64>>,
}

impl Supply for Streamed<'_> {
    type Claim = Range<u64>;
    type Receipt = ();

    fn origin(&self) -> Origin {
        self.origin.clone()
    }

    fn record_len(&self) -> usize {
        self.partition.rules.record_len
    }

    fn expected_len(&self) -> Option<u64> {
        Some((self.partition.window.len() * self.record_len()) as u64)
    }

    fn claim(&self, records: usize, _: &mut Block) -> Result<Option<Range<u64>>> {
        Ok(split_off_front(&mut lock(&self.unclaimed), records as u64))
    }

    fn fill(&self, records: Range<u64>, block: &mut Block) -> Result<()> {
        block.push(self.partition.read(records.start as usize..records.end as usize)?);
        Ok(())
    }
}
