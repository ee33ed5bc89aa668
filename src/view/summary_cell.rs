//! How a summary's row holds numbers.

use crate::codec::Wide;

/// The unit of a cell's length, so that rows compare a word at a time.
pub const WORD_BYTES: usize = 8;
pub const TOTAL_BYTES: usize = 32;
/// The places in the input of a row's first and last record.
pub const PLACES_BYTES: usize = 2 * PLACE_BYTES;
pub const PLACE_BYTES: usize = size_of::<u128>();

/// Bytes that order as the numbers do.
#[inline]
pub fn ordered(units: i128) -> [u8; 16] {
    (units ^ i128::MIN).to_be_bytes()
}

#[inline]
pub fn read_ordered(cell: &[u8]) -> i128 {
    i128::from_be_bytes(*cell.first_chunk().expect("the cell holds a number")) ^ i128::MIN
}

/// The total in a cell. It is twice as wide as anything added to it, so no order of adding can
/// overflow it.
#[inline]
pub fn read_total(cell: &[u8]) -> Wide {
    Wide::from_le_bytes(*cell.first_chunk().expect("the cell holds a total"))
}

#[inline]
pub fn write_total(total: Wide, cell: &mut [u8]) {
    cell[..TOTAL_BYTES].copy_from_slice(&total.to_le_bytes());
}
