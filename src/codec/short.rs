//! Decimal arithmetic within a machine word.
//!
//! Each operation gives what [`Exact`](super::Exact) would, or else `None`.

use super::digits::POWERS;

const MAX_SCALE: u32 = 18;

/// A number: `units` times ten to the power of minus `scale`.
#[derive(Debug, Clone, Copy)]
pub struct Short {
    pub units: i64,
    pub scale: i32,
}

#[inline(always)]
fn power(places: u32) -> Option<i64> {
    (places <= MAX_SCALE).then(|| POWERS[places as usize] as i64)
}

impl Short {
    /// Its units at `scale`, with further decimals cut off.
    #[inline(always)]
    pub fn cut_to(self, scale: i32) -> Option<i64> {
        if scale == self.scale {
            return Some(self.units);
        }
        let factor = power(scale.abs_diff(self.scale))?;
        if scale > self.scale { self.units.checked_mul(factor) } else { Some(self.units / factor) }
    }

    /// Both numbers in units of the finer scale.
    #[inline(always)]
    pub fn aligned(self, other: Self) -> Option<(i64, i64)> {
        let scale = self.scale.max(other.scale);
        self.cut_to(scale).zip(other.cut_to(scale))
    }

    #[inline(always)]
    pub fn add(self, other: Self) -> Option<Self> {
        let (a, b) = self.aligned(other)?;
        Some(Self { units: a.checked_add(b)?, scale: self.scale.max(other.scale) })
    }

    #[inline(always)]
    pub fn negated(self) -> Option<Self> {
        Some(Self { units: self.units.checked_neg()?, ..self })
    }

    #[inline(always)]
    pub fn multiply(self, other: Self) -> Option<Self> {
        let scale =
            Some(self.scale + other.scale).filter(|scale| scale.unsigned_abs() <= MAX_SCALE)?;
        Some(Self { units: self.units.checked_mul(other.units)?, scale })
    }

    /// The number rounded to `decimals` places, with halves away from zero.
    #[inline(always)]
    pub fn rounded(self, decimals: Self) -> Option<Self> {
        let is_usual = decimals.scale == 0 && decimals.units.unsigned_abs() <= MAX_SCALE.into();
        let scale = is_usual.then_some(decimals.units as i32)?;
        let half = if scale < self.scale { power(scale.abs_diff(self.scale))? / 2 } else { 0 };
        let units = self.units.checked_add(half * self.units.signum())?;
        Some(Self { units: Self { units, ..self }.cut_to(scale)?, scale })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::codec::{Exact, Rounding};

    fn short() -> impl Strategy<Value = Short> {
        (any::<i64>(), 0..64, -3..12)
            .prop_map(|(units, shift, scale)| Short { units: units >> shift, scale })
    }

    proptest! {
        #[test]
        fn any_result_is_the_exact_one(a in short(), b in short()) {
            let x = Exact::from(a);
            let y = Exact::from(b);
            let results = [
                (a.add(b), x.add(y)),
                (a.multiply(b), x.multiply(y)),
                (a.rounded(Short { units: b.scale.into(), scale: 0 }), x.rescaled(b.scale, Rounding::HalfAwayFromZero)),
                (a.cut_to(b.scale).map(|units| Short { units, ..b }), x.rescaled(b.scale, Rounding::Cut)),
            ];
            for (short, exact) in results.into_iter().filter_map(|(short, exact)| Some((short?, exact))) {
                prop_assert_eq!(Some(Exact::from(short).to_string()), exact.map(|exact| exact.to_string()));
            }
        }
    }
}
