//! Zoned, packed and binary numbers, as whole units: the scale is the caller's business.

use super::digits::{POWERS, from_nibbles, from_zoned, load, to_sixteen};
use crate::copybook::{Code, Number, Sign, Storage};
use crate::error::counted;

/// The first magnitude with more than 38 digits.
const TOO_LARGE: u128 = POWERS[38];

/// How a code page spells zoned digits and signs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Digits {
    Ebcdic,
    /// Signs are written as translated from EBCDIC: `{A-I` and `}J-R`.
    Ascii,
    /// Minus is written `p-y`, as by Micro Focus and GnuCOBOL. Either ASCII kind reads both.
    MicroFocus,
}

impl Digits {
    #[inline]
    pub fn zero(self) -> u8 {
        if self == Self::Ebcdic { 0xF0 } else { b'0' }
    }

    #[inline]
    pub fn sign(self, negative: bool) -> u8 {
        match (self, negative) {
            (Self::Ebcdic, false) => 0x4E,
            (Self::Ebcdic, true) => 0x60,
            (_, false) => b'+',
            (_, true) => b'-',
        }
    }

    /// The digit in a byte that also carries the sign, and whether that is minus.
    #[inline(always)]
    pub fn read_overpunch(self, byte: u8) -> Option<(u8, bool)> {
        match (self, byte) {
            (Self::Ebcdic, _) => {
                Some((byte & 0x0F, is_minus(byte >> 4)?)).filter(|(digit, _)| *digit <= 9)
            }
            (_, b'0'..=b'9') => Some((byte - b'0', false)),
            (_, b'{' | b'}') => Some((0, byte == b'}')),
            (_, b'A'..=b'I') => Some((byte - b'A' + 1, false)),
            (_, b'J'..=b'R') => Some((byte - b'J' + 1, true)),
            (_, b'p'..=b'y') => Some((byte - b'p', true)),
            _ => None,
        }
    }

    #[inline]
    pub fn overpunch(self, digit: u8, negative: bool) -> u8 {
        match (self, negative) {
            (Self::Ebcdic, false) => 0xC0 | digit,
            (Self::Ebcdic, true) => 0xD0 | digit,
            (Self::Ascii, false) => b"{ABCDEFGHI"[usize::from(digit)],
            (Self::Ascii, true) => b"}JKLMNOPQR"[usize::from(digit)],
            (Self::MicroFocus, _) => digit + if negative { b'p' } else { b'0' },
        }
    }
}

/// Whether a sign nibble means minus; `None` if it is a digit.
#[inline(always)]
pub(super) fn is_minus(nibble: u8) -> Option<bool> {
    (nibble > 9).then_some((nibble == 0xB) | (nibble == 0xD))
}

/// The units in `bytes`, or `None` if they are not a valid number of this kind.
///
/// A minus in an unsigned field is invalid: programs disagree on whether it counts.
#[inline(always)]
pub fn read(number: &Number, bytes: &[u8], digits: Digits) -> Option<i128> {
    let (magnitude, negative) = match number.storage {
        Storage::Zoned(sign) => read_zoned(bytes, sign, digits)?,
        Storage::Packed => read_packed(bytes, number.digits)?,
        Storage::Binary => read_binary(bytes, number.signed)?,
        Storage::Coded(code) => read_coded(number, code, bytes)?,
    };
    match (negative, number.signed) {
        (false, _) => Some(magnitude as i128),
        (true, true) => Some(-(magnitude as i128)),
        (true, false) => (magnitude == 0).then_some(0),
    }
}

/// The same as [`read`], but it tries [`read_short`] first.
#[inline(always)]
pub fn read_any(number: &Number, bytes: &[u8], digits: Digits) -> Option<i128> {
    read_short(number, bytes, digits).map(i128::from).or_else(|| read_rare(number, bytes, digits))
}

/// The same as [`read`], but never inlined, which keeps a caller's hot loop small.
#[inline(never)]
pub fn read_rare(number: &Number, bytes: &[u8], digits: Digits) -> Option<i128> {
    read(number, bytes, digits)
}

/// As [`read`], for the usual fields: those of up to eight bytes, and zoned ones of up to sixteen.
/// It may give `None` for a valid number too.
#[inline(always)]
pub fn read_short(number: &Number, bytes: &[u8], digits: Digits) -> Option<i64> {
    let (magnitude, negative) = match (number.storage, bytes.len()) {
        (Storage::Zoned(_), ..=8) if !number.signed => (from_zoned(bytes, digits.zero())?, false),
        (Storage::Zoned(Sign { leading: false, separate: false }), len @ 2..=16) => {
            let (head, tail) = bytes[..len - 1].split_at(len.saturating_sub(9));
            let head = if head.is_empty() { 0 } else { from_zoned(head, digits.zero())? };
            let (last, negative) = digits.read_overpunch(bytes[len - 1])?;
            (
                (head * 100_000_000 + from_zoned(tail, digits.zero())?) * 10 + u64::from(last),
                negative,
            )
        }
        (Storage::Packed, ..=8) => {
            let word = load(bytes);
            let fits = word >> 4 >> (4 * number.digits) == 0;
            (from_nibbles(word >> 4).filter(|_| fits)?, is_minus(word as u8 & 0x0F)?)
        }
        (Storage::Binary, len @ ..=8) if number.signed => {
            return Some((load(bytes) << (64 - 8 * len)) as i64 >> (64 - 8 * len));
        }
        (Storage::Binary, ..=8) => return load(bytes).try_into().ok(),
        _ => return None,
    };
    // Signs follow no pattern, so a branch on one would often be mispredicted.
    let sign = -i64::from(negative);
    (number.signed | !negative).then_some((magnitude as i64 ^ sign) - sign)
}

#[inline(always)]
fn read_zoned(bytes: &[u8], sign: Sign, digits: Digits) -> Option<(u128, bool)> {
    let (&marker, plain) = if sign.leading { bytes.split_first()? } else { bytes.split_last()? };
    let magnitude = read_digits(plain, digits.zero())?;
    if sign.separate {
        let negative = marker == digits.sign(true);
        return (negative || marker == digits.sign(false)).then_some((magnitude, negative));
    }
    let (digit, negative) = digits.read_overpunch(marker)?;
    let digit = u128::from(digit);
    let whole =
        if sign.leading { digit * POWERS[plain.len()] + magnitude } else { magnitude * 10 + digit };
    Some((whole, negative))
}

/// The value of unsigned zoned digits.
#[inline(always)]
pub fn read_digits(bytes: &[u8], zero: u8) -> Option<u128> {
    let mut value = 0;
    for chunk in bytes.chunks(8) {
        value = value * POWERS[chunk.len()] + u128::from(from_zoned(chunk, zero)?);
    }
    Some(value)
}

#[inline(always)]
fn read_packed(bytes: &[u8], digits: u8) -> Option<(u128, bool)> {
    // With an even number of digits, the first nibble is padding.
    if digits.is_multiple_of(2) && bytes[0] >> 4 != 0 {
        return None;
    }
    let (head, tail) = bytes.split_at(bytes.len().saturating_sub(8));
    let mut value = 0;
    for chunk in head.chunks(8) {
        value = value * POWERS[2 * chunk.len()] + u128::from(from_nibbles(load(chunk))?);
    }
    let word = load(tail);
    Some((value * POWERS[15] + u128::from(from_nibbles(word >> 4)?), is_minus(word as u8 & 0x0F)?))
}

#[inline(always)]
fn read_binary(bytes: &[u8], signed: bool) -> Option<(u128, bool)> {
    let negative = signed && bytes[0] >= 0x80;
    let extension = if negative { u128::MAX } else { 0 };
    let bits = bytes
        .chunks(8)
        .fold(extension, |bits, chunk| bits << (8 * chunk.len()) | u128::from(load(chunk)));
    let magnitude = if negative { bits.wrapping_neg() } else { bits };
    (magnitude < TOO_LARGE).then_some((magnitude, negative))
}

#[inline(never)]
fn read_coded(number: &Number, code: Code, bytes: &[u8]) -> Option<(u128, bool)> {
    let mut plain = [0; 20];
    let plain = plain.get_mut(..bytes.len())?;
    plain.copy_from_slice(bytes);
    let negative = code == Code::SortablePacked && plain[0] >> 4 == 0;
    match code {
        Code::Compact => return read_binary(plain, number.signed),
        Code::SortableBinary => {
            plain[0] ^= 0x80;
            return read_binary(plain, true);
        }
        Code::SortablePacked => {
            plain.iter_mut().filter(|_| negative).for_each(|byte| *byte = !*byte);
            plain[0] = plain[0].checked_sub(0xF0)?;
        }
        Code::Bcd => {}
    }
    let add = |value: u128, chunk: &[u8]| {
        value.checked_mul(POWERS[2 * chunk.len()])?.checked_add(from_nibbles(load(chunk))?.into())
    };
    let magnitude = plain.chunks(8).try_fold(0, add)?;
    (magnitude < POWERS[usize::from(number.digits)]).then_some((magnitude, negative))
}

/// Whether a field of this kind can hold `units`. A binary field may use its whole width.
#[inline]
pub fn fits(number: &Number, units: i128) -> bool {
    if units < 0 && !number.signed {
        return false;
    }
    if number.is_binary() {
        let bits = 8 * number.byte_len() as u32 - u32::from(number.signed);
        units.unsigned_abs() < TOO_LARGE && (bits >= 127 || matches!(units >> bits, 0 | -1))
    } else {
        units.unsigned_abs() < POWERS[usize::from(number.digits)]
    }
}

/// Each digit of `magnitude` in a byte, with leading zeros.
#[inline]
fn spell(mut magnitude: u128) -> [u8; 48] {
    let mut digits = [0; 48];
    for part in digits.as_chunks_mut().0.iter_mut().rev() {
        // Dividing 128 bits is slow, and few numbers need it.
        if magnitude < POWERS[16] {
            *part = to_sixteen(magnitude as u64).to_le_bytes();
            break;
        }
        *part = to_sixteen((magnitude % POWERS[16]) as u64).to_le_bytes();
        magnitude /= POWERS[16];
    }
    digits
}

/// Writes `units`, which must [fit](fits), with the preferred sign: C or D, and F when unsigned.
#[inline]
pub fn write(number: &Number, units: i128, digits: Digits, out: &mut [u8]) {
    debug_assert!(fits(number, units));
    let negative = units < 0;
    let spelled = spell(units.unsigned_abs());
    let mut spelled = spelled.iter().rev();
    let mut next_digit = || *spelled.next().expect("no field has more digits");
    let last = out.len() - 1;
    match number.storage {
        Storage::Binary | Storage::Coded(Code::Compact) => {
            out.copy_from_slice(&units.to_be_bytes()[15 - last..])
        }
        Storage::Coded(Code::SortableBinary) => {
            out.copy_from_slice(&units.to_be_bytes()[15 - last..]);
            out[0] ^= 0x80;
        }
        Storage::Coded(code @ (Code::Bcd | Code::SortablePacked)) => {
            let flip = if negative { 0xFF } else { 0 };
            out.iter_mut().rev().for_each(|pair| *pair = (next_digit() | next_digit() << 4) ^ flip);
            out[0] ^= if code == Code::SortablePacked { 0xF0 } else { 0 };
        }
        Storage::Packed => {
            let sign = if negative {
                0xD
            } else if number.signed {
                0xC
            } else {
                0xF
            };
            out[last] = next_digit() << 4 | sign;
            for pair in out[..last].iter_mut().rev() {
                *pair = next_digit() | next_digit() << 4;
            }
        }
        Storage::Zoned(sign) => {
            let start = usize::from(sign.separate && sign.leading);
            let body = &mut out[start..start + usize::from(number.digits)];
            for byte in body.iter_mut().rev() {
                *byte = digits.zero() | next_digit();
            }
            let marker = &mut out[if sign.leading { 0 } else { last }];
            if sign.separate {
                *marker = digits.sign(negative);
            } else if number.signed {
                *marker = digits.overpunch(*marker & 0x0F, negative);
            }
        }
    }
}

/// What valid bytes look like, for error messages.
pub fn expectation(number: &Number, digits: Digits) -> String {
    let count = |kind| counted(number.digits.into(), kind);
    let signs = if number.signed { "A to F" } else { "F, C, A or E" };
    let range = if digits == Digits::Ebcdic { "F0 to F9" } else { "30 to 39" };
    match number.storage {
        _ if number.is_binary() && number.byte_len() < 16 => {
            format!("a binary number of {} bytes", number.byte_len())
        }
        Storage::Binary | Storage::Coded(Code::Compact | Code::SortableBinary) => {
            "a binary number of at most 38 digits".into()
        }
        Storage::Coded(Code::Bcd) => format!("{} (0 to 9), with no sign", count("packed digit")),
        Storage::Coded(Code::SortablePacked) => {
            format!("an F and {} (0 to 9), or the complement of that", count("packed digit"))
        }
        Storage::Packed => format!("{} (0 to 9), then a sign ({signs})", count("packed digit")),
        Storage::Zoned(_) if !number.signed => format!("{} ({range})", count("zoned digit")),
        Storage::Zoned(Sign { leading, separate }) => {
            let sign = if separate { "a + or - byte" } else { "a sign in the digit" };
            format!(
                "{} ({range}), with {sign} at the {}",
                count("zoned digit"),
                if leading { "start" } else { "end" }
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::copybook::{Class, layout_of};

    fn number(clauses: &str) -> Number {
        match layout_of(&format!("01 N PIC {clauses}."))[0].class {
            Class::Number(number) => number,
            ref other => panic!("{other} is no number"),
        }
    }

    #[test]
    fn values_are_written_as_ibm_writes_them() {
        let cases: &[(&str, i128, &[u8])] = &[
            ("9(3)", 123, &[0xF1, 0xF2, 0xF3]),
            ("S9(3)", 123, &[0xF1, 0xF2, 0xC3]),
            ("S9(3)", -120, &[0xF1, 0xF2, 0xD0]),
            ("S9(3) SIGN LEADING", -123, &[0xD1, 0xF2, 0xF3]),
            ("S99 LEADING SEPARATE", -7, &[0x60, 0xF0, 0xF7]),
            ("S99 TRAILING SEPARATE", 7, &[0xF0, 0xF7, 0x4E]),
            ("9(4) COMP-3", 1234, &[0x01, 0x23, 0x4F]),
            ("S9(3) COMP-3", -123, &[0x12, 0x3D]),
            ("SVPP9(5) COMP-3", 6547, &[0x06, 0x54, 0x7C]),
            ("S9(4) COMP", -2, &[0xFF, 0xFE]),
            ("9(4) COMP-5", 65535, &[0xFF, 0xFF]),
            ("9(5) BINARY", 0x4040_4040, &[0x40; 4]),
            ("S9(10) COMP", i64::MIN as i128, &[0x80, 0, 0, 0, 0, 0, 0, 0]),
        ];
        for &(clauses, units, bytes) in cases {
            let number = number(clauses);
            let mut written = vec![0; number.byte_len()];
            write(&number, units, Digits::Ebcdic, &mut written);
            assert_eq!(written, bytes, "{clauses}");
            assert_eq!(read(&number, bytes, Digits::Ebcdic), Some(units), "{clauses}");
        }
    }

    #[test]
    fn a_c_e_f_are_plus_and_b_d_minus() {
        let expected = |nibble| match nibble {
            0xA | 0xC | 0xE | 0xF => Some(7),
            0xB | 0xD => Some(-7),
            _ => None,
        };
        for nibble in 0..16 {
            assert_eq!(
                read(&number("S9 COMP-3"), &[0x70 | nibble], Digits::Ebcdic),
                expected(nibble)
            );
            assert_eq!(read(&number("S9"), &[nibble << 4 | 7], Digits::Ebcdic), expected(nibble));
            let unsigned = expected(nibble).filter(|units| *units > 0);
            assert_eq!(read(&number("9 COMP-3"), &[0x70 | nibble], Digits::Ebcdic), unsigned);
        }
    }

    #[test]
    fn ascii_signs_are_read_in_both_conventions() {
        let cases = [
            ("1{", 10),
            ("1I", 19),
            ("1}", -10),
            ("1J", -11),
            ("1p", -10),
            ("1y", -19),
            ("15", 15),
        ];
        for (text, units) in cases {
            assert_eq!(read(&number("S99"), text.as_bytes(), Digits::Ascii), Some(units), "{text}");
        }
    }

    #[test]
    fn blanks_and_stray_nibbles_are_not_numbers() {
        for byte in [0x00, 0x40, 0xFF] {
            assert_eq!(read(&number("S9(3)"), &[byte; 3], Digits::Ebcdic), None);
            assert_eq!(read(&number("S9(5) COMP-3"), &[byte; 3], Digits::Ebcdic), None);
        }
        assert_eq!(read(&number("S99 COMP-3"), &[0x11, 0x2C], Digits::Ebcdic), None);
    }

    #[test]
    fn one_bad_byte_anywhere_spoils_a_zoned_number() {
        let number = number("9(20)");
        for (place, byte) in (0..19).flat_map(|place| (0..=255).map(move |byte| (place, byte))) {
            let mut bytes = [0xF0; 20];
            bytes[place] = byte;
            let expected = (0xF0..=0xF9)
                .contains(&byte)
                .then(|| i128::from(byte - 0xF0) * 10_i128.pow(19 - place as u32));
            assert_eq!(read(&number, &bytes, Digits::Ebcdic), expected);
        }
    }

    proptest! {
        #[test]
        fn the_short_way_reads_what_the_general_one_does(
            clauses in "S?9\\((1?[1-9])\\)( COMP-3| COMP| LEADING| TRAILING SEPARATE)?",
            units: i64,
            spoilt: Option<(prop::sample::Index, u8)>,
        ) {
            let number = number(&if clauses.contains("ING") { format!("S{}", clauses.trim_start_matches('S')) } else { clauses });
            let units = i128::from(units) % 10_i128.pow(number.digits.into());
            let mut bytes = vec![0; number.byte_len()];
            write(&number, if number.signed { units } else { units.abs() }, Digits::Ebcdic, &mut bytes);
            if let Some((at, byte)) = spoilt {
                *at.get_mut(&mut bytes) = byte;
            }
            if let Some(short) = read_short(&number, &bytes, Digits::Ebcdic) {
                prop_assert_eq!(read(&number, &bytes, Digits::Ebcdic), Some(short.into()));
            }
        }

        #[test]
        fn every_number_survives_a_round_trip(
            count in 1..=38_u32,
            usage in prop::sample::select(&["", "COMP-3", "COMP", "LEADING", "LEADING SEPARATE", "TRAILING SEPARATE"][..]),
            digits in prop::sample::select(&[Digits::Ebcdic, Digits::Ascii, Digits::MicroFocus][..]),
            units: i128,
        ) {
            let number = number(&format!("S9({count}) {usage}"));
            let units = units % 10_i128.pow(count);
            let mut bytes = vec![0; number.byte_len()];
            prop_assert!(fits(&number, units));
            write(&number, units, digits, &mut bytes);
            prop_assert_eq!(read(&number, &bytes, digits), Some(units));
        }
    }
}
