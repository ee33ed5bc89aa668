//! How a job may use the machine.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use crate::merge::{Pass, Progress};
use crate::record::Scratch;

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
    /// Takes the lines of a trace.
    pub(crate) trace: Option<Arc<TraceWriter>>,
}

pub type TraceWriter = dyn Fn(&[u8]) + Send + Sync;

impl Settings {
    pub(super) fn report(&self, done: u64, total: Option<u64>) {
        self.progress.iter().for_each(|progress| progress(done, total));
    }

    pub(super) fn pass(&self, scratch: Scratch, max_buffer_records: usize) -> Pass<'_> {
        let Self { threads, range_bytes, .. } = *self;
        Pass {
            threads,
            range_bytes,
            max_buffer_records,
            scratch,
            progress: self.progress.as_deref(),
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
