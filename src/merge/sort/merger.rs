//! Cuts sorted runs into pieces, each of which has only records that go before those of the next.

use std::ops::Range;

use super::order::Order;
use crate::error::Result;
use crate::merge::search::bisect;
use crate::record::ScratchFile;

/// Records in order.
pub enum Run<'r> {
    Held(&'r [u8]),
    /// `window` has what has been read, and not yet taken.
    Stored {
        file: &'r ScratchFile,
        unread: Range<u64>,
        window: Vec<u8>,
    },
}

impl Run<'_> {
    /// Makes `len` bytes wait, if it has so many.
    fn read_ahead(&mut self, len: usize) -> Result<()> {
        let Self::Stored { file, unread, window } = self else { return Ok(()) };
        let start = window.len();
        let more = (len.saturating_sub(start) as u64).min(unread.end - unread.start);
        window.reserve_exact(more as usize);
        window.resize(start + more as usize, 0);
        file.read_at(&mut window[start..], unread.start)?;
        unread.start += more;
        Ok(())
    }

    fn waiting(&self) -> &[u8] {
        match self {
            Self::Held(records) => records,
            Self::Stored { window, .. } => window,
        }
    }

    fn take(&mut self, len: usize, piece: &mut Vec<u8>) {
        piece.extend_from_slice(&self.waiting()[..len]);
        match self {
            Self::Held(records) => *records = &records[len..],
            Self::Stored { window, .. } => drop(window.drain(..len)),
        }
    }
}

pub struct Merger<'r> {
    order: Order<'r>,
    /// The runs, in the order in which their records came.
    runs: Vec<Run<'r>>,
    piece_records: usize,
    /// The most records that the next piece takes of one run, and the limit on that.
    step: usize,
    longest_step: usize,
}

impl<'r> Merger<'r> {
    pub fn new(
        order: Order<'r>,
        runs: Vec<Run<'r>>,
        piece_records: usize,
        longest_step: usize,
    ) -> Self {
        let step = (piece_records / runs.len().max(1)).min(longest_step).max(1);
        Self { order, runs, piece_records, step, longest_step }
    }

    /// Fills `piece`, in which records with equal keys are in the order of their runs. False at the end.
    pub fn next(&mut self, piece: &mut Vec<u8>) -> Result<bool> {
        let mut counts = self.cut()?;
        while self.step > 1 && counts.iter().sum::<usize>() > 3 * self.piece_records / 2 {
            self.step /= 2;
            counts = self.cut()?;
        }
        if counts.iter().sum::<usize>() < self.piece_records / 2 {
            self.step = (2 * self.step).min(self.longest_step).max(1);
        }
        piece.clear();
        for (run, count) in self.runs.iter_mut().zip(counts) {
            run.take(count * self.order.record_len, piece);
        }
        Ok(!piece.is_empty())
    }

    /// How many records of each run go before the lowest of those that are a step ahead.
    fn cut(&mut self) -> Result<Vec<usize>> {
        let Order { key, record_len } = self.order;
        let step = self.step;
        let mut words = vec![0; key.words()];
        let mut bound: Option<(Vec<u64>, usize)> = None;
        for (number, run) in self.runs.iter_mut().enumerate() {
            run.read_ahead((step + 1) * record_len)?;
            let Some(record) = run.waiting().chunks(record_len).nth(step) else { continue };
            key.extract(record, &mut words);
            if bound.as_ref().is_none_or(|(lowest, _)| words < *lowest) {
                bound = Some((words.clone(), number));
            }
        }
        let count = |(number, run): (usize, &Run)| {
            let records = run.waiting();
            bisect(0..step.min(records.len() / record_len), |at| {
                key.extract(&records[at * record_len..][..record_len], &mut words);
                bound
                    .as_ref()
                    .is_none_or(|(lowest, its_run)| (&words, number) <= (lowest, *its_run))
            })
        };
        Ok(self.runs.iter().enumerate().map(count).collect())
    }
}
