//! Fills the bytes of a target that need no conversion, with as few loads and stores as it can.

use std::ops::Range;

use super::tile::Tile;

/// The bytes that one load and one store copy.
const BLOCK_BYTES: usize = 16;
/// The length from which a call of `memcpy` is quicker than blocks.
const LONG_RUN_BYTES: usize = 8 * BLOCK_BYTES;

/// The place that one byte of the target comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ByteSource {
    /// The byte at this offset of the source record.
    Record(usize),
    /// The byte at the same offset of the constant record.
    Constant,
    /// A step, which runs after the copies. Until then the byte may hold anything.
    Step,
}

/// A block may reach past the bytes that it is for. What it spoils lies further on in the target,
/// and is put right by a later block, a run or a step.
#[derive(Debug)]
pub struct Copies {
    /// A target record that has the bytes that are the same in all.
    constants: Vec<u8>,
    /// The starts of the blocks, in the target's order.
    blocks: Vec<CopyStart>,
    /// The runs that are copied exactly, with their lengths: long ones, and short ones so near the
    /// end of a record that a block would not fit.
    runs: Vec<(CopyStart, usize)>,
}

/// The offsets at which a copy starts.
#[derive(Debug, Clone, Copy)]
struct CopyStart {
    is_constant: bool,
    from: usize,
    to: usize,
}

impl Copies {
    /// `sources` has an entry for each byte of the target.
    pub fn new(sources: &[ByteSource], constants: Vec<u8>, record_len: usize) -> Self {
        let mut copies = Self { constants, blocks: Vec::new(), runs: Vec::new() };
        let continues = |a: &ByteSource, b: &ByteSource| match (a, b) {
            (ByteSource::Record(a), ByteSource::Record(b)) => a + 1 == *b,
            _ => a == b,
        };
        let mut to = 0;
        for run in sources.chunk_by(continues) {
            let target = to..to + run.len();
            match run[0] {
                ByteSource::Record(from) => copies.add(false, from, record_len, target),
                ByteSource::Constant => copies.add(true, to, sources.len(), target),
                ByteSource::Step => {}
            }
            to += run.len();
        }
        copies
    }

    /// Adds a run that starts at offset `from` of a record of `from_len` bytes.
    fn add(&mut self, is_constant: bool, from: usize, from_len: usize, to: Range<usize>) {
        let start = |skipped: usize| CopyStart {
            is_constant,
            from: from + skipped,
            to: to.start + skipped,
        };
        let room = (from_len - from).min(self.constants.len() - to.start);
        if to.len() >= LONG_RUN_BYTES || room < BLOCK_BYTES {
            self.runs.push((start(0), to.len()));
            return;
        }
        let last = to.len().saturating_sub(BLOCK_BYTES);
        self.blocks.extend((0..last).step_by(BLOCK_BYTES).chain([last]).map(start));
    }

    #[inline(always)]
    pub fn apply(&self, tile: &mut Tile) {
        for &start in &self.blocks {
            self.copy_each(tile, start, |from, to| {
                to[..BLOCK_BYTES].copy_from_slice(&from[..BLOCK_BYTES])
            });
        }
        for &(start, len) in &self.runs {
            self.copy_each(tile, start, |from, to| copy(&from[..len], &mut to[..len]));
        }
    }

    /// Hands `copy` each source and each target from `start` on.
    #[inline(always)]
    fn copy_each(&self, tile: &mut Tile, start: CopyStart, copy: impl Fn(&[u8], &mut [u8])) {
        if start.is_constant {
            let constants = &self.constants[start.from..];
            tile.each(|_, _, target| copy(constants, &mut target[start.to..]));
        } else {
            tile.each(|_, source, target| copy(&source[start.from..], &mut target[start.to..]));
        }
    }
}

/// Copies one byte or more. A few bytes take no call, but two or three stores that may overlap.
#[inline(always)]
fn copy(from: &[u8], to: &mut [u8]) {
    match from.len() {
        BLOCK_BYTES.. => to.copy_from_slice(from),
        8.. => copy_ends::<8>(from, to),
        4.. => copy_ends::<4>(from, to),
        len => {
            for at in [0, len / 2, len - 1] {
                to[at] = from[at];
            }
        }
    }
}

#[inline(always)]
fn copy_ends<const N: usize>(from: &[u8], to: &mut [u8]) {
    let last = from.len() - N;
    to[..N].copy_from_slice(&from[..N]);
    to[last..].copy_from_slice(&from[last..]);
}
