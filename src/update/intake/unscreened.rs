//! The records of one block, as their file has them.

use super::control::Position;
use crate::record::Batch;

pub enum Unscreened<'r> {
    /// They have one length, and `first` records of the file precede them.
    Fixed {
        first: u64,
        bytes: &'r [u8],
        record_len: usize,
    },
    Framed(&'r Batch),
}

/// One record as it was sent, which is what a reject keeps.
#[derive(Clone, Copy)]
pub struct Original<'r> {
    pub position: Position,
    pub bytes: &'r [u8],
}

impl<'r> Unscreened<'r> {
    pub fn len(&self) -> usize {
        match self {
            Self::Fixed { bytes, record_len, .. } => bytes.len() / record_len,
            Self::Framed(batch) => batch.frames.len(),
        }
    }

    #[inline]
    pub fn get(&self, at: usize) -> Original<'r> {
        match *self {
            Self::Fixed { first, bytes, record_len } => {
                let index = first + at as u64;
                let position = Position { index, offset: index * record_len as u64 };
                Original { position, bytes: &bytes[at * record_len..][..record_len] }
            }
            Self::Framed(batch) => {
                let frame = &batch.frames[at];
                let position = Position { index: frame.index, offset: frame.offset };
                Original { position, bytes: &batch.bytes[frame.bytes.clone()] }
            }
        }
    }
}
