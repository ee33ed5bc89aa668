//! Reads a stored partition, checking each block before anything rests on it.

mod seeker;
mod stream;

use std::ops::Range;
use std::sync::atomic::AtomicU64;

pub use seeker::Seeker;

use super::index::{self, CHECKSUM_BYTES, SEAL_BYTES};
use super::{Inspector, Key, Pass, Rules};
use crate::error::{DataError, Error, Result, counted};
use crate::parallel::ordered::{self, Flush};
use crate::record::{Mapping, Origin};

const VERIFY_BLOCKS: usize = 256;
/// The label of a partition of confirmations. No value of a `split_by` field is spelt like it.
pub const CONFIRMATIONS_LABEL: &str = "+confirmed";

/// A partition's two files, and what the manifest says of them.
pub struct PartitionFiles {
    /// The value of the `split_by` field, as it stands in the files' names.
    pub label: String,
    pub data_name: String,
    pub data: Mapping,
    pub index_name: String,
    pub index: Mapping,
    pub records: u64,
    pub block_records: usize,
    pub seal: u64,
}

pub struct Partition<'a> {
    files: PartitionFiles,
    rules: &'a Rules,
    label_key: Key,
    entry_len: usize,
    /// The records that a pass goes through.
    window: Range<usize>,
    /// How many files, itself included, follow on from each other as one.
    chain_len: usize,
    /// A bit for each block that a search has checked.
    sought_blocks: Vec<AtomicU64>,
}

impl<'a> Partition<'a> {
    pub fn new(files: PartitionFiles, rules: &'a Rules) -> Result<Self> {
        let entry_len = rules.key.label_len() + CHECKSUM_BYTES;
        let mut partition = Self {
            sought_blocks: Vec::new(),
            window: 0..files.records as usize,
            chain_len: 1,
            files,
            rules,
            label_key: rules.key.over_labels(),
            entry_len,
        };
        let PartitionFiles { data_name, data, index_name, index, seal, .. } = &partition.files;
        check_len(data_name, data, partition.records().saturating_mul(rules.record_len))?;
        check_len(index_name, index, partition.blocks() * entry_len + SEAL_BYTES)?;
        if !index.ends_with(&seal.to_be_bytes()) {
            return Err(
                DataError::damaged(index_name, "its last bytes do not match the manifest").into()
            );
        }
        partition.sought_blocks.resize_with(partition.blocks().div_ceil(64), AtomicU64::default);
        Ok(partition)
    }

    pub fn records(&self) -> usize {
        self.files.records as usize
    }

    pub fn label(&self) -> &str {
        &self.files.label
    }

    /// Whether its records are confirmations, which no reader sees.
    pub fn confirms(&self) -> bool {
        self.label() == CONFIRMATIONS_LABEL
    }

    pub fn bytes(&self) -> u64 {
        (self.records() * self.rules.record_len) as u64
    }

    #[must_use]
    pub fn one_of(self, chain_len: usize) -> Self {
        Self { chain_len, ..self }
    }

    pub(super) fn chain_len(&self) -> usize {
        self.chain_len
    }

    pub(super) fn window(&self) -> Range<usize> {
        self.window.clone()
    }

    pub(super) fn blocks(&self) -> usize {
        self.records().div_ceil(self.files.block_records)
    }

    pub(super) fn origin(&self) -> Origin {
        Origin::new(self.files.data_name.clone(), Some(self.rules.record_len as u64))
    }

    pub(super) fn expect_searches(&self) {
        self.files.data.expect_searches();
    }

    /// Checks the partition's first block, and returns it.
    pub fn start(&self) -> Result<&[u8]> {
        self.read(self.block(0))
    }

    /// Checks every byte of both files, and the order. Returns the first record and the last.
    pub fn verify(&self, pass: &Pass) -> Result<[&[u8]; 2]> {
        let count = self.records();
        let step = VERIFY_BLOCKS * self.files.block_records;
        let origin = &self.origin();
        let inspector = Inspector {
            rules: self.rules,
            origin,
            unique: self.rules.kind.has_versions() && !self.confirms(),
            is_feed: false,
        };
        let mut starts = (0..count).step_by(step);
        let take = |start: &mut usize| Ok(starts.next().map(|next| *start = next).is_some());
        let work = |&mut start: &mut usize, (): &mut (), _: Flush<()>| {
            inspector.check(self.read(start..count.min(start + step + 1))?, start as u64).map(drop)
        };
        ordered::run(if count > step { pass.threads_for(0) } else { 1 }, take, work, |()| Ok(()))?;
        self.check_seal()?;
        Ok([self.unchecked(0..1), self.unchecked(count - 1..count)])
    }

    fn check_seal(&self) -> Result<()> {
        let PartitionFiles { index_name, index, seal, .. } = &self.files;
        if index::seal(&index[..index.len() - SEAL_BYTES]) == *seal {
            return Ok(());
        }
        Err(DataError::damaged(index_name, "its entries do not match their checksum").into())
    }

    /// Checks `records`, and returns their bytes.
    pub fn read(&self, records: Range<usize>) -> Result<&[u8]> {
        if !records.is_empty() {
            let per_block = self.files.block_records;
            (records.start / per_block..records.end.div_ceil(per_block))
                .try_for_each(|block| self.check(block))?;
        }
        Ok(self.unchecked(records))
    }

    /// The bytes of `records`, whose blocks the caller has had checked.
    pub fn unchecked(&self, records: Range<usize>) -> &[u8] {
        &self.files.data[records.start * self.rules.record_len..records.end * self.rules.record_len]
    }

    fn block(&self, block: usize) -> Range<usize> {
        block * self.files.block_records
            ..((block + 1) * self.files.block_records).min(self.records())
    }

    fn entry(&self, block: usize) -> &[u8] {
        &self.files.index[block * self.entry_len..][..self.entry_len]
    }

    fn check(&self, block: usize) -> Result<()> {
        let bytes = self.unchecked(self.block(block));
        let entry = self.entry(block);
        let mut fields = self.rules.key.fields.iter().zip(&self.label_key.fields);
        let labelled =
            fields.all(|(field, label)| bytes[field.bytes.clone()] == entry[label.bytes.clone()]);
        if labelled && entry.ends_with(&index::block_checksum(bytes)) {
            Ok(())
        } else {
            Err(self.blame(block))
        }
    }

    /// A block and its entry disagree. The seal tells which of the two files is damaged.
    #[cold]
    fn blame(&self, block: usize) -> Error {
        if let Err(damage) = self.check_seal() {
            return damage;
        }
        let records = self.block(block);
        let problem = format!(
            "the block of {} from here does not match its checksum",
            counted(records.len() as u64, "record")
        );
        DataError::damaged(&self.files.data_name, &problem)
            .at(records.start as u64, (records.start * self.rules.record_len) as u64)
            .into()
    }
}

fn check_len(name: &str, bytes: &[u8], expected: usize) -> Result<()> {
    if bytes.len() == expected {
        return Ok(());
    }
    Err(DataError::damaged(
        name,
        &format!("it has {} bytes, and the manifest says {expected}", bytes.len()),
    )
    .into())
}
