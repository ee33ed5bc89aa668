//! A batch of records, and the value of each operation for each of them.

use std::ops::Range;

use super::plan::{BAD, BulkPlan, Operation};
use super::rows::BatchRows;
use crate::codec::number::{self, Digits};
use crate::codec::{DayNumber, load_word};
use crate::copybook::{Number, Storage};
use crate::error::Result;
use crate::merge::{Held, List, Walk};
use crate::view::run::dates;
use crate::view::run::stage::Stage;
use crate::view::run::table::LoadedIndex;
use crate::view::syntax::{Operator, Order};

#[derive(Default)]
struct Column<'a> {
    values: Vec<i64>,
    /// The input's records, or those that a lookup found. A miss has spaces and zeros.
    records: Vec<&'a [u8]>,
    has_bad: bool,
}

/// The versions of one entity for each key of the batch. A deletion has no record.
#[derive(Default)]
struct Versions<'a> {
    all: Vec<(DayNumber, Option<&'a [u8]>)>,
    /// The end of each key's versions in `all`.
    ends: Vec<usize>,
}

#[derive(Default)]
pub struct ColumnBatch<'a> {
    input: Vec<&'a [u8]>,
    /// The end of each common key's records in `input`.
    key_ends: Vec<usize>,
    /// The versions for each lookup in a buffer.
    versions: Vec<Versions<'a>>,
    columns: Vec<Column<'a>>,
    pub(super) rows: BatchRows,
}

impl<'a> ColumnBatch<'a> {
    pub fn len(&self) -> usize {
        self.input.len()
    }

    pub fn input(&self, row: usize) -> &'a [u8] {
        self.input[row]
    }

    pub(super) fn values(&self, column: usize) -> &[i64] {
        &self.columns[column].values
    }

    pub(super) fn has_bad(&self, column: usize) -> bool {
        self.columns[column].has_bad
    }

    pub(super) fn is_all_ones(&self, column: usize) -> bool {
        self.values(column).iter().fold(0, |others, value| others | (value ^ 1)) == 0
    }

    pub(super) fn record(&self, column: usize, row: usize) -> &'a [u8] {
        self.columns[column].records[row]
    }

    pub fn clear(&mut self) {
        self.input.clear();
        self.key_ends.clear();
        for versions in &mut self.versions {
            versions.all.clear();
            versions.ends.clear();
        }
    }

    pub fn add_records(&mut self, records: impl Iterator<Item = &'a [u8]>) {
        self.input.extend(records);
    }

    /// Adds the current key's `list`, with what its lookups may find. False, with nothing added, if
    /// any of that was made in this pass, and so will not outlive the key.
    #[inline]
    pub fn add_key(
        &mut self,
        bulk_plan: &BulkPlan,
        list: &List<'a>,
        walk: &mut Walk<'a, '_>,
    ) -> Result<bool> {
        let mut is_lent = list.is_lent();
        for entity in bulk_plan.entities() {
            is_lent &= walk.buffer(entity.into())?.is_lent();
        }
        if !is_lent {
            return Ok(false);
        }
        self.input.extend(list.items.iter().map(|held| held.lent().unwrap_or_default()));
        self.key_ends.push(self.input.len());
        for (at, entity) in bulk_plan.entities().enumerate() {
            if at == self.versions.len() {
                self.versions.push(Versions::default());
            }
            let Versions { all, ends } = &mut self.versions[at];
            all.extend(
                walk.buffer(entity.into())?
                    .versions()
                    .map(|(date, held)| (date, held.and_then(Held::lent))),
            );
            ends.push(all.len());
        }
        Ok(true)
    }

    pub(super) fn work_out(&mut self, bulk_plan: &BulkPlan, stage: &'a Stage<'a>) {
        let Self { input, key_ends, versions, columns, .. } = self;
        columns.resize_with(bulk_plan.operations.len(), Column::default);
        let mut versions = versions.iter();
        let today = vec![stage.today.0.into(); input.len()];
        for (at, operation) in bulk_plan.operations.iter().enumerate() {
            let (earlier, [column, ..]) = columns.split_at_mut(at) else {
                unreachable!("it has a column")
            };
            let Column { values, records, .. } = column;
            values.clear();
            records.clear();
            let days = |date: Option<usize>| date.map_or(&today[..], |date| &earlier[date].values);
            let mut found = |slot: usize| {
                values.resize(input.len(), 0);
                records.resize(input.len(), &stage.run.program.slots[slot].initial);
            };
            match *operation {
                Operation::InBuffer { slot, date, .. } => {
                    found(slot);
                    let versions = versions.next().expect("each lookup has its versions");
                    column.find_versions(versions, key_ends, days(date));
                }
                Operation::InTable { slot, index, ref key, date } => {
                    found(slot);
                    let words: Vec<_> = key.iter().map(|&word| &earlier[word].values[..]).collect();
                    column.find_rows(stage.run.loaded_index(index), &words, days(date));
                    for &word in key {
                        if let Operation::KeyWord(number) = bulk_plan.operations[word] {
                            column.spoil(&earlier[number]);
                        }
                    }
                }
                Operation::Input => {
                    records.extend_from_slice(input);
                    values.resize(input.len(), 1);
                }
                _ => compute(operation, earlier, values),
            }
            if let Operation::InBuffer { date: Some(date), .. }
            | Operation::InTable { date: Some(date), .. } = *operation
            {
                column.spoil(&earlier[date]);
            }
            column.has_bad = column.values.iter().fold(false, |any, &value| any | (value == BAD));
        }
    }
}

impl<'a> Column<'a> {
    #[inline(always)]
    fn put(&mut self, row: usize, found: Option<&'a [u8]>) {
        if let Some(record) = found {
            self.values[row] = 1;
            self.records[row] = record;
        }
    }

    fn find_versions(
        &mut self,
        Versions { all, ends }: &Versions<'a>,
        key_ends: &[usize],
        days: &[i64],
    ) {
        let mut first_row = 0;
        let mut start = 0;
        for (&key_end, &end) in key_ends.iter().zip(ends) {
            let versions = &all[std::mem::replace(&mut start, end)..end];
            let mut by_then = 0;
            let rows = std::mem::replace(&mut first_row, key_end)..key_end;
            for (row, &day) in rows.clone().zip(&days[rows]) {
                // A key's records are mostly in order of date, so the last answer usually stands.
                let is_by_then = |(date, _): &(DayNumber, _)| i64::from(date.0) <= day;
                if versions.get(by_then).is_some_and(is_by_then)
                    || !versions[..by_then].last().is_none_or(is_by_then)
                {
                    by_then = versions.partition_point(is_by_then);
                }
                self.put(row, versions[..by_then].last().and_then(|(_, record)| *record));
            }
        }
    }

    fn find_rows(&mut self, loaded: &'a LoadedIndex, key: &[&[i64]], days: &[i64]) {
        let mut words = vec![0; key.len()];
        let mut found = None;
        for row in 0..days.len() {
            let repeats = |column: &[i64]| column[row] == column[row - 1];
            if row == 0 || !repeats(days) || !key.iter().copied().all(repeats) {
                words.iter_mut().zip(key).for_each(|(word, column)| *word = column[row] as u64);
                found = loaded.in_force(&words, DayNumber(days[row] as u32));
            }
            self.put(row, found);
        }
    }

    /// Is bad wherever `cause` is.
    fn spoil(&mut self, cause: &Self) {
        if cause.has_bad {
            let pairs = self.values.iter_mut().zip(&cause.values);
            pairs.filter(|(_, cause)| **cause == BAD).for_each(|(value, _)| *value = BAD);
        }
    }
}

fn compute(operation: &Operation, earlier: &[Column], out: &mut Vec<i64>) {
    let of = |column: usize| earlier[column].values.iter().copied();
    match *operation {
        Operation::Constant(value) => out.resize(earlier[0].values.len(), value),
        Operation::Number { record, offset, len, kind, digits } => {
            read_numbers(&earlier[record], offset..offset + len, kind, digits, out)
        }
        Operation::Word { record, offset, len, padding } => {
            let records = earlier[record].records.iter();
            let kept = u64::MAX << (64 - 8 * len);
            out.extend(records.map(|record| match record[offset..].first_chunk() {
                Some(word) => (u64::from_be_bytes(*word) & kept | padding) as i64,
                None => {
                    (load_word(&record[offset..offset + len]) << (64 - 8 * len) | padding) as i64
                }
            }));
        }
        Operation::KeyWord(number) => out.extend(of(number).map(|units| units ^ i64::MIN)),
        Operation::Day(number) => {
            out.extend(of(number).map(|digits| dates::day(digits).map_or(BAD, |day| day.0.into())))
        }
        Operation::Arithmetic(left, operator, right) => {
            out.extend(of(left).zip(of(right)).map(|(a, b)| {
                let result = match operator {
                    Operator::Add => a.checked_add(b),
                    Operator::Subtract => a.checked_sub(b),
                    _ => a.checked_mul(b),
                };
                result.filter(|_| a != BAD && b != BAD).unwrap_or(BAD)
            }))
        }
        Operation::Compare { left, order, right, unsigned } => {
            let [below, equal, above] =
                [-1, 0, 1].map(|sign: i8| i64::from(Order::holds(order, sign.cmp(&0))));
            let flip = if unsigned { i64::MIN } else { 0 };
            out.extend(of(left).zip(of(right)).map(|(a, b)| {
                let verdict = i64::from(a ^ flip < b ^ flip) & below
                    | i64::from(a == b) & equal
                    | i64::from(a ^ flip > b ^ flip) & above;
                if !unsigned && (a == BAD || b == BAD) { BAD } else { verdict }
            }));
        }
        Operation::Either { first, second, decisive } => {
            out.extend(
                of(first)
                    .zip(of(second))
                    .map(|(a, b)| if a == decisive || a == BAD { a } else { b }),
            );
        }
        Operation::Input | Operation::InBuffer { .. } | Operation::InTable { .. } => {
            unreachable!("it has records")
        }
    }
}

fn read_numbers(
    of: &Column,
    bytes: Range<usize>,
    kind: Number,
    digits: Digits,
    out: &mut Vec<i64>,
) {
    let rarely = |bytes: &[u8], found: i64| match number::read_rare(&kind, bytes, digits) {
        Some(units) => units.try_into().unwrap_or(BAD),
        None if found == 1 => BAD,
        None => 0,
    };
    let fields =
        of.records.iter().zip(&of.values).map(|(record, &found)| (&record[bytes.clone()], found));
    #[inline(always)]
    fn read<'r>(
        fields: impl Iterator<Item = (&'r [u8], i64)>,
        (kind, digits): (Number, Digits),
        rarely: impl Fn(&[u8], i64) -> i64,
        out: &mut [i64],
    ) {
        for (value, (bytes, found)) in out.iter_mut().zip(fields) {
            *value =
                number::read_short(&kind, bytes, digits).unwrap_or_else(|| rarely(bytes, found));
        }
    }
    out.resize(of.records.len(), 0);
    // Naming the storage in each arm gives each a loop without the choice in it.
    match kind.storage {
        Storage::Packed => {
            read(fields, (Number { storage: Storage::Packed, ..kind }, digits), rarely, out)
        }
        Storage::Zoned(sign) => {
            read(fields, (Number { storage: Storage::Zoned(sign), ..kind }, digits), rarely, out)
        }
        Storage::Binary => read(fields, (kind, digits), rarely, out),
    }
}
