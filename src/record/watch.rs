//! Lets another thread see what each worker of a job is doing.
//!
//! A thread that is attached to a [`Watch`] has a [`Pulse`]. It marks there each thing that could
//! hang: reading a user's file, writing, calling an exit. Threads that are not attached mark nothing.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::ordered::lock;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Doing {
    #[default]
    Nothing,
    Reading(String),
    Writing,
    /// By their positions in the definition.
    Exit {
        exit: usize,
        view: Option<usize>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Beat {
    /// Rises with each new thing that it does.
    pub count: u64,
    pub doing: Doing,
    /// What an exit was called for: an entity and the label of a key, or a record's number.
    pub entity: Option<usize>,
    pub label: Vec<u8>,
    pub record: Option<u64>,
}

/// It has a cache line to itself, because its worker writes it for every call of an exit.
#[derive(Default)]
#[repr(align(128))]
pub struct Pulse {
    beat: Mutex<Beat>,
    /// Ranges and batches, and the microseconds spent waiting for other workers.
    pieces: AtomicU64,
    waited_micros: AtomicU64,
}

impl Pulse {
    pub fn beat(&self) -> MutexGuard<'_, Beat> {
        lock(&self.beat)
    }

    pub fn pieces(&self) -> u64 {
        self.pieces.load(Relaxed)
    }

    pub fn waited(&self) -> Duration {
        Duration::from_micros(self.waited_micros.load(Relaxed))
    }
}

pub struct Watch {
    pub pulses: Vec<Pulse>,
    /// The phase in hand, from 1, and its bytes done and in all.
    pub progress: Mutex<(usize, u64, Option<u64>)>,
    /// Held by a job while it commits, and for good by a monitor that ends it.
    pub gate: Mutex<()>,
}

thread_local! {
    static WORKER: RefCell<Option<(Arc<Watch>, usize)>> = const { RefCell::new(None) };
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
        let pulses = (0..workers.max(1)).map(|_| Pulse::default()).collect();
        Arc::new(Self { pulses, progress: Mutex::default(), gate: Mutex::default() })
    }

    pub fn attach(self: &Arc<Self>, worker: usize) -> Attached {
        Attached(WORKER.replace(Some((Arc::clone(self), worker % self.pulses.len()))))
    }

    /// The one that this thread is attached to.
    pub fn current() -> Option<Arc<Self>> {
        WORKER.with_borrow(|worker| worker.as_ref().map(|(watch, _)| Arc::clone(watch)))
    }
}

#[inline]
fn with_pulse(use_it: impl FnOnce(&Pulse)) {
    WORKER.with_borrow(|worker| worker.as_ref().map(|(watch, at)| use_it(&watch.pulses[*at])));
}

/// Does `work`, having said what it is through `describe`.
#[inline]
pub fn watched<T>(describe: impl FnOnce(&mut Beat), work: impl FnOnce() -> T) -> T {
    with_pulse(|pulse| {
        let mut beat = pulse.beat();
        (beat.count, beat.entity, beat.record) = (beat.count + 1, None, None);
        describe(&mut beat);
    });
    let result = work();
    with_pulse(|pulse| pulse.beat().doing = Doing::Nothing);
    result
}

pub(super) fn count_piece() {
    with_pulse(|pulse| _ = pulse.pieces.fetch_add(1, Relaxed));
}

pub(super) fn waiting<T>(wait: impl FnOnce() -> T) -> T {
    let (start, result) = (Instant::now(), wait());
    with_pulse(|pulse| {
        _ = pulse.waited_micros.fetch_add(start.elapsed().as_micros() as u64, Relaxed)
    });
    result
}
