//! Watches a job from another thread: how far it is, and whether it has stalled or crashed.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use jiff::civil::Date;

use super::Repository;
use super::progress::{PassProgress, ProgressFile, Running};
use crate::error::Error;
use crate::exit::crash;
use crate::exit::crash::Crash;
use crate::ids::{EntityId, ExitId, ViewId};
use crate::parallel::lock;
use crate::parallel::watch::{Beat, Doing, StepProgress, Watch};

const TICK: Duration = Duration::from_millis(100);

/// What the observer of [`Repository::monitor`] can see of a job, and do about it.
pub struct Monitor<'a> {
    repository: &'a Repository,
    watch: Arc<Watch>,
    progress_file: ProgressFile,
    started: Instant,
    /// The state of each worker when it was last looked at.
    workers: Vec<LastSeen>,
}

#[derive(Clone)]
struct LastSeen {
    count: u64,
    /// Since when the worker has stood at that count.
    since: Instant,
}

impl Repository {
    /// Does `job`, which is one call on this repository, while another thread calls `observe` ten
    /// times a second.
    pub fn monitor<T>(
        &self,
        job: impl FnOnce() -> T,
        mut observe: impl FnMut(&mut Monitor) + Send,
    ) -> T {
        let watch = self.settings.watch();
        let _attached = watch.attach(0);
        let started = Instant::now();
        let mut monitor = Monitor {
            repository: self,
            workers: vec![LastSeen { count: 0, since: started }; watch.pulses.len()],
            watch,
            progress_file: self.progress_file(),
            started,
        };
        std::thread::scope(|scope| {
            // The observer stops when this sender is dropped, even by a panic.
            let (_running, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                crash::monitoring(|| {
                    while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                        observe(&mut monitor);
                    }
                });
            });
            job()
        })
    }

    /// If the definition has exits in C or COBOL, installs signal handlers for the whole process.
    /// An exit that crashes, or ends the process, then stops only its own thread, and
    /// [`Monitor::trouble`] reports it. Unless the observer ends the process, it ends after 90 s.
    pub fn catch_exit_crashes(&self) {
        if self.definition.views.catalog.exits.iter().any(|exit| exit.library.is_some()) {
            crash::catch();
        }
    }
}

impl Monitor<'_> {
    /// How far a roll or a run has come.
    pub fn progress(&self) -> PassProgress {
        let StepProgress { step: phase, done_bytes, total_bytes } = *lock(&self.watch.progress);
        PassProgress { phase, done_bytes, total_bytes }
    }

    /// Shows the job and its progress to [`Repository::status`] in any process, as the roll of
    /// `date`, until the job ends. Call it each time.
    pub fn announce(&mut self, date: Date) {
        self.progress_file.report(&Running {
            date,
            process: std::process::id(),
            seconds: self.started.elapsed().as_secs(),
            progress: self.progress(),
        });
    }

    /// Why the job should not go on: it has been interrupted, a thread has crashed, or a worker has
    /// stood still for `stall_seconds`. Call it each time, since that is how a stall is timed.
    pub fn trouble(&mut self) -> Option<Error> {
        if let Err(interruption) = self.repository.settings.check_interruption() {
            return Some(interruption);
        }
        let beats: Vec<Beat> = self.watch.pulses.iter().map(|pulse| pulse.beat()).collect();
        for (beat, seen) in beats.iter().zip(&mut self.workers) {
            if beat.count != seen.count || beat.doing == Doing::Nothing {
                *seen = LastSeen { count: beat.count, since: Instant::now() };
            }
        }
        let stillest = |wanted: fn(&Beat) -> bool| {
            let workers = beats.iter().zip(&self.workers);
            workers.filter(|(beat, _)| wanted(beat)).min_by_key(|(_, seen)| seen.since)
        };
        let failed = |beat, problem| Error::system(self.describe(beat), io::Error::other(problem));
        match crash::happened() {
            Some(Crash::InExit(how)) => {
                return stillest(|beat| beat.doing == Doing::Exit)
                    .map(|(beat, _)| failed(beat, how));
            }
            Some(Crash::Own(how)) => {
                return Some(Error::system("the system has failed", io::Error::other(how)));
            }
            None => {}
        }
        let limit = self.repository.definition.stall_limit?;
        let (beat, seen) = stillest(|_| true)?;
        (seen.since.elapsed() >= limit).then(|| {
            let seconds = limit.as_secs();
            failed(
                beat,
                format!("no progress for {seconds} s, the limit that `stall_seconds` sets"),
            )
        })
    }

    /// Removes what the job has written, and blocks it for good, so that
    /// [`end_process`](Self::end_process) must follow: a thread that is stuck cannot be called back.
    /// The result is false, and nothing is done, if the job has begun its commit.
    #[must_use]
    pub fn call_off(&mut self) -> bool {
        let is_called_off = self.repository.store.call_off();
        if is_called_off {
            self.progress_file.remove();
        }
        is_called_off
    }

    /// Ends the process at once, without the handlers that an exit may be stuck in.
    pub fn end_process(&mut self, code: u8) -> ! {
        self.progress_file.remove();
        crash::end_process(code)
    }

    /// What a worker is doing: "the exit `rate`, called by the view `post` at POLICY-NO "A17"".
    fn describe(&self, beat: &Beat) -> String {
        let program = &self.repository.definition.views;
        let exit = match beat.doing {
            Doing::Exit => &program.catalog.exits[ExitId::from(beat.exit)].name,
            Doing::Reading => return format!("reading {}", beat.file),
            Doing::Writing | Doing::Nothing => return "writing".into(),
        };
        let view = beat
            .view
            .map(ViewId::from)
            .map(|view| format!(", called by the view `{}`", program.views[view].name));
        let key = beat.key.as_ref().map(|(entity, label)| {
            format!(
                " at {}",
                program.catalog.entities[EntityId::from(*entity)].rules.key.show_label(label)
            )
        });
        let record = beat.record.map(|record| format!(" at record {record}"));
        format!(
            "the exit `{exit}`{}{}",
            view.unwrap_or_default(),
            key.or(record).unwrap_or_default()
        )
    }
}
