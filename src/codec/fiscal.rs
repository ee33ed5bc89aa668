//! The fiscal year and month that a date lies in.

use jiff::ToSpan;
use jiff::civil::Date;

/// A month is named after the calendar month that this many days before its end lie in.
const DAYS_FROM_MIDDLE: i32 = 14;
/// The first listed month is taken to have at least so many days.
const SHORTEST_MONTH_DAYS: i32 = 28;

/// The default is the ordinary calendar.
#[derive(Debug, Clone, Default)]
pub struct FiscalCalendar {
    /// How many months after January the year starts.
    pub year_offset: i32,
    /// The last day of each month, in order. Without any, the months are the calendar's.
    month_ends: Vec<Date>,
}

/// A month, counted from January of the year 0.
pub type MonthNumber = i32;

fn calendar_month(date: Date) -> MonthNumber {
    i32::from(date.year()) * 12 + i32::from(date.month()) - 1
}

fn month_ending(end: Date) -> MonthNumber {
    calendar_month(end.saturating_sub(DAYS_FROM_MIDDLE.days()))
}

impl FiscalCalendar {
    /// Lists one more month, which must be the next.
    pub fn close_month(&mut self, end: Date) -> Result<(), String> {
        match self.month_ends.last() {
            Some(&last) if month_ending(end) != month_ending(last) + 1 => {
                return Err(format!("{end} does not close the month after that of {last}"));
            }
            _ => self.month_ends.push(end),
        }
        Ok(())
    }

    /// The month of `date`. The error says that the list does not reach it.
    pub fn month(&self, date: Date) -> Result<MonthNumber, String> {
        let Some((&first, &last)) = self.month_ends.first().zip(self.month_ends.last()) else {
            return Ok(calendar_month(date));
        };
        let is_too_early = date <= first.saturating_sub(SHORTEST_MONTH_DAYS.days())
            && calendar_month(date) < month_ending(first);
        match self.month_ends.get(self.month_ends.partition_point(|&end| end < date)) {
            Some(&end) if !is_too_early => Ok(month_ending(end)),
            _ => Err(format!(
                "{date} is in no month of `month_ends`, which goes from {first} to {last}"
            )),
        }
    }

    /// The fiscal month of `date`, or its calendar month if the list does not reach it.
    pub fn nearest_month(&self, date: Date) -> MonthNumber {
        self.month(date).unwrap_or(calendar_month(date))
    }

    /// The calendar year in which the fiscal year of `month` ends.
    pub fn year_of(&self, month: MonthNumber) -> i32 {
        (month - self.year_offset + 12).div_euclid(12) - i32::from(self.year_offset == 0)
    }

    /// The place of `month` in its fiscal year, from 1.
    pub fn place_of(&self, month: MonthNumber) -> i32 {
        (month - self.year_offset).rem_euclid(12) + 1
    }
}
