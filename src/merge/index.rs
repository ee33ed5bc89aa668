//! The checksum file beside a partition.
//!
//! It has one entry for each block of records: the first record's key fields as stored, then the
//! block's CRC-32C. The CRC-64/NVME of all entries ends the file. The manifest repeats that value,
//! which ties the entries, and through them every record, to one generation.

use crc_fast::{CrcAlgorithm, Digest};

use super::Rules;

/// Small, because a daily roll checks one block of history for each key in its feed.
const BLOCK_BYTES: usize = 4096;
pub(super) const CHECKSUM_BYTES: usize = 4;
pub(super) const SEAL_BYTES: usize = 8;

pub(super) fn block_checksum(block: &[u8]) -> [u8; CHECKSUM_BYTES] {
    crc_fast::crc32_iscsi(block).to_be_bytes()
}

pub(super) fn seal(entries: &[u8]) -> u64 {
    crc_fast::crc64_nvme(entries)
}

/// Makes the checksum file's bytes while its partition is written.
pub struct IndexBuilder<'a> {
    rules: &'a Rules,
    /// The start of a block whose end has not come yet.
    partial: Vec<u8>,
    seal: Digest,
}

impl<'a> IndexBuilder<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self { rules, partial: Vec::new(), seal: Digest::new(CrcAlgorithm::Crc64Nvme) }
    }

    pub fn block_records(&self) -> usize {
        (BLOCK_BYTES / self.rules.record_len).max(1)
    }

    /// Appends to `out` the entries of the blocks that `records` complete.
    pub fn add(&mut self, mut records: &[u8], out: &mut Vec<u8>) {
        let (block_len, start) = (self.block_records() * self.rules.record_len, out.len());
        if !self.partial.is_empty() {
            let wanted = records.len().min(block_len - self.partial.len());
            self.partial.extend_from_slice(&records[..wanted]);
            records = &records[wanted..];
            if self.partial.len() == block_len {
                self.entry(&self.partial, out);
                self.partial.clear();
            }
        }
        let blocks = records.chunks_exact(block_len);
        self.partial.extend_from_slice(blocks.remainder());
        blocks.for_each(|block| self.entry(block, out));
        self.seal.update(&out[start..]);
    }

    /// Appends the last entry and the seal, and returns the seal.
    pub fn finish(mut self, out: &mut Vec<u8>) -> u64 {
        let start = out.len();
        if !self.partial.is_empty() {
            self.entry(&self.partial, out);
        }
        self.seal.update(&out[start..]);
        let seal = self.seal.finalize();
        out.extend(seal.to_be_bytes());
        seal
    }

    fn entry(&self, block: &[u8], out: &mut Vec<u8>) {
        self.rules
            .key
            .fields
            .iter()
            .for_each(|field| out.extend_from_slice(&block[field.bytes.clone()]));
        out.extend(block_checksum(block));
    }
}
