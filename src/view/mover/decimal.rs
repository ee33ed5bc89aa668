//! Moves a zoned or packed number into another digit for digit, without making it binary.

use std::ops::Range;

use super::tile::{MAX_RECORDS, RecordSet, Tile};
use crate::codec::load_word;
use crate::codec::number::{self, Digits};
use crate::copybook::{Number, Sign, Storage};

/// The digits that a word holds, one in each nibble.
const MAX_DIGITS: u8 = 16;
const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
const LOW_NIBBLES: u64 = 0x0F * EACH_BYTE;
const LOW_BYTES: u64 = 0x00FF_00FF_00FF_00FF;
const LOW_HALVES: u64 = 0x0000_FFFF_0000_FFFF;

/// The flag for a minus sign, beside a digit in the low nibble.
const MINUS: u8 = 0x10;
/// The entry for an invalid last byte. Its low nibble is no digit.
const INVALID: u8 = 0x0F;

/// Evaluates `$body` with the constant `$name` equal to `$value`, which must be among the `$cases`.
/// A loop that is compiled for one length of field has no branches or varying shifts.
macro_rules! with_constant {
    ($name:ident = $value:expr, [$($cases:literal)*], $body:block) => {
        match $value {
            $($cases => {
                const $name: usize = $cases;
                $body
            })*
            _ => unreachable!("the number has from 2 to 16 digits"),
        }
    };
}

/// A number between its reading and its writing.
#[derive(Clone, Copy, Default)]
struct Value {
    /// A digit in each nibble.
    digits: u64,
    /// [`MINUS`] or 0.
    sign: u8,
}

/// The move of one field. In both forms the last byte has the last digit and the sign, so tables
/// serve for that byte.
#[derive(Debug)]
pub struct DecimalMove {
    from: DigitForm,
    to: DigitForm,
    /// The nibbles of the source that may have digits: those within its picture that fit the target.
    fitting: u64,
    /// The nibbles of the source that are not cut off as extra decimals.
    kept: u64,
    /// The bits by which the digits turn left to reach the target's scale.
    rotation: u32,
    /// [`MINUS`] if the target has no sign, else 0.
    forbidden_sign: u8,
    /// The digit and sign for each last byte of the source.
    read_last: [u8; 256],
    /// The last byte of the target for each digit and sign.
    write_last: [u8; 32],
}

#[derive(Debug, Clone, Copy)]
enum DigitForm {
    Packed,
    /// Zoned, with the code page's zero in each byte of `zeros`.
    Zoned {
        zeros: u64,
    },
}

impl DigitForm {
    fn of(kind: Number, digits: Digits) -> Option<Self> {
        match kind.storage {
            _ if !(2..=MAX_DIGITS).contains(&kind.digits) => None,
            Storage::Packed => Some(Self::Packed),
            Storage::Zoned(Sign { leading: false, separate: false }) => {
                Some(Self::Zoned { zeros: EACH_BYTE * u64::from(digits.zero()) })
            }
            _ => None,
        }
    }
}

impl DecimalMove {
    /// `None` unless both numbers are zoned or packed, are short, and end in their signs.
    pub fn new(from: Number, from_digits: Digits, to: Number, to_digits: Digits) -> Option<Self> {
        let more_decimals = i32::from(to.scale) - i32::from(from.scale);
        let cut = (-more_decimals).max(0) as u32;
        let added = more_decimals.max(0) as u32;
        if cut >= from.digits.into() || added >= to.digits.into() {
            return None;
        }
        let nibbles = |count: u32| u64::MAX >> (64 - 4 * count);
        Some(Self {
            from: DigitForm::of(from, from_digits)?,
            to: DigitForm::of(to, to_digits)?,
            fitting: nibbles((u32::from(to.digits) + cut - added).min(from.digits.into())),
            kept: u64::MAX << (4 * cut),
            rotation: (4 * more_decimals).rem_euclid(64) as u32,
            forbidden_sign: if to.signed { 0 } else { MINUS },
            read_last: reading_table(from, from_digits),
            write_last: writing_table(to, to_digits),
        })
    }

    /// Moves the field at `from` to that at `to` in each record of `tile`. Returns the records whose
    /// number is invalid or does not fit. Their targets' fields hold any bytes.
    pub fn apply(&self, tile: &mut Tile, from: &Range<usize>, to: &Range<usize>) -> RecordSet {
        let mut values = [Value::default(); MAX_RECORDS];
        let left = match self.from {
            DigitForm::Packed => with_constant!(LEN = from.len(), [2 3 4 5 6 7 8 9], {
                self.read::<LEN>(tile, from.start, &mut values, |body| (load_word(body), 0))
            }),
            DigitForm::Zoned { zeros } => {
                with_constant!(LEN = from.len(), [2 3 4 5 6 7 8 9 10 11 12 13 14 15 16], {
                    self.read::<LEN>(tile, from.start, &mut values, |body| read_zoned(body, zeros))
                })
            }
        };
        match self.to {
            DigitForm::Packed => with_constant!(LEN = to.len(), [2 3 4 5 6 7 8 9], {
                self.write::<LEN>(tile, to.start, &values, store_word)
            }),
            DigitForm::Zoned { zeros } => {
                with_constant!(LEN = to.len(), [2 3 4 5 6 7 8 9 10 11 12 13 14 15 16], {
                    self.write::<LEN>(tile, to.start, &values, |digits, body| write_zoned(digits, zeros, body))
                })
            }
        }
        left
    }

    /// Reads and checks a field of `LEN` bytes in each record. `read_body` takes all but its last
    /// byte, and gives their digits, and bits that are set if any zone is wrong.
    fn read<const LEN: usize>(
        &self,
        tile: &mut Tile,
        offset: usize,
        values: &mut [Value; MAX_RECORDS],
        read_body: impl Fn(&[u8]) -> (u64, u64),
    ) -> RecordSet {
        let mut left = 0;
        tile.each(|index, source, _| {
            let field = &source[offset..][..LEN];
            let (leading, wrong_zones) = read_body(&field[..LEN - 1]);
            let last = self.read_last[usize::from(field[LEN - 1])];
            let digits = leading << 4 | u64::from(last & 0x0F);
            let above_nine = digits & (0x88 * EACH_BYTE) & (digits << 1 | digits << 2);
            // With sixteen packed digits, the nibble of padding has no room in `digits`.
            let padding = leading >> 60;
            let excess = digits & !self.fitting | u64::from(last & self.forbidden_sign);
            if wrong_zones | above_nine | padding | excess != 0 {
                left |= 1 << index;
            }
            values[index] = Value { digits, sign: last & MINUS };
        });
        left
    }

    /// Writes a field of `LEN` bytes in each target. `write_body` fills all but its last byte.
    fn write<const LEN: usize>(
        &self,
        tile: &mut Tile,
        offset: usize,
        values: &[Value; MAX_RECORDS],
        write_body: impl Fn(u64, &mut [u8]),
    ) {
        tile.each(|index, _, target| {
            let value = values[index];
            let field = &mut target[offset..][..LEN];
            let digits = (value.digits & self.kept).rotate_left(self.rotation);
            // Zero has no sign. Signs follow no pattern, so a branch on one would often be mispredicted.
            let sign = value.sign * u8::from(digits != 0);
            write_body(digits >> 4, &mut field[..LEN - 1]);
            field[LEN - 1] = self.write_last[usize::from((digits as u8 & 0x0F | sign) % 32)];
        });
    }
}

/// The tables are made with a number from 10 to 19, because a lone zero would lose its sign.
fn two_digits(kind: Number) -> Number {
    Number { digits: 2, ..kind }
}

fn reading_table(kind: Number, digits: Digits) -> [u8; 256] {
    let mut bytes = [0; 2];
    number::write(&two_digits(kind), 10, digits, &mut bytes);
    std::array::from_fn(|last| {
        number::read(&two_digits(kind), &[bytes[0], last as u8], digits)
            .map_or(INVALID, |units| (units.abs() - 10) as u8 | if units < 0 { MINUS } else { 0 })
    })
}

fn writing_table(kind: Number, digits: Digits) -> [u8; 32] {
    let mut table = [0; 32];
    for units in (10..20).chain(-19..-9).filter(|&units| kind.signed || units > 0) {
        let mut bytes = [0; 2];
        number::write(&two_digits(kind), units, digits, &mut bytes);
        let entry = (units.abs() - 10) as u8 | if units < 0 { MINUS } else { 0 };
        table[usize::from(entry)] = bytes[1];
    }
    table
}

/// The low nibbles of up to sixteen bytes side by side, and the bits in which their zones differ
/// from those of `zeros`.
#[inline(always)]
fn read_zoned(bytes: &[u8], zeros: u64) -> (u64, u64) {
    bytes.rchunks(8).rfold((0, 0), |(nibbles, wrong_zones), chunk| {
        let digits = load_word(chunk) ^ zeros >> (64 - 8 * chunk.len());
        let pairs = (digits | digits >> 4) & LOW_BYTES;
        let fours = (pairs | pairs >> 8) & LOW_HALVES;
        (nibbles << 32 | (fours | fours >> 16) & 0xFFFF_FFFF, wrong_zones | digits & !LOW_NIBBLES)
    })
}

#[inline(always)]
fn write_zoned(nibbles: u64, zeros: u64, out: &mut [u8]) {
    let (head, tail) = out.split_at_mut(out.len().saturating_sub(8));
    store_word(spread(nibbles) | zeros, tail);
    if !head.is_empty() {
        store_word(spread(nibbles >> 32) | zeros, head);
    }
}

/// The low eight nibbles, each in a byte.
#[inline(always)]
fn spread(nibbles: u64) -> u64 {
    let eight = nibbles & 0xFFFF_FFFF;
    let fours = (eight | eight << 16) & LOW_HALVES;
    let pairs = (fours | fours << 8) & LOW_BYTES;
    (pairs | pairs << 4) & LOW_NIBBLES
}

/// Stores the low one to eight bytes of `word`, big-endian.
#[inline(always)]
pub fn store_word(word: u64, out: &mut [u8]) {
    let last = out.len() - 1;
    if last >= 3 {
        out[..4].copy_from_slice(&((word >> (8 * (last - 3))) as u32).to_be_bytes());
        out[last - 3..].copy_from_slice(&(word as u32).to_be_bytes());
    } else {
        for at in [0, last / 2, last] {
            out[at] = (word >> (8 * (last - at))) as u8;
        }
    }
}
