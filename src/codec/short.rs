//! A decimal number within a machine word.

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
    /// Its units at `scale`, with further decimals cut off, if a word holds them.
    #[inline(always)]
    pub fn cut_to(self, scale: i32) -> Option<i64> {
        if scale == self.scale {
            return Some(self.units);
        }
        let factor = power(scale.abs_diff(self.scale))?;
        if scale > self.scale { self.units.checked_mul(factor) } else { Some(self.units / factor) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::codec::Exact;

    fn short() -> impl Strategy<Value = Short> {
        (any::<i64>(), 0..64, -3..12)
            .prop_map(|(units, shift, scale)| Short { units: units >> shift, scale })
    }

    proptest! {
        #[test]
        fn any_result_is_the_exact_one(a in short(), scale in -3..12) {
            if let Some(units) = a.cut_to(scale) {
                prop_assert_eq!(Some(units.into()), Exact::new(a.units.into(), a.scale).cut_to(scale));
            }
        }
    }
}
