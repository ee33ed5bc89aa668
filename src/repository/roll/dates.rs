//! Which dates may be rolled next.

use super::Roll;
use crate::error::{Error, Result};
use crate::repository::Repository;
use crate::store::Manifest;

/// A longer gap between two rolls is more often a mistyped date than a pause.
const USUAL_MAX_GAP_DAYS: i64 = 40;

impl Repository {
    /// Whether the request's date has been rolled before. An earlier one is refused.
    pub(super) fn is_rolled(&self, request: &Roll, manifest: &Manifest) -> Result<bool> {
        let date = request.date;
        let rolled = !manifest.rolls.is_empty();
        match manifest.date {
            Some(last) if date < last && rolled => Err(Error::refused(
                format!("{date} is before the last roll, of {last}"),
                match self.undoing(manifest, date) {
                    Ok(_) => format!(
                        "to add a late feed to {date} and replay the later dates, pass --late"
                    ),
                    Err(_) => format!(
                        "--late goes back only as many dates as `keep` allows\n{}",
                        add_to_last(manifest)
                    ),
                },
            )),
            Some(last) if date < last => Err(Error::refused(
                format!("{date} is before {last}, the date of the loaded files"),
                format!(
                    "roll with {last} or a later date; even --late cannot go back before a load"
                ),
            )),
            Some(last) if date == last && rolled => Ok(true),
            _ if request.supplement => Err(Error::refused(
                format!("{date} has not been rolled, so there is nothing to supplement"),
                "leave --supplement out".to_owned(),
            )),
            _ => Ok(false),
        }
    }

    /// Refuses a date that lies too far ahead, or returns a warning of one that may.
    pub(in crate::repository) fn check_gap(
        &self,
        request: &Roll,
        manifest: &Manifest,
    ) -> Result<Vec<String>> {
        self.definition.calendar.check(request.date)?;
        let Some(last) = manifest.date.filter(|_| !manifest.rolls.is_empty()) else {
            return Ok(Vec::new());
        };
        let days = request.date.duration_since(last).as_hours() / 24;
        let gap = format!("{} is {days} days after the last roll, of {last}", request.date);
        match self.definition.max_gap_days {
            Some(most) if days > most.into() => Err(Error::refused(
                format!("{gap}, and `max_gap_days` is {most}"),
                format!("if the date is right, raise `max_gap_days` under [repository] to {days}"),
            )),
            None if days > USUAL_MAX_GAP_DAYS => {
                Ok(vec![format!("{gap}; if it is mistyped, `keyroll rollback` undoes the roll")])
            }
            _ => Ok(Vec::new()),
        }
    }
}

/// The way out for a feed that is too late for a replay.
pub fn add_to_last(manifest: &Manifest) -> String {
    let last = manifest.date.expect("a date has been rolled");
    format!(
        "add a feed of events with --date {last} --supplement; any other feed would put its older values back"
    )
}
