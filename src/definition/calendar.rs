//! Which tiers a roll moves, and where its feeds go.

use std::path::Path;
use std::str::FromStr;

use jiff::civil::{Date, Weekday};

use super::Checker;
use super::syntax::{CalendarMode, RepositoryTable, Text};
use crate::codec::FiscalCalendar;
use crate::error::{Error, Result};
use crate::merge::Tier;

/// Refuses a date before the year 1, which no date field can hold.
pub fn check_year(date: Date) -> Result<()> {
    if date.year() < 1 {
        return Err(Error::refused(format!("the date {date} is before the year 1"), None));
    }
    Ok(())
}

#[derive(Debug, Clone)]
pub struct Calendar {
    pub automatic: bool,
    pub fiscal: FiscalCalendar,
    pub week_starts: Weekday,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moves {
    /// The tier into which every younger one moves.
    pub target: Tier,
    /// The tier that takes the feeds: the target itself, or one that the move has just emptied.
    pub feeds: Tier,
}

impl Calendar {
    /// Refuses a roll's date if it is not known which month it is in.
    pub fn check(&self, date: Date) -> Result<()> {
        let way_out = "add the dates that close the missing months to that file";
        self.fiscal
            .month(date)
            .map(drop)
            .map_err(|problem| Error::refused(problem, way_out.to_owned()))
    }

    /// `previous` is the date that the tiers stand at, if one is known.
    pub fn moves(&self, previous: Option<Date>, date: Date, into: Option<Tier>) -> Moves {
        let month = |date| self.fiscal.nearest_month(date);
        let year = |date| self.fiscal.year_of(month(date));
        let days_into_week = i64::from(date.weekday().since(self.week_starts));
        let due = match previous.filter(|_| self.automatic) {
            Some(previous) if year(date) > year(previous) => Tier::History,
            Some(previous) if month(date) > month(previous) => Tier::Annual,
            Some(previous) if date.duration_since(previous).as_hours() / 24 > days_into_week => {
                Tier::Monthly
            }
            _ => Tier::Weekly,
        };
        let feeds = into.unwrap_or(Tier::Weekly);
        Moves { target: due.min(feeds), feeds }
    }
}

impl Checker {
    pub(super) fn calendar(&mut self, root: &Path, table: &RepositoryTable) -> Calendar {
        let mut fiscal = FiscalCalendar::default();
        fiscal.year_offset =
            self.parse(table.year_starts.as_ref()).map_or(0, |Month(offset)| offset);
        if let Some(name) = &table.month_ends {
            self.month_ends(root, name, &mut fiscal);
        }
        Calendar {
            automatic: table.calendar == CalendarMode::Auto,
            fiscal,
            week_starts: self
                .parse(table.week_starts.as_ref())
                .map_or(Weekday::Monday, |Day(day)| day),
        }
    }

    /// Reads a file that has a date on each line. `#` begins a comment.
    fn month_ends(&mut self, root: &Path, name: &Text, fiscal: &mut FiscalCalendar) {
        let Some(file) = self.text_file(root, name) else { return };
        let dates = file.text.lines().map(|line| line.split('#').next().unwrap_or_default());
        let dates = dates
            .map(|cell| cell.trim_matches(|own: char| own.is_whitespace() || "\",;".contains(own)));
        let dates: Vec<_> = dates.filter(|date| !date.is_empty()).collect();
        if dates.is_empty() {
            self.reject(name, "this file lists no dates");
        }
        for text in dates {
            let date = text.parse().map_err(|_| "expected a date such as 2026-01-24".to_owned());
            if let Err(problem) = date.and_then(|date| fiscal.close_month(date)) {
                let start = text.as_ptr().addr() - file.text.as_ptr().addr();
                let help =
                    "list the last day of every month, one on each line and in order".to_owned();
                return self
                    .errors
                    .push(file.span(start..start + text.len()).error(problem).help(help));
            }
        }
    }
}

struct Day(Weekday);

impl FromStr for Day {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut days = Weekday::Monday.cycle_forward().take(7);
        let day = days.find(|day| format!("{day:?}").eq_ignore_ascii_case(name));
        day.map(Self).ok_or_else(|| "expected a day of the week, such as \"monday\"".into())
    }
}

/// A month, by how many come before it in the calendar.
struct Month(i32);

impl FromStr for Month {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let date = Date::strptime("%d %B %Y", format!("1 {name} 2000"));
        date.map(|date| Self(i32::from(date.month()) - 1))
            .map_err(|_| "expected a month, such as \"april\"".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(week_starts: Weekday, previous: &str, date: &str) -> Tier {
        Calendar { automatic: true, fiscal: FiscalCalendar::default(), week_starts }
            .moves(previous.parse().ok(), date.parse().unwrap(), None)
            .target
    }

    #[test]
    fn the_oldest_boundary_crossed_decides() {
        // 2026-03-02 is a Monday.
        assert_eq!(target(Weekday::Monday, "none", "2026-03-02"), Tier::Weekly);
        assert_eq!(target(Weekday::Monday, "2026-03-02", "2026-03-08"), Tier::Weekly);
        assert_eq!(target(Weekday::Sunday, "2026-03-02", "2026-03-08"), Tier::Monthly);
        assert_eq!(target(Weekday::Monday, "2026-03-08", "2026-03-09"), Tier::Monthly);
        assert_eq!(target(Weekday::Monday, "2026-03-03", "2026-03-25"), Tier::Monthly);
        assert_eq!(target(Weekday::Monday, "2026-03-31", "2026-04-01"), Tier::Annual);
        assert_eq!(target(Weekday::Monday, "2025-12-31", "2026-01-01"), Tier::History);
        assert_eq!(target(Weekday::Monday, "2025-03-02", "2026-03-02"), Tier::History);
    }
}
