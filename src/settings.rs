//! How a job may use the machine.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::exit::Exits;
use crate::merge::{Pass, Progress};
use crate::parallel::watch::Watch;
use crate::record::Scratch;

/// A pass never has more workers.
const MAX_WATCHED: usize = 256;

/// How a job may use the machine. No setting changes a byte of any result.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The most threads to use. The default is one for each processor.
    pub threads: usize,
    /// About how much input one key range covers. The default is 512 KiB.
    pub range_bytes: usize,
    /// The memory for sorting one feed, past which it spills to disk. The default is 256 MiB.
    pub sort_memory_bytes: usize,
    /// Called during a pass, with the bytes done and the bytes in all if that is known.
    pub progress: Option<Arc<Progress>>,
    /// The Rust exits that `keyroll.toml` may name.
    pub exits: Exits,
    /// For a monitor that watches the next job.
    pub(crate) watch: Option<Arc<Watch>>,
    /// Once this is set, nothing is committed.
    pub(crate) interrupted: Arc<AtomicBool>,
    /// Takes the lines of a trace.
    pub trace: Option<Arc<TraceWriter>>,
}

pub type TraceWriter = dyn Fn(&[u8]) + Send + Sync;

impl Settings {
    /// The watch of a job that starts now.
    pub(crate) fn watch(&self) -> Arc<Watch> {
        self.watch.clone().unwrap_or_else(|| Watch::new(self.threads.min(MAX_WATCHED)))
    }

    /// Makes a watch that a monitor can share with the next job.
    pub(crate) fn share_watch(&mut self) -> Arc<Watch> {
        Arc::clone(self.watch.insert(self.watch()))
    }

    pub(crate) fn report(&self, done: u64, total: Option<u64>) {
        self.progress.iter().for_each(|progress| progress(done, total));
    }

    pub(crate) fn pass(&self, scratch: Scratch, max_buffer_records: usize) -> Pass {
        let Self { threads, range_bytes, .. } = *self;
        Pass {
            threads,
            range_bytes,
            max_buffer_records,
            scratch,
            first_range: 0,
            progress: self.progress.clone(),
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
            range_bytes: 512 << 10,
            sort_memory_bytes: 256 << 20,
            progress: None,
            exits: Exits::default(),
            watch: None,
            interrupted: Arc::default(),
            trace: None,
        }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("threads", &self.threads)
            .field("range_bytes", &self.range_bytes)
            .field("sort_memory_bytes", &self.sort_memory_bytes)
            .finish_non_exhaustive()
    }
}
