//! The threads, memory and disk that a pass may use.

use std::sync::Arc;

use crate::record::Scratch;

/// Threads are limited so that their ranges together stay within this much memory.
const RANGE_MEMORY_BYTES: usize = 64 << 20;
/// A thread holds one range's input and its output, and either may grow to twice the usual size.
const RANGES_PER_THREAD: usize = 4;

/// A function that is told the bytes done, and the bytes in all if that is known. At the end the
/// two are equal.
pub type Progress = dyn Fn(u64, Option<u64>) + Send + Sync;

#[derive(Clone)]
pub struct Pass {
    pub threads: usize,
    /// About how much input one range covers.
    pub range_bytes: usize,
    /// The most records that one common key's buffer may hold.
    pub max_buffer_records: usize,
    pub scratch: Scratch,
    /// The number of its first range.
    pub first_range: u64,
    pub progress: Option<Arc<Progress>>,
}

impl Pass {
    /// How many threads may work on ranges that hold at least `least_bytes`.
    pub fn threads_for(&self, least_bytes: usize) -> usize {
        let range_bytes = self.range_bytes.max(least_bytes).max(1);
        self.threads.min(RANGE_MEMORY_BYTES / RANGES_PER_THREAD / range_bytes)
    }

    #[must_use]
    pub fn on_one_thread(&self) -> Self {
        Self { threads: 1, ..self.clone() }
    }

    pub fn report_progress(&self, done_bytes: u64, total_bytes: Option<u64>) {
        if let Some(progress) = &self.progress {
            progress(done_bytes, total_bytes);
        }
    }
}
