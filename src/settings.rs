//! How a job may use the machine.

use std::fmt;
use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Result};
use crate::exit::Exits;
use crate::exit::crash;
use crate::merge::{Pass, Progress};
use crate::parallel::watch::Watch;
use crate::record::Scratch;
use crate::view::Compilation;

/// A pass never has more workers.
const MAX_WATCHED: usize = 256;
/// A range is held in memory, so a larger one would gain nothing.
const MAX_RANGE_BYTES: usize = 1 << 30;

/// How a job may use the machine. No setting changes a byte of any result.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The most threads to use. The default is one for each processor, and 0 counts as 1.
    pub threads: usize,
    /// About how much input one key range covers, up to 1 GiB. The default is 512 KiB.
    pub range_bytes: usize,
    /// The memory for sorting one feed, past which it spills to disk. The default is 256 MiB.
    pub sort_memory_bytes: usize,
    /// When views are compiled to machine code.
    pub compilation: Compilation,
    /// Called during a pass, with the bytes done and the bytes in all if that is known.
    pub progress: Option<Arc<Progress>>,
    /// The Rust exits that `keyroll.toml` may name.
    pub exits: Exits,
    /// A flag for another thread or a signal handler to set. From then on, a job that has not
    /// begun its commit ends with [`Error::System`], and leaves no output file. Clones of the
    /// settings share the flag; clear it before the next job.
    pub interrupted: Arc<AtomicBool>,
    /// Called with the lines of a trace, as UTF-8, if a roll or a run asks for one.
    pub trace: Option<Arc<TraceWriter>>,
}

type TraceWriter = dyn Fn(&[u8]) + Send + Sync;

impl Settings {
    /// Has SIGINT, SIGTERM, SIGXCPU and SIGHUP set [`interrupted`](Self::interrupted), instead of
    /// ending the process. A SIGHUP that is ignored, as under `nohup`, stays so.
    pub fn interrupt_on_signals(&self) {
        let hangup = Some(libc::SIGHUP).filter(|&signal| !crash::is_ignored(signal));
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGXCPU].into_iter().chain(hangup) {
            signal_hook::flag::register(signal, Arc::clone(&self.interrupted))
                .expect("it may be caught");
        }
    }

    /// The same settings, with each number within its bounds.
    pub(crate) fn bounded(&self) -> Self {
        Self {
            threads: self.threads.max(1),
            range_bytes: self.range_bytes.clamp(1, MAX_RANGE_BYTES),
            ..self.clone()
        }
    }

    /// The watch of a job that starts now: its monitor's, if it has one.
    pub(crate) fn watch(&self) -> Arc<Watch> {
        Watch::current().unwrap_or_else(|| Watch::new(self.threads.min(MAX_WATCHED)))
    }

    pub(crate) fn check_interruption(&self) -> Result<()> {
        if self.interrupted.load(Ordering::SeqCst) {
            let cause = io::Error::other("nothing is committed");
            return Err(Error::system("interrupted by a signal", cause));
        }
        Ok(())
    }

    pub(crate) fn report(&self, done: u64, total: Option<u64>) {
        if let Some(progress) = &self.progress {
            progress(done, total);
        }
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
            compilation: Compilation::default(),
            progress: None,
            exits: Exits::default(),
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
            .field("compilation", &self.compilation)
            .finish_non_exhaustive()
    }
}
