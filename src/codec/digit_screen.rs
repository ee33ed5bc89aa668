//! Checks all the zoned and packed fields of a record at once.
//!
//! In the usual spelling of such a number, each half of each byte lies in a range that depends only
//! on its place. So a record can be held against a pattern of ranges, sixteen bytes at a time.

use std::ops::RangeInclusive;

use super::number::Digits;
use crate::copybook::{Number, Sign, Storage};

const LANE_BYTES: usize = 16;
const DIGIT: Nibble = 0..=9;
const ANY: Nibble = 0..=0xF;

/// The values that half a byte may have.
type Nibble = RangeInclusive<u8>;

/// A record that passes has valid numbers in all the fields that were added. One that fails may too.
pub struct DigitScreen {
    /// The high and the low half of each byte that some field has.
    halves: Vec<Option<[Nibble; 2]>>,
    lanes: Vec<Lane>,
}

/// The ranges of the high and the low halves of some bytes, each in its place in the byte.
struct Lane {
    offset: usize,
    least: [[u8; LANE_BYTES]; 2],
    most: [[u8; LANE_BYTES]; 2],
}

impl DigitScreen {
    pub fn new(record_len: usize) -> Self {
        Self { halves: vec![None; record_len], lanes: Vec::new() }
    }

    /// Adds the field at `offset`. False if it is not one that the screen can vouch for.
    pub fn add(&mut self, offset: usize, number: &Number, digits: Digits) -> bool {
        let record_len = self.halves.len();
        let Some(usual) = usual_halves(number, digits) else { return false };
        let own = &mut self.halves[offset..offset + usual.len()];
        if record_len < LANE_BYTES || own.iter().any(Option::is_some) {
            return false;
        }
        own.iter_mut().zip(usual).for_each(|(own, usual)| *own = Some(usual));
        true
    }

    /// Makes the screen ready, once all its fields have been added.
    pub fn finish(mut self) -> Self {
        let mut covered = 0;
        while let Some(skipped) = self.halves[covered..].iter().position(Option::is_some) {
            let offset = (covered + skipped).min(self.halves.len() - LANE_BYTES);
            let bounds = |bound: fn(&Nibble) -> &u8| {
                [(0, 4), (1, 0)].map(|(half, shift)| {
                    std::array::from_fn(|at| {
                        let halves = self.halves[offset + at].as_ref();
                        bound(halves.map_or(&ANY, |halves| &halves[half])) << shift
                    })
                })
            };
            self.lanes.push(Lane {
                offset,
                least: bounds(Nibble::start),
                most: bounds(Nibble::end),
            });
            covered = offset + LANE_BYTES;
        }
        Self { halves: Vec::new(), ..self }
    }

    #[inline]
    pub fn passes(&self, record: &[u8]) -> bool {
        let mut excess = [0; LANE_BYTES];
        for Lane { offset, least, most } in &self.lanes {
            let bytes = &record[*offset..][..LANE_BYTES];
            for (half, mask) in [0xF0, 0x0F].into_iter().enumerate() {
                for at in 0..LANE_BYTES {
                    let value = bytes[at] & mask;
                    excess[at] |= least[half][at].saturating_sub(value)
                        | value.saturating_sub(most[half][at]);
                }
            }
        }
        excess == [0; LANE_BYTES]
    }
}

fn usual_halves(number: &Number, digits: Digits) -> Option<Vec<[Nibble; 2]>> {
    let len = number.byte_len();
    let sign = if number.signed { 0xA..=0xF } else { 0xF..=0xF };
    let zone = digits.zero() >> 4;
    let mut halves;
    match number.storage {
        Storage::Binary if len < size_of::<u128>() => halves = vec![[ANY, ANY]; len],
        Storage::Packed => {
            halves = vec![[DIGIT, DIGIT]; len];
            halves[len - 1][1] = sign;
            if number.digits.is_multiple_of(2) {
                halves[0][0] = 0..=0;
            }
        }
        Storage::Zoned(_) if !number.signed => halves = vec![[zone..=zone, DIGIT]; len],
        Storage::Zoned(Sign { leading, separate: false }) if digits == Digits::Ebcdic => {
            halves = vec![[zone..=zone, DIGIT]; len];
            halves[if leading { 0 } else { len - 1 }][0] = sign;
        }
        _ => return None,
    }
    Some(halves)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::number;

    /// Every kind of field, at both ends of a record, with every value in each of its bytes.
    #[test]
    fn only_valid_numbers_pass_and_the_usual_ones_do() {
        let signs = [(false, false), (true, false), (false, true), (true, true)];
        let zoned = signs.map(|(leading, separate)| Storage::Zoned(Sign { leading, separate }));
        let mut screened = 0;
        for storage in zoned.into_iter().chain([Storage::Packed, Storage::Binary]) {
            for (count, signed) in
                [1, 2, 7, 18, 38].into_iter().flat_map(|n| [(n, false), (n, true)])
            {
                let has_own_sign =
                    matches!(storage, Storage::Zoned(sign) if sign.separate || sign.leading);
                if has_own_sign && !signed {
                    continue;
                }
                let kind = Number { storage, digits: count, scale: 0, signed };
                for digits in [Digits::Ebcdic, Digits::Ascii] {
                    screened += usize::from(
                        try_field(&kind, digits, 0)
                            && try_field(&kind, digits, 45 - kind.byte_len()),
                    );
                }
            }
        }
        assert_eq!(screened, 56);
    }

    fn try_field(kind: &Number, digits: Digits, offset: usize) -> bool {
        let mut screen = DigitScreen::new(45);
        if !screen.add(offset, kind, digits) {
            return false;
        }
        assert!(!screen.add(offset, kind, digits), "a field over another is left out");
        let screen = screen.finish();
        let field = offset..offset + kind.byte_len();
        let mut good = [0x7B; 45];
        number::write(kind, if kind.signed { -7 } else { 7 }, digits, &mut good[field.clone()]);
        assert!(screen.passes(&good), "{kind:?}");
        for (at, byte) in field.clone().flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
            let mut record = good;
            record[at] = byte;
            let is_valid = number::read(kind, &record[field.clone()], digits).is_some();
            assert!(is_valid || !screen.passes(&record), "{kind:?} {record:02X?}");
        }
        true
    }
}
