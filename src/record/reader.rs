//! Reads a [`Supply`] ahead on the threads of a pass, and hands its blocks out in order.
//!
//! Where a block ends does not depend on the number of threads, and an error is raised only when its
//! block is asked for. So neither a result nor an error depends on how far ahead the threads are.

use std::io;
use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::{Block, BlockPool, Checksum, Origin, Records, Supply};
use crate::error::{Error, Result};
use crate::parallel::watch::{Lock, holding, waiting};
use crate::parallel::{InOrder, lock};

/// Bytes that are written into every record.
#[derive(Clone)]
pub struct Stamp {
    pub field: Range<usize>,
    pub value: Vec<u8>,
}

impl Stamp {
    #[inline]
    pub fn put_in(&self, record: &mut [u8]) {
        record[self.field.clone()].copy_from_slice(&self.value);
    }
}

pub struct Reader<S: Supply> {
    pub supply: S,
    is_hashed: bool,
    stamp: Option<Stamp>,
    pool: BlockPool,
    /// It is held during a claim, and is true once there is no more to claim.
    is_exhausted: Mutex<bool>,
    queue: Mutex<Queue<S::Receipt>>,
    block_is_ready: Condvar,
}

struct Queue<Receipt> {
    block_records: usize,
    /// How many blocks may be made before they are asked for.
    blocks_ahead: usize,
    claimed: usize,
    /// `None` stands for the end of the input.
    ready: InOrder<Result<Option<Filled<Receipt>>>>,
    /// The checksum of the blocks that have been handed out.
    checksum: Checksum,
    /// How the input ended, once it has.
    end: Option<Result<()>>,
}

struct Filled<Receipt> {
    block: Block,
    receipt: Receipt,
    checksum: Checksum,
}

impl<S: Supply> Reader<S> {
    pub fn new(supply: S) -> Self {
        let queue = Queue {
            block_records: 1,
            blocks_ahead: 0,
            claimed: 0,
            ready: InOrder::default(),
            checksum: Checksum::default(),
            end: None,
        };
        Self {
            supply,
            is_hashed: false,
            stamp: None,
            pool: BlockPool::default(),
            is_exhausted: Mutex::new(false),
            queue: Mutex::new(queue),
            block_is_ready: Condvar::new(),
        }
    }

    /// A reader that keeps the checksum of the records as they are supplied, and then stamps them.
    pub fn for_feed(supply: S, stamp: Option<Stamp>) -> Self {
        Self { is_hashed: true, stamp, ..Self::new(supply) }
    }

    /// The checksum of a feed's records so far.
    pub fn checksum(&self) -> Checksum {
        lock(&self.queue).checksum
    }

    fn make_block(&self, mut is_exhausted: MutexGuard<bool>) {
        if *is_exhausted {
            return;
        }
        let mut queue = lock(&self.queue);
        let records = queue.block_records;
        let mut promise = Promise { reader: self, number: queue.claimed, filled: None };
        queue.claimed += 1;
        drop(queue);
        let mut block = self.pool.empty_block();
        let claim = holding(Lock::Reader, || self.supply.claim(records, &mut block));
        *is_exhausted = !matches!(claim, Ok(Some(_)));
        drop(is_exhausted);
        let fill = |claim| self.fill(claim, block);
        promise.filled = Some(claim.and_then(|claim| claim.map(fill).transpose()));
    }

    fn fill(&self, claim: S::Claim, mut block: Block) -> Result<Filled<S::Receipt>> {
        let receipt = self.supply.fill(claim, &mut block)?;
        let checksum = Checksum::of(if self.is_hashed { block.bytes() } else { &[] });
        if let Some(stamp) = &self.stamp {
            let records = block.bytes_mut().chunks_exact_mut(self.supply.record_len());
            records.for_each(|record| stamp.put_in(record));
        }
        Ok(Filled { block, receipt, checksum })
    }

    /// Waits for the block that is due, or makes it if no thread has begun to.
    fn due_block(&self) -> Result<Option<Filled<S::Receipt>>> {
        loop {
            let mut queue = lock(&self.queue);
            if let Some(filled) = queue.ready.pop() {
                return filled;
            } else if queue.claimed > queue.ready.due() {
                drop(waiting(|| self.block_is_ready.wait(queue)).map_err(PoisonError::into_inner));
            } else {
                drop(queue);
                self.make_block(lock(&self.is_exhausted));
            }
        }
    }

    fn accept_next(&self) -> Result<Option<Block>> {
        let Some(Filled { block, receipt, checksum }) = self.due_block()? else {
            return self.supply.finish().map(|()| None);
        };
        self.supply.accept(receipt)?;
        lock(&self.queue).checksum.append(checksum);
        Ok(Some(block))
    }
}

impl<S: Supply> Records for Reader<S> {
    fn origin(&self) -> Origin {
        self.supply.origin()
    }

    fn record_len(&self) -> usize {
        self.supply.record_len()
    }

    fn expected_len(&self) -> Option<u64> {
        self.supply.expected_len()
    }

    fn pace(&self, block_records: usize, threads: usize) {
        let mut queue = lock(&self.queue);
        queue.block_records = block_records.max(1);
        // One thread does best with a block that it has only just made, which is still in its cache.
        queue.blocks_ahead = if threads > 1 { threads + 1 } else { 0 };
    }

    fn read_ahead(&self) {
        // A claim may wait for a pipe, which should hold up only one thread.
        while let Ok(is_exhausted) = self.is_exhausted.try_lock() {
            let queue = lock(&self.queue);
            let is_far_enough = queue.claimed >= queue.ready.due() + queue.blocks_ahead;
            if *is_exhausted || is_far_enough || queue.end.is_some() {
                return;
            }
            drop(queue);
            self.make_block(is_exhausted);
        }
    }

    fn next_block(&self) -> Result<Option<Block>> {
        if let Some(end) = &lock(&self.queue).end {
            return end.as_ref().map(|()| None).map_err(copy_of);
        }
        let next = self.accept_next();
        if !matches!(next, Ok(Some(_))) {
            lock(&self.queue).end = Some(next.as_ref().map(drop).map_err(copy_of));
        }
        next
    }
}

/// Queues a claimed block when it is dropped, so that not even a panic leaves a thread waiting for it.
struct Promise<'a, S: Supply> {
    reader: &'a Reader<S>,
    number: usize,
    filled: Option<Result<Option<Filled<S::Receipt>>>>,
}

impl<S: Supply> Drop for Promise<'_, S> {
    fn drop(&mut self) {
        let panicked = || Err(Error::system("cannot read", io::Error::other("a thread panicked")));
        lock(&self.reader.queue)
            .ready
            .add(self.number, self.filled.take().unwrap_or_else(panicked));
        self.reader.block_is_ready.notify_all();
    }
}

/// An error with the same message and exit code.
fn copy_of(error: &Error) -> Error {
    match error {
        Error::Data(error) => Error::Data(error.clone()),
        Error::System { action, cause } => {
            Error::system(action, io::Error::new(cause.kind(), cause.to_string()))
        }
        Error::Refused { reason, way_out } => Error::refused(reason, way_out.clone()),
        Error::Source(errors) => Error::refused(errors.to_string(), None),
    }
}
