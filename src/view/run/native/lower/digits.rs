//! Reads and writes zoned, packed and binary fields, as `codec::number` does.

use std::sync::LazyLock;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::builder::{Lowering, Place, power_of_ten};
use crate::codec::number::Digits;
use crate::copybook::{Number, Sign, Storage};

/// The most digits of a zoned field that is read or written here.
const MAX_ZONED_DIGITS: u8 = 18;
/// The digits in the last eight bytes of a packed field.
const TAIL_DIGITS: i32 = 15;
/// The digits before those must be less than this for the whole to fit a word.
const HEAD_LIMIT: i64 = i64::MAX / power_of_ten(TAIL_DIGITS);

/// The most digits of a number in a word.
const WORD_DIGITS: usize = 19;

/// The digits of each number below a thousand, one in each nibble.
static THREE_NIBBLES: LazyLock<[u16; 1000]> = LazyLock::new(|| {
    std::array::from_fn(|at| (((at / 100) << 8) | ((at / 10 % 10) << 4) | (at % 10)) as u16)
});

/// A signed digit is the digit plus this if it is minus. Anything above those is invalid.
const MINUS: u8 = 16;
const INVALID: u8 = u8::MAX;

/// For each way to spell signs: the signed digit of each byte, and the byte of each signed digit.
struct Overpunch {
    read: [u8; 256],
    written: [u8; 2 * MINUS as usize],
}

fn overpunch(digits: Digits) -> &'static Overpunch {
    const ALL: [Digits; 3] = [Digits::Ebcdic, Digits::Ascii, Digits::MicroFocus];
    static TABLES: LazyLock<[Overpunch; 3]> = LazyLock::new(|| {
        ALL.map(|digits| Overpunch {
            read: std::array::from_fn(|byte| match digits.read_overpunch(byte as u8) {
                Some((digit, is_minus)) => digit + MINUS * u8::from(is_minus),
                None => INVALID,
            }),
            written: std::array::from_fn(|at| {
                digits.overpunch((at as u8 % MINUS).min(9), at as u8 >= MINUS)
            }),
        })
    });
    &TABLES[ALL.iter().position(|&own| own == digits).expect("it is one of them")]
}

/// `byte` in each of the lowest `len` bytes of a word.
fn repeated(byte: u8, len: usize) -> i64 {
    (0..len).fold(0, |word, _| word << 8 | i64::from(byte))
}

/// The least and the most units that a field holds, as far as a word does. `limit` bounds both.
pub fn bounds(kind: &Number, limit: u128) -> (i64, i64) {
    let (below, above) = if kind.is_binary() {
        let span = 1_u128 << (8 * kind.byte_len() - usize::from(kind.signed)).min(127);
        (span, span - 1)
    } else {
        (10_u128.pow(kind.digits.into()) - 1, 10_u128.pow(kind.digits.into()) - 1)
    };
    let bounded = |magnitude: u128| i64::try_from(magnitude.min(limit - 1)).unwrap_or(i64::MAX);
    (if kind.signed { -bounded(below) } else { 0 }, bounded(above))
}

pub fn is_supported(kind: &Number) -> bool {
    match kind.storage {
        Storage::Zoned(_) => kind.digits <= MAX_ZONED_DIGITS,
        Storage::Packed => kind.byte_len() <= 16,
        Storage::Binary => kind.byte_len() <= 8,
        Storage::Coded(_) => false,
    }
}

impl Lowering<'_, '_> {
    /// The units of a field whose kind [is supported](is_supported).
    pub fn read_digits(&mut self, kind: &Number, digits: Digits, place: Place) -> Value {
        let len = kind.byte_len();
        let (magnitude, is_minus) = match kind.storage {
            Storage::Binary => return self.read_binary(kind.signed, place, len),
            Storage::Zoned(_) if !kind.signed => return self.read_zoned(digits, place, len),
            Storage::Zoned(sign) => self.read_signed_zoned(sign, digits, place, len),
            Storage::Packed => self.read_packed(kind.digits, place, len),
            Storage::Coded(_) => unreachable!("it is not supported"),
        };
        if !kind.signed {
            self.forbid(is_minus);
            return magnitude;
        }
        let negated = self.ins().ineg(magnitude);
        self.ins().select(is_minus, negated, magnitude)
    }

    fn read_binary(&mut self, is_signed: bool, place: Place, len: usize) -> Value {
        let word = self.load_word(place, len);
        if is_signed {
            let unused_bits = 64 - 8 * len as i64;
            let raised = self.ins().ishl_imm(word, unused_bits);
            return self.ins().sshr_imm(raised, unused_bits);
        } else if len == 8 {
            self.require_that(word, IntCC::SignedGreaterThanOrEqual, 0);
        }
        word
    }

    fn read_zoned(&mut self, digits: Digits, place: Place, len: usize) -> Value {
        let mut value = self.word(0);
        for start in (0..len).step_by(8) {
            let len = (len - start).min(8);
            let word = self.load_word(place.plus(start), len);
            let word = self.ins().bxor_imm(word, repeated(digits.zero(), len));
            // Adding six carries into the high half of a byte whose digit is above nine.
            let carried = self.ins().iadd_imm(word, repeated(0x06, len));
            let either = self.ins().bor(word, carried);
            let stray = self.ins().band_imm(either, repeated(0xF0, len));
            self.forbid(stray);
            let part = self.gather_digits(word, 8, len);
            value = self.multiply_and_add(value, power_of_ten(len as i32), part);
        }
        value
    }

    fn read_signed_zoned(
        &mut self,
        sign: Sign,
        digits: Digits,
        place: Place,
        len: usize,
    ) -> (Value, Value) {
        let marker = self.load_word(place.plus(if sign.leading { 0 } else { len - 1 }), 1);
        let plain = self.read_zoned(digits, place.plus(sign.leading.into()), len - 1);
        if sign.separate {
            let [is_plus, is_minus] = [false, true].map(|minus| {
                self.ins().icmp_imm(IntCC::Equal, marker, i64::from(digits.sign(minus)))
            });
            let is_sign = self.ins().bor(is_plus, is_minus);
            self.require(is_sign);
            return (plain, is_minus);
        }
        let signed_digit = self.table_entry(&overpunch(digits).read, marker);
        self.require_that(signed_digit, IntCC::NotEqual, INVALID.into());
        let digit = self.ins().band_imm(signed_digit, i64::from(MINUS - 1));
        let magnitude = if sign.leading {
            self.multiply_and_add(digit, power_of_ten(len as i32 - 1), plain)
        } else {
            self.multiply_and_add(plain, 10, digit)
        };
        (magnitude, self.ins().band_imm(signed_digit, i64::from(MINUS)))
    }

    fn read_packed(&mut self, digits: u8, place: Place, len: usize) -> (Value, Value) {
        let head_len = len.saturating_sub(8);
        let tail = self.load_word(place.plus(head_len), len - head_len);
        let sign = self.ins().band_imm(tail, 0x0F);
        self.require_that(sign, IntCC::UnsignedGreaterThan, 9);
        let tail = self.ins().ushr_imm(tail, 4);
        let tail_digits = usize::from(digits).min(TAIL_DIGITS as usize);
        let mut magnitude = self.read_nibbles(tail, tail_digits);
        if head_len > 0 {
            let head = self.load_word(place, head_len);
            let head = self.read_nibbles(head, usize::from(digits) - tail_digits);
            self.require_that(head, IntCC::UnsignedLessThan, HEAD_LIMIT);
            magnitude = self.multiply_and_add(head, power_of_ten(TAIL_DIGITS), magnitude);
        }
        let minus_signs = self.word(1 << 0xB | 1 << 0xD);
        let is_minus = self.ins().ushr(minus_signs, sign);
        (magnitude, self.ins().band_imm(is_minus, 1))
    }

    /// The value of `count` digits in the low nibbles of a word. The others must be zero.
    fn read_nibbles(&mut self, word: Value, count: usize) -> Value {
        // A nibble is above nine if it has its eight, and its four or its two.
        let [fours, twos] = [1, 2].map(|bits| self.ins().ishl_imm(word, bits));
        let either = self.ins().bor(fours, twos);
        let eights = self.ins().band_imm(either, repeated(0x88, 8));
        let padding = u64::MAX.checked_shl(4 * count as u32).unwrap_or(0);
        let forbidden = self.ins().bor_imm(eights, padding as i64);
        let stray = self.ins().band(word, forbidden);
        self.forbid(stray);
        self.gather_digits(word, 4, count)
    }

    /// The value of `count` digits that take `bits` bits each. Each round joins neighbours in pairs.
    fn gather_digits(&mut self, mut word: Value, mut bits: u32, count: usize) -> Value {
        let mut joined = 1;
        while joined < count {
            let low_halves = u64::MAX / ((1 << bits) + 1);
            let high = self.ins().ushr_imm(word, i64::from(bits));
            let high = self.ins().band_imm(high, low_halves as i64);
            word = self.multiply_and_add(high, power_of_ten(joined as i32) - (1 << bits), word);
            joined *= 2;
            bits *= 2;
        }
        word
    }

    /// Writes the `units` of the field at `from` to one of the same kind, without spelling them anew.
    pub fn copy_digits(
        &mut self,
        kind: &Number,
        units: Value,
        from: Place,
        to: Place,
    ) -> Option<()> {
        let len = kind.byte_len();
        match kind.storage {
            Storage::Zoned(_) if !kind.signed => self.copy(to, from, len),
            Storage::Packed if len <= 8 => {
                let word = self.load_word(from, len);
                let digits = self.ins().band_imm(word, !0xF);
                let sign = self.packed_sign(kind, units);
                let word = self.ins().bor(digits, sign);
                self.store_word(word, to, len);
            }
            _ => return None,
        }
        Some(())
    }

    fn packed_sign(&mut self, kind: &Number, units: Value) -> Value {
        let minus = self.ins().ushr_imm(units, 63);
        if kind.signed { self.ins().iadd_imm(minus, 0xC) } else { self.word(0xF) }
    }

    /// Writes units that are within the field's [`bounds`].
    pub fn write_digits(&mut self, kind: &Number, digits: Digits, units: Value, place: Place) {
        let len = kind.byte_len();
        let magnitude =
            if self.range(units).0 < 0 && kind.signed { self.ins().iabs(units) } else { units };
        let minus = self.ins().ushr_imm(units, 63);
        match kind.storage {
            Storage::Binary => self.store_word(units, place, len),
            Storage::Coded(_) => unreachable!("it is not supported"),
            Storage::Packed => {
                let sign = self.packed_sign(kind, units);
                self.write_packed(magnitude, kind.digits.into(), sign, place, len);
            }
            Storage::Zoned(sign) => {
                let start = place.plus((sign.separate && sign.leading).into());
                self.write_zoned(magnitude, digits, start, kind.digits.into());
                let marker = place.plus(if sign.leading { 0 } else { len - 1 });
                if sign.separate {
                    let [plus, minus_sign] = [false, true].map(|is| i64::from(digits.sign(is)));
                    let plus_sign = self.word(plus);
                    let byte = self.multiply_and_add(minus, minus_sign - plus, plus_sign);
                    self.store_word(byte, marker, 1);
                } else if kind.signed {
                    let digit = self.load_word(marker, 1);
                    let digit = self.ins().band_imm(digit, 0x0F);
                    let signed_digit = self.multiply_and_add(minus, MINUS.into(), digit);
                    let byte = self.table_entry(&overpunch(digits).written, signed_digit);
                    self.store_word(byte, marker, 1);
                }
            }
        }
    }

    /// Writes the `count` digits of a magnitude that has no more.
    pub fn write_zoned(&mut self, magnitude: Value, digits: Digits, place: Place, count: usize) {
        let mut end = count;
        let mut parts = self.parts(magnitude, count, 8).into_iter();
        while end > 0 {
            let len = end.min(8);
            end -= len;
            let part = parts.next().expect("a zoned field is no longer than a word's digits");
            let word = self.spread_digits(part, len);
            let word = self.ins().bor_imm(word, repeated(digits.zero(), len));
            self.store_word(word, place.plus(end), len);
        }
    }

    fn write_packed(
        &mut self,
        magnitude: Value,
        count: usize,
        sign: Value,
        place: Place,
        len: usize,
    ) {
        let [mut tail, mut head] = [sign, self.word(0)];
        for (at, part) in (0..).step_by(3).zip(self.parts(magnitude, count, 3)) {
            let nibbles = self.table_entry(&*THREE_NIBBLES, part);
            match at - TAIL_DIGITS {
                ..0 => tail = self.multiply_and_add(nibbles, 1 << (4 * (at + 1)), tail),
                in_head => head = self.multiply_and_add(nibbles, 1 << (4 * in_head), head),
            }
        }
        let head_len = len.saturating_sub(8);
        self.store_word(tail, place.plus(head_len), len - head_len);
        self.store_word(head, place, head_len);
    }

    /// A magnitude of up to `count` digits in parts of `size` digits, the lowest first.
    /// No division waits for another.
    fn parts(&mut self, magnitude: Value, count: usize, size: usize) -> Vec<Value> {
        let count = count.min(WORD_DIGITS);
        let most = 10_u64.pow(count as u32) - 1;
        let mut parts = vec![magnitude];
        for (at, places) in (size..count).step_by(size).enumerate() {
            let higher = self.divided(magnitude, 10_u64.pow(places as u32), most);
            parts[at] = self.multiply_and_add(higher, -power_of_ten(size as i32), parts[at]);
            parts.push(higher);
        }
        parts
    }

    /// Spreads up to eight digits over the bytes of a word. Each round splits every part in two,
    /// and divides by multiplying with a reciprocal.
    fn spread_digits(&mut self, mut word: Value, count: usize) -> Value {
        let rounds = [
            (4, 109_951_163, 40, 0x3FFF, (1 << 32) - 10_000),
            (2, 10_486, 20, 0x7F_0000_007F, (1 << 16) - 100),
            (1, 103, 10, 0x000F_000F_000F_000F, (1 << 8) - 10),
        ];
        for (_, reciprocal, shift, mask, factor) in
            rounds.into_iter().filter(|&(half, ..)| count > half)
        {
            let scaled = self.ins().imul_imm(word, reciprocal);
            let high = self.ins().ushr_imm(scaled, shift);
            let high = self.ins().band_imm(high, mask);
            word = self.multiply_and_add(high, factor, word);
        }
        word
    }
}
