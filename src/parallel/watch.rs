//! Lets another thread see what each worker of a job is doing.
//!
//! A thread that is attached to a [`Watch`] has a [`Pulse`]. It marks there each thing that could
//! hang: reading a user's file, writing, calling an exit.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use super::lock;

/// A longer key is not shown.
const LABEL_BYTES: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doing {
    Nothing,
    Reading,
    Writing,
    Exit,
}

/// One of the two locks of ordered work.
#[derive(Debug, Clone, Copy)]
pub enum Lock {
    Reader,
    Writer,
}

/// What a worker was last seen to do. Only that of one which stands still is sure to be coherent.
pub struct Beat {
    /// Rises with each new thing that it does.
    pub count: u64,
    pub doing: Doing,
    pub file: String,
    /// The exit and the view that called it, by their positions in the definition.
    pub exit: usize,
    pub view: Option<usize>,
    /// What the exit was called for: an entity and the label of a key, or a record's number.
    pub key: Option<(usize, Vec<u8>)>,
    pub record: Option<usize>,
}

/// Its worker writes it for every call of an exit, so it takes no lock for that, and shares no
/// cache line. In an optional number, 0 is none.
#[repr(align(128))]
pub struct Pulse {
    count: AtomicU64,
    doing: AtomicU8,
    file: Mutex<String>,
    exit: AtomicUsize,
    view: AtomicUsize,
    record: AtomicUsize,
    entity: AtomicUsize,
    label: [AtomicU8; LABEL_BYTES],
    /// How many ranges and batches it has worked on.
    pieces: AtomicU64,
    /// The time spent waiting for other workers.
    waited_micros: AtomicU64,
    /// The processor time spent holding each [`Lock`].
    locked_nanos: [AtomicU64; 2],
}

impl Pulse {
    fn new() -> Self {
        Self {
            count: 0.into(),
            doing: 0.into(),
            file: Mutex::default(),
            exit: 0.into(),
            view: 0.into(),
            record: 0.into(),
            entity: 0.into(),
            label: [const { AtomicU8::new(0) }; LABEL_BYTES],
            pieces: 0.into(),
            waited_micros: 0.into(),
            locked_nanos: Default::default(),
        }
    }

    #[inline]
    pub fn during<T>(&self, doing: Doing, work: impl FnOnce() -> T) -> T {
        self.count.store(self.count.load(Relaxed) + 1, Relaxed);
        self.doing.store(doing as u8, Relaxed);
        let result = work();
        self.doing.store(Doing::Nothing as u8, Relaxed);
        result
    }

    #[inline]
    pub fn set_exit(&self, exit: usize, view: Option<usize>) {
        self.exit.store(exit, Relaxed);
        self.view.store(view.map_or(0, |view| view + 1), Relaxed);
        self.record.store(0, Relaxed);
        self.entity.store(0, Relaxed);
    }

    #[inline]
    pub fn set_record(&self, index: u64) {
        self.record.store(index as usize + 1, Relaxed);
    }

    #[inline]
    pub fn set_key<'f>(&self, entity: usize, fields: impl Iterator<Item = &'f [u8]>) {
        let mut cells = &self.label[..];
        for field in fields {
            let Some((own, rest)) = cells.split_at_checked(field.len()) else { return };
            own.iter().zip(field).for_each(|(cell, &byte)| cell.store(byte, Relaxed));
            cells = rest;
        }
        self.entity.store(entity + 1, Relaxed);
    }

    pub fn beat(&self) -> Beat {
        let label = self.label.iter().map(|cell| cell.load(Relaxed)).collect();
        Beat {
            count: self.count.load(Relaxed),
            doing: [Doing::Nothing, Doing::Reading, Doing::Writing, Doing::Exit]
                [usize::from(self.doing.load(Relaxed))],
            file: lock(&self.file).clone(),
            exit: self.exit.load(Relaxed),
            view: self.view.load(Relaxed).checked_sub(1),
            key: self.entity.load(Relaxed).checked_sub(1).zip(Some(label)),
            record: Some(self.record.load(Relaxed)).filter(|&number| number > 0),
        }
    }

    /// This thread's, or else one that nothing watches.
    pub fn current() -> Arc<Self> {
        WORKER.with_borrow(|worker| {
            worker
                .as_ref()
                .map_or_else(|| Arc::new(Self::new()), |(watch, at)| Arc::clone(&watch.pulses[*at]))
        })
    }

    pub fn pieces(&self) -> u64 {
        self.pieces.load(Relaxed)
    }

    pub fn waited(&self) -> Duration {
        Duration::from_micros(self.waited_micros.load(Relaxed))
    }

    /// The processor time for which the worker has held `which`.
    pub fn locked(&self, which: Lock) -> Duration {
        Duration::from_nanos(self.locked_nanos[which as usize].load(Relaxed))
    }
}

pub struct Watch {
    pub pulses: Vec<Arc<Pulse>>,
    pub progress: Mutex<StepProgress>,
}

thread_local! {
    static WORKER: RefCell<Option<(Arc<Watch>, usize)>> = const { RefCell::new(None) };
    static IS_HOLDING: Cell<bool> = const { Cell::new(false) };
}

/// Detaches its thread when it is dropped.
pub struct Attached(Option<(Arc<Watch>, usize)>);

impl Drop for Attached {
    fn drop(&mut self) {
        WORKER.set(self.0.take());
    }
}

impl Watch {
    pub fn new(workers: usize) -> Arc<Self> {
        let pulses = (0..workers.max(1)).map(|_| Arc::new(Pulse::new())).collect();
        Arc::new(Self { pulses, progress: Mutex::default() })
    }

    pub fn attach(self: &Arc<Self>, worker: usize) -> Attached {
        Attached(WORKER.replace(Some((Arc::clone(self), worker % self.pulses.len()))))
    }

    /// The one that this thread is attached to.
    pub fn current() -> Option<Arc<Self>> {
        WORKER.with_borrow(|worker| worker.as_ref().map(|(watch, _)| Arc::clone(watch)))
    }
}

pub fn reading<T>(file: &str, read: impl FnOnce() -> T) -> T {
    let pulse = Pulse::current();
    file.clone_into(&mut lock(&pulse.file));
    pulse.during(Doing::Reading, read)
}

pub(super) fn count_piece() {
    Pulse::current().pieces.fetch_add(1, Relaxed);
}

pub fn waiting<T>(wait: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = wait();
    Pulse::current().waited_micros.fetch_add(start.elapsed().as_micros() as u64, Relaxed);
    result
}

/// Counts the processor time of `work` as spent under the lock `which`, unless a caller already does.
pub fn holding<T>(which: Lock, work: impl FnOnce() -> T) -> T {
    let processor_time =
        || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    if IS_HOLDING.replace(true) {
        return work();
    }
    let start = processor_time();
    let result = work();
    let spent = processor_time().saturating_sub(start);
    IS_HOLDING.set(false);
    Pulse::current().locked_nanos[which as usize].fetch_add(spent.as_nanos() as u64, Relaxed);
    result
}

/// How far a job has come.
#[derive(Clone, Copy, Default)]
pub struct StepProgress {
    /// The number of the step that is running, from 1.
    pub step: usize,
    pub done_bytes: u64,
    pub total_bytes: Option<u64>,
}
