//! Which tiers a roll moves, and where its feeds go.

use jiff::civil::{Date, Weekday};

use crate::error::{Error, Result};
use crate::merge::Tier;

/// Refuses a date before the year 1, which no date field can hold.
pub fn check_year(date: Date) -> Result<()> {
    if date.year() < 1 {
        return Err(Error::refused(format!("the date {date} is before the year 1"), None));
    }
    Ok(())
}

#[derive(Debug, Clone, Copy)]
pub struct Calendar {
    pub automatic: bool,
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
    /// `previous` is the date that the tiers stand at, if one is known.
    pub fn moves(self, previous: Option<Date>, date: Date, into: Option<Tier>) -> Moves {
        let due = match previous.filter(|_| self.automatic) {
            Some(previous) if date.year() > previous.year() => Tier::History,
            Some(previous) if date.month() > previous.month() => Tier::Annual,
            Some(previous)
                if date.day() - previous.day() > date.weekday().since(self.week_starts) =>
            {
                Tier::Monthly
            }
            _ => Tier::Weekly,
        };
        let feeds = into.unwrap_or(Tier::Weekly);
        Moves { target: due.min(feeds), feeds }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(week_starts: Weekday, previous: &str, date: &str) -> Tier {
        Calendar { automatic: true, week_starts }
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
