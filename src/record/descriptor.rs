//! The four-byte words that give the length of a record (RDW), a segment (SDW) or a block (BDW).

use packed_struct::prelude::*;

pub const WORD_BYTES: usize = 4;
/// The longest that z/OS makes a record or an ordinary block, with its word.
pub const MAX_LEN: usize = 32_760;

/// The ways in which other systems depart from IBM's word.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LengthWord {
    /// The low byte comes first.
    pub little_endian: bool,
    /// The length is in the last two bytes.
    pub second_halfword: bool,
    /// The length does not count the word's own four bytes.
    pub excludes_itself: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PrimitiveEnum_u8)]
pub enum Segment {
    Whole = 0,
    First = 1,
    Last = 2,
    Middle = 3,
}

/// An RDW and an ordinary BDW are this with a whole segment.
#[derive(PackedStruct)]
#[packed_struct(bit_numbering = "msb0", endian = "msb")]
struct Descriptor {
    #[packed_field(bits = "0..=15")]
    length: u16,
    /// Declared so that it can be checked: it must be zero, like the last byte.
    #[packed_field(bits = "16..=21")]
    reserved: Integer<u8, packed_bits::Bits<6>>,
    #[packed_field(bits = "22..=23", ty = "enum")]
    segment: Segment,
    #[packed_field(bits = "24..=31")]
    last_byte: u8,
}

#[derive(PackedStruct)]
#[packed_struct(bit_numbering = "msb0", endian = "msb")]
struct ExtendedBlock {
    #[packed_field(bits = "0")]
    extended: bool,
    #[packed_field(bits = "1..=31")]
    length: Integer<u32, packed_bits::Bits<31>>,
}

impl LengthWord {
    /// Every kind, IBM's first.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        (0..8).map(|bits| Self {
            excludes_itself: bits & 1 != 0,
            little_endian: bits & 2 != 0,
            second_halfword: bits & 4 != 0,
        })
    }

    /// The names of its departures.
    pub(crate) fn names(self) -> Vec<&'static str> {
        let named = [
            (self.little_endian, "little-endian"),
            (self.second_halfword, "second-halfword"),
            (self.excludes_itself, "excludes-itself"),
        ];
        named.into_iter().filter(|(departs, _)| *departs).map(|(_, name)| name).collect()
    }

    fn counted_bytes(self) -> usize {
        if self.excludes_itself { 0 } else { WORD_BYTES }
    }

    /// The length of the data after `word`, and which part of its record that is.
    pub(crate) fn read(self, mut word: [u8; WORD_BYTES]) -> Option<(usize, Segment)> {
        if self.second_halfword {
            word.rotate_left(2);
        }
        if self.little_endian {
            word.swap(0, 1);
        }
        let descriptor = Descriptor::unpack(&word)
            .ok()
            .filter(|word| *word.reserved == 0 && word.last_byte == 0)?;
        Some((
            usize::from(descriptor.length).checked_sub(self.counted_bytes())?,
            descriptor.segment,
        ))
    }

    /// The length of the block after `word`, and whether the word is of the extended kind.
    pub(crate) fn read_block(self, word: [u8; WORD_BYTES]) -> Option<(usize, bool)> {
        match ExtendedBlock::unpack(&word).ok()? {
            ExtendedBlock { extended: true, length } if self == Self::default() => {
                Some(((*length as usize).checked_sub(WORD_BYTES)?, true))
            }
            _ => self
                .read(word)
                .filter(|(_, segment)| *segment == Segment::Whole)
                .map(|(len, _)| (len, false)),
        }
    }

    /// The most data that a word can announce.
    pub(crate) fn max_data_len(self) -> usize {
        usize::from(u16::MAX) - self.counted_bytes()
    }

    pub(crate) fn write(self, data_len: usize, segment: Segment) -> [u8; WORD_BYTES] {
        let length =
            u16::try_from(data_len + self.counted_bytes()).expect("the length was checked");
        let mut word = Descriptor { length, reserved: 0.into(), segment, last_byte: 0 }
            .pack()
            .expect("every field fits");
        if self.little_endian {
            word.swap(0, 1);
        }
        if self.second_halfword {
            word.rotate_left(2);
        }
        word
    }

    pub(crate) fn write_extended_block(data_len: usize) -> [u8; WORD_BYTES] {
        // Packing would silently mask a longer length.
        let length = i32::try_from(data_len + WORD_BYTES).expect("the length was checked") as u32;
        ExtendedBlock { extended: true, length: length.into() }.pack().expect("every field fits")
    }
}
