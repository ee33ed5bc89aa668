//! `log`: how each kept generation came to be.

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;

use super::Repository;
use crate::error::Result;
use crate::store::{Action, Manifest};
use crate::update::Report;

/// One kept generation. As JSON it is an element of what `keyroll log --json` prints.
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
        let read = |current: &Manifest| {
            let mut undone_from = None;
            let entry = |generation| {
                let manifest = self.store.manifest(generation)?;
                let roll =
                    manifest.rolls.last().filter(|_| matches!(manifest.action, Action::Roll));
                let point = manifest.date.and_then(|date| current.restore_points.get(&date));
                let stands = undone_from.is_none_or(|from| manifest.date < Some(from));
                if let Action::Rollback { before, .. } = manifest.action {
                    undone_from = Some(undone_from.map_or(before, |from: Date| from.min(before)));
                }
                Ok(LogEntry {
                    generation,
                    time: manifest.time,
                    date: manifest.date,
                    stored_records: manifest.entities.values().map(|entity| entity.records()).sum(),
                    report: roll.map(Report::stored).transpose()?,
                    can_be_undone: roll.is_some() && stands && point.is_some(),
                    operation: manifest.action,
                })
            };
            (current.oldest..=current.generation).rev().map(entry).collect()
        };
        Ok(self.store.read(read)?.1)
    }
}
