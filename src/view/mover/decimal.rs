//! Moves a zoned or packed number into another digit for digit, without making it binary.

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

/// In both forms the last byte has the last digit and the sign, so tables serve for that byte.
#[derive(Debug)]
pub struct DecimalMove {
    from: DigitForm,
    to: DigitForm,
    /// The bits that are cut off for fewer decimals, and those that are added for more.
    cut_bits: u32,
    added_bits: u32,
    /// The nibbles that the source may use.
    valid: u64,
    /// The nibbles that fit the target, after the cut.
    fitting: u64,
    is_target_signed: bool,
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
            cut_bits: 4 * cut,
            added_bits: 4 * added,
            valid: nibbles(from.digits.into()),
            fitting: nibbles(u32::from(to.digits) - added),
            is_target_signed: to.signed,
            read_last: reading_table(from, from_digits),
            write_last: writing_table(to, to_digits),
        })
    }

    /// `None` if the source is invalid or its value does not fit, and for a minus zero without a sign.
    #[inline(always)]
    pub fn apply(&self, from: &[u8], to: &mut [u8]) -> Option<()> {
        let (&last, body) = from.split_last()?;
        let leading = match self.from {
            DigitForm::Packed => load_word(body),
            DigitForm::Zoned { zeros } if body.len() <= 8 => read_zoned(body, zeros)?,
            DigitForm::Zoned { zeros } => {
                let (head, tail) = body.split_last_chunk::<8>()?;
                read_zoned(head, zeros)? << 32 | read_zoned(tail, zeros)?
            }
        };
        let last = self.read_last[usize::from(last)];
        let digits = leading << 4 | u64::from(last & 0x0F);
        let kept = digits >> self.cut_bits;
        // Signs follow no pattern, so a branch on one would often be mispredicted.
        let is_negative = (last & MINUS != 0) & (kept != 0);
        let above_nine = digits & (0x88 * EACH_BYTE) & (digits << 1 | digits << 2);
        let excess = leading & !(self.valid >> 4) | kept & !self.fitting;
        if above_nine | excess | u64::from(is_negative & !self.is_target_signed) != 0 {
            return None;
        }
        let digits = kept << self.added_bits;
        let (last, body) = to.split_last_mut()?;
        *last = self.write_last[usize::from(digits as u8 & 0x0F | (MINUS * u8::from(is_negative)))];
        let leading = digits >> 4;
        match self.to {
            DigitForm::Packed => store_word(leading, body),
            DigitForm::Zoned { zeros } if body.len() <= 8 => {
                store_word(spread(leading) | zeros, body)
            }
            DigitForm::Zoned { zeros } => {
                let (head, tail) = body.split_last_chunk_mut::<8>()?;
                store_word(spread(leading >> 32) | zeros, head);
                store_word(spread(leading) | zeros, tail);
            }
        }
        Some(())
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

/// The low nibbles of one to eight bytes side by side, if all have the zone of `zeros`.
#[inline(always)]
fn read_zoned(bytes: &[u8], zeros: u64) -> Option<u64> {
    let digits = load_word(bytes) ^ zeros >> (64 - 8 * bytes.len());
    let pairs = (digits | digits >> 4) & LOW_BYTES;
    let fours = (pairs | pairs >> 8) & LOW_HALVES;
    (digits & !LOW_NIBBLES == 0).then_some((fours | fours >> 16) & 0xFFFF_FFFF)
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
