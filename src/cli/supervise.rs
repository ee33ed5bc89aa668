//! Watches a pass from another thread, and tells the world how it went: `--log`, and `notify`.

use std::fs::File;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::console::{Done, STANDARD, tell};
use super::report::failure_page;
use crate::Opened;
use crate::common::IoContext;
use crate::{Date, Error, Monitor, OutputFile, Report, Repository, Result, Settings};

/// How long a commit may go on after a signal or a crash.
const COMMIT_GRACE: Duration = Duration::from_secs(30);
const PROGRESS_EVENT_EVERY: Duration = Duration::from_secs(10);
const NOTIFY_POLL: Duration = Duration::from_millis(5);
const NOTIFY_LIMIT: Duration = Duration::from_secs(60);

/// Turns a panic in `work` into an error. The panic has printed where it was.
pub fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        let cause =
            std::io::Error::other("the system lacks memory or threads, or keyroll has a fault");
        Err(Error::system("the job broke off", cause))
    })
}

/// Does a part of the roll of `date` that commits nothing. Only a failure ends the roll, so only
/// that is logged and notified.
pub fn part_of_roll<T>(
    folder: &Path,
    settings: Settings,
    date: Date,
    log: Option<&Path>,
    work: impl FnOnce(&Repository) -> Result<T>,
) -> Result<T> {
    let Opened { repository, notify, .. } = Repository::open_with_notify(folder, settings);
    let supervisor = Supervisor {
        announces: false,
        log_of_failure: log,
        ..Supervisor::new(folder, Some(date), notify)
    };
    let done =
        repository.and_then(|repository| supervisor.watch(&repository, || work(&repository)));
    done.inspect_err(|error| _ = supervisor.end(error.exit_code(), Err(error)))
}

/// Does `work` on the repository in `folder`, with a monitor but no log.
pub fn watched<T>(
    folder: &Path,
    settings: Settings,
    work: impl FnOnce(&Repository) -> Result<T>,
) -> Result<T> {
    let repository = Repository::open(folder, settings)?;
    Supervisor::new(folder, None, Vec::new()).watch(&repository, || work(&repository))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Supervisor<'a> {
    folder: &'a Path,
    /// The date of a roll that stores. Only such a roll shows in `status`, and runs `notify`.
    date: Option<Date>,
    announces: bool,
    notify: Vec<String>,
    /// A log that is opened only if the job fails.
    log_of_failure: Option<&'a Path>,
    log: Mutex<Option<Box<dyn Write + Send>>>,
    /// The file for the HTML report, which a failure page takes if there is no report.
    page: Mutex<Option<OutputFile>>,
}

impl<'a> Supervisor<'a> {
    pub fn new(folder: &'a Path, date: Option<Date>, notify: Vec<String>) -> Self {
        let notify = if date.is_some() { notify } else { Vec::new() };
        Self {
            folder,
            date,
            announces: true,
            notify,
            log_of_failure: None,
            log: Mutex::default(),
            page: Mutex::default(),
        }
    }

    pub fn start_log(&self, path: &Path) -> Result<()> {
        *lock(&self.log) = Some(if path == STANDARD {
            Box::new(std::io::stderr())
        } else {
            Box::new(File::options().append(true).create(true).open(path).or_cannot("write", path)?)
        });
        self.event("start", json!({ "date": self.date, "process": std::process::id() }));
        Ok(())
    }

    pub fn keep_for_failure(&self, page: OutputFile) {
        *lock(&self.page) = Some(page);
    }

    /// Adds a line to the log. A log that cannot be written is no reason to lose a night.
    fn event(&self, event: &str, mut facts: Value) {
        facts["event"] = event.into();
        facts["time"] = Timestamp::now().to_string().into();
        let mut log = lock(&self.log);
        if let Some(Err(cause)) =
            log.as_mut().map(|log| log.write_all(format!("{facts}\n").as_bytes()))
        {
            tell(&format!("warning: cannot write the log: {cause}"));
            *log = None;
        }
    }

    /// Does `work` while a monitor watches it. If it stalls, is interrupted or crashes, its threads
    /// cannot be called back, so the monitor ends the process.
    pub fn watch<T>(&self, repository: &Repository, work: impl FnOnce() -> Result<T>) -> Result<T> {
        repository.catch_exit_crashes();
        repository.settings().interrupt_on_signals();
        let mut logged_phase = 0;
        let mut logged_at = Instant::now();
        let mut troubled_at = None;
        repository.monitor(
            || without_panic(work),
            |monitor| {
                if let Some(date) = self.date.filter(|_| self.announces) {
                    monitor.announce(date);
                }
                let progress = monitor.progress();
                if progress.phase != logged_phase || logged_at.elapsed() >= PROGRESS_EVENT_EVERY {
                    self.event("progress", json!(progress));
                    logged_phase = progress.phase;
                    logged_at = Instant::now();
                }
                match monitor.trouble() {
                    Some(error) => {
                        self.give_up(monitor, error, *troubled_at.get_or_insert_with(Instant::now))
                    }
                    None => troubled_at = None,
                }
            },
        )
    }

    /// Ends the process over `error`, unless a commit is under way and still has time to finish.
    fn give_up(&self, monitor: &mut Monitor, error: Error, since: Instant) {
        if monitor.call_off() {
            tell(&format!("error: {error}"));
            monitor.end_process(self.end(error.exit_code(), Err(&error)));
        } else if since.elapsed() > COMMIT_GRACE {
            let advice = std::io::Error::other("run the command again to finish it");
            let error = Error::system("interrupted during or after the commit", advice);
            tell(&format!("warning: {error}"));
            monitor.end_process(self.end(Done::ButLook as u8, Err(&error)));
        }
    }

    /// Logs the end, and runs `notify`. Returns the exit code, which a failure to notify raises to 4.
    pub fn end(&self, code: u8, outcome: Result<&Report, &Error>) -> u8 {
        if let Some(Err(failure)) = self.log_of_failure.map(|path| self.start_log(path)) {
            tell(&format!("warning: {failure}"));
        }
        if let (Some(page), Err(error)) = (lock(&self.page).take(), outcome)
            && let Err(failure) = page.finish_with(failure_page(self.folder, self.date, error))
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
                std::thread::sleep(NOTIFY_POLL);
            }
            child.kill()?;
            let status = child.wait()?;
            if status.success() { Ok(()) } else { Err(std::io::Error::other(status.to_string())) }
        };
        run()
            .map_err(|cause| Error::system(format!("the `notify` command {program} failed"), cause))
    }
}
