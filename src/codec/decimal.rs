//! An exact decimal of up to 38 digits.

use std::fmt;
use std::str::FromStr;

/// The value is `units` times ten to the power of minus `scale`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Decimal {
    pub units: i128,
    pub scale: i32,
}

impl Decimal {
    /// The same value in units of another scale, if no digit is lost.
    pub fn units_at(self, scale: i32) -> Option<i128> {
        if self.units == 0 {
            return Some(0);
        }
        let factor = 10_i128.checked_pow(scale.abs_diff(self.scale))?;
        if scale >= self.scale {
            self.units.checked_mul(factor)
        } else {
            (self.units % factor == 0).then(|| self.units / factor)
        }
    }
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

/// Every digit, with exactly `scale` decimals.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.units < 0 { "-" } else { "" };
        let (magnitude, places) = (self.units.unsigned_abs(), self.scale.unsigned_abs() as usize);
        if self.scale > 0 {
            let digits = format!("{magnitude:0width$}", width = places + 1);
            let (whole, decimals) = digits.split_at(digits.len() - places);
            write!(f, "{sign}{whole}.{decimals}")
        } else {
            write!(f, "{sign}{magnitude}{}", "0".repeat(if magnitude == 0 { 0 } else { places }))
        }
    }
}
