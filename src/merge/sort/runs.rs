//! Sorted runs, in memory while they fit and then on disk.

use std::ops::Range;

use super::merger::{Merger, Run};
use super::order::{Order, Room};
use crate::error::Result;
use crate::parallel::ordered::{self, Flush, Unlocked};
use crate::record::{Deferred, Scratch, ScratchFile, Sink};

/// The most that one thread sorts at a time.
const MAX_CHUNK_BYTES: usize = 4 << 20;
/// Less than this is not worth a thread.
const LEAST_THREAD_CHUNK_BYTES: usize = 256 << 10;
/// What a thread takes for its input, its output and what waits to be written, in chunks.
const CHUNKS_FOR_A_THREAD: usize = 5;
/// So many runs on disk are merged into one of the next level.
const RUNS_IN_A_LEVEL: usize = 256;

/// Runs on disk that have been merged equally often.
struct Level {
    file: ScratchFile,
    runs: Vec<Range<u64>>,
}

impl Level {
    fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        let run = |bytes: &Range<u64>| Run::Stored {
            file: &self.file,
            unread: bytes.clone(),
            window: Vec::new(),
        };
        self.runs.iter().map(run)
    }
}

pub struct Runs<'k> {
    pub(super) order: Order<'k>,
    pub(super) threads: usize,
    pub(super) chunk_records: usize,
    /// How many records may be in memory, apart from those that the threads work on.
    spare_records: usize,
    scratch: &'k Scratch,
    stock: &'k mut Stock,
}

/// The runs themselves.
#[derive(Default)]
pub struct Stock {
    held: Vec<Vec<u8>>,
    /// The records of a higher level came earlier.
    levels: Vec<Level>,
}

#[derive(Default)]
struct Piece {
    records: Vec<u8>,
    room: Room,
}

#[derive(Default)]
struct Sorted {
    records: Vec<u8>,
    write: Option<Deferred>,
}

impl<'k> Runs<'k> {
    pub fn new(
        order: Order<'k>,
        memory_bytes: usize,
        threads: usize,
        scratch: &'k Scratch,
        stock: &'k mut Stock,
    ) -> Self {
        let working_bytes = memory_bytes / 3;
        let threads =
            threads.min(working_bytes / CHUNKS_FOR_A_THREAD / LEAST_THREAD_CHUNK_BYTES).max(1);
        let chunk_bytes = (working_bytes / CHUNKS_FOR_A_THREAD / threads).min(MAX_CHUNK_BYTES);
        let spare_bytes = memory_bytes - (3 * CHUNKS_FOR_A_THREAD * threads * chunk_bytes / 2);
        Self {
            order,
            threads,
            chunk_records: (chunk_bytes / order.bytes_for_each()).max(1),
            spare_records: spare_bytes / order.record_len,
            scratch,
            stock,
        }
    }

    /// Takes records that are in order, and came after all the others.
    pub fn hold(&mut self, run: Vec<u8>) {
        self.stock.held.push(run);
    }

    /// Returns how many more chunks it can hold. If that would be none, it spills first.
    pub(super) fn make_room(&mut self) -> Result<usize> {
        let most = (self.spare_records / self.chunk_records).max(1);
        if self.stock.held.len() >= most {
            self.spill()?;
        }
        Ok(most - self.stock.held.len())
    }

    /// Makes one run on disk of all that is held.
    pub fn spill(&mut self) -> Result<()> {
        let held = std::mem::take(&mut self.stock.held);
        self.store(0, held.iter().map(|run| Run::Held(run)).collect())?;
        drop(held);
        let mut level = 0;
        while self.stock.levels[level].runs.len() == RUNS_IN_A_LEVEL {
            let empty = self.new_level()?;
            let full = std::mem::replace(&mut self.stock.levels[level], empty);
            level += 1;
            self.store(level, full.runs().collect())?;
        }
        Ok(())
    }

    fn new_level(&self) -> Result<Level> {
        Ok(Level { file: self.scratch.create()?, runs: Vec::new() })
    }

    fn store(&mut self, level: usize, runs: Vec<Run>) -> Result<()> {
        if level == self.stock.levels.len() {
            self.stock.levels.push(self.new_level()?);
        }
        let merger = self.merger(runs);
        let Level { file, runs } = &mut self.stock.levels[level];
        let start = file.len();
        merge(merger, self.order, self.threads, file)?;
        runs.push(start..file.len());
        Ok(())
    }

    fn merger<'r>(&self, runs: Vec<Run<'r>>) -> Merger<'r>
    where
        'k: 'r,
    {
        let stored = runs.iter().filter(|run| matches!(run, Run::Stored { .. })).count();
        let longest_step = self.chunk_records.min(self.spare_records / 2 / stored.max(1));
        Merger::new(self.order, runs, self.chunk_records, longest_step)
    }

    /// A merger of all the runs. Those on disk need the memory of those that are held.
    fn last_merger(&mut self) -> Result<Merger<'_>> {
        if !self.stock.levels.is_empty() && !self.stock.held.is_empty() {
            self.spill()?;
        }
        let stored = self.stock.levels.iter().rev().flat_map(Level::runs);
        Ok(self.merger(stored.chain(self.stock.held.iter().map(|run| Run::Held(run))).collect()))
    }

    /// Writes all the records in order.
    pub(super) fn write(mut self, sink: &mut dyn Sink) -> Result<()> {
        let is_small = self.stock.levels.is_empty() && self.stock.held.len() <= 1;
        let order = self.order;
        let threads = if is_small { 1 } else { self.threads };
        merge(self.last_merger()?, order, threads, sink)
    }

    /// Hands `visit` each record in order, on the caller's thread.
    pub fn visit(mut self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let order = self.order;
        let mut merger = self.last_merger()?;
        let mut piece = Piece::default();
        let mut sorted = Vec::new();
        while merger.next(&mut piece.records)? {
            piece.sort(order, &mut sorted);
            sorted.chunks(order.record_len).try_for_each(&mut visit)?;
        }
        Ok(())
    }
}

impl Piece {
    fn sort(&mut self, order: Order, out: &mut Vec<u8>) {
        order.sort(&self.records, &mut self.room, out).expect("the keys of a run are valid");
    }
}

fn merge(mut merger: Merger, order: Order, threads: usize, sink: &mut dyn Sink) -> Result<()> {
    let take = |piece: &mut Piece| merger.next(&mut piece.records);
    let work = |piece: &mut Piece, sorted: &mut Sorted, _: Flush<Sorted>| {
        piece.sort(order, &mut sorted.records);
        Ok(())
    };
    let place =
        |sorted: &mut Sorted| sink.place(&sorted.records).map(|write| sorted.write = Some(write));
    let write =
        |sorted: &mut Sorted| sorted.write.take().map_or(Ok(()), |write| write(&sorted.records));
    ordered::run_with(threads, take, work, place, Unlocked { read_ahead: &|| (), write: &write })
}
