//! Writes one new partition and its checksum file.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::entry::Checksum;
use super::open_file::OpenFile;
use super::{PartitionEntry, Store};
use crate::codec::DateField;
use crate::error::{Hex, Result};
use crate::merge::{IndexBuilder, Rules};
use crate::parallel::{InOrder, lock};
use crate::record::{self, Deferred, Sink};

pub struct PartitionWriter<'a> {
    store: &'a Store,
    rules: &'a Rules,
    /// The partition's name, then its checksum file's.
    names: [String; 2],
    /// The open files. They are created at the first record, because an empty partition has none.
    files: Option<PartitionFiles>,
    index: IndexBuilder,
    /// How many writes have been placed.
    writes: usize,
    records: u64,
    first_key: Vec<u8>,
    last_key: Vec<u8>,
    latest: Option<Arc<LatestDate>>,
}

/// The latest date among a snapshot's versions so far.
struct LatestDate {
    field: DateField,
    record_len: usize,
    day: AtomicU32,
}

impl LatestDate {
    fn add(&self, records: &[u8]) {
        let dates =
            records.chunks_exact(self.record_len).filter_map(|record| self.field.read(record));
        self.day.fetch_max(dates.max().unwrap_or_default().0, Relaxed);
    }
}

struct PartitionFiles {
    data: OpenFile,
    index: Arc<Mutex<IndexFile>>,
}

/// The checksum file. Threads bring it each write's entries as they finish them.
struct IndexFile {
    file: OpenFile,
    waiting: InOrder<Vec<u8>>,
    seal: record::Checksum,
}

impl IndexFile {
    fn add(&mut self, write: usize, entries: Vec<u8>) -> Result<()> {
        self.waiting.add(write, entries);
        while let Some(entries) = self.waiting.pop() {
            self.seal.append(record::Checksum::of(&entries));
            self.file.write(&entries)?;
        }
        Ok(())
    }
}

impl<'a> PartitionWriter<'a> {
    pub(super) fn new(store: &'a Store, names: [String; 2], rules: &'a Rules) -> Self {
        Self {
            store,
            rules,
            names,
            files: None,
            index: IndexBuilder::new(rules),
            writes: 0,
            records: 0,
            first_key: Vec::new(),
            last_key: Vec::new(),
            latest: rules.key.date.clone().map(|field| {
                Arc::new(LatestDate { field, record_len: rules.record_len, day: AtomicU32::new(0) })
            }),
        }
    }

    /// Syncs both files, and returns their manifest entry, unless no record was written.
    pub fn finish(self) -> Result<Option<PartitionEntry>> {
        let Some(PartitionFiles { mut data, index }) = self.files else { return Ok(None) };
        let mut index = lock(&index);
        assert_eq!(index.waiting.due(), self.writes, "every placed write has been completed");
        index.add(self.writes, self.index.finish())?;
        let seal = index.seal.crc;
        index.file.write(&seal.to_be_bytes())?;
        data.sync()?;
        index.file.sync()?;
        let [path, checksums] = self.names;
        Ok(Some(PartitionEntry {
            path,
            records: self.records,
            first_key: Hex(&self.first_key).to_string(),
            last_key: Hex(&self.last_key).to_string(),
            split: String::new(),
            checksums,
            block_records: IndexBuilder::block_records(self.rules),
            seal: Checksum(seal),
            latest: self.latest.map(|latest| latest.day.load(Relaxed)),
        }))
    }
}

impl Sink for PartitionWriter<'_> {
    /// Appends one or more whole records.
    fn place(&mut self, records: &[u8]) -> Result<Deferred> {
        let Rules { key, record_len, .. } = self.rules;
        let files = match &mut self.files {
            Some(files) => files,
            none => {
                self.first_key = key.label(records);
                let data = OpenFile::create(self.store, &self.names[0])?;
                let index = IndexFile {
                    file: OpenFile::create(self.store, &self.names[1])?,
                    waiting: InOrder::default(),
                    seal: record::Checksum::default(),
                };
                none.insert(PartitionFiles { data, index: Arc::new(Mutex::new(index)) })
            }
        };
        let write_data = files.data.place(records)?;
        let entries = self.index.add(records);
        let index = Arc::clone(&files.index);
        let latest = self.latest.clone();
        let write = self.writes;
        self.writes += 1;
        self.last_key = key.label(&records[records.len() - record_len..]);
        self.records += (records.len() / record_len) as u64;
        Ok(Box::new(move |records| {
            let entries = entries.into_bytes(records);
            if let Some(latest) = latest {
                latest.add(records);
            }
            write_data(records)?;
            lock(&index).add(write, entries)
        }))
    }
}
