//! Dates, which are the number CCYYMMDD.

use std::sync::LazyLock;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use jiff::civil::Date;

use super::builder::Lowering;
use super::facts::Fact;
use crate::view::program::Period;

const FIRST_DATE: i64 = 1_0101;
const LAST_DATE: i64 = 9999_1231;
const LAST_DAY_OF_YEAR: i64 = 1231;
const FIRST_OF_MARCH: i64 = 301;
const LEAP_DAY: i64 = 366;

/// For each MMDD, its place from 1 in a year that begins in March, or 0 if there is no such day.
static DAYS: LazyLock<Vec<u16>> = LazyLock::new(|| {
    let mut days = vec![0; LAST_DAY_OF_YEAR as usize + 1];
    let year = std::iter::successors(Some(Date::constant(2023, 3, 1)), |day| day.tomorrow().ok());
    for (place, day) in (1..=LEAP_DAY as u16).zip(year) {
        days[100 * day.month() as usize + day.day() as usize] = place;
    }
    days
});

impl Lowering<'_, '_> {
    /// Goes on only if `value` is a date.
    pub fn require_date(&mut self, value: Value) {
        if self.facts.has_value(value) {
            self.checked_fact(Fact::Date(value), |own| own.check_date(value));
        } else {
            self.check_date(value);
        }
    }

    fn check_date(&mut self, value: Value) -> Value {
        let above = self.ins().iadd_imm(value, -FIRST_DATE);
        self.require_that(above, IntCC::UnsignedLessThanOrEqual, LAST_DATE - FIRST_DATE);
        let [year, month_and_day] = self.split(value, 10_000, LAST_DATE);
        self.require_that(month_and_day, IntCC::UnsignedLessThanOrEqual, LAST_DAY_OF_YEAR);
        let place = self.table_entry(&DAYS, month_and_day);
        let [rare, valid] = self.blocks();
        self.builder.set_cold_block(rare);
        let days_before = self.ins().iadd_imm(place, -1);
        let is_in_every_year =
            self.ins().icmp_imm(IntCC::UnsignedLessThan, days_before, LEAP_DAY - 1);
        self.ins().brif(is_in_every_year, valid, &[], rare, &[]);
        self.builder.switch_to_block(rare);
        self.require(place);
        let [century, year_of_century] = self.split(year, 100, 10_000);
        let deciding = self.ins().select(year_of_century, year, century);
        let years_since_leap = self.ins().band_imm(deciding, 3);
        self.forbid(years_since_leap);
        self.jump_and_begin(valid, valid);
        value
    }

    /// The whole periods between two numbers, which must be dates.
    pub fn between(&mut self, period: Period, from: Value, to: Value) -> Value {
        self.require_date(from);
        self.require_date(to);
        if period == Period::Day {
            let [from, to] = [from, to].map(|date| self.day_count(date));
            return self.ins().isub(to, from);
        }
        let ordered = [self.ins().smin(from, to), self.ins().smax(from, to)];
        let [(earlier, earlier_day), (later, later_day)] = ordered.map(|date| {
            let [year_and_month, day] = self.split(date, 100, LAST_DATE);
            let [year, month] = self.split(year_and_month, 100, 1_000_000);
            (self.multiply_and_add(year, 12, month), day)
        });
        let months = self.ins().isub(later, earlier);
        let days = self.ins().isub(later_day, earlier_day);
        let unfinished = self.ins().sshr_imm(days, 63);
        let months = self.ins().iadd(months, unfinished);
        let count = if period == Period::Year { self.ins().udiv_imm(months, 12) } else { months };
        let is_backwards = self.ins().icmp(IntCC::SignedLessThan, to, from);
        let negated = self.ins().ineg(count);
        self.ins().select(is_backwards, negated, count)
    }

    /// The days from some fixed date. With years that begin in March, a leap day is its year's last.
    fn day_count(&mut self, date: Value) -> Value {
        let [year, month_and_day] = self.split(date, 10_000, LAST_DATE);
        let since_march = self.ins().iadd_imm(month_and_day, -FIRST_OF_MARCH);
        let step_back = self.ins().sshr_imm(since_march, 63);
        let year = self.ins().iadd(year, step_back);
        let place = self.table_entry(&DAYS, month_and_day);
        let days = self.multiply_and_add(year, 365, place);
        let [centuries, _] = self.split(year, 100, 10_000);
        let [fourth_years, fourth_centuries] =
            [year, centuries].map(|count| self.ins().ushr_imm(count, 2));
        let leap_days = self.ins().isub(fourth_years, centuries);
        let leap_days = self.ins().iadd(leap_days, fourth_centuries);
        self.ins().iadd(days, leap_days)
    }
}
