//! Where a decoder's records come from.

use crate::error::Result;
use crate::record::{Backlog, Batch, Excerpt, Records};

/// Fills a batch with about so many bytes, and says whether there were any.
pub type NextBatch<'a> = &'a mut (dyn FnMut(&mut Batch, usize) -> Result<bool> + Send);

pub enum DecodeInput<'a> {
    /// Records of any length, which must be read in order.
    Batches(NextBatch<'a>),
    /// Records of one length, which all the threads may read.
    Stream(Backlog<'a>),
}

/// The records that one thread has taken.
#[derive(Default)]
pub(super) struct Taken {
    batch: Batch,
    /// Records of a stream that are not yet in the batch, after this many others.
    unframed: Option<(u64, Excerpt)>,
}

impl<'a> DecodeInput<'a> {
    pub(super) fn stream(&self) -> Option<&'a dyn Records> {
        let Self::Stream(backlog) = self else { return None };
        Some(backlog.records)
    }

    /// Takes about `bytes` more. False at the end.
    pub(super) fn take(&mut self, taken: &mut Taken, bytes: usize) -> Result<bool> {
        match self {
            Self::Batches(next_batch) => next_batch(&mut taken.batch, bytes),
            Self::Stream(backlog) => {
                backlog.read_up_to(1)?;
                let first = backlog.taken();
                taken.unframed = backlog.take_some(backlog.len()).map(|records| (first, records));
                Ok(taken.unframed.is_some())
            }
        }
    }
}

impl Taken {
    /// The batch as it was read in order. That of a stream is still to be filled.
    pub fn framed(&mut self) -> &mut Batch {
        &mut self.batch
    }

    /// The batch, with all the records. Those of a stream have `record_len` bytes.
    pub fn batch(&mut self, record_len: usize) -> &Batch {
        if let Some((first, records)) = self.unframed.take() {
            self.batch.clear();
            self.batch.bytes.extend_from_slice(records.bytes());
            self.batch.frame_all(record_len, first);
        }
        &self.batch
    }
}
