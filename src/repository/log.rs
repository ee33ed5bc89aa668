//! `log`: how each generation came to be.

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;

use super::Repository;
use crate::error::Result;
use crate::store::{Action, JournalEntry, Manifest};
use crate::update::Report;

/// One generation. As JSON it is an element of what `keyroll log --json` prints.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LogEntry {
    /// Its number.
    pub generation: u64,
    /// When it was committed.
    pub time: Timestamp,
    /// The date that the store stood at afterwards.
    pub date: Option<Date>,
    /// The command that made it.
    #[serde(flatten)]
    pub operation: Action,
    /// The records in all entities afterwards.
    pub stored_records: u64,
    /// The control report, if it was a roll.
    pub report: Option<Report>,
    /// Whether a rollback can still undo it.
    pub can_be_undone: bool,
}

impl Repository {
    /// How each kept generation came to be, newest first.
    pub fn log(&self) -> Result<Vec<LogEntry>> {
        self.log_from(|current| current.oldest.max(current.first_known()))
    }

    /// The log of every generation, except those that format 1 had already removed.
    pub fn log_all(&self) -> Result<Vec<LogEntry>> {
        self.log_from(Manifest::first_known)
    }

    fn log_from(&self, first: impl Fn(&Manifest) -> u64) -> Result<Vec<LogEntry>> {
        let read = |current: &Manifest| {
            let mut undone_from = None;
            let entry = |generation| {
                let JournalEntry { time, date, action, stored_records, report, .. } =
                    self.store.journal_entry(current, generation)?;
                let point = date.and_then(|date| current.restore_points.get(&date));
                let stands = undone_from.is_none_or(|from| date < Some(from));
                if let Action::Rollback { before, .. } = action {
                    undone_from = Some(undone_from.map_or(before, |from: Date| from.min(before)));
                }
                let is_undoable = matches!(action, Action::Roll | Action::Amend { .. });
                Ok(LogEntry {
                    generation,
                    time,
                    date,
                    stored_records,
                    report: report.as_ref().map(Report::of_json).transpose()?,
                    can_be_undone: is_undoable
                        && stands
                        && point.is_some_and(|&point| point < generation),
                    operation: action,
                })
            };
            (first(current)..=current.generation).rev().map(entry).collect()
        };
        Ok(self.store.read(read)?.1)
    }
}
