//! Watches a pass from another thread, and tells the world how it went: `--log`, and `notify`.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::civil::Date;
use serde_json::{Value, json};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::report::failure_page;
use super::{Done, tell};
use crate::error::{Error, IoContext, Result};
use crate::exit::crash;
use crate::parallel::ordered::lock;
use crate::parallel::watch::{Beat, Doing, Watch};
use crate::record::{Output, is_standard_input};
use crate::repository::{Repository, Running};
use crate::settings::Settings;
use crate::update::Report;

const TICK: Duration = Duration::from_millis(100);
/// How long a commit may go on after a signal.
const COMMIT_GRACE: Duration = Duration::from_secs(30);
const PROGRESS_EVENT_EVERY: Duration = Duration::from_secs(10);
const NOTIFY_LIMIT: Duration = Duration::from_secs(60);

pub fn catch_signals(settings: &Settings) {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&settings.interrupted))
            .expect("it may be caught");
    }
}

/// Does `work` on the repository in `folder`, with a monitor but no log.
pub fn watched<T>(
    folder: &Path,
    mut settings: Settings,
    work: impl FnOnce(&Repository) -> Result<T>,
) -> Result<T> {
    let watch = settings.share_watch();
    let (repository, _attached) = (Repository::open(folder, settings)?, watch.attach(0));
    Supervisor::new(folder, None).watch(&repository, &watch, || work(&repository))
}

pub struct Supervisor<'a> {
    folder: &'a Path,
    /// A roll's; a dry run and a `run` have none, and show no progress to `status`.
    date: Option<Date>,
    notify: Vec<String>,
    log: Mutex<Option<Box<dyn Write + Send>>>,
    /// Where the HTML report was to go.
    page: Mutex<Option<Output>>,
    started: Instant,
}

impl<'a> Supervisor<'a> {
    /// `notify` is read apart from the rest of the definition, so that it is told of mistakes there.
    pub fn new(folder: &'a Path, date: Option<Date>) -> Self {
        let notify = date.map(|_| Repository::notify_command(folder)).unwrap_or_default();
        Self {
            folder,
            date,
            notify,
            log: Mutex::default(),
            page: Mutex::default(),
            started: Instant::now(),
        }
    }

    pub fn start_log(&self, path: &Path) -> Result<()> {
        *lock(&self.log) = Some(match is_standard_input(path) {
            true => Box::new(std::io::stderr()),
            false => Box::new(
                File::options().append(true).create(true).open(path).or_cannot("write", path)?,
            ),
        });
        self.event("start", json!({ "date": self.date, "process": std::process::id() }));
        Ok(())
    }

    pub fn keep_for_failure(&self, page: Output) {
        *lock(&self.page) = Some(page);
    }

    /// A log that cannot be written is no reason to lose a night.
    fn event(&self, event: &str, mut facts: Value) {
        (facts["event"], facts["time"]) = (event.into(), Timestamp::now().to_string().into());
        let mut log = lock(&self.log);
        if let Some(Err(cause)) =
            log.as_mut().map(|log| log.write_all(format!("{facts}\n").as_bytes()))
        {
            tell(&format!("warning: cannot write the log: {cause}"));
            *log = None;
        }
    }

    /// Does `work` while a monitor watches it. If it stalls, is interrupted or crashes, its threads cannot
    /// be called back, so the monitor ends the process.
    pub fn watch<T>(
        &self,
        repository: &Repository,
        watch: &Arc<Watch>,
        work: impl FnOnce() -> T,
    ) -> T {
        if repository.has_foreign_exits() {
            crash::catch();
        }
        catch_signals(&repository.settings);
        let (done, is_done) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || self.monitor(repository, watch, &is_done));
            let result = work();
            drop(done);
            result
        })
    }

    fn monitor(&self, repository: &Repository, watch: &Watch, is_done: &mpsc::Receiver<()>) {
        let (mut file, mut logged) = (repository.progress_file(), (0, Instant::now()));
        let (mut beats, mut ticks_since_signal) =
            (vec![(0, Instant::now()); watch.pulses.len()], 0);
        while is_done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            let (phase, done_bytes, total_bytes) = *lock(&watch.progress);
            if let Some(date) = self.date {
                file.report(&Running {
                    date,
                    process: std::process::id(),
                    seconds: self.started.elapsed().as_secs(),
                    phase,
                    done_bytes,
                    total_bytes,
                });
            }
            if phase != logged.0 || logged.1.elapsed() >= PROGRESS_EVENT_EVERY {
                self.event(
                    "progress",
                    json!({ "phase": phase, "done_bytes": done_bytes, "total_bytes": total_bytes }),
                );
                logged = (phase, Instant::now());
            }
            let interruption = repository.store.check_interruption().err();
            ticks_since_signal += u32::from(interruption.is_some());
            let Some(error) = interruption.or_else(|| trouble(repository, watch, &mut beats))
            else {
                continue;
            };
            if repository.store.call_off() {
                drop(file);
                tell(&format!("error: {error}"));
                crash::end_process(self.end(error.exit_code(), Err(&error)));
            } else if TICK * ticks_since_signal > COMMIT_GRACE {
                drop(file);
                tell(
                    "warning: interrupted during or after the commit; run the command again to finish it",
                );
                crash::end_process(Done::ButLook as u8);
            }
        }
    }

    /// Logs the end, and runs `notify`. Returns the exit code, which a failure to notify raises to 4.
    pub fn end(&self, code: u8, outcome: Result<&Report, &Error>) -> u8 {
        if let (Some(page), Err(error)) = (lock(&self.page).take(), outcome)
            && let Err(failure) = page.finish_with(&failure_page(self.folder, self.date, error))
        {
            tell(&format!("warning: {failure}"));
        }
        let mut facts = outcome.map_or_else(
            |error| json!({ "date": self.date, "error": error.to_string() }),
            |report| json!(report),
        );
        facts["exit_code"] = code.into();
        let failure = self.notify(&facts).err();
        if let Some(error) = &failure {
            tell(&format!("warning: {error}"));
            self.event("warning", json!({ "error": error.to_string() }));
        }
        let code = if failure.is_some() { code.max(Done::ButLook as u8) } else { code };
        facts["exit_code"] = code.into();
        self.event("end", facts);
        code
    }

    fn notify(&self, facts: &Value) -> Result<()> {
        let Some((program, arguments)) = self.notify.split_first() else { return Ok(()) };
        let run = || {
            // A file, so that a command which does not read it cannot block keyroll.
            let mut input = tempfile::tempfile()?;
            input
                .write_all(format!("{facts:#}\n").as_bytes())
                .and_then(|()| std::io::Seek::rewind(&mut input))?;
            let path = if program.contains('/') {
                std::path::absolute(self.folder.join(program))?
            } else {
                program.into()
            };
            let mut command = Command::new(path);
            let mut child = command
                .args(arguments)
                .current_dir(self.folder)
                .stdin(input)
                .stdout(Stdio::from(std::io::stderr()))
                .spawn()?;
            let deadline = Instant::now() + NOTIFY_LIMIT;
            while child.try_wait()?.is_none() && Instant::now() < deadline {
                std::thread::sleep(TICK / 20);
            }
            child.kill()?;
            let status = child.wait()?;
            if status.success() { Ok(()) } else { Err(std::io::Error::other(status.to_string())) }
        };
        run()
            .map_err(|cause| Error::system(format!("the `notify` command {program} failed"), cause))
    }
}

/// `beats` has each worker's count as it was last seen, and since when it has stood there.
fn trouble(repository: &Repository, watch: &Watch, beats: &mut [(u64, Instant)]) -> Option<Error> {
    let now: Vec<Beat> = watch.pulses.iter().map(|pulse| pulse.beat()).collect();
    let failed = |beat, problem: String| {
        Error::system(repository.describe(beat), std::io::Error::other(problem))
    };
    let stalled_since = |(beat, seen): (&Beat, &mut (u64, Instant))| {
        if beat.count != seen.0 || beat.doing == Doing::Nothing {
            *seen = (beat.count, Instant::now());
        }
        seen.1
    };
    let since: Vec<_> = now.iter().zip(beats).map(stalled_since).collect();
    let longest = |wanted: fn(&Beat) -> bool| {
        now.iter().zip(&since).filter(|(beat, _)| wanted(beat)).min_by_key(|(_, since)| **since)
    };
    if let Some(how) = crash::happened() {
        return Some(failed(longest(|beat| beat.doing == Doing::Exit)?.0, how));
    }
    let ((beat, since), limit) = (longest(|_| true)?, repository.definition.stall_limit?);
    (since.elapsed() >= limit).then(|| {
        failed(
            beat,
            format!("no progress for {} s, the limit that `stall_seconds` sets", limit.as_secs()),
        )
    })
}
