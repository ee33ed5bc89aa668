//! Recognises the views that can run in bulk, and lists the operations that they need.

use std::ops::RangeInclusive;

use crate::codec::number::{self, Digits};
use crate::copybook::{self, Class};
use crate::ids::{EntityId, ViewId};
use crate::merge::Selection;
use crate::view::Program;
use crate::view::field::{Coding, Field};
use crate::view::program::{Action, Lookup, Number, Route, Statement, Test, Text, Value, Within};
use crate::view::syntax::{Operator, Order, Role};

/// Stands for a number or a verdict that could not be had.
pub const BAD: i64 = i64::MIN;

const WORD_BYTES: usize = 8;
/// A number of so many digits always fits a column.
const SURE_DIGITS: u32 = 18;

/// What fills one column, from earlier ones. A column has a number for each record; a lookup's
/// says whether it found one, and also has the records.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Operation {
    Input,
    Constant(i64),
    Number {
        record: usize,
        offset: usize,
        len: usize,
        kind: copybook::Number,
        digits: Digits,
    },
    /// Up to eight bytes, then `padding`. They order as unsigned numbers.
    Word {
        record: usize,
        offset: usize,
        len: usize,
        padding: u64,
    },
    /// A number as a key's word.
    KeyWord(usize),
    /// An ASOF date.
    Day(usize),
    Arithmetic(usize, Operator, usize),
    Compare {
        left: usize,
        order: Order,
        right: usize,
        unsigned: bool,
    },
    /// The second counts only where the first is not `decisive`.
    Either {
        first: usize,
        second: usize,
        decisive: i64,
    },
    InBuffer {
        slot: usize,
        entity: EntityId,
        date: Option<usize>,
    },
    InTable {
        slot: usize,
        index: usize,
        key: Vec<usize>,
        date: Option<usize>,
    },
}

/// The views of one input.
pub struct BulkPlan {
    /// The input's slot, and which records of an entity are read.
    pub slot: usize,
    pub selection: Selection,
    pub(super) operations: Vec<Operation>,
    pub(super) views: Vec<BulkView>,
}

/// One view, with a step for each statement before its columns.
pub struct BulkView {
    pub view: ViewId,
    pub steps: Vec<BulkStep>,
    pub summary: usize,
    pub key: Vec<usize>,
    /// The column that fills each cell, and the range of units that surely fit the cell.
    pub values: Vec<(usize, RangeInclusive<i64>)>,
}

pub enum BulkStep {
    Select(usize),
    Lookup { column: usize, slot: usize, counter: usize, is_required: bool },
}

impl BulkPlan {
    pub fn new(slot: usize, selection: Selection) -> Self {
        Self { slot, selection, operations: vec![Operation::Input], views: Vec::new() }
    }

    /// False, with nothing changed, if the view cannot run in bulk.
    pub fn add(&mut self, program: &Program, view: ViewId) -> bool {
        let mut reader = Translator {
            program,
            operations: self.operations.clone(),
            records: vec![(self.slot, 0)],
            is_in_summary: false,
        };
        let Some(bulk_view) = reader.bulk_view(view) else { return false };
        self.operations = reader.operations;
        self.views.push(bulk_view);
        true
    }

    /// The entities that it looks into.
    pub fn entities(&self) -> impl Iterator<Item = EntityId> {
        self.operations.iter().filter_map(|operation| match operation {
            Operation::InBuffer { entity, .. } => Some(*entity),
            _ => None,
        })
    }
}

struct Translator<'a> {
    program: &'a Program,
    operations: Vec<Operation>,
    /// The column of each slot that the view has filled.
    records: Vec<(usize, usize)>,
    /// Before the summary, a bad value must be a fault: the machine could not go on from it to a
    /// lookup in the buffer. So there, nothing is allowed that could merely overflow.
    is_in_summary: bool,
}

impl Translator<'_> {
    fn column(&mut self, operation: Operation) -> usize {
        // Lookups differ in the slots that they fill, which is nothing to their columns.
        let unslotted = |operation: &Operation| match operation.clone() {
            Operation::InBuffer { entity, date, .. } => {
                Operation::InBuffer { slot: 0, entity, date }
            }
            Operation::InTable { index, key, date, .. } => {
                Operation::InTable { slot: 0, index, key, date }
            }
            other => other,
        };
        let known =
            self.operations.iter().position(|known| unslotted(known) == unslotted(&operation));
        known.unwrap_or_else(|| {
            self.operations.push(operation);
            self.operations.len() - 1
        })
    }

    fn bulk_view(&mut self, view: ViewId) -> Option<BulkView> {
        let (write, body) = self.program.views[view].body.split_last()?;
        let Action::Write { to: Route::Summary(number), .. } = write.action else { return None };
        let summary = &self.program.summaries[number];
        let (before, columns) =
            body.split_at(body.len().checked_sub(summary.groups.len() + summary.cells.len())?);
        let steps = before.iter().map(|statement| self.step(statement)).collect::<Option<_>>()?;
        let mut bulk_view =
            BulkView { view, steps, summary: number, key: Vec::new(), values: Vec::new() };
        self.is_in_summary = true;
        for Statement { action, .. } in columns {
            // Each cell must be filled once, in its turn.
            let is_key = |to: &Field| {
                to.offset == WORD_BYTES * bulk_view.key.len() && to.offset < summary.key_len
            };
            match action {
                Action::Copy { to, from } if is_key(to) => {
                    bulk_view.key.extend(self.words(from, to, false)?)
                }
                Action::SetText(to, Text::Field(from)) if is_key(to) => {
                    bulk_view.key.extend(self.words(from, to, false)?)
                }
                Action::SetNumber(to, value) if is_key(to) => {
                    bulk_view.key.extend(self.ordered(value, to)?)
                }
                Action::SetNumber(to, value) => {
                    let (role, _) = summary
                        .cells
                        .get(bulk_view.values.len())
                        .filter(|(_, cell)| cell.start == to.offset)?;
                    bulk_view.values.push(self.cell(*role, to, value)?);
                }
                _ => return None,
            }
        }
        Some(bulk_view)
    }

    fn step(&mut self, statement: &Statement) -> Option<BulkStep> {
        let Lookup { search, required } = match &statement.action {
            Action::Select(test) => return self.test(test).map(BulkStep::Select),
            Action::Lookup(lookup) => &**lookup,
            _ => return None,
        };
        let date = match &search.as_of {
            Some(date) => {
                Some(self.scaled(date, 0).map(Operation::Day).map(|day| self.column(day))?)
            }
            None => None,
        };
        let operation = match search.within {
            Within::Buffer(entity) => {
                let key = &self.program.catalog.entities[entity].rules.key;
                (key.fields.len() == key.common_fields).then_some(Operation::InBuffer {
                    slot: search.slot,
                    entity,
                    date,
                })?
            }
            Within::Index(index) => {
                let mut key = Vec::new();
                for probe in &search.key {
                    match (&probe.value, probe.field.coding) {
                        (Value::Text(Text::Field(from)), _) => {
                            key.extend(self.words(from, &probe.field, true)?)
                        }
                        (Value::Number(value), Coding::Number(kind, _))
                            if kind.widest_digits() <= SURE_DIGITS =>
                        {
                            let units = self.scaled(value, kind.scale.into())?;
                            key.push(self.column(Operation::KeyWord(units)));
                        }
                        _ => return None,
                    }
                }
                Operation::InTable { slot: search.slot, index, key, date }
            }
            Within::Token(_) | Within::Exit => return None,
        };
        let column = self.column(operation);
        self.records.push((search.slot, column));
        Some(BulkStep::Lookup {
            column,
            slot: search.slot,
            counter: search.counter,
            is_required: required.is_some(),
        })
    }

    fn record(&self, slot: usize) -> Option<usize> {
        self.records.iter().rfind(|(known, _)| *known == slot).map(|(_, column)| *column)
    }

    /// The words of `to`, were `from` stored in it. A key's last word ends in spaces, a cell's in zeros.
    fn words(&mut self, from: &Field, to: &Field, is_key: bool) -> Option<Vec<usize>> {
        let is_plain = |field: &Field| {
            field.coding == Coding::Text { justified: false } && field.shifts.is_empty()
        };
        let record = self
            .record(from.slot)
            .filter(|_| is_plain(from) && is_plain(to) && from.len <= to.len)?;
        let space = self.program.catalog.codepage.space();
        let word = |start: usize| {
            let is_padding = |at: usize| start + at >= from.len && (is_key || start + at < to.len);
            let padding =
                u64::from_be_bytes(std::array::from_fn(
                    |at| if is_padding(at) { space } else { 0 },
                ));
            self.column(match from.len.saturating_sub(start).min(WORD_BYTES) {
                0 => Operation::Constant(padding as i64),
                len => Operation::Word { record, offset: from.offset + start, len, padding },
            })
        };
        Some((0..to.len).step_by(WORD_BYTES).map(word).collect())
    }

    /// The two words of a numeric GROUP cell, if its value is an unsigned field that surely fits.
    fn ordered(&mut self, value: &Number, to: &Field) -> Option<[usize; 2]> {
        let (Number::Field(from), Class::Number(cell)) = (value, &to.about.class) else {
            return None;
        };
        let Coding::Number(kind, _) = from.coding else { return None };
        let fits = !kind.signed && kind.widest_digits() <= SURE_DIGITS.min(cell.digits.into());
        let units =
            self.number(value).filter(|&(_, scale)| fits && scale == i32::from(cell.scale))?.0;
        // An invalid number gives a key that no row has, so the machine gets it.
        Some([self.column(Operation::Constant(i64::MIN)), units])
    }

    fn cell(
        &mut self,
        role: Role,
        to: &Field,
        value: &Number,
    ) -> Option<(usize, RangeInclusive<i64>)> {
        let (scale, fitting) = match (role, to.coding, &to.about.class) {
            (Role::Sum, Coding::Total(scale), _) => (scale, BAD + 1..=i64::MAX),
            (Role::Min | Role::Max, Coding::Ordered(scale), Class::Number(kind)) => {
                let most = 10_i64.saturating_pow(kind.digits.into()) - 1;
                (scale, if number::fits(kind, -1) { -most } else { 0 }..=most)
            }
            _ => return None,
        };
        Some((self.scaled(value, scale)?, fitting))
    }

    fn number(&mut self, number: &Number) -> Option<(usize, i32)> {
        match number {
            Number::Constant(constant) => {
                let short = constant.short().filter(|short| short.units != BAD)?;
                Some((self.column(Operation::Constant(short.units)), short.scale))
            }
            Number::Field(field) if !field.shifts.is_empty() => None,
            Number::Field(field) => {
                let Coding::Number(kind, digits) = field.coding else { return None };
                let record = self
                    .record(field.slot)
                    .filter(|_| self.is_in_summary || kind.widest_digits() <= SURE_DIGITS)?;
                let operation = Operation::Number {
                    record,
                    offset: field.offset,
                    len: field.len,
                    kind,
                    digits,
                };
                Some((self.column(operation), kind.scale.into()))
            }
            Number::Arithmetic(first, rest) if self.is_in_summary => {
                let first = self.number(first)?;
                rest.iter().try_fold(first, |left, (operator, right)| {
                    let right = self.number(right)?;
                    let (left, right, scale) = match (operator, left.1.max(right.1)) {
                        (Operator::Divide, _) => return None,
                        (Operator::Multiply, _) => (left.0, right.0, left.1 + right.1),
                        (_, scale) => {
                            (self.widened(left, scale)?, self.widened(right, scale)?, scale)
                        }
                    };
                    (scale.unsigned_abs() <= SURE_DIGITS).then(|| {
                        (self.column(Operation::Arithmetic(left, *operator, right)), scale)
                    })
                })
            }
            _ => None,
        }
    }

    fn scaled(&mut self, number: &Number, scale: i32) -> Option<usize> {
        self.number(number).and_then(|number| self.widened(number, scale))
    }

    /// The same numbers in units of a finer scale.
    fn widened(&mut self, (column, own): (usize, i32), scale: i32) -> Option<usize> {
        let factor = 10_i64.checked_pow(u32::try_from(scale - own).ok()?)?;
        let operation = match self.operations[column] {
            _ if factor == 1 => return Some(column),
            Operation::Constant(units) => Operation::Constant(units.checked_mul(factor)?),
            _ if self.is_in_summary => Operation::Arithmetic(
                column,
                Operator::Multiply,
                self.column(Operation::Constant(factor)),
            ),
            _ => return None,
        };
        Some(self.column(operation))
    }

    fn test(&mut self, test: &Test) -> Option<usize> {
        let (decisive, parts) = match test {
            Test::Found(slot) => return self.record(*slot),
            Test::Not(test) => {
                let left = self.test(test)?;
                let right = self.column(Operation::Constant(0));
                return Some(self.column(Operation::Compare {
                    left,
                    order: Order::Equal,
                    right,
                    unsigned: false,
                }));
            }
            Test::All(tests) => {
                (0, tests.iter().map(|test| self.test(test)).collect::<Option<Vec<_>>>()?)
            }
            Test::Any(tests) => {
                (1, tests.iter().map(|test| self.test(test)).collect::<Option<_>>()?)
            }
            Test::Numbers(left, order, right) => (
                1,
                right
                    .iter()
                    .map(|right| self.compare_numbers(left, *order, right))
                    .collect::<Option<_>>()?,
            ),
            Test::Texts(left, order, right) => (
                1,
                right
                    .iter()
                    .map(|right| self.compare_texts(left, *order, right))
                    .collect::<Option<_>>()?,
            ),
            _ => return None,
        };
        parts
            .into_iter()
            .reduce(|first, second| self.column(Operation::Either { first, second, decisive }))
    }

    fn compare_numbers(&mut self, left: &Number, order: Order, right: &Number) -> Option<usize> {
        let left = self.number(left)?;
        let right = self.number(right)?;
        let scale = left.1.max(right.1);
        let left = self.widened(left, scale)?;
        let right = self.widened(right, scale)?;
        Some(self.column(Operation::Compare { left, order, right, unsigned: false }))
    }

    fn compare_texts(&mut self, left: &Text, order: Order, right: &Text) -> Option<usize> {
        let space = self.program.catalog.codepage.space();
        let mut word = |text: &Text| match text {
            Text::Field(field) if field.len <= WORD_BYTES => self.words(field, field, true)?.pop(),
            Text::Constant(bytes) if bytes.len() <= WORD_BYTES => {
                let word = std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(space));
                Some(self.column(Operation::Constant(i64::from_be_bytes(word))))
            }
            _ => None,
        };
        let left = word(left)?;
        let right = word(right)?;
        Some(self.column(Operation::Compare { left, order, right, unsigned: true }))
    }
}
