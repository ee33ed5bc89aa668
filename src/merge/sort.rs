//! The one exception to never sorting: a stable sort of a feed, on request.
//!
//! Runs that fit in memory are sorted and written to a scratch file, then merged by an ordinary
//! pass. Each record carries its original number along, so that an error can still name it.

use std::ops::Range;

use super::order::Inspector;
use super::{Input, Kind, Lane, Pass, Rules};
use crate::error::Result;
use crate::record::{Backlog, Origin, Reader, Records, ScratchFile, Spool};

const NUMBER_BYTES: usize = size_of::<u64>();
const WRITE_BYTES: usize = 256 << 10;

/// Reads all of `records` and returns them in key order, using about `memory_bytes`. With
/// `unique`, two records with one key are an error.
pub fn sort(
    records: &dyn Records,
    rules: &Rules,
    unique: bool,
    memory_bytes: usize,
    pass: &Pass,
) -> Result<Spool> {
    let origin = records.origin();
    let inspector = Inspector { rules, origin: &origin, unique, is_feed: true };
    let numbered = Rules::new(Kind::Event, rules.record_len + NUMBER_BYTES, rules.key.clone());
    let mut spool = Spool::new(origin.clone(), numbered.record_len, &pass.scratch)?;
    let runs = write_runs(records, &inspector, memory_bytes, &mut spool.file)?;

    let runs: Vec<_> = runs.into_iter().map(|bytes| Reader::new(spool.section(bytes))).collect();
    let inputs = runs.iter().map(|records| Input::Stream { records, unique: false }).collect();
    let mut sorted =
        Sorted { file: pass.scratch.create()?, inspector, previous: Vec::new(), plain: Vec::new() };
    pass.run(Lane::new(&numbered, inputs), |records| sorted.append(records))?;

    let origin = Origin::new(format!("{} (after sorting)", origin.name), None);
    Ok(Spool { file: sorted.file, origin, record_len: rules.record_len })
}

/// Appends sorted runs of numbered records to `file`, and returns where each lies.
fn write_runs(
    records: &dyn Records,
    inspector: &Inspector,
    memory_bytes: usize,
    file: &mut ScratchFile,
) -> Result<Vec<Range<u64>>> {
    let Rules { key, record_len, .. } = inspector.rules;
    let key_words = key.blank_words().len();
    let run_records = (memory_bytes / (record_len + 8 * key_words + size_of::<usize>())).max(1);
    let mut memory = Vec::new();
    let mut records = Backlog::serial(records);
    let mut runs = Vec::new();
    let mut first = 0;
    let mut out = Vec::new();
    loop {
        memory.clear();
        while let Some(more) = records.read_some(run_records - memory.len() / record_len)? {
            memory.extend_from_slice(more.bytes());
        }
        let count = memory.len() / record_len;
        let record = |at: usize| &memory[at * record_len..][..*record_len];
        let mut keys = vec![0; count * key_words];
        for (at, words) in keys.chunks_exact_mut(key_words).enumerate() {
            if !key.extract(record(at), words) {
                return Err(inspector.invalid(record(at), first + at as u64).into());
            }
        }
        let mut order: Vec<_> = (0..count).collect();
        order.sort_unstable_by_key(|&at| (&keys[at * key_words..][..key_words], at));
        let start = file.len();
        for batch in order.chunks(WRITE_BYTES.div_ceil(*record_len)) {
            out.clear();
            for &at in batch {
                out.extend_from_slice(record(at));
                out.extend((first + at as u64).to_be_bytes());
            }
            file.append(&out)?;
        }
        runs.push(start..file.len());
        first += count as u64;
        if count < run_records {
            return Ok(runs);
        }
    }
}

/// The sink for the merged runs. It looks for duplicates, and drops the numbers.
struct Sorted<'a> {
    file: ScratchFile,
    inspector: Inspector<'a>,
    /// The last numbered record.
    previous: Vec<u8>,
    plain: Vec<u8>,
}

impl Sorted<'_> {
    fn append(&mut self, numbered: &[u8]) -> Result<()> {
        fn split(numbered: &[u8]) -> Option<(&[u8], u64)> {
            numbered
                .split_last_chunk()
                .map(|(record, number)| (record, u64::from_be_bytes(*number)))
        }
        let Rules { key, record_len, .. } = self.inspector.rules;
        let mut words = key.blank_words();
        let mut previous_words = key.blank_words();
        let mut previous = split(&self.previous);
        if let Some((record, _)) = previous {
            key.extract(record, &mut previous_words);
        }
        self.plain.clear();
        for this in numbered.chunks_exact(record_len + NUMBER_BYTES).filter_map(split) {
            key.extract(this.0, &mut words);
            if let Some(earlier) =
                previous.filter(|_| self.inspector.unique && words == previous_words)
            {
                return Err(self.inspector.duplicate(earlier, this).into());
            }
            self.plain.extend_from_slice(this.0);
            previous = Some(this);
            std::mem::swap(&mut words, &mut previous_words);
        }
        self.previous = numbered[numbered.len() - record_len - NUMBER_BYTES..].to_vec();
        self.file.append(&self.plain)
    }
}
