//! What a running roll is doing, for its monitor and for `status` in another process.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::Repository;
use crate::parallel::watch::{Beat, Doing};

/// Each report has this length, so that one write replaces the last.
const REPORT_BYTES: usize = 256;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Running {
    pub date: Date,
    pub process: u32,
    pub seconds: u64,
    /// From 1, as `check --explain` numbers them; 0 while the feeds are made ready.
    pub phase: usize,
    pub done_bytes: u64,
    pub total_bytes: Option<u64>,
}

/// The roll holds a lock on this file, so one that a killed roll left behind means nothing.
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
}

impl Drop for ProgressFile {
    fn drop(&mut self) {
        if self.file.is_some() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

impl Repository {
    pub(crate) fn progress_file(&self) -> ProgressFile {
        ProgressFile { path: self.store.progress_path(), file: None }
    }

    pub(crate) fn running(&self) -> Option<Running> {
        let (mut file, mut text) = (File::open(self.store.progress_path()).ok()?, String::new());
        file.try_lock_shared().err()?;
        file.read_to_string(&mut text).ok()?;
        serde_json::from_str(&text).ok()
    }

    /// "the exit `rate`, called by the view `post` at POLICY-NO "A17"".
    pub(crate) fn describe(&self, beat: &Beat) -> String {
        let program = &self.definition.views;
        let exit = match beat.doing {
            Doing::Exit => &program.catalog.exits[beat.exit].name,
            Doing::Reading => return format!("reading {}", beat.file),
            Doing::Writing | Doing::Nothing => return "writing".into(),
        };
        let view =
            beat.view.map(|view| format!(", called by the view `{}`", program.views[view].name));
        let key = beat.key.as_ref().map(|(entity, label)| {
            format!(" at {}", program.catalog.entities[*entity].rules.key.show_label(label))
        });
        let record = beat.record.map(|record| format!(" at record {record}"));
        format!(
            "the exit `{exit}`{}{}",
            view.unwrap_or_default(),
            key.or(record).unwrap_or_default()
        )
    }
}
