//! Dates, which views hold as the number CCYYMMDD.

use jiff::Span;
use jiff::civil::Date;

use crate::codec::{CodePage, DateFormat, DayNumber, Exact};
use crate::view::access::{show_text, trim_end};
use crate::view::fault::{FaultResult, bad_data};
use crate::view::program::Period;

pub fn number_of(date: Date) -> Exact {
    Exact::new(DayNumber::from(date).0.into(), 0)
}

fn digits(value: Exact) -> Option<u32> {
    value.units_at(0)?.try_into().ok()
}

pub fn from_number(value: Exact, format: DateFormat) -> FaultResult<Date> {
    let date = digits(value).and_then(|digits| format.date(digits));
    date.ok_or_else(|| bad_data(format!("{value} is not a date as {}", format.pattern())))
}

/// The date in `text`. Without a `format`, the text's length decides.
pub fn from_text(
    text: &[u8],
    format: Option<DateFormat>,
    codepage: &CodePage,
) -> FaultResult<Date> {
    let text = trim_end(text, codepage.space());
    let format =
        format.unwrap_or(if text.len() > 8 { DateFormat::DASHED } else { DateFormat::PLAIN });
    let date = format.read_text(text, codepage.digits()).and_then(|digits| format.date(digits));
    date.ok_or_else(|| {
        bad_data(format!("{} is not a date as {}", show_text(text, codepage), format.pattern()))
    })
}

pub fn from_parts([year, month, day]: [Exact; 3]) -> FaultResult<Date> {
    let date = || {
        Date::new(
            digits(year)?.try_into().ok()?,
            digits(month)?.try_into().ok()?,
            digits(day)?.try_into().ok()?,
        )
        .ok()
    };
    date()
        .filter(|date| date.year() > 0)
        .ok_or_else(|| bad_data(format!("year {year} has no month {month} with a day {day}")))
}

/// The date for ASOF. Zero, which a missed lookup gives, is before all; nines are after all.
pub fn as_of(value: Exact) -> FaultResult<DayNumber> {
    let date = digits(value).and_then(|digits| day(digits.into()));
    date.ok_or_else(|| bad_data(format!("{value} is not a date as CCYYMMDD")))
}

#[inline(always)]
pub fn day(digits: i64) -> Option<DayNumber> {
    let digits = u32::try_from(digits).ok()?;
    DayNumber::checked(digits)
        .or_else(|| matches!(digits, 0 | 99_999_999).then_some(DayNumber(digits)))
}

/// The date moved by `count` periods. A day that the new month lacks becomes its last.
pub fn added(date: Date, period: Period, count: Exact) -> FaultResult<Date> {
    let moved = || {
        let count = i64::try_from(count.units_at(0)?).ok()?;
        let span = match period {
            Period::Day => Span::new().try_days(count),
            Period::Month => Span::new().try_months(count),
            Period::Year => Span::new().try_years(count),
        };
        date.checked_add(span.ok()?).ok().filter(|date| date.year() > 0)
    };
    moved()
        .ok_or_else(|| bad_data(format!("the date {date} cannot be moved by {}", count.trimmed())))
}

/// The run's date moved by `count` periods: as CCYYMMDD for days, CCYYMM for months and CCYY for years.
pub fn moved(date: Date, period: Period, count: Exact) -> FaultResult<Exact> {
    let date = added(date, period, count)
        .map_err(|_| bad_data(format!("the run's date cannot be moved by {count}")))?;
    let unit = match period {
        Period::Day => 1,
        Period::Month => 100,
        Period::Year => 10_000,
    };
    Ok(Exact::new((DayNumber::from(date).0 / unit).into(), 0))
}

/// Whole periods, negative if `to` is the earlier.
pub fn between(period: Period, from: Date, to: Date) -> Exact {
    let months = |from: Date, to: Date| {
        let index = |date: Date| 12 * i32::from(date.year()) + i32::from(date.month());
        index(to) - index(from) - i32::from(to.day() < from.day())
    };
    let months = if from <= to { months(from, to) } else { -months(to, from) };
    let count = match period {
        Period::Day => (from.duration_until(to).as_hours() / 24) as i32,
        Period::Month => months,
        Period::Year => months / 12,
    };
    Exact::new(count.into(), 0)
}
