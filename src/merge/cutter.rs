//! Cuts all inputs of a pass into ranges of common keys, one range at a time.
//!
//! Each input has a step: its share of a range's bytes. A range ends with the lowest common key
//! that any input reaches in one step, so none gives much more than its share. Nothing here
//! depends on the number of threads.

use std::ops::Range;

use super::Pass;
use super::partition::Seeker;
use super::stream::{Cut, Slice, Stream};
use crate::error::Result;
use crate::record::Records;

/// An input that is read from end to end.
pub enum Scanner<'a> {
    Stored { seeker: Seeker<'a>, records: usize, chain_len: usize },
    Stream(Stream<'a>),
}

/// One range's share of one input.
#[derive(Default)]
pub struct Share {
    /// The records of a stored partition.
    pub records: Range<usize>,
    /// The records of a stream.
    pub slice: Slice,
}

struct Paced<'a> {
    scanner: Scanner<'a>,
    record_len: usize,
    step: usize,
    max_key_records: usize,
}

impl Paced<'_> {
    fn expected_len(&self) -> Option<u64> {
        match &self.scanner {
            Scanner::Stored { records, .. } => Some((records * self.record_len) as u64),
            Scanner::Stream(stream) => stream.records().expected_len(),
        }
    }
}

pub struct Cutter<'a> {
    pass: &'a Pass,
    inputs: Vec<Paced<'a>>,
    /// The size of all inputs, or `None` if one is a pipe.
    total_bytes: Option<u64>,
    done_bytes: u64,
    ended: bool,
}

impl<'a> Cutter<'a> {
    pub fn new(pass: &'a Pass) -> Self {
        Self { pass, inputs: Vec::new(), total_bytes: None, done_bytes: 0, ended: false }
    }

    /// Adds an input, and returns the position of its share in each range.
    pub fn add(
        &mut self,
        scanner: Scanner<'a>,
        record_len: usize,
        max_key_records: usize,
    ) -> usize {
        self.inputs.push(Paced { scanner, record_len, step: 1, max_key_records });
        self.inputs.len() - 1
    }

    /// Shares a range's bytes among the inputs by their sizes. A small input still gets enough that
    /// it does not cut tiny ranges where its keys are dense.
    pub fn pace(&mut self, threads: usize) {
        let range_bytes = self.pass.range_bytes;
        self.total_bytes = self.inputs.iter().map(Paced::expected_len).sum();
        let known_bytes: u64 = self.inputs.iter().filter_map(Paced::expected_len).sum();
        let total = known_bytes.max(1);
        let even = range_bytes / self.inputs.len().max(1);
        for input in &mut self.inputs {
            // Of files that follow on from each other, one at a time has the share of them all.
            let files =
                if let Scanner::Stored { chain_len, .. } = input.scanner { chain_len } else { 1 };
            let share = |len| {
                (((range_bytes * files) as u128 * u128::from(len) / u128::from(total)) as usize)
                    .min(range_bytes)
            };
            input.step =
                (input.expected_len().map_or(even, share).max(even / 4) / input.record_len).max(1);
            if let Scanner::Stream(stream) = &input.scanner {
                stream.records().pace(input.step, threads);
            }
        }
    }

    /// The inputs that threads may read ahead.
    pub fn streams(&self) -> Vec<&'a dyn Records> {
        let streams = self.inputs.iter().filter_map(|input| match &input.scanner {
            Scanner::Stream(stream) => Some(stream.records()),
            Scanner::Stored { .. } => None,
        });
        streams.collect()
    }

    /// Fills `shares` with the next range. False when there is none.
    pub fn next(&mut self, shares: &mut Vec<Share>) -> Result<bool> {
        if self.ended {
            return Ok(false);
        }
        let last_key = self.last_key()?;
        let last_key = last_key.as_deref();
        self.ended = last_key.is_none();
        let spare_bytes = self.pass.range_bytes / self.inputs.len().max(1);
        shares.resize_with(self.inputs.len(), Share::default);
        for (input, share) in self.inputs.iter_mut().zip(shares) {
            let Paced { scanner, record_len, step, max_key_records } = input;
            self.done_bytes += match scanner {
                Scanner::Stored { seeker, .. } => {
                    let start = seeker.position();
                    seeker.skip(|key| last_key.is_none_or(|last| key <= last))?;
                    share.records = start..seeker.position();
                    share.records.len() * *record_len
                }
                Scanner::Stream(stream) => {
                    let spill_bytes = *step * *record_len + spare_bytes;
                    let cut = Cut {
                        last_key,
                        step: *step,
                        spill_bytes,
                        max_key_records: *max_key_records,
                        scratch: &self.pass.scratch,
                    };
                    stream.take(&cut, &mut share.slice)? as usize * *record_len
                }
            } as u64;
        }
        let total_bytes = if self.ended { Some(self.done_bytes) } else { self.total_bytes };
        self.pass.report_progress(self.done_bytes, total_bytes);
        Ok(true)
    }

    /// The last common key of the next range, or `None` when every input ends within its step.
    fn last_key(&mut self) -> Result<Option<Vec<u64>>> {
        let mut lowest: Option<Vec<u64>> = None;
        for input in &mut self.inputs {
            let reached = match &mut input.scanner {
                Scanner::Stored { seeker, .. } => seeker.key_ahead(input.step - 1)?,
                Scanner::Stream(stream) => stream.key_ahead(input.step)?,
            };
            if let Some(key) =
                reached.filter(|&key| lowest.as_deref().is_none_or(|lowest| key < lowest))
            {
                lowest = Some(key.to_vec());
            }
        }
        Ok(lowest)
    }
}
