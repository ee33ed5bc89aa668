//! Rows of one length, hashed by the words that they begin with. Compiled code searches them too,
//! so the layout and the hash are simple: open addressing, with the next place tried on a clash.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;

use crate::view::summary_cell::WORD_BYTES;

/// A clash costs a mispredicted branch, so a small table is kept nearly empty.
const LEAST_PLACES: usize = 1024;
pub const HASH_FACTOR: u64 = 0x9E37_79B9_7F4A_7C15;
/// The hash of no words.
pub static HASH_SEED: LazyLock<u64> = LazyLock::new(|| RandomState::default().hash_one(0));

#[derive(Default)]
pub struct KeyedRows {
    pub row_len: usize,
    key_len: usize,
    rows: Vec<u8>,
    count: usize,
    /// The number of a row, from 1, or else 0. There is a power of two of them, or none.
    places: Vec<u32>,
    /// Where compiled code finds the rows and the places, and the highest place.
    pub rows_address: usize,
    pub places_address: usize,
    pub last_place: usize,
}

/// The words of a key, or of a row, as they lie in memory.
#[inline(always)]
pub fn words(bytes: &[u8]) -> impl Iterator<Item = u64> + Clone {
    bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word))
}

#[inline(always)]
fn hash(mut key: impl Iterator<Item = u64>) -> usize {
    let mut hash = *HASH_SEED;
    while let Some(first) = key.next() {
        let product = u128::from(hash ^ first) * u128::from(HASH_FACTOR ^ key.next().unwrap_or(0));
        hash = (product >> 64) as u64 ^ product as u64;
    }
    hash as usize
}

impl KeyedRows {
    pub fn new(key_len: usize, row_len: usize) -> Self {
        assert!(key_len.is_multiple_of(WORD_BYTES) && key_len <= row_len);
        Self { row_len, key_len, ..Self::default() }
    }

    /// The offset of the row with this key.
    #[inline(always)]
    fn offset_of(&self, key: impl Iterator<Item = u64> + Clone) -> Option<usize> {
        let mut place = hash(key.clone());
        loop {
            let number = self.places.get(place & self.last_place)?.checked_sub(1)?;
            let offset = number as usize * self.row_len;
            if key.clone().zip(words(&self.rows[offset..])).all(|(a, b)| a == b) {
                return Some(offset);
            }
            place = place.wrapping_add(1);
        }
    }

    #[inline(always)]
    pub fn find(&self, key: impl Iterator<Item = u64> + Clone) -> Option<&[u8]> {
        self.offset_of(key).map(|offset| &self.rows[offset..][..self.row_len])
    }

    /// The row that has the key of `row`.
    #[inline(always)]
    pub fn namesake_mut(&mut self, row: &[u8]) -> Option<&mut [u8]> {
        let offset = self.offset_of(words(&row[..self.key_len]))?;
        Some(&mut self.rows[offset..][..self.row_len])
    }

    /// Adds a row whose key is new.
    pub fn push(&mut self, row: &[u8]) {
        assert_eq!(row.len(), self.row_len);
        self.rows.extend_from_slice(row);
        self.rows_address = self.rows.as_mut_ptr().expose_provenance();
        self.count += 1;
        if 2 * self.count <= self.places.len() {
            return self.place(self.count - 1);
        }
        self.places = vec![0; (2 * self.places.len()).max(LEAST_PLACES)];
        self.places_address = self.places.as_ptr().expose_provenance();
        self.last_place = self.places.len() - 1;
        (0..self.count).for_each(|number| self.place(number));
    }

    fn place(&mut self, number: usize) {
        let mut place = hash(words(&self.rows[number * self.row_len..][..self.key_len]));
        while self.places[place & self.last_place] != 0 {
            place = place.wrapping_add(1);
        }
        self.places[place & self.last_place] =
            u32::try_from(number + 1).expect("memory is limited to fewer rows");
    }

    /// The memory that it may take: vectors grow by doubling.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        2 * (self.rows.len() + 4 * size_of::<u32>() * self.count)
    }

    /// The rows, in the order of their keys' bytes.
    pub fn sorted(&self) -> Vec<&[u8]> {
        let mut rows: Vec<_> = self.rows.chunks(self.row_len.max(1)).collect();
        rows.sort_unstable_by_key(|row| &row[..self.key_len]);
        rows
    }

    pub fn clear(&mut self) {
        self.rows.clear();
        self.count = 0;
        self.places.fill(0);
    }
}
