//! The one sorter: for feeds, outputs, plain files and spilled summaries. It is stable. Stored
//! partitions never need it.
//!
//! `order` sorts one chunk, which fits the processor's cache. `runs` keeps sorted chunks in memory
//! and then on disk. `merger` cuts all the runs at one key, and that piece is sorted as a chunk again.
//! `sieve` deals with records that have equal keys.

mod merger;
mod order;
mod runs;
mod sieve;

pub use order::{Order, SortKey};
pub use runs::{Runs, Stock};
pub use sieve::{Sieve, Ties};

use super::order::Inspector;
use super::{Pass, Rules};
use crate::error::Result;
use crate::parallel::ordered::{self, Flush, Unlocked};
use crate::record::{Backlog, Excerpt, Origin, Records, Sink, Spool};
use order::Room;

pub struct Sort<'a> {
    pub rules: &'a Rules,
    pub ties: Ties,
    /// About how much memory it may take.
    pub memory_bytes: usize,
    pub pass: &'a Pass,
}

/// Records that one thread sorts.
#[derive(Default)]
struct Chunk {
    first: u64,
    excerpts: Vec<Excerpt>,
    joined: Vec<u8>,
    room: Room,
}

impl Sort<'_> {
    /// Reads all of `records`, and returns them in key order.
    pub fn to_spool(&self, records: &dyn Records) -> Result<Spool> {
        let origin = Origin::new(format!("{} (after sorting)", records.origin().name), None);
        let mut spool = Spool::new(origin, self.rules.record_len, &self.pass.scratch)?;
        self.to_sink(&[records], &mut spool.file).map(|_| spool)
    }

    /// Writes the records of all `inputs` in key order, and returns how many gave way to another.
    pub fn to_sink(&self, inputs: &[&dyn Records], sink: &mut dyn Sink) -> Result<u64> {
        let record_len = self.rules.record_len + self.ties.number_bytes();
        let order = Order { key: &self.rules.key, record_len };
        let mut stock = Stock::default();
        let mut runs =
            Runs::new(order, self.memory_bytes, self.pass.threads, &self.pass.scratch, &mut stock);
        inputs.iter().try_for_each(|&records| self.read(records, &mut runs))?;
        if self.ties == Ties::KeepAll {
            return runs.write(sink).map(|()| 0);
        }
        let origin = inputs[0].origin();
        let mut sieve = Sieve::new(self.rules, self.ties, &origin, sink);
        runs.write(&mut sieve)?;
        sieve.finish()
    }

    fn read(&self, records: &dyn Records, runs: &mut Runs) -> Result<()> {
        let order = runs.order;
        let chunk_records = runs.chunk_records;
        let record_len = self.rules.record_len;
        let total_bytes = records.expected_len();
        let is_small = total_bytes.is_some_and(|len| len <= (chunk_records * record_len) as u64);
        let threads = if is_small { 1 } else { runs.threads };
        let origin = records.origin();
        let inspector =
            Inspector { rules: self.rules, origin: &origin, unique: false, is_feed: true };
        records.pace(chunk_records, threads);
        let mut backlog = Backlog::new(records);
        let work = |chunk: &mut Chunk, run: &mut Vec<u8>, _: Flush<Vec<u8>>| {
            let Chunk { first, excerpts, joined, room } = chunk;
            let unsorted = match &excerpts[..] {
                [only] if order.record_len == record_len => only.bytes(),
                all => {
                    joined.clear();
                    let each = all.iter().flat_map(|own| own.bytes().chunks(record_len));
                    for (record, number) in each.zip(*first..) {
                        joined.extend_from_slice(record);
                        joined.extend(&number.to_be_bytes()[..self.ties.number_bytes()]);
                    }
                    &joined[..]
                }
            };
            let sorted = order.sort(unsorted, room, run).map_err(|at| {
                inspector.invalid(&unsorted[at * order.record_len..], *first + at as u64).into()
            });
            excerpts.clear();
            sorted
        };
        while !backlog.has_ended() || backlog.len() > 0 {
            let mut spare_chunks = runs.make_room()?;
            let take = |chunk: &mut Chunk| {
                backlog.read_up_to(if spare_chunks > 0 { chunk_records } else { 0 })?;
                let count = backlog.len().min(chunk_records);
                if spare_chunks == 0 || count == 0 {
                    return Ok(false);
                }
                spare_chunks -= 1;
                chunk.first = backlog.taken();
                chunk.excerpts.extend(backlog.take(count));
                self.pass.report_progress(backlog.taken() * record_len as u64, total_bytes);
                Ok(true)
            };
            let hold = |run: &mut Vec<u8>| {
                runs.hold(std::mem::take(run));
                Ok(())
            };
            let unlocked = Unlocked { read_ahead: &|| records.read_ahead(), write: &|_| Ok(()) };
            ordered::run_with(threads, take, work, hold, unlocked)?;
        }
        let done_bytes = backlog.taken() * record_len as u64;
        self.pass.report_progress(done_bytes, Some(done_bytes));
        Ok(())
    }
}
