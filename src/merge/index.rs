//! The checksum file beside a partition.
//!
//! It has one entry for each block of records: the first record's key fields as stored, then the
//! block's CRC-32C. The CRC-64/NVME of all entries ends the file. The manifest repeats that value,
//! which ties the entries, and through them every record, to one generation.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

use super::Rules;

/// A block is small, because a daily roll checks one block of history for each key in its feed.
const BLOCK_BYTES: usize = 4096;
pub(super) const CHECKSUM_BYTES: usize = 4;
pub(super) const SEAL_BYTES: usize = 8;

pub(super) fn block_checksum(block: &[u8]) -> [u8; CHECKSUM_BYTES] {
    crc_fast::crc32_iscsi(block).to_be_bytes()
}

pub(super) fn seal(entries: &[u8]) -> u64 {
    crc_fast::crc64_nvme(entries)
}

/// Cuts a partition's records into blocks while it is written.
pub struct IndexBuilder {
    format: Arc<EntryFormat>,
    /// The start of a block whose end has not come yet.
    partial: Vec<u8>,
}

struct EntryFormat {
    block_len: usize,
    key_fields: Vec<Range<usize>>,
}

/// The entries of the blocks that some records complete. Any thread may work them out.
pub struct IndexEntries {
    format: Arc<EntryFormat>,
    /// The entry of a block that began before those records, if they complete one.
    first: Vec<u8>,
    /// Where whole blocks lie among the records.
    whole_blocks: Range<usize>,
}

impl IndexBuilder {
    pub fn block_records(rules: &Rules) -> NonZeroUsize {
        NonZeroUsize::new(BLOCK_BYTES / rules.record_len).unwrap_or(NonZeroUsize::MIN)
    }

    pub fn new(rules: &Rules) -> Self {
        let format = EntryFormat {
            block_len: Self::block_records(rules).get() * rules.record_len,
            key_fields: rules.key.fields.iter().map(|field| field.bytes.clone()).collect(),
        };
        Self { format: Arc::new(format), partial: Vec::new() }
    }

    /// Takes the partition's next records.
    pub fn add(&mut self, records: &[u8]) -> IndexEntries {
        let block_len = self.format.block_len;
        let start = records.len().min((block_len - self.partial.len()) % block_len);
        let end = records.len() - (records.len() - start) % block_len;
        let mut first = Vec::new();
        self.partial.extend_from_slice(&records[..start]);
        if self.partial.len() == block_len {
            self.format.append_entry(&self.partial, &mut first);
            self.partial.clear();
        }
        self.partial.extend_from_slice(&records[end..]);
        IndexEntries { format: Arc::clone(&self.format), first, whole_blocks: start..end }
    }

    /// The entry of the last block, if that is not full.
    pub fn finish(self) -> Vec<u8> {
        let mut entry = Vec::new();
        if !self.partial.is_empty() {
            self.format.append_entry(&self.partial, &mut entry);
        }
        entry
    }
}

impl IndexEntries {
    /// The entries as they are stored. `records` are those that were added to the builder.
    pub fn into_bytes(self, records: &[u8]) -> Vec<u8> {
        let mut entries = self.first;
        for block in records[self.whole_blocks].chunks_exact(self.format.block_len) {
            self.format.append_entry(block, &mut entries);
        }
        entries
    }
}

impl EntryFormat {
    fn append_entry(&self, block: &[u8], out: &mut Vec<u8>) {
        for field in &self.key_fields {
            out.extend_from_slice(&block[field.clone()]);
        }
        out.extend(block_checksum(block));
    }
}
