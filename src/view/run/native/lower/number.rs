//! Arithmetic in machine words, at scales that are known when compiling.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlags, Value};

use super::builder::{Lowering, Place, power_of_ten, refer_to};
use super::digits::{bounds, is_supported};
use super::facts::Fact;
use crate::codec::{Exact, QUOTIENT_SCALE, Rounding};
use crate::copybook::{Class, Storage};
use crate::view::field::{Coding, Field};
use crate::view::program::Number;
use crate::view::run::dates;
use crate::view::run::native::callbacks;
use crate::view::run::native::scales::MAX_SCALE;
use crate::view::summary_cell::{TOTAL_BYTES, WORD_BYTES};
use crate::view::syntax::Operator;

/// With no more decimals than this, a number that fits a word cannot outgrow the interpreter.
const MAX_DECIMALS: i32 = 2 * QUOTIENT_SCALE;

static POWERS: [i64; MAX_SCALE as usize + 1] = {
    let mut powers = [1; MAX_SCALE as usize + 1];
    let mut at = 1;
    while at < powers.len() {
        powers[at] = 10 * powers[at - 1];
        at += 1;
    }
    powers
};

/// A number: `units` times ten to the power of minus `scale`.
#[derive(Clone, Copy)]
pub struct Scaled {
    pub units: Value,
    pub scale: i32,
    /// The scale that the interpreter would give it, which TEXT and messages show. It is
    /// `most_decimals`, unless it depends on a variable's and is in `decimals`.
    most_decimals: i32,
    decimals: Option<Value>,
}

impl Scaled {
    fn new(units: Value, scale: i32) -> Option<Self> {
        let number = Self { units, scale, most_decimals: scale, decimals: None };
        (0..=MAX_SCALE).contains(&scale).then_some(number)
    }

    pub fn whole(self) -> Option<Value> {
        (self.scale == 0).then_some(self.units)
    }
}

/// The number that a product must have for a factor, to equal a quotient by `divisor` exactly.
fn reciprocal(divisor: &Number) -> Option<Exact> {
    let Number::Constant(divisor) = divisor else { return None };
    let divisor = divisor.short().filter(|divisor| divisor.units > 0 && divisor.scale >= 0)?;
    let places = (divisor.scale..=MAX_SCALE).find(|&at| power_of_ten(at) % divisor.units == 0)?;
    Some(Exact::new((power_of_ten(places) / divisor.units).into(), places - divisor.scale))
}

impl<'a> Lowering<'_, 'a> {
    pub fn number(&mut self, number: &'a Number) -> Option<Scaled> {
        match number {
            Number::Constant(constant) => self.constant(*constant),
            Number::Variable(variable) => Some(self.variable(*variable)),
            Number::Field(field) => self
                .field_number(field)
                .or_else(|| self.ask_for_number(number, field.about.class.precision()?.1.into())),
            Number::Arithmetic(first, rest) => self.arithmetic(first, rest),
            Number::Negative(operand) | Number::Abs(operand) => {
                let value = self.number(operand)?;
                self.require_within(value.units, -i64::MAX, i64::MAX);
                let units = match number {
                    Number::Abs(_) => self.ins().iabs(value.units),
                    _ => self.ins().ineg(value.units),
                };
                Some(Scaled { units, ..value })
            }
            Number::Mod(operands) => self.modulo(operands),
            Number::Extreme(side, all) => {
                all[1..].iter().try_fold(self.number(&all[0])?, |a, next| {
                    let b = self.number(next)?;
                    let [first, second] = self.aligned(a, b)?;
                    let units = if side.is_lt() {
                        self.ins().smin(first, second)
                    } else {
                        self.ins().smax(first, second)
                    };
                    self.result(units, a, Operator::Add, b)
                })
            }
            Number::Power(_) => None,
            Number::Rounded(rounding, operands) => {
                let scale = i32::try_from(operands[1].whole_constant()?).ok()?;
                let is_usual = *rounding != Rounding::HalfToEven;
                match is_usual.then(|| self.units_at(&operands[0], scale, *rounding)).flatten() {
                    Some(units) => Scaled::new(units, scale),
                    None => self.ask_for_number(number, scale),
                }
            }
            Number::Between(period, operands) => {
                let from = self.number(&operands[0])?.whole()?;
                let to = self.number(&operands[1])?.whole()?;
                Scaled::new(self.between(*period, from, to), 0)
            }
            Number::RunDate(period, count) => match **count {
                Number::Constant(count) => {
                    self.constant(dates::moved(self.stage.run.options.date, *period, count).ok()?)
                }
                _ => self.ask_for_number(number, 0),
            },
            Number::Parsed(_)
            | Number::Date(..)
            | Number::DateOfParts(_)
            | Number::Length(_)
            | Number::Position(_)
            | Number::Moved(..)
            | Number::MonthEnd(_)
            | Number::FiscalYear(_)
            | Number::FiscalMonth(_)
            | Number::Weekday(_) => self.ask_for_number(number, 0),
        }
    }

    fn constant(&mut self, constant: Exact) -> Option<Scaled> {
        let constant = constant.short()?;
        Scaled::new(self.word(constant.units), constant.scale)
    }

    fn ask_for_number(&mut self, number: &'a Number, scale: i32) -> Option<Scaled> {
        let reference = refer_to(&mut self.references.numbers, number);
        let wanted = self.word(scale.into());
        Scaled::new(self.ask(callbacks::number, reference, &[wanted]), scale)
    }

    pub fn field_number(&mut self, field: &Field) -> Option<Scaled> {
        let Coding::Number(kind, digits) = &field.coding else { return None };
        let is_plain = is_supported(kind) && kind.byte_len() == field.len;
        let place = is_plain.then(|| self.place(field))??;
        let read = |own: &mut Self| own.read_digits(kind, *digits, place);
        let units = if field.shifts.is_empty() {
            let Place { base: record, offset, .. } = place;
            self.checked_fact(Fact::Number { record, offset, coding: field.coding }, read)
        } else {
            read(self)
        };
        if kind.storage != Storage::Binary || field.len < WORD_BYTES {
            self.ranges.insert(units, bounds(kind, u128::MAX));
        }
        Scaled::new(units, kind.scale.into())
    }

    /// The places of a variable's units, which are four words with the lowest first, and its scale.
    fn variable_places(&self, variable: usize) -> [Place; 2] {
        assert!(variable < self.stage.run.program.numbers);
        let start = Place::at(self.arguments.numbers).plus(variable * size_of::<Exact>());
        [offset_of!(Exact, units), offset_of!(Exact, scale)].map(|offset| start.plus(offset))
    }

    pub fn variable(&mut self, variable: usize) -> Scaled {
        let [units_place, scale_place] = self.variable_places(variable);
        let mut units = self.load(I64, units_place);
        let sign = self.ins().sshr_imm(units, 63);
        let mut is_wide = self.word(0);
        for offset in (WORD_BYTES..TOTAL_BYTES).step_by(WORD_BYTES) {
            let word = self.load(I64, units_place.plus(offset));
            let differs = self.ins().bxor(word, sign);
            is_wide = self.ins().bor(is_wide, differs);
        }
        self.forbid(is_wide);
        let scale = self.scales.of_variable(variable);
        let decimals = self.load(I32, scale_place);
        let decimals = self.ins().sextend(I64, decimals);
        self.require_within(decimals, 0, scale.into());
        if scale > 0 {
            let factor = self.power_between(decimals, scale);
            units = self.product(units, factor);
        }
        Scaled { units, scale, most_decimals: scale, decimals: (scale > 0).then_some(decimals) }
    }

    /// Ten to the power of `scale` less `decimals`, which are from zero to `scale`.
    fn power_between(&mut self, decimals: Value, scale: i32) -> Value {
        let last = self.address_of(&raw const POWERS[scale as usize]);
        let back = self.ins().imul_imm(decimals, WORD_BYTES as i64);
        let address = self.ins().isub(last, back);
        self.ins().load(I64, MemFlags::trusted().with_readonly(), address, 0)
    }

    pub fn let_number(&mut self, variable: usize, number: &'a Number) -> Option<()> {
        let value = self.number(number).filter(|value| value.most_decimals == value.scale)?;
        let (units, decimals) = match value.decimals {
            Some(decimals) => {
                let factor = self.power_between(decimals, value.scale);
                (self.ins().sdiv(value.units, factor), decimals)
            }
            None => (value.units, self.word(value.scale.into())),
        };
        self.set_variable(variable, units, decimals);
        Some(())
    }

    pub fn set_variable(&mut self, variable: usize, units: Value, scale: Value) {
        let [units_place, scale_place] = self.variable_places(variable);
        self.store_wide(units, units_place);
        let scale = self.ins().ireduce(I32, scale);
        self.store(scale, scale_place);
    }

    fn store_wide(&mut self, units: Value, place: Place) {
        let sign = self.ins().sshr_imm(units, 63);
        self.store(units, place);
        (WORD_BYTES..TOTAL_BYTES)
            .step_by(WORD_BYTES)
            .for_each(|at| self.store(sign, place.plus(at)));
    }

    fn product(&mut self, a: Value, b: Value) -> Value {
        self.combine(a, Operator::Multiply, b)
    }

    /// `units` times ten to the power of `places`, unless those are negative.
    pub fn raised(&mut self, units: Value, places: i32) -> Option<Value> {
        let factor = self.word(*POWERS.get(usize::try_from(places).ok()?)?);
        Some(if places == 0 { units } else { self.product(units, factor) })
    }

    /// The units of both numbers at the finer scale.
    pub fn aligned(&mut self, a: Scaled, b: Scaled) -> Option<[Value; 2]> {
        let scale = a.scale.max(b.scale);
        Some([self.raised(a.units, scale - a.scale)?, self.raised(b.units, scale - b.scale)?])
    }

    /// The result of `operator` on `a` and `b`, given its units.
    fn result(&mut self, units: Value, a: Scaled, operator: Operator, b: Scaled) -> Option<Scaled> {
        let multiplies = operator == Operator::Multiply;
        let combine = |a: i32, b: i32| if multiplies { a + b } else { a.max(b) };
        let decimals = a.decimals.or(b.decimals).map(|_| {
            let [a, b] = [a, b]
                .map(|own| own.decimals.unwrap_or_else(|| self.word(own.most_decimals.into())));
            if multiplies { self.ins().iadd(a, b) } else { self.ins().smax(a, b) }
        });
        let most_decimals = combine(a.most_decimals, b.most_decimals);
        let result = Scaled::new(units, combine(a.scale, b.scale))?;
        (most_decimals <= MAX_DECIMALS).then_some(Scaled { most_decimals, decimals, ..result })
    }

    fn arithmetic(&mut self, first: &'a Number, rest: &'a [(Operator, Number)]) -> Option<Scaled> {
        rest.iter().try_fold(self.number(first)?, |a, (operator, next)| {
            if *operator == Operator::Divide {
                let factor = self.constant(reciprocal(next)?)?;
                let quotient =
                    Scaled::new(self.product(a.units, factor.units), a.scale + factor.scale)?;
                return Some(Scaled { most_decimals: QUOTIENT_SCALE, ..quotient });
            }
            let b = self.number(next)?;
            let units = if *operator == Operator::Multiply {
                self.product(a.units, b.units)
            } else {
                let [a, b] = self.aligned(a, b)?;
                self.combine(a, *operator, b)
            };
            self.result(units, a, *operator, b)
        })
    }

    fn modulo(&mut self, [dividend, modulus]: &'a [Number; 2]) -> Option<Scaled> {
        let a = self.number(dividend)?;
        let b = self.number(modulus)?;
        let [dividend, modulus] = self.aligned(a, b)?;
        self.require_that(modulus, IntCC::SignedGreaterThan, 0);
        let rest = self.ins().srem(dividend, modulus);
        let sign = self.ins().sshr_imm(rest, 63);
        let correction = self.ins().band(sign, modulus);
        let units = self.ins().iadd(rest, correction);
        self.result(units, a, Operator::Add, b)
    }

    /// The units of `number` at `scale`. A last division is done at that scale. This gives what the
    /// interpreter's quotient of 20 decimals does, because the half that decides has fewer.
    fn units_at(&mut self, number: &'a Number, scale: i32, rounding: Rounding) -> Option<Value> {
        if !(0..=MAX_SCALE).contains(&scale) {
            return None;
        }
        let (dividend, divisor) = match number {
            Number::Arithmetic(first, steps)
                if let [before @ .., (Operator::Divide, divisor)] = &steps[..] =>
            {
                (self.arithmetic(first, before)?, self.number(divisor)?)
            }
            _ => match self.number(number)? {
                value if value.scale <= scale => {
                    return self.raised(value.units, scale - value.scale);
                }
                value => (value, Scaled::new(self.word(1), 0)?),
            },
        };
        let places = scale + divisor.scale - dividend.scale;
        let dividend = self.raised(dividend.units, places.max(0))?;
        let divisor = match self.known(divisor.units) {
            Some(units) => self.word(units.checked_mul(*POWERS.get((-places).max(0) as usize)?)?),
            None => self.raised(divisor.units, (-places).max(0))?,
        };
        Some(self.quotient(dividend, divisor, rounding))
    }

    /// Divides the magnitudes as unsigned words, in which adding half the divisor cannot overflow.
    fn quotient(&mut self, dividend: Value, divisor: Value, rounding: Rounding) -> Value {
        let (least, most) = self.range(dividend);
        let signs = self.ins().bxor(dividend, divisor);
        let sign = self.ins().sshr_imm(signs, 63);
        let mut dividend = self.ins().iabs(dividend);
        let constant = self.known(divisor).map(i64::unsigned_abs).filter(|&units| units > 0);
        let divisor = match constant {
            Some(units) => self.word(units as i64),
            None => {
                self.require(divisor);
                self.ins().iabs(divisor)
            }
        };
        if rounding == Rounding::HalfAwayFromZero {
            let half = self.ins().ushr_imm(divisor, 1);
            dividend = self.ins().iadd(dividend, half);
        }
        let largest = least.unsigned_abs().max(most.unsigned_abs());
        let magnitude = match constant {
            Some(units) => self.divided(dividend, units, largest.saturating_add(units)),
            None => self.ins().udiv(dividend, divisor),
        };
        let largest = largest / constant.unwrap_or(1) + 1;
        let largest = i64::try_from(largest).unwrap_or_else(|_| {
            self.require_that(magnitude, IntCC::SignedGreaterThanOrEqual, 0);
            i64::MAX
        });
        let flipped = self.ins().bxor(magnitude, sign);
        let quotient = self.ins().isub(flipped, sign);
        self.ranges.insert(quotient, (-largest, largest));
        quotient
    }

    pub fn set_number(&mut self, field: &Field, number: &'a Number) -> Option<()> {
        let scale = match field.coding {
            Coding::Number(kind, _) if is_supported(&kind) && kind.byte_len() == field.len => {
                kind.scale.into()
            }
            Coding::Total(scale) if field.len == TOTAL_BYTES => scale,
            Coding::Ordered(scale) if field.len == 2 * WORD_BYTES => scale,
            _ => return None,
        };
        let units = self.units_at(number, scale, Rounding::Cut)?;
        if let (Coding::Number(kind, _), _) | (Coding::Ordered(_), Class::Number(kind)) =
            (&field.coding, &field.about.class)
        {
            let (least, most) = bounds(kind, field.limit);
            self.require_within(units, least, most);
        }
        let place = self.place_to_change(field)?;
        match &field.coding {
            Coding::Number(kind, digits) => {
                let twin = match number {
                    Number::Field(from) if from.coding == field.coding && from.len == field.len => {
                        self.place(from)
                    }
                    _ => None,
                };
                if twin.and_then(|from| self.copy_digits(kind, units, from, place)).is_none() {
                    self.write_digits(kind, *digits, units, place);
                }
            }
            Coding::Total(_) => self.store_wide(units, place),
            _ => {
                let sign = self.ins().sshr_imm(units, 63);
                let high = self.ins().bxor_imm(sign, i64::MIN);
                self.store_word(high, place, WORD_BYTES);
                self.store_word(units, place.plus(WORD_BYTES), WORD_BYTES);
            }
        }
        Some(())
    }
}
