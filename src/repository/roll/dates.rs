//! Which dates may be rolled next.

use jiff::civil::Date;

use super::Roll;
use crate::error::{Error, Result};
use crate::repository::Repository;
use crate::store::Manifest;

/// A longer gap between two rolls is more often a mistyped date than a pause.
const USUAL_MAX_GAP_DAYS: i64 = 40;
/// Loaded files may well be those of the last year end.
const USUAL_MAX_LOAD_AGE_DAYS: i64 = 366 + USUAL_MAX_GAP_DAYS;
const IF_MISTYPED: &str = "if it is mistyped, `keyroll rollback` undoes the roll";

fn days_between(earlier: Date, later: Date) -> i64 {
    later.duration_since(earlier).as_hours() / 24
}

impl Repository {
    /// Whether the request's date has been rolled before. An earlier one is refused.
    pub(super) fn is_rolled(&self, request: &Roll, manifest: &Manifest) -> Result<bool> {
        let date = request.date;
        let rolled = !manifest.rolls.is_empty();
        match manifest.date {
            Some(last) if date < last && rolled => {
                let mut way_out = match self.undoing(manifest, date) {
                    Ok(_) => format!(
                        "to add a late feed to {date} and replay the later dates, pass --late\n\
                         to replace a feed of that date that was wrong, pass --late --instead"
                    ),
                    Err(_) => format!(
                        "--late goes back only as many dates as `keep` allows\n{}",
                        add_to_last(manifest)
                    ),
                };
                if days_between(date, last) > USUAL_MAX_GAP_DAYS {
                    way_out = format!(
                        "if {last} was mistyped, undo its roll with `keyroll rollback --before {last}`\n{way_out}"
                    );
                }
                Err(Error::refused(format!("{date} is before the last roll, of {last}"), way_out))
            }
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
        let Some(last) = manifest.date else { return Ok(Vec::new()) };
        let days = days_between(last, request.date);
        let gap = format!("{} is {days} days after", request.date);
        if manifest.rolls.is_empty() {
            let warning = format!("{gap} {last}, the date of the loaded files; {IF_MISTYPED}");
            return Ok(Vec::from_iter((days > USUAL_MAX_LOAD_AGE_DAYS).then_some(warning)));
        }
        let gap = format!("{gap} the last roll, of {last}");
        match self.definition.max_gap_days {
            Some(most) if days > most.into() => Err(Error::refused(
                format!("{gap}, and `max_gap_days` is {most}"),
                format!("if the date is right, raise `max_gap_days` under [repository] to {days}"),
            )),
            None if days > USUAL_MAX_GAP_DAYS => Ok(vec![format!("{gap}; {IF_MISTYPED}")]),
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
