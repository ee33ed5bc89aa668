//! Decimal arithmetic that loses nothing: up to 76 digits, and an error past them.

use std::cmp::Ordering;
use std::fmt;
use std::sync::LazyLock;

pub use ethnum::I256 as Wide;

use super::Decimal;

const MAX_DIGITS: usize = 76;
pub const QUOTIENT_SCALE: i32 = 20;
const POWER_SCALE: i32 = 30;

static POWERS: LazyLock<[Wide; MAX_DIGITS + 1]> =
    LazyLock::new(|| std::array::from_fn(|power| Wide::new(10).pow(power as u32)));

/// A number: `units` times ten to the power of minus `scale`. An operation gives `None` when
/// its result would have too many digits. `==` tells 1.0 from 1.00, and [`compare`](Self::compare) does not.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Exact {
    pub units: Wide,
    pub scale: i32,
}

/// What becomes of the decimals that a scale has no room for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Cut,
    HalfAwayFromZero,
    HalfToEven,
}

/// `units` as a machine word, if they fit. Nearly all amounts do, and are then far faster.
#[inline(always)]
fn short(units: Wide) -> Option<i64> {
    let low = units.as_i64();
    (Wide::from(low) == units).then_some(low)
}

#[inline(always)]
fn narrow(units: Wide) -> Option<i128> {
    let low = units.as_i128();
    (Wide::new(low) == units).then_some(low)
}

#[inline(always)]
fn product(a: Wide, b: Wide) -> Option<Wide> {
    match (short(a), short(b)) {
        (Some(a), Some(b)) => Some(Wide::new(i128::from(a) * i128::from(b))),
        _ => a.checked_mul(b).and_then(bounded),
    }
}

/// `units`, unless they have too many digits.
#[inline]
fn bounded(units: Wide) -> Option<Wide> {
    (narrow(units).is_some() || units.unsigned_abs() < POWERS[MAX_DIGITS].as_u256())
        .then_some(units)
}

/// The quotient, cut towards zero, and the remainder.
#[inline]
fn divide(a: Wide, b: Wide) -> (Wide, Wide) {
    match (short(a), short(b)) {
        (Some(a), Some(b @ 1..)) => ((a / b).into(), (a % b).into()),
        _ => a.div_rem(b),
    }
}

/// `units` times ten to the power of `places`.
#[inline(always)]
fn shifted(units: Wide, places: u32) -> Option<Wide> {
    if places == 0 || units == 0 {
        Some(units)
    } else {
        product(units, *POWERS.get(places as usize)?)
    }
}

impl Exact {
    #[inline(always)]
    pub fn new(units: i128, scale: i32) -> Self {
        Self { units: Wide::new(units), scale }
    }

    #[cfg(any(feature = "jit", test))]
    #[inline(always)]
    pub fn short(&self) -> Option<super::Short> {
        Some(super::Short { units: short(self.units)?, scale: self.scale })
    }

    pub fn is_zero(self) -> bool {
        self.units == 0
    }

    /// Both numbers in units of the finer scale, and that scale.
    #[inline(always)]
    fn aligned(self, other: Self) -> Option<(Wide, Wide, i32)> {
        let scale = self.scale.max(other.scale);
        let units = |number: Self| shifted(number.units, scale.abs_diff(number.scale));
        Some((units(self)?, units(other)?, scale))
    }

    #[inline]
    pub fn add(self, other: Self) -> Option<Self> {
        let (a, b, scale) = self.aligned(other)?;
        Some(Self { units: bounded(a + b)?, scale })
    }

    #[inline]
    pub fn negated(self) -> Self {
        Self { units: -self.units, ..self }
    }

    pub fn abs(self) -> Self {
        Self { units: self.units.abs(), ..self }
    }

    /// The product. One that would have more than 76 digits loses decimals.
    #[inline]
    pub fn multiply(self, other: Self) -> Option<Self> {
        let exactly = |a: Self, b: Self| {
            let scale = Some(a.scale + b.scale).filter(|scale| scale.abs() <= MAX_DIGITS as i32)?;
            Some(Self { units: product(a.units, b.units)?, scale })
        };
        exactly(self, other).or_else(|| {
            let factors = [self.trimmed(), other.trimmed()];
            if let product @ Some(_) = exactly(factors[0], factors[1]) {
                return product;
            }
            let mut sizes = factors.map(|own| (own.digits(), own.scale));
            let is_too_long =
                |[a, b]: [(i32, i32); 2]| (a.0 + b.0).max(a.1 + b.1) > MAX_DIGITS as i32;
            while is_too_long(sizes) {
                // The longer factor loses a decimal, since that changes the product least.
                let (digits, scale) = sizes.iter_mut().filter(|(_, scale)| *scale > 0).max()?;
                *digits -= 1;
                *scale -= 1;
            }
            let [a, b] = [0, 1].map(|at| factors[at].rescaled(sizes[at].1, Rounding::Cut));
            exactly(a?, b?)
        })
    }

    fn digits(self) -> i32 {
        POWERS.partition_point(|power| *power <= self.units.abs()) as i32
    }

    /// The number to a whole power, cut to 30 decimals. Zero must have no negative `exponent`.
    pub fn power(self, exponent: i32) -> Option<Self> {
        let one = Self::new(1, 0);
        let times = exponent.unsigned_abs();
        let power = (0..u32::BITS - times.leading_zeros()).rev().try_fold(one, |power, bit| {
            let squared = power.multiply(power)?;
            if times >> bit & 1 == 1 { squared.multiply(self) } else { Some(squared) }
        })?;
        let cut_to = |scale: i32| power.rescaled(power.scale.min(scale), Rounding::Cut);
        if exponent >= 0 {
            return cut_to(POWER_SCALE);
        }
        // The divisor keeps as many decimals as the division has room for.
        one.divide(cut_to(75 - QUOTIENT_SCALE).filter(|own| !own.is_zero())?)
    }

    /// The quotient, cut to 20 decimals. `other` must not be zero.
    pub fn divide(self, other: Self) -> Option<Self> {
        let quotient = |a: Self, b: Self| {
            let places = QUOTIENT_SCALE + b.scale - a.scale;
            let dividend = shifted(a.units, places.max(0) as u32)?;
            let divisor = shifted(b.units, (-places).max(0) as u32)?;
            Some(Self { units: divide(dividend, divisor).0, scale: QUOTIENT_SCALE })
        };
        quotient(self, other).or_else(|| quotient(self.trimmed(), other.trimmed()))
    }

    /// The remainder with the sign of `other`, as COBOL's MOD gives it. `other` must not be zero.
    pub fn modulo(self, other: Self) -> Option<Self> {
        let (a, b, scale) = self.aligned(other)?;
        let (_, rest) = divide(a, b);
        Some(Self {
            units: if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest },
            scale,
        })
    }

    /// The same number without zeros at the end of its decimals. Quotients have many.
    #[cold]
    pub fn trimmed(mut self) -> Self {
        while self.scale > 0 && self.units % 10 == 0 {
            self = Self { units: self.units / 10, scale: self.scale - 1 };
        }
        self
    }

    #[inline]
    pub fn rescaled(self, scale: i32, rounding: Rounding) -> Option<Self> {
        let places = scale.abs_diff(self.scale);
        if scale >= self.scale {
            return Some(Self { units: shifted(self.units, places)?, scale });
        }
        let Some(&unit) = POWERS.get(places as usize) else {
            return Some(Self::new(0, scale));
        };
        let (mut units, rest) = divide(self.units, unit);
        let beyond_half = rest.abs().cmp(&(unit - rest.abs()));
        let goes_away = match rounding {
            Rounding::Cut => false,
            Rounding::HalfAwayFromZero => beyond_half.is_ge(),
            Rounding::HalfToEven => beyond_half.is_gt() || beyond_half.is_eq() && units & 1 == 1,
        };
        if goes_away {
            units += rest.signum();
        }
        Some(Self { units, scale })
    }

    /// Its units at `scale`, with further decimals cut off.
    #[inline]
    pub fn cut_to(self, scale: i32) -> Option<i128> {
        narrow(self.rescaled(scale, Rounding::Cut)?.units)
    }

    /// Its units at `scale`, if no digit is lost.
    #[inline]
    pub fn units_at(self, scale: i32) -> Option<i128> {
        self.cut_to(scale)
            .filter(|&units| scale >= self.scale || self.compare(Self::new(units, scale)).is_eq())
    }

    #[inline]
    pub fn compare(self, other: Self) -> Ordering {
        match self.aligned(other) {
            Some((a, b, _)) => a.cmp(&b),
            // The one that outgrew its digits is the further from zero.
            None if self.scale < other.scale => self.units.cmp(&Wide::ZERO),
            None => Wide::ZERO.cmp(&other.units),
        }
    }
}

impl From<Decimal> for Exact {
    fn from(decimal: Decimal) -> Self {
        Self::new(decimal.units, decimal.scale)
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.append(&mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

impl Exact {
    /// Appends every digit, with exactly `scale` decimals.
    pub fn append(self, out: &mut Vec<u8>) {
        match narrow(self.units) {
            Some(units) => Decimal { units, scale: self.scale }.append(out),
            None => {
                out.extend((self.units < 0).then_some(b'-'));
                super::decimal::append_digits(
                    &self.units.unsigned_abs().to_string(),
                    self.scale,
                    out,
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Exact {
        text.parse::<Decimal>().unwrap().into()
    }

    #[test]
    fn a_number_is_short_if_it_fits_a_word() {
        let units = |text: &str| number(text).short().map(|short| short.units);
        assert_eq!(units("-92233720368547758.07"), Some(-i64::MAX));
        assert_eq!(units("92233720368547758.08"), None);
    }

    #[test]
    fn results_have_every_digit() {
        let nines = "9".repeat(38);
        type Operation = fn(Exact, Exact) -> Option<Exact>;
        let cases: &[(&str, Operation, &str, &str)] = &[
            ("0.1", Exact::add, "0.20", "0.30"),
            ("-1.05", Exact::multiply, "2.5", "-2.625"),
            ("2", Exact::divide, "3", "0.66666666666666666666"),
            ("-1", Exact::divide, "0.08", "-12.50000000000000000000"),
            ("-11", Exact::modulo, "5", "4"),
            ("11", Exact::modulo, "-5", "-4"),
            ("-10", Exact::modulo, "5", "0"),
            ("5.5", Exact::modulo, "2", "1.5"),
            (&nines, Exact::multiply, &nines, &format!("{}8{}1", &nines[1..], "0".repeat(37))),
        ];
        for &(a, operation, b, result) in cases {
            assert_eq!(operation(number(a), number(b)).unwrap().to_string(), result);
        }
    }

    #[test]
    fn a_result_past_76_digits_is_refused_and_still_compares() {
        let large = number(&"9".repeat(38));
        let largest = large.multiply(large).unwrap();
        assert!(largest.multiply(number("2")).is_none());
        assert!(largest.add(largest).is_none());
        assert!(largest.divide(number("3")).is_none());
        assert_eq!(largest.compare(number("0.001")), Ordering::Greater);
        assert_eq!(number("0.001").compare(largest.negated()), Ordering::Greater);
    }

    #[test]
    fn trailing_zeros_do_not_count_against_the_limit() {
        let half = number("1").divide(number("2")).unwrap();
        let power = (0..9).try_fold(half, |product, _| product.multiply(half)).unwrap();
        assert_eq!(power.trimmed().to_string(), "0.0009765625");
    }

    #[test]
    fn halves_round_away_from_zero_and_cuts_go_towards_it() {
        for (text, scale, cut, rounded) in [
            ("2.345", 2, "2.34", "2.35"),
            ("-2.345", 2, "-2.34", "-2.35"),
            ("-2.344", 2, "-2.34", "-2.34"),
            ("1550", -2, "1500", "1600"),
            ("7", 1, "7.0", "7.0"),
        ] {
            let by = |rounding| number(text).rescaled(scale, rounding).unwrap().to_string();
            assert_eq!([by(Rounding::Cut), by(Rounding::HalfAwayFromZero)], [cut, rounded]);
        }
        assert_eq!(number("1.50").units_at(1), Some(15));
        assert_eq!(number("1.55").units_at(1), None);
    }
}
