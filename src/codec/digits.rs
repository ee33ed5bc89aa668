//! Decimal digits in whole machine words. Most fields fit one, and then need no loop.

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
pub const LOW_NIBBLES: u64 = 0x0F * EACH_BYTE;
const LOW_BYTES: u64 = 0x00FF_00FF_00FF_00FF;
const LOW_HALVES: u64 = 0x0000_FFFF_0000_FFFF;

/// Ten to the powers 0 to 38.
pub const POWERS: [u128; 39] = {
    let mut powers = [1; 39];
    let mut at = 1;
    while at < powers.len() {
        powers[at] = 10 * powers[at - 1];
        at += 1;
    }
    powers
};

/// One to eight bytes as a big-endian number.
#[inline(always)]
pub fn load(bytes: &[u8]) -> u64 {
    let last = bytes.len() - 1;
    if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return u64::from(u32::from_be_bytes(*head)) << (8 * (last - 3))
            | u64::from(u32::from_be_bytes(*tail));
    }
    [0, last / 2, last]
        .into_iter()
        .fold(0, |word, at| word | u64::from(bytes[at]) << (8 * (last - at)))
}

/// The value of eight base-100 digits, one in each byte.
#[inline(always)]
fn from_pairs(pairs: u64) -> u64 {
    let fours = (pairs >> 8 & LOW_BYTES) * 100 + (pairs & LOW_BYTES);
    let eights = (fours >> 16 & LOW_HALVES) * 10_000 + (fours & LOW_HALVES);
    (eights >> 32) * 100_000_000 + (eights & 0xFFFF_FFFF)
}

/// Whether no nibble is above 9.
#[inline(always)]
pub fn are_decimal(nibbles: u64) -> bool {
    nibbles & (0x88 * EACH_BYTE) & (nibbles << 1 | nibbles << 2) == 0
}

/// The low nibble of each byte, side by side.
#[inline(always)]
pub fn to_nibbles(bytes: u64) -> u64 {
    let pairs = (bytes & LOW_NIBBLES | (bytes & LOW_NIBBLES) >> 4) & LOW_BYTES;
    let fours = (pairs | pairs >> 8) & LOW_HALVES;
    (fours | fours >> 16) & 0xFFFF_FFFF
}

/// The value of up to sixteen digits, one in each nibble, unless a nibble is above 9.
#[inline(always)]
pub fn from_nibbles(nibbles: u64) -> Option<u64> {
    are_decimal(nibbles)
        .then(|| from_pairs((nibbles >> 4 & LOW_NIBBLES) * 10 + (nibbles & LOW_NIBBLES)))
}

/// Whether each of a word's bytes is `zero` plus a digit.
#[inline(always)]
pub fn is_zoned(word: u64, zero: u8) -> bool {
    let digits = word ^ (EACH_BYTE * u64::from(zero));
    (digits | digits.wrapping_add(6 * EACH_BYTE)) & !LOW_NIBBLES == 0
}

/// The value of one to eight digits, each of which is `zero` plus its value.
#[inline(always)]
pub fn from_zoned(bytes: &[u8], zero: u8) -> Option<u64> {
    let digits = load(bytes) ^ (EACH_BYTE * u64::from(zero)) >> (64 - 8 * bytes.len());
    if !is_zoned(digits, 0) {
        return None;
    }
    let pairs = (digits >> 8 & LOW_BYTES) * 10 + (digits & LOW_BYTES);
    let fours = (pairs >> 16 & LOW_HALVES) * 100 + (pairs & LOW_HALVES);
    Some((fours >> 32) * 10_000 + (fours & 0xFFFF_FFFF))
}

/// The eight digits of a number below 100,000,000, the first in the lowest byte.
#[inline(always)]
fn to_eight(value: u64) -> u64 {
    let fours = (value / 10_000) | ((value % 10_000) << 32);
    // Multiplying and shifting divides each part at once: by 100, then by 10.
    let high_pairs = (fours * 5243) >> 19 & 0x0000_007F_0000_007F;
    let pairs = high_pairs | (fours - high_pairs * 100) << 16;
    let tens = (pairs * 103) >> 10 & 0x000F_000F_000F_000F;
    tens | (pairs - tens * 10) << 8
}

/// The sixteen digits of a number below ten to the sixteenth, the first in the lowest byte.
#[inline(always)]
pub fn to_sixteen(value: u64) -> u128 {
    // A field's values are mostly of one size, so this branch is well predicted.
    if value < 100_000_000 {
        return u128::from(to_eight(value)) << 64;
    }
    u128::from(to_eight(value / 100_000_000)) | u128::from(to_eight(value % 100_000_000)) << 64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_group_of_four_digits_is_spelled_rightly() {
        for four in 0..10_000 {
            let value = four * 1_0001_0001_0001;
            assert_eq!(
                to_sixteen(value).to_le_bytes().map(|digit| b'0' + digit),
                format!("{value:016}").as_bytes()
            );
        }
    }

    proptest! {
        #[test]
        fn words_are_read_as_their_text_is(text in "[0-9]{0,7}[0-9a-f][0-9]{0,8}") {
            prop_assert_eq!(from_nibbles(u64::from_str_radix(&text, 16).unwrap()), text.parse().ok());
            let short = &text[..text.len().min(8)];
            prop_assert_eq!(from_zoned(short.as_bytes(), b'0'), short.parse().ok());
        }
    }
}
