//! An exact decimal of up to 38 digits.

use std::fmt;
use std::str::FromStr;

use super::digits::{POWERS, to_sixteen};

/// An exact decimal number: `units` times ten to the power of minus `scale`.
///
/// It is displayed with exactly `scale` decimals. Two are equal only if their scales are too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Decimal {
    /// The digits, as a whole number.
    pub units: i128,
    /// How many of them come after the point.
    pub scale: i32,
}

impl Decimal {
    /// The same value in units of another scale, if no digit is lost.
    #[inline(always)]
    pub fn units_at(self, scale: i32) -> Option<i128> {
        if self.units == 0 || scale == self.scale {
            return Some(self.units);
        }
        let factor = *POWERS.get(scale.abs_diff(self.scale) as usize)? as i128;
        if scale >= self.scale {
            self.units.checked_mul(factor)
        } else {
            (self.units % factor == 0).then(|| self.units / factor)
        }
    }

    /// Appends every digit, with exactly `scale` decimals.
    #[inline(always)]
    pub(crate) fn append(self, out: &mut Vec<u8>) {
        let start = out.len();
        let units = self.units.try_into().unwrap_or(i64::MAX);
        out.extend_from_slice(&[0; SPELLING_BYTES]);
        let len =
            out.last_chunk_mut().and_then(|room| spell_short(units, self.scale as usize, room));
        out.truncate(start + len.unwrap_or(0));
        if len.is_none() {
            self.append_any_magnitude(out);
        }
    }

    fn append_any_magnitude(self, out: &mut Vec<u8>) {
        out.extend((self.units < 0).then_some(b'-'));
        append_digits(&self.units.unsigned_abs().to_string(), self.scale, out);
    }
}

/// The room that [`spell_short`] needs.
pub const SPELLING_BYTES: usize = 40;

/// Writes a number of up to sixteen digits with `places` decimals, and returns its length.
#[inline(always)]
pub fn spell_short(units: i64, places: usize, out: &mut [u8; SPELLING_BYTES]) -> Option<usize> {
    if u128::from(units.unsigned_abs()) >= POWERS[16] || places > 15 {
        return None;
    }
    // Copying sixteen bytes and ignoring the excess is much faster than copying a varying few.
    let digits = to_sixteen(units.unsigned_abs());
    let sign = usize::from(units < 0);
    let from =
        |start: usize| (digits >> (8 * start) | u128::from_le_bytes([b'0'; 16])).to_le_bytes();
    let zeros = (digits.trailing_zeros() as usize / 8).min(15 - places);
    let point = sign + 16 - places - zeros;
    out[0] = b'-';
    out[sign..sign + 16].copy_from_slice(&from(zeros));
    if places == 0 {
        return Some(point);
    }
    out[point] = b'.';
    out[point + 1..point + 17].copy_from_slice(&from(16 - places));
    Some(point + 1 + places)
}

/// Appends `digits` with a point, or with more zeros, as `scale` asks.
pub(super) fn append_digits(digits: &str, scale: i32, out: &mut Vec<u8>) {
    let places = scale.unsigned_abs() as usize;
    if scale <= 0 {
        out.extend_from_slice(digits.as_bytes());
        out.resize(out.len() + if digits == "0" { 0 } else { places }, b'0');
        return;
    }
    let (whole, decimals) = digits.as_bytes().split_at(digits.len().saturating_sub(places));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    out.resize(out.len() + places - decimals.len(), b'0');
    out.extend_from_slice(decimals);
}

impl FromStr for Decimal {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (whole, decimals) = text.split_once('.').unwrap_or((text, ""));
        let units =
            format!("{whole}{decimals}").parse().ok().filter(|_| !decimals.starts_with(['+', '-']));
        let units = units.ok_or_else(|| format!("{text:?} is not a number"))?;
        Ok(Self { units, scale: decimals.len() as i32 })
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.append(&mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn short_and_long_numbers_are_spelled_alike(units in any::<i64>(), digits in 0..19_u32, scale in -3..20_i32) {
            let decimal = Decimal { units: i128::from(units) % 10_i128.pow(digits), scale };
            let mut plain = Vec::new();
            decimal.append_any_magnitude(&mut plain);
            prop_assert_eq!(decimal.to_string().into_bytes(), plain);
            prop_assert_eq!(decimal.to_string().parse::<Decimal>().unwrap().units_at(scale), Some(decimal.units));
        }
    }
}
