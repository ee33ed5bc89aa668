//! What a running roll is doing, for its monitor and for `status` in another process.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::Repository;

/// Each report has this length, so that one write replaces the last.
const REPORT_BYTES: usize = 256;

/// How far a pass has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PassProgress {
    /// The phase, from 1 as [`Repository::explain`] numbers them; 0 while the feeds are made ready.
    pub phase: usize,
    /// The bytes of this phase that have been read.
    pub done_bytes: u64,
    /// The bytes of this phase in all, if that is known.
    pub total_bytes: Option<u64>,
}

/// A roll that is under way.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Running {
    /// The roll's date.
    pub date: Date,
    /// The id of its process.
    pub process: u32,
    /// How long it has run.
    pub seconds: u64,
    /// How far it has come.
    #[serde(flatten)]
    pub progress: PassProgress,
}

/// The file in which a roll says how far it is. The roll holds a lock on it, so one
/// that a killed roll left behind means nothing.
/// It is only a courtesy: no failure to write it stops a roll.
pub struct ProgressFile {
    path: PathBuf,
    file: Option<File>,
}

impl ProgressFile {
    pub fn report(&mut self, running: &Running) {
        if self.file.is_none() {
            let opened = File::options().write(true).create(true).truncate(false).open(&self.path);
            self.file = opened.ok().filter(|file| file.try_lock().is_ok());
        }
        if let (Some(file), Ok(json)) = (&self.file, serde_json::to_string(running)) {
            let _ = file.write_all_at(format!("{json:REPORT_BYTES$}").as_bytes(), 0);
        }
    }

    pub fn remove(&mut self) {
        if let Some(_locked) = self.file.take() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

impl Drop for ProgressFile {
    fn drop(&mut self) {
        self.remove();
    }
}

impl Repository {
    pub(super) fn progress_file(&self) -> ProgressFile {
        ProgressFile { path: self.store.progress_path(), file: None }
    }

    pub(super) fn running(&self) -> Option<Running> {
        let mut file = File::open(self.store.progress_path()).ok()?;
        file.try_lock_shared().err()?;
        serde_json::from_str(&io::read_to_string(&mut file).ok()?).ok()
    }
}
