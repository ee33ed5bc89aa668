//! Spells a zoned or packed field digit for digit, without making a binary number of it.

use super::decimal::{SPELLING_BYTES, spell_short};
use super::digits::{LOW_NIBBLES, are_decimal, to_nibbles};
use super::number::{Digits, is_minus, read_short};
use super::spans::Kernel;
use crate::copybook::{Number, Sign, Storage};

/// The nibble that a [`Kernel`] spells as a decimal point.
const POINT: u64 = 0xA;

/// How the field's digits are read.
enum DigitForm {
    Packed,
    /// A zoned field. The bits in the mask `zones` must equal those of `zeros`, a field of zeros.
    Zoned {
        zeros: u64,
        zones: u64,
    },
    Other,
}

/// The masks and sizes that turn one numeric field's bytes into text.
pub struct Numeral {
    kind: Number,
    digits: Digits,
    form: DigitForm,
    len: usize,
    /// A mask of the nibbles after the point.
    decimals: u64,
    /// [`POINT`], shifted to its place; 0 if there are no decimals.
    point: u64,
}

impl Numeral {
    /// Prepares for a field of this `kind`; `None` if it is too long for a machine word.
    pub fn new(kind: Number, digits: Digits) -> Option<Self> {
        let places = u32::try_from(kind.scale).ok().filter(|&places| places < 15)?;
        let len = kind.byte_len();
        let form = match kind.storage {
            Storage::Packed if len <= 8 => DigitForm::Packed,
            Storage::Zoned(Sign { leading: false, separate: false })
                if len <= 8 && (digits == Digits::Ebcdic || !kind.signed) =>
            {
                let zeros = u64::from_be_bytes([digits.zero(); 8]) >> (64 - 8 * len);
                DigitForm::Zoned { zeros, zones: !LOW_NIBBLES & !(0xF0 * u64::from(kind.signed)) }
            }
            _ => DigitForm::Other,
        };
        let decimals = (1 << (4 * places)) - 1;
        let point = POINT << (4 * places);
        let point = if places == 0 { 0 } else { point };
        (kind.digits <= 18).then_some(Self { kind, digits, form, len, decimals, point })
    }

    /// Writes the field that starts `bytes`, and returns the text's length. It may give `None`
    /// for a valid number too. `bytes` must go on for at least eight.
    #[inline(always)]
    pub fn spell(
        &self,
        kernel: impl Kernel,
        bytes: &[u8],
        out: &mut [u8; SPELLING_BYTES],
    ) -> Option<usize> {
        let word = || Some(u64::from_be_bytes(*bytes.first_chunk()?) >> (64 - 8 * self.len));
        let (nibbles, sign) = match self.form {
            DigitForm::Packed => word()
                .map(|word| (word >> 4, word as u8 & 0x0F))
                .filter(|(nibbles, _)| nibbles >> (4 * self.kind.digits) == 0)?,
            DigitForm::Zoned { zeros, zones } => {
                let word = word().filter(|word| (word ^ zeros) & zones == 0)?;
                (to_nibbles(word), if self.kind.signed { word as u8 >> 4 } else { 0xF })
            }
            DigitForm::Other => {
                let units = read_short(&self.kind, &bytes[..self.len], self.digits)?;
                return spell_short(units, self.kind.scale as usize, out);
            }
        };
        let negative = is_minus(sign)? & (nibbles != 0);
        if !are_decimal(nibbles) | (negative & !self.kind.signed) {
            return None;
        }
        let gap = if self.point == 0 { 0 } else { 4 };
        let text = (nibbles & !self.decimals) << gap | self.point | nibbles & self.decimals;
        let unused = (text | (self.decimals + 1) << gap).leading_zeros() / 4;
        let start = usize::from(negative);
        out[0] = b'-';
        out[start..start + 16].copy_from_slice(&kernel.spell(text << (4 * unused)));
        Some(start + 16 - unused as usize)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::codec::spans::Scalar;
    use crate::codec::{Decimal, number};
    use crate::copybook::{Class, layout_of};

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(4000))]

        #[test]
        fn a_numeral_is_the_value_spelled(
            clauses in "S?9\\([1-9]\\)(V9\\([1-6]\\))?( COMP-3| COMP)?|S?VP?9\\([1-9]\\)( COMP-3)?",
            digits in prop::sample::select(&[Digits::Ebcdic, Digits::Ascii][..]),
            (units, shift) in (any::<i64>(), 0..64),
            spoilt: Option<(prop::sample::Index, u8)>,
        ) {
            let Class::Number(kind) = layout_of(&format!("01 N PIC {clauses}."))[0].class else { unreachable!() };
            let units = i128::from(units >> shift) % 10_i128.pow(kind.digits.into());
            let len = kind.byte_len();
            let mut bytes = [0x55; 32];
            number::write(&kind, if kind.signed { units } else { units.abs() }, digits, &mut bytes[..len]);
            if let Some((at, byte)) = spoilt {
                *at.get_mut(&mut bytes[..len]) = byte;
            }

            let mut out = [0; SPELLING_BYTES];
            let numeral = Numeral::new(kind, digits).unwrap();
            let spelled = numeral.spell(Scalar, &bytes, &mut out);
            let value = number::read(&kind, &bytes[..len], digits).map(|units| Decimal { units, scale: kind.scale.into() }.to_string());
            match spelled {
                Some(len) => prop_assert_eq!(std::str::from_utf8(&out[..len]).ok(), value.as_deref()),
                None => prop_assert!(spoilt.is_some() || matches!(numeral.form, DigitForm::Other)),
            }
        }
    }
}
